"""Cuts of the columns that have many values or missing ones, from running sums in their order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Ints
from tidycv.engines.trees.levels import Level
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import ANY_GAIN, Contest, Rivals
from tidycv.pieces import cached_slices

# Running sums are of whole numbers, which lose nothing between nodes and add five times as fast.
_UNIT = 2.0**60


class Ordered:
    """`keys` has a line for each of `columns`, rising within each node: a rank, and then a row.

    The lines after the first `plain` repeat the columns that have missing values, with those first.
    """

    def __init__(self, lines: NDArray[np.float32], columns: Ints, gappy: Ints) -> None:
        self.columns, self.plain, self.rows = np.append(columns, gappy), len(columns), len(lines.T)
        own, self.shift = lines[self.columns], self.rows.bit_length()
        # Known values count from 1, so that missing ones can come before them.
        ranks = own.view(np.uint32) - (RANK_ZERO.view(np.uint32) - 1)
        self.is_tied = ranks.max(axis=1) != self.rows
        if len(gappy):
            missing = np.isnan(own)
            ranks[missing] = self.rows
            ranks[self.plain :] *= ~missing[self.plain :]
        keys: NDArray[Any] = ranks.astype(np.uint32 if self.shift <= 16 else np.int64, copy=False)
        keys <<= self.shift
        keys |= np.arange(self.rows, dtype=keys.dtype)
        keys.sort()
        self.keys = keys

    def descend(self, level: Level, lefts: int) -> None:
        """Keep only the rows of this next level, whose first nodes are so many left children."""
        sides, middle = np.zeros(self.rows, dtype=np.uint8), level.counts[:lefts].sum()
        sides[level.members[:middle]], sides[level.members[middle:]] = 1, 2
        keys = np.empty((len(self.keys), len(level.members)), dtype=self.keys.dtype)
        for part in cached_slices(*self.keys.shape):
            own, out = self.keys[part], keys[part]
            side = sides.take(self._rows(own), mode="clip").ravel()
            for mark, target in enumerate((out[:, :middle], out[:, middle:]), start=1):
                target[:] = own.take((side == mark).nonzero()[0], mode="clip").reshape(target.shape)
        self.keys = keys

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts, a few lines at a time."""
        level, size = contest.level, len(contest.owner)
        terms = (contest.terms * _UNIT).astype(np.int64)
        # What rounding leaves of a node's sum must not run on into the next.
        totals, by_row = level.totals(terms), np.empty((len(terms), self.rows), dtype=np.int64)
        terms[: contest.outputs, level.starts] -= totals[: contest.outputs]
        for target, line in zip(by_row, terms, strict=True):
            target[level.members] = line
        count = level.spread(level.counts.astype(float))
        lefts = np.arange(1.0, size + 1) - level.spread(level.starts.astype(float))
        pairs = lefts * (count - lefts)
        fits = pairs >= (count - contest.least) * contest.least
        if not contest.is_weighted:
            factor = fits * (count / _UNIT) ** 2 / np.maximum(pairs, 1)
        for part in cached_slices(len(self.keys), len(terms) * size):
            keys = self.keys[part]
            sums = by_row.take(self._rows(keys), axis=1, mode="clip")
            if contest.is_weighted:
                sums[-1][:, level.starts[1:]] -= totals[-1, :-1]
            sums = sums.cumsum(axis=2, out=sums).astype(float)
            if contest.is_weighted:
                factor = fits / (balance := np.maximum(sums[-1] * (_UNIT - sums[-1]), 1))
                if contest.least_balance is not None:
                    factor *= balance >= level.spread(contest.least_balance * _UNIT**2)
            squares = np.square(sums[: contest.outputs], out=sums[: contest.outputs])
            gains = squares[0] if len(squares) == 1 else squares.sum(axis=0)
            gains *= factor
            if is_tied := self.is_tied[part].any():
                gains += fits * ANY_GAIN
                gains *= self._allowed(level, part)
            tops = np.maximum.reduceat(gains.max(axis=0), level.starts)
            bars = contest.bars(tops if is_tied else tops + ANY_GAIN)
            line, place = np.divmod(cells := np.flatnonzero(gains >= level.spread(bars)), size)
            line += part.start
            yield Rivals(
                contest.owner.take(place),
                gains.take(cells),
                self.columns.take(line),
                (keys.take(cells) >> self.shift) - 1,
                line >= self.plain,
            )

    def _allowed(self, level: Level, part: slice) -> Bools:
        """The places in these lines that a cut can follow."""
        ranks = self.keys[part] >> self.shift
        allowed = np.zeros(ranks.shape, dtype=bool)
        np.not_equal(ranks.ravel()[:-1], ranks.ravel()[1:], out=allowed.ravel()[:-1])
        if len(twins := ranks[max(self.plain - part.start, 0) :]):
            # A second line adds only the cuts that send both missing and known values left.
            allowed[-len(twins) :] &= level.spread(twins[:, level.starts] == 0) & (twins > 0)
        return allowed

    def _rows(self, keys: NDArray[Any]) -> Ints:
        return (keys & (1 << self.shift) - 1).astype(np.intp, copy=False)
