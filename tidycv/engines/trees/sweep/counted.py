"""Cuts of the columns that have few values, from each value's sums. These need no order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import ANY_GAIN, Contest, Rivals
from tidycv.pieces import cached_slices, even_slices

# More indicators are widened a run at a time. A run has no more rows than a count can hold.
_KEPT_CELLS, _RUN_CELLS, _MOST_COUNTED = 2**20, 2**17, 2**16 - 1


class Rare:
    """Columns of two values, the higher of them rare. `flags` and `rows` list where that is."""

    def __init__(self, ones: Bools, columns: Ints) -> None:
        self.columns, self.size = columns, ones.shape[1]
        self.flags, self.rows = np.divmod(np.flatnonzero(ones), self.size)

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts. Rows that are not in the level are forgotten."""
        places, nodes = np.full(self.size, -1), len(contest.level)
        places[contest.level.members] = np.arange(len(contest.owner))
        if (at := places.take(self.rows)).min(initial=0) < 0:
            kept = np.flatnonzero(at >= 0)
            at, self.flags, self.rows = (each.take(kept) for each in (at, self.flags, self.rows))
        cells = contest.owner.take(at) * len(self.columns) + self.flags
        size = len(self.columns) * nodes
        counts = np.bincount(cells, None, size).reshape(nodes, -1)
        sums = np.array([np.bincount(cells, own.take(at), size) for own in contest.terms], float)
        yield _rivals(contest, counts, sums, self.columns, np.zeros_like(self.columns))


class Ratings:
    """Columns of so many `values` each, with an indicator for each cut: is the row `above` it?"""

    def __init__(self, lines: NDArray[np.float32], columns: Ints, values: Ints) -> None:
        self.columns = columns.repeat(values - 1)
        self.highest = np.concatenate([np.arange(count - 1) for count in values])
        limits = RANK_ZERO + self.highest.astype(np.float32)[:, None]
        self.above = np.empty((lines.shape[1], len(limits)), dtype=bool)
        for rows in cached_slices(*self.above.shape):
            self.above[rows] = (lines[self.columns, rows] > limits).T
        is_small = self.above.size <= _KEPT_CELLS and len(self.above) <= _MOST_COUNTED
        self.kept = _widened(self.above) if is_small else None

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts."""
        from scipy.sparse import csr_array

        level, size, cuts = contest.level, len(contest.owner), len(self.columns)
        counts = np.zeros((len(level), cuts), dtype=np.intp)
        sums = np.zeros((len(contest.terms), *counts.shape))
        longest = size if self.kept else min(_RUN_CELLS // cuts + 1, _MOST_COUNTED)
        for run in even_slices(size, longest):
            rows = level.members[run]
            own = slice(contest.owner[run.start], contest.owner[run.stop - 1] + 1)
            floats, words = self.kept or _widened(self.above.take(rows, axis=0))
            edges = np.append(np.maximum(level.starts[own] - run.start, 0), len(rows))
            places = rows if self.kept else np.arange(len(rows))
            nodes = csr_array(
                (np.ones(len(rows), np.uint64), places, edges), shape=(len(edges) - 1, len(floats))
            )
            counts[own] += (nodes @ words).view(np.uint16)[:, :cuts]
            for total, line in zip(sums, contest.terms, strict=True):
                nodes.data = line[run]
                total[own] += nodes @ floats
        # A value that a node lacks would repeat the cut before it.
        counts[:, 1:] *= (counts[:, 1:] != counts[:, :-1]) | (self.highest[1:] == 0)
        yield _rivals(contest, counts, sums.reshape(len(sums), -1), self.columns, self.highest)


def _widened(marks: Bools) -> tuple[Floats, NDArray[np.uint64]]:
    """As floats, and as counts that lie four to a word, so that one addition raises them all."""
    counts = np.zeros((len(marks), -(-marks.shape[1] // 4) * 4), dtype=np.uint16)
    counts[:, : marks.shape[1]] = marks
    return marks.astype(float), counts.view(np.uint64)


def _rivals(contest: Contest, counts: Ints, sums: Floats, columns: Ints, highest: Ints) -> Rivals:
    """From one side's rows in each node and cut, and its sums of each term in the same order."""
    sizes = contest.level.counts
    cells = np.flatnonzero((counts >= contest.least) & (counts <= sizes[:, None] - contest.least))
    node, sums = cells // len(columns), sums.take(cells, axis=1)
    share = sums[-1] if contest.is_weighted else counts.take(cells) / sizes.take(node)
    gains = ((sums[: contest.outputs] ** 2).sum(axis=0) + ANY_GAIN) / (share * (1 - share))
    np.maximum.at(tops := np.zeros(len(sizes)), node, gains)
    near = np.flatnonzero(gains >= contest.bars(tops).take(node))
    cut = cells.take(near) % len(columns)
    missing_left = np.zeros(len(cut), dtype=bool)
    return Rivals(node.take(near), gains.take(near), columns[cut], highest[cut], missing_left)
