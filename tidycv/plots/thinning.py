"""Which rows to draw when there are too many. The choice is the same in every run."""

import numpy as np

from tidycv.arrays import Floats, Ints

MOST_POINTS = 5000
MOST_VERTICES = 1000
_EXTREMES = 10


def evenly(count: int, most: int) -> Ints:
    """Up to `most` evenly spaced positions below `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def largest(values: Floats, count: int) -> Ints:
    """The positions of the largest values, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def sample_points(*columns: Floats, most: int = MOST_POINTS) -> Ints:
    """A random sample of the rows, and those at either end of each column."""
    count = len(columns[0])
    if count <= most:
        return np.arange(count)
    ends = [largest(sign * column, _EXTREMES) for column in columns for sign in (1, -1)]
    sample = np.random.default_rng(0).choice(count, most, replace=False)
    return np.unique(np.concatenate([sample, *ends]))


def thin_path(x: Floats, y: Floats, most: int = MOST_VERTICES) -> Ints:
    """Vertices at even distances along a path, with its ends, its extremes and its long steps."""
    if len(x) <= most:
        return np.arange(len(x))
    steps = np.abs(np.diff(x)) / (np.ptp(x) or 1) + np.abs(np.diff(y)) / (np.ptp(y) or 1)
    stretch = np.floor(np.cumsum(steps) * (most / 2 / (steps.sum() or 1)))
    crossing = np.flatnonzero(np.diff(stretch, prepend=0))
    ends = [0, len(x) - 1, int(y.argmin()), int(y.argmax())]
    return np.unique(np.concatenate([crossing, crossing + 1, ends]))


def sampling_caption(shown: int, count: int, noun: str = "points") -> str | None:
    if shown == count:
        return None
    return f"Showing {shown:,} of {count:,} {noun}: a random sample and the extremes."


def thinning_caption(shown: int, count: int) -> str | None:
    return None if shown == count else f"Curves are thinned to {shown:,} of {count:,} points."
