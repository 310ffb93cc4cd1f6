"""The nodes at one depth of a growing tree, held together so that arrays treat them all at once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints


@frozen(eq=False)
class Level:
    """`members` holds each node's rows in turn, rising within a node."""

    members: Ints
    counts: Ints
    starts: Ints

    @classmethod
    def of(cls, members: Ints, counts: Ints) -> Level:
        return cls(members, counts, counts.cumsum() - counts)

    def __len__(self) -> int:
        return len(self.counts)

    def place(self, node: int) -> slice:
        """Where a node's rows lie among the members."""
        return slice(self.starts[node], self.starts[node] + self.counts[node])

    def totals(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each node's sum of values that are given for the members, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each member, its node's value."""
        return values.repeat(self.counts, axis=-1)

    def only(self, kept: Bools) -> Level:
        """These nodes alone."""
        if kept.all():
            return self
        return Level.of(self.members.compress(self.spread(kept)), self.counts[kept])

    def children(self, splits: Bools, goes_left: Bools) -> Level:
        """The left child of each node that splits, and then each right one."""
        lefts, counts, goes_right = self.totals(goes_left), self.counts, ~goes_left
        if not splits.all():
            moves, lefts, counts = self.spread(splits), lefts[splits], counts[splits]
            goes_left, goes_right = goes_left & moves, goes_right & moves
        places = np.concatenate([goes_left.nonzero()[0], goes_right.nonzero()[0]])
        return Level.of(self.members.take(places), np.concatenate([lefts, counts - lefts]))

    def risks(self, y: Floats, weights: Floats, classifies: bool) -> Floats:
        """Each node's misclassified weight or sum of squares, given a line for each target."""
        y, weights = y.take(self.members, axis=1), weights.take(self.members)
        sums, total = self.totals(y * weights), self.totals(weights)
        if classifies:
            return total - np.maximum(sums.max(axis=0), total - sums.sum(axis=0))
        return self.totals(weights * (y[0] - self.spread(sums[0] / total)) ** 2)


class Cuts(NamedTuple):
    """For each node, whether it splits or is in doubt, and how; for each member, which way."""

    splits: Bools
    doubtful: Bools
    column: Ints
    missing_left: Bools
    goes_left: Bools

    @classmethod
    def of(cls, level: Level, doubtful: Bools) -> Cuts:
        """No split as yet."""
        splits, missing_left = np.zeros((2, len(level)), dtype=bool)
        goes_left = np.zeros(len(level.members), dtype=bool)
        return cls(splits, doubtful, np.zeros(len(level), dtype=np.intp), missing_left, goes_left)
