"""Cuts of the columns that have few values, from each value's sums. These need no order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import ANY_GAIN, Contest, Rivals
from tidycv.pieces import cached_slices, even_slices

# More indicators are made floats a run at a time.
_KEPT_CELLS, _RUN_CELLS = 2**20, 2**17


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
        # Padded, so that each row is whole words of eight.
        self.above = np.zeros((lines.shape[1], -(-len(limits) // 8) * 8), dtype=bool)
        marks = self.above[:, : len(limits)]
        for rows in cached_slices(*marks.shape):
            marks[rows] = (lines[self.columns, rows] > limits).T
        self.floats = marks.astype(float) if marks.size <= _KEPT_CELLS else None

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts."""
        level, cuts = contest.level, len(self.columns)
        above = self.above.view(np.uint64).take(level.members, axis=0, mode="clip")
        counts = _counts(above, level.starts)[:, :cuts]
        if self.floats is not None:
            sums = _sums(self.floats, level.members, level.starts, contest.terms)
        else:
            sums = np.zeros((len(contest.terms), *counts.shape))
            for run in even_slices(len(above), _RUN_CELLS // cuts + 1):
                own = slice(contest.owner[run.start], contest.owner[run.stop - 1] + 1)
                floats = above[run].view(bool)[:, :cuts].astype(float)
                starts = np.maximum(level.starts[own] - run.start, 0)
                sums[:, own] += _sums(floats, np.arange(len(floats)), starts, contest.terms[:, run])
        # A value that a node lacks would repeat the cut before it.
        counts[:, 1:] *= (counts[:, 1:] != counts[:, :-1]) | (self.highest[1:] == 0)
        yield _rivals(contest, counts, sums.reshape(len(sums), -1), self.columns, self.highest)


def _counts(words: NDArray[np.uint64], starts: Ints) -> Ints:
    """Each byte's total from each start. One addition raises eight, for up to 255 rows."""
    is_edge = np.zeros(len(words), dtype=bool)
    is_edge[::255] = is_edge[starts] = True
    totals = np.add.reduceat(words, edges := is_edge.nonzero()[0]).view(np.uint8)
    return np.add.reduceat(totals.astype(np.intp), edges.searchsorted(starts))


def _sums(floats: Floats, rows: Ints, starts: Ints, terms: Floats) -> Floats:
    """Each term times these rows of the indicators, summed from each start."""
    from scipy.sparse import csr_array

    edges, shape = np.concatenate([starts, [len(rows)]]), (len(starts), len(floats))
    return np.array([csr_array((line, rows, edges), shape) @ floats for line in terms])


def _rivals(contest: Contest, counts: Ints, sums: Floats, columns: Ints, highest: Ints) -> Rivals:
    """From one side's rows in each node and cut, and its sums of each term in the same order."""
    sizes = contest.level.counts
    cells = (np.minimum(counts, sizes[:, None] - counts) >= contest.least).ravel().nonzero()[0]
    node, sums = cells // len(columns), sums.take(cells, axis=1)
    share = sums[-1] if contest.is_weighted else counts.take(cells) / sizes.take(node)
    gains = ((sums[: contest.outputs] ** 2).sum(axis=0) + ANY_GAIN) / (share * (1 - share))
    np.maximum.at(tops := np.zeros(len(sizes)), node, gains)
    near = (gains >= contest.bars(tops).take(node)).nonzero()[0]
    cut = cells.take(near) % len(columns)
    missing_left = np.zeros(len(cut), dtype=bool)
    return Rivals(node.take(near), gains.take(near), columns[cut], highest[cut], missing_left)
