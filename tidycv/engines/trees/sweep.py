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
    """One tree's search. `columns` names each line of keys, and then each of the `flags`.

    The last `twins` lines repeat the columns that have missing values, with those first. `flags`
    holds the columns of two values, as 0 and 1, which need no order. `terms` and `marks` have room
    for every row, and hold those of the node in hand.
    """

    y: Floats
    weights: Floats | None
    least: int
    columns: list[int]
    twins: int
    flags: Bools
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
        rows, top = len(y), lines.max(axis=1)
        is_flag = top <= RANK_ZERO + 1
        plain, gappy, flagged = map(np.flatnonzero, (~is_flag, np.isnan(top), is_flag))
        own = lines[columns := np.append(plain, gappy)]
        # Known values count from 1, so that missing ones can come before them.
        ranks = own.view(np.uint32) - (RANK_ZERO.view(np.uint32) - 1)
        if len(gappy):
            missing = np.isnan(own)
            ranks[missing] = rows
            ranks[len(plain) :] *= ~missing[len(plain) :]
        shift = rows.bit_length()
        keys: Keys = ranks.astype(np.uint32 if shift <= 16 else np.int64, copy=False)
        keys <<= shift
        keys |= np.arange(rows, dtype=keys.dtype)
        keys.sort()
        flags = np.ascontiguousarray(lines[flagged].T > RANK_ZERO)
        room = np.empty(y.T.shape), np.empty(rows, dtype=bool)
        return cls(y.T, weights, least, [*columns, *flagged], len(gappy), flags, shift, *room), keys

    def clear_cut(self, keys: Keys, members: Ints) -> Cut | None:
        """The split of these rows that lowers their sum of squares most, unless another is near."""
        y, count = self.y.take(members, axis=1), len(members)
        weights = np.ones(count) if self.weights is None else self.weights.take(members)
        total, plain = weights.sum(), len(keys) - self.twins
        self.terms[:, members] = terms = (y - (y @ weights / total)[:, None]) * weights
        most, flags = np.zeros(len(self.columns)), self.flags.take(members, axis=0)
        for part in cached_slices(len(keys), len(y) * count):
            gains = self._gains(keys[part], total, max(plain - part.start, 0))
            most[part] = gains.max(axis=1, initial=0)
            if (line := int(most.argmax())) >= part.start:
                best = gains[line - part.start]
        if flags.size:
            most[len(keys) :] = self._flag_gains(flags, terms, weights)
        line = int(most.argmax())
        bar = most[line] - _CLEAR_SHARE * (y**2 @ weights).sum() / total - _CLEAR_PER_ROW
        if bar <= 0 or np.count_nonzero(most >= bar) > 1:
            return None
        if line >= len(keys):
            goes_left = ~flags[:, line - len(keys)]
        elif len(near := np.flatnonzero(best >= bar)) > 1:
            return None
        else:
            rows, size = self._rows(keys[line]), self.least + near[0]
            self.marks[rows[:size]], self.marks[rows[size:]] = True, False
            goes_left = self.marks.take(members)
        column = self.columns[line]
        if column in self.columns[plain : len(keys)]:
            twin = self.columns.index(column, plain)
            if keys[twin, 0] >> self.shift == 0:
                return Cut(column, line == twin, goes_left)
        # The node has no missing value here, and one would go to the larger side.
        return Cut(column, bool(goes_left.mean() > 0.5), goes_left)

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

    def _flag_gains(self, flags: Bools, terms: Floats, weights: Floats) -> Floats:
        """As `_gains`, for the one cut of each flag."""
        across = np.vstack([np.ones(len(weights)), weights, terms])
        runs = cached_slices(*flags.shape)
        sums = np.sum([across[:, run] @ flags[run].astype(float) for run in runs], axis=0)
        allowed = np.minimum(sums[0], len(weights) - sums[0]) >= self.least
        sides = np.where(allowed, sums[1] * (weights.sum() - sums[1]), np.inf)
        return (sums[2:] ** 2).sum(axis=0) / sides

    def _rows(self, keys: Keys) -> Ints:
        return (keys & (1 << self.shift) - 1).astype(np.intp, copy=False)
