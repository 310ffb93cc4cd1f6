"""A feature that is not a resampling job, and how it is timed."""

from collections.abc import Callable

import numpy as np
from attrs import evolve, frozen

from tests.benchmarks.data import Data

SMALL, LARGE = 1000, 100_000


@frozen
class Sides:
    """The calls to time. `read` turns tidycv's result into the numbers that the peer returns."""

    ours: Callable
    theirs: Callable | None = None
    read: Callable | None = None

    def agree(self, ours, theirs):
        if self.read is None:
            return True
        return np.allclose(np.ravel(self.read(ours)), np.ravel(theirs), rtol=1e-3, atol=1e-3)


@frozen
class Feature:
    """`prepare` takes the frame, does all that is not timed, and returns the `Sides`."""

    family: str
    title: str
    data: Data
    prepare: Callable
    compared: bool = False

    @property
    def name(self):
        return f"{self.family}: {self.title}, {self.data.rows:,} rows"

    def sides(self):
        sides = self.prepare(self.data.frame())
        return sides if self.compared else evolve(sides, read=None)


def at_sizes(family, title, data, prepare, compared=False, sizes=(SMALL, LARGE)):
    return [Feature(family, title, evolve(data, rows=n), prepare, compared) for n in sizes]
