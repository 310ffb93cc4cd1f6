"""One tree's sweep: which way each column is searched, and the splits that come of it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats
from tidycv.engines.trees.levels import Cuts, Level
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import Contest, Rivals
from tidycv.engines.trees.sweep.counted import MOST_CODES, Rare, Ratings
from tidycv.engines.trees.sweep.ordered import Ordered

_SHORT_SCALE, _RARE_SHARE = 11, 1 / 11
# With weights further apart, a light child's sums lose their digits.
_WIDEST_WEIGHTS = 1e6


def can_sweep(weights: Floats | None) -> bool:
    """Whether sums under these weights keep enough digits."""
    return weights is None or bool(weights.max() <= _WIDEST_WEIGHTS * weights.min())


class Sweep:
    """The search of lines of ranks, less any `mirrors`.

    A leaf has at `least` so many rows, and no less weight than the `lightest`.
    """

    def __init__(
        self,
        lines: NDArray[np.float32],
        y: Floats,
        weights: Floats | None,
        least: int,
        mirrors: Bools,
        lightest: float = 0,
    ) -> None:
        self.lines, self.problem = lines, (y, weights, least, lightest)
        values = lines.max(axis=1) - RANK_ZERO + 1
        is_few = values <= MOST_CODES
        gappy = np.flatnonzero(np.isnan(values))
        self.has_gaps = len(gappy) > 0
        self.ordered = None if is_few.all() else Ordered(lines, np.flatnonzero(~is_few), gappy)
        self.searches: list[Ordered | Rare | Ratings] = [self.ordered] if self.ordered else []
        counted = is_few & ~mirrors & (values > 1)
        if len(flags := np.flatnonzero(counted & (values == 2))):
            ones = (lines > RANK_ZERO)[flags]
            tally = np.bitwise_count(np.packbits(ones, axis=1)).sum(axis=1)
            if (is_rare := tally < _RARE_SHARE * len(lines.T)).any():
                self.searches.append(Rare(ones[is_rare], flags[is_rare]))
                counted[flags[is_rare]] = False
        # Each bundle costs as much as the one with most cuts, so short scales are kept apart.
        for kind in (values <= _SHORT_SCALE, values > _SHORT_SCALE):
            if len(ratings := np.flatnonzero(counted & kind)):
                self.searches.append(Ratings(lines, ratings, values[ratings].astype(np.intp)))

    def cuts(self, level: Level, lefts: int | None) -> Cuts:
        """The split of each node that lowers its sum of squares most, unless another is near.

        Below the root, the level's first nodes are so many left children of the last one's.
        """
        if self.ordered and lefts is not None:
            self.ordered.descend(level, lefts)
        contest = Contest(level, *self.problem)
        found = [rivals for search in self.searches for rivals in search.rivals(contest)]
        if not found:
            return Cuts.of(level, doubtful=np.zeros(len(level), dtype=bool))
        rivals = found[0]
        if len(found) > 1:
            rivals = Rivals._make(map(np.concatenate, zip(*found, strict=True)))
        splits, chosen = contest.winners(rivals)
        doubtful = ~splits & (contest.best > 0)
        if not len(rivals.node):
            return Cuts.of(level, doubtful)
        column = rivals.column.take(chosen)
        highest = (rivals.highest.take(chosen) + RANK_ZERO.view(np.uint32)).astype(np.uint32)
        values = self.lines.take(level.spread(column * len(self.lines.T)) + level.members)
        goes_left = values <= level.spread(highest.view(np.float32))
        # Where a node has no missing value, one would go to the larger side.
        missing_left = 2 * level.totals(goes_left) > level.counts
        if self.has_gaps:
            missing, own = np.isnan(values), rivals.missing_left.take(chosen)
            goes_left |= missing & level.spread(own)
            missing_left = np.where(level.totals(missing), own, missing_left)
        return Cuts(splits, doubtful, column, missing_left, goes_left)
