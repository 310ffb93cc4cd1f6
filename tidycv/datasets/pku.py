"""A simulated stand-in for a study of children born to mothers with phenylketonuria."""

import numpy as np
import polars as pl

from tidycv.arguments import check_count
from tidycv.datasets.drawing import generator
from tidycv.seeds import Seed


def simulate_pku(n: int = 314, *, seed: Seed = 3) -> pl.DataFrame:
    """Simulated IQ at age seven (`fsiq7`) against prenatal phenylalanine exposure (`apexpos`).

    **The rows are simulated: draw no conclusion about real children from them.** IQ is level
    at low exposure, falls steeply and levels off again, so a straight line fits badly and a
    polynomial of high degree overfits. The real data is from Grimm, Ram and Estabrook (2016),
    *Growth Modeling* (GitHub `The-Change-Lab/collaborations`, MIT).

    Parameters
    ----------
    n
        The number of rows. The real training file has 314 and its test file 486.
    seed
        The same seed gives the same rows. Use another seed for a test set.

    Examples
    --------
    >>> import tidycv as tc
    >>> test = tc.datasets.simulate_pku(486, seed=2)
    >>> test.columns, test.height
    (['id', 'apexpos', 'fsiq7'], 486)
    """
    n, rng = check_count("n", n), generator(seed)
    exposure = (25 * rng.beta(1, 1.15, n)).round(1)
    expected = 50 + 50 / (1 + np.exp(0.7 * (exposure - 11)))
    iq = np.maximum(rng.normal(expected, 12), 30).round().astype(np.int64)
    return pl.DataFrame({"id": np.arange(1, n + 1), "apexpos": exposure, "fsiq7": iq})
