"""Cuts of the columns that have few values, from each value's sums. These need no order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import ANY_GAIN, Contest, Rivals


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


class Scales:
    """Columns of so many `values` each, such as ratings, with an indicator for each cut."""

    def __init__(self, lines: NDArray[np.float32], columns: Ints, values: Ints) -> None:
        self.columns = columns.repeat(values - 1)
        self.highest = np.concatenate([np.arange(count - 1) for count in values])
        above = lines[self.columns] > (RANK_ZERO + self.highest.astype(np.float32))[:, None]
        above = np.ascontiguousarray(above.T)
        self.above, (rows, cuts) = above.astype(float), above.shape
        # Several counts lie side by side in each word, so that one addition raises them all.
        self.fields = np.uint16 if rows < 2**16 else np.uint32
        ones = np.zeros((rows, -(-cuts // 4) * 4), dtype=self.fields)
        ones[:, :cuts] = above
        self.words = ones.view(np.uint64)

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts."""
        from scipy.sparse import csr_array

        level, size = contest.level, len(contest.owner)
        parts = np.ones(size, dtype=np.uint64), level.members, np.append(level.starts, size)
        nodes = csr_array(parts, shape=(len(level), len(self.above)))
        counts = (nodes @ self.words).view(self.fields)[:, : len(self.columns)].astype(int)
        sums = []
        for line in contest.terms:
            nodes.data = line
            sums.append((nodes @ self.above).ravel())
        # A value that a node lacks would repeat the cut before it.
        counts[:, 1:] *= (counts[:, 1:] != counts[:, :-1]) | (self.highest[1:] == 0)
        yield _rivals(contest, counts, np.array(sums), self.columns, self.highest)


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
    return Rivals(node.take(near), gains.take(near), columns[cut], highest[cut], cut < 0)
