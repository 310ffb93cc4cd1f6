"""The contest among one level's cuts, which each kind of column enters in its own way."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.levels import Level

# The lead that a split needs: a share of the node's raw sum of squares, and so much for each row.
_CLEAR_SHARE, _CLEAR_PER_ROW = 1e-9, 1e-13
# Added to each cut's gain, so that 0 means no cut at all.
ANY_GAIN = 1e-100


class Rivals(NamedTuple):
    """Cuts that may be their node's best. Each sends left the ranks up to `highest`."""

    node: Ints
    gain: Floats
    column: Ints
    highest: Ints
    missing_left: Bools


class Contest:
    """Holds the `best` gain so far in each node: the fall in its mean square.

    `terms` has a line for each of the `outputs`, of each member's centred value times its share of
    the node's weight. With weights, those shares follow. `owner` is each member's node.
    If leaves have a `lightest` weight, a cut needs its node's `least_balance`: the product of the
    two sides' shares.
    """

    def __init__(
        self, level: Level, y: Floats, weights: Floats | None, least: int, lightest: float
    ) -> None:
        self.level, self.least, self.outputs = level, least, len(y)
        self.owner, self.is_weighted = level.spread(np.arange(len(level))), weights is not None
        self.least_balance: Floats | None = None
        if weights is None:
            shares, floor = level.spread(1 / level.counts), _CLEAR_PER_ROW
        else:
            shares, floor = (
                weights.take(level.members),
                _CLEAR_PER_ROW * weights.max() / weights.min(),
            )
            shares /= level.spread(totals := level.totals(shares))
            if lightest:
                limit = lightest / totals
                self.least_balance = np.where(limit < 0.5, limit * (1 - limit), 1)
        y = y.take(level.members, axis=1)
        terms = y * shares
        self.lead = _CLEAR_SHARE * level.totals(y * terms).sum(axis=0) + floor
        terms -= level.spread(level.totals(terms)) * shares
        self.terms = np.vstack([terms, shares]) if self.is_weighted else terms
        self.best = np.zeros(len(level))

    def bars(self, tops: Floats) -> Floats:
        """Enter each node's highest of some gains, and give the gain that makes a rival."""
        np.maximum(self.best, tops, out=self.best)
        return np.maximum(self.best - self.lead, self.lead / 2)

    def winners(self, rivals: Rivals) -> tuple[Bools, Ints]:
        """The nodes whose best cut is clear, and where in `rivals` each node's is."""
        near = np.flatnonzero(rivals.gain >= (self.best - self.lead).take(rivals.node))
        nodes, chosen = rivals.node.take(near), np.zeros(len(self.best), dtype=np.intp)
        chosen[nodes] = near
        return (self.best > 2 * self.lead) & (np.bincount(nodes, None, len(chosen)) == 1), chosen
