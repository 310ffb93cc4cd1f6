"""A simulated stand-in for a Demographic and Health Survey of women."""

import numpy as np
import polars as pl

from tidycv.arrays import Ints
from tidycv.datasets.drawing import blank_at_random, draw_codes, draw_exactly, generator
from tidycv.seeds import Seed

_WOMEN = 8348
_AGE_BAND_SHARES = np.array([24, 17, 16, 13, 13, 8, 9]) / 100
# By five-year age band, from 15-19 to 45-49.
_CHILDREN = np.array([0.2, 1.1, 2.2, 3.2, 3.9, 4.3, 4.6])
_PREGNANT = np.array([0.07, 0.12, 0.13, 0.13, 0.08, 0.05, 0.01])
_NEVER_HAD_SEX = np.array([0.35, 0.02, 0, 0, 0, 0, 0])
_WANTS_MORE = np.array([0.4, 0.7, 0.7, 0.6, 0.45, 0.25, 0.15])
_AGE_LOGIT = np.array([0, 0, -0.1, -0.1, -0.5, -0.9, -1.4])
# Percentages at each level of schooling: urban then rural, under 25 then older.
_SCHOOLING = np.array([[[15, 13, 67, 5], [55, 12, 24, 9]], [[39, 22, 39, 0], [84, 10, 5, 1]]])


def simulate_contraception(*, seed: Seed = 3) -> pl.DataFrame:
    """Simulated survey answers of 8,348 women about contraception, in DHS codes.

    **The rows are simulated: draw no conclusion about real women from them.** They imitate the
    model data set ZZIR62FL, which The DHS Program publishes and which describes no real country.

    The columns are `v012` (age), `v024` (region, 1 to 4), `v025` (1 urban, 2 rural), `v106`
    (schooling, 0 to 3), `v213` (1 if pregnant), `v218` (living children), `v301` (3 if she knows
    a modern method), `v364` (1 if she uses one), `v536` (0 if she has never had sex) and `v605`
    (1 or 2 if she wants more children).

    Parameters
    ----------
    seed
        The same seed gives the same rows.

    Examples
    --------
    >>> import tidycv as tc
    >>> women = tc.datasets.simulate_contraception()
    >>> women.shape, (women["v364"] == 1).sum()
    ((8348, 10), 1768)
    """
    rng = generator(seed)

    def codes(values: list[int], shares: list[float]) -> Ints:
        return rng.choice(values, _WOMEN, p=shares)

    band = rng.choice(7, _WOMEN, p=_AGE_BAND_SHARES)
    region = codes([0, 1, 2, 3], [0.38, 0.26, 0.17, 0.19])
    rural = rng.binomial(1, np.array([0.75, 0.65, 0.2, 0.6])[region])
    schooling = draw_codes(rng, _SCHOOLING[rural, (band >= 2).astype(np.int64)])
    had_sex = rng.random(_WOMEN) >= _NEVER_HAD_SEX[band]
    pregnant = had_sex & (rng.random(_WOMEN) < _PREGNANT[band] / (1 - _NEVER_HAD_SEX[band]))
    children = had_sex * np.minimum(rng.poisson(_CHILDREN[band]), 11)
    wants_more = rng.random(_WOMEN) < _WANTS_MORE[band]

    logit = (
        0.3 * (region > 0)
        + _AGE_LOGIT[band]
        + np.array([0, 0.4, 1.2, 1.3])[schooling]
        - 0.5 * rural
        - 0.55 * wants_more
        + 0.05 * children
        # Effects that differ by age give a tree something to find.
        + 0.4 * (band < 2) * (schooling >= 2)
    )
    use = codes([2, 3, 4], [0.01, 0.51, 0.48])
    use[draw_exactly(rng, 1768, np.where(had_sex & ~pregnant, logit, -np.inf))] = 1
    frame = pl.DataFrame(
        {
            "v012": 15 + 5 * band + rng.integers(5, size=_WOMEN),
            "v024": region + 1,
            "v025": rural + 1,
            "v106": schooling,
            "v213": pregnant.astype(np.int64),
            "v218": children,
            "v301": np.where(use == 1, 3, codes([0, 1, 2, 3], [0.065, 0.006, 0.001, 0.928])),
            "v364": use,
            "v536": had_sex * codes([1, 2, 3], [0.56, 0.22, 0.22]),
            "v605": np.where(
                wants_more,
                codes([1, 2], [0.35, 0.65]),
                codes([3, 4, 5, 6, 7], [0.35, 0.18, 0.4, 0.01, 0.06]),
            ),
        }
    )
    return blank_at_random(rng, frame, {"v536": 33, "v605": 51})
