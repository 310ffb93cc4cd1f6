"""A simulated stand-in for a survey of hair mercury in Peru."""

import numpy as np
import polars as pl

from tidycv.datasets.drawing import blank_at_random, draw_exactly, generator
from tidycv.seeds import Seed

_PEOPLE = 4083
# For each community: households, native, urban, mean assets and FM_buffer, all rounded.
_COMMUNITIES = np.array(
    [
        (125, 0, 1, 0.0, 40),
        (15, 1, 0, -2.0, 0),
        (30, 0, 0, -1.0, 0),
        (30, 0, 0, 0.5, 80),
        (45, 0, 0, 0.5, 65),
        (50, 1, 0, -2.0, 0),
        (321, 0, 1, 0.5, 80),
        (5, 1, 0, -2.0, 0),
        (5, 1, 0, 0.0, 40),
        (20, 1, 0, -2.0, 0),
        (5, 1, 0, -1.5, 0),
        (45, 1, 0, -0.5, 40),
        (15, 0, 0, 1.0, 65),
        (10, 0, 0, 1.0, 70),
        (75, 0, 0, 1.0, 80),
        (5, 1, 0, -0.5, 0),
        (5, 0, 0, -0.5, 60),
        (115, 0, 1, 0.5, 0),
        (125, 0, 1, 0.5, 0),
        (25, 1, 0, 0.5, 10),
        (5, 0, 0, 0.5, 50),
        (35, 1, 0, -1.5, 0),
        (15, 1, 0, -2.0, 0),
    ]
)


def simulate_mercury(*, seed: Seed = 3) -> pl.DataFrame:
    """Simulated hair mercury of 4,083 people, in 1,126 households in 23 communities.

    **The rows are simulated: draw no conclusion about real people from them.** They imitate
    Bill Pan's study in Peru, with the real file's columns, missing values and clustering. The
    real data is published with Amy Herring's Duke course STA 198 (GitHub
    `STA198F2021/website`, CC BY-SA 4.0).

    The columns are `withinid` (a person's number in the household), `cid` (community), `age`,
    `SESassets` (household assets), `lhairHg` (log hair mercury, null for 1,775 people), `sex`
    (1 is male), `urban`, `FM_buffer` (a measure of nearby mining) and `native` (1 in a native
    community).

    Parameters
    ----------
    seed
        The same seed gives the same rows.

    Examples
    --------
    >>> import tidycv as tc
    >>> mercury = tc.datasets.simulate_mercury()
    >>> mercury.shape, mercury["lhairHg"].null_count()
    ((4083, 9), 1775)
    """
    rng = generator(seed)
    households = _COMMUNITIES[:, 0].astype(np.int64)
    homes = int(households.sum())
    sizes = 1 + rng.multinomial(_PEOPLE - homes, np.full(homes, 1 / homes))
    home = np.repeat(np.arange(homes), sizes)
    community = np.repeat(np.arange(len(households)), households)[home]
    within = np.arange(_PEOPLE) - (np.cumsum(sizes) - sizes)[home] + 1

    _, native, urban, mean_assets, mining = _COMMUNITIES[community].T
    assets = np.clip(mean_assets + rng.normal(0, 0.9, homes)[home], -2.8, 2.6)
    age = np.floor(90 * rng.beta(1.1, np.where(within == 1, 2.7, 3.2)))
    mercury = (
        0.6 * native
        - (0.06 + 0.16 * native) * assets
        + 0.01 * age
        - 0.15 * urban
        - 0.002 * mining
        + rng.normal(0, 0.35, len(households))[community]
        + rng.normal(0, 0.55, homes)[home]
        + rng.normal(0, 0.7, _PEOPLE)
    )
    unmeasured = draw_exactly(rng, 1775, 0.15 * np.minimum(within, 4))
    frame = pl.DataFrame(
        {
            "withinid": within,
            "cid": community + 1,
            "age": age.astype(np.int64),
            "SESassets": assets.round(4),
            "lhairHg": pl.Series(mercury.round(4)).scatter(unmeasured, None),
            "sex": rng.binomial(1, 0.49, _PEOPLE),
            "urban": urban.astype(np.int64),
            "FM_buffer": (mining * rng.normal(1, 0.01, homes)[home]).round(3),
            "native": native.astype(np.int64),
        }
    )
    return blank_at_random(rng, frame, {"age": 18, "SESassets": 18, "FM_buffer": 44})
