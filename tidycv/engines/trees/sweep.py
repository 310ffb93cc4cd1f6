"""Shortcut: a large node's split, from columns that were sorted once for the whole tree.

scikit-learn sorts every column again in every node. A split that wins by more than rounding could
decide is the one that it would find. Any other node is left to it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import define
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.pieces import cached_slices

# A line for each column, in rising order. A key is a rank, and in its last bits a row.
Keys = NDArray[Any]

# The lead that a split needs: a share of the node's raw sum of squares, and so much for each row.
_CLEAR_SHARE, _CLEAR_PER_ROW = 1e-9, 1e-13
# With weights further apart, a light child's sums lose their digits.
_WIDEST_WEIGHTS = 1e6


class Cut(NamedTuple):
    """A split, and which of the node's rows it sends left."""

    column: int
    missing_left: bool
    goes_left: Bools


@define(eq=False)
class Sweep:
    """One tree's search. The `gappy` columns have a second line, with their missing values first.

    `terms` and `marks` have room for every row, and hold those of the node in hand.
    """

    y: Floats
    weights: Floats | None
    least: int
    gappy: Ints
    shift: int
    terms: Floats
    marks: Bools

    @classmethod
    def start(
        cls, lines: NDArray[np.float32], y: Floats, weights: Floats | None, least: int
    ) -> tuple[Sweep, Keys] | None:
        """The search for leaves of at `least` so many rows, and the root's keys."""
        if weights is not None and weights.max() > _WIDEST_WEIGHTS * weights.min():
            return None
        rows, gappy = len(y), np.flatnonzero(np.isnan(lines.min(axis=1)))
        ranks = lines.view(np.uint32) - (RANK_ZERO.view(np.uint32) - 1)
        if len(gappy):
            missing = np.isnan(lines[gappy])
            ranks[gappy] = np.where(missing, rows, ranks[gappy])
            ranks = np.concatenate([ranks, ranks[gappy] * ~missing])
        shift = rows.bit_length()
        keys: Keys = ranks.astype(np.uint32 if shift <= 16 else np.int64, copy=False)
        keys <<= shift
        keys |= np.arange(rows, dtype=keys.dtype)
        keys.sort()
        return cls(
            y.T, weights, least, gappy, shift, np.empty(y.T.shape), np.empty(rows, bool)
        ), keys

    def clear_cut(self, keys: Keys, members: Ints) -> Cut | None:
        """The split of these rows that lowers their sum of squares most, unless another is near."""
        y = self.y.take(members, axis=1)
        weights = np.ones(len(members)) if self.weights is None else self.weights.take(members)
        total = weights.sum()
        self.terms[:, members] = (y - (y @ weights / total)[:, None]) * weights
        lead = _CLEAR_SHARE * (y**2 @ weights).sum() + _CLEAR_PER_ROW * total
        first_twin = len(keys) - len(self.gappy)
        most, best = np.zeros(len(keys)), None
        for part in cached_slices(len(keys), 2 * len(members)):
            gains = self._gains(keys[part], total, max(first_twin - part.start, 0))
            most[part] = gains.max(axis=1, initial=0)
            if (line := int(most.argmax())) >= part.start:
                best = gains[line - part.start]
        bar = most[line] - lead / total
        if best is None or bar <= 0 or np.count_nonzero(most >= bar) > 1:
            return None
        if len(near := np.flatnonzero(best >= bar)) > 1:
            return None
        size = self.least + int(near[0])
        rows = self._rows(keys[line])
        self.marks[rows[:size]], self.marks[rows[size:]] = True, False
        goes_left = self.marks.take(members)
        if line >= first_twin:
            return Cut(int(self.gappy[line - first_twin]), True, goes_left)
        # Where the node has no missing value, one would go to the larger side.
        has_gaps = line in self.gappy and keys[line, -1] >> self.shift == len(self.marks)
        return Cut(line, not has_gaps and 2 * size > len(members), goes_left)

    def parted(self, keys: Keys, members: Ints, goes_left: Bools) -> tuple[Keys, Keys]:
        """Each child's keys, still in order."""
        self.marks[members] = goes_left
        size = np.count_nonzero(goes_left)
        lefts, rights = (np.empty((len(keys), n), keys.dtype) for n in (size, len(members) - size))
        for part in cached_slices(len(keys), len(members)):
            own = keys[part].ravel()
            left = self.marks.take(self._rows(own))
            lefts[part].ravel()[:], rights[part].ravel()[:] = (
                own.compress(left),
                own.compress(~left),
            )
        return lefts, rights

    def _gains(self, keys: Keys, total: float, first_twin: int) -> Floats:
        """How far each cut that leaves enough rows lowers the sum of squares, over `total`."""
        count = keys.shape[1]
        cuts = slice(self.least - 1, max(count - self.least, 0))
        rows = self._rows(keys)
        sums = self.terms.take(rows, axis=1)
        np.square(sums.cumsum(axis=2, out=sums), out=sums)
        gains = (sums[0] if len(sums) == 1 else sums.sum(axis=0))[:, cuts]
        if self.weights is None:
            left = np.arange(1.0, count + 1)[cuts]
        else:
            left = self.weights.take(rows).cumsum(axis=1)[:, cuts]
        gains *= 1 / (left * (total - left))
        ranks = keys >> self.shift
        allowed = ranks[:, cuts] != ranks[:, 1:][:, cuts]
        if first_twin < len(keys):
            # A second line adds only the cuts that send both missing and known values left.
            allowed[first_twin:] &= (ranks[first_twin:, :1] == 0) & (ranks[first_twin:, cuts] > 0)
        if not allowed.all():
            gains *= allowed
        return gains

    def _rows(self, keys: Keys) -> Ints:
        return (keys & (1 << self.shift) - 1).astype(np.intp, copy=False)
