"""Random draws that the simulated data sets share."""

import numpy as np
import polars as pl

from tidycv.arrays import Floats, Ints
from tidycv.seeds import Seed, as_integer_seed


def generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(as_integer_seed(seed))


def draw_codes(rng: np.random.Generator, shares: Floats) -> Ints:
    """One code from 0 upwards for each row of `shares`, whose rows need not sum to 1."""
    edges = np.cumsum(shares, axis=1)
    return (rng.random((len(edges), 1)) * edges[:, -1:] >= edges).sum(axis=1)


def draw_exactly(rng: np.random.Generator, count: int, propensity: Floats) -> Ints:
    """`count` distinct rows, favouring those with a high `propensity` on the logit scale."""
    return np.argsort(-(propensity + rng.logistic(size=len(propensity))))[:count]


def blank_at_random(
    rng: np.random.Generator, frame: pl.DataFrame, counts: dict[str, int]
) -> pl.DataFrame:
    """The frame with this many nulls in each named column."""
    return frame.with_columns(
        frame[name].clone().scatter(rng.choice(frame.height, count, replace=False), None)
        for name, count in counts.items()
    )
