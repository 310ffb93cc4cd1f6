"""Cuts of the columns that have few values, from each value's sums. These need no order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import ANY_GAIN, Contest, Rivals

# Columns share a code while they have no more combinations of values than this.
_MOST_CODES = 32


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
        cells, size = self.flags * nodes + contest.owner.take(at), len(self.columns) * nodes
        counts = np.bincount(cells, None, size).reshape(-1, nodes)
        sums = np.array([np.bincount(cells, own.take(at), size) for own in contest.terms], float)
        yield _rivals(contest, counts, sums, self.columns, np.zeros_like(self.columns))


class _Bundle(NamedTuple):
    """A code for each row's values in a few columns, and for each cut, the codes `above` it."""

    codes: Ints
    above: Floats

    @classmethod
    def of(cls, lines: NDArray[np.float32], values: Ints) -> _Bundle:
        codes = np.zeros(lines.shape[1], dtype=np.float32)
        for line, count in zip(lines, values.tolist(), strict=True):
            codes *= count
            codes += line - RANK_ZERO
        ranks = np.indices(values.tolist()).reshape(len(values), -1)
        above = [own > np.arange(own[-1])[:, None] for own in ranks]
        return cls(codes.astype(np.intp), np.concatenate(above, dtype=float))


class Ratings:
    """Columns of so many `values` each. One pass over the rows serves a bundle of them."""

    def __init__(self, lines: NDArray[np.float32], columns: Ints, values: Ints) -> None:
        self.columns = columns.repeat(values - 1)
        self.highest = np.concatenate([np.arange(count - 1) for count in values])
        self.bundles = [_Bundle.of(lines[columns[own]], values[own]) for own in _bundled(values)]

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts."""
        members, nodes = contest.level.members, len(contest.level)
        # The imaginary part counts the rows in the same pass.
        terms, start = contest.terms + 1j, 0
        sums = np.empty((len(terms), len(self.columns), 2 * nodes))
        for codes, above in self.bundles:
            cells = codes.take(members, mode="clip")
            cells *= nodes
            cells += contest.owner
            table = np.zeros((len(terms), above.shape[1], 2 * nodes))
            for totals, line in zip(table.view(complex), terms, strict=True):
                np.add.at(totals.ravel(), cells, line)
            np.matmul(above, table, out=sums[:, start : (start := start + len(above))])
        counts = sums[0, :, 1::2].copy()
        # A value that a node lacks would repeat the cut before it.
        counts[1:] *= (counts[1:] != counts[:-1]) | (self.highest[1:, None] == 0)
        flat = sums.reshape(len(sums), -1)[:, ::2]
        yield _rivals(contest, counts, flat, self.columns, self.highest)


def _bundled(values: Ints) -> Iterator[slice]:
    start, codes = 0, 1
    for at, count in enumerate(values.tolist()):
        if (codes := codes * count) > _MOST_CODES:
            yield slice(start, at)
            start, codes = at, count
    yield slice(start, None)


def _rivals(
    contest: Contest, counts: Ints | Floats, sums: Floats, columns: Ints, highest: Ints
) -> Rivals:
    """From one side's rows in each cut and node, and its sums of each term in the same order."""
    sizes = contest.level.counts
    cells = ((counts >= contest.least) & (counts <= sizes - contest.least)).ravel().nonzero()[0]
    cut = cells // len(sizes)
    node, sums = cells - cut * len(sizes), sums.take(cells, axis=1)
    share = sums[-1] if contest.is_weighted else counts.take(cells) / sizes.take(node)
    gains = ((sums[: contest.outputs] ** 2).sum(axis=0) + ANY_GAIN) / (share * (1 - share))
    np.maximum.at(tops := np.zeros(len(sizes)), node, gains)
    near = (gains >= contest.bars(tops).take(node)).nonzero()[0]
    cut, missing_left = cut.take(near), np.zeros(len(near), dtype=bool)
    return Rivals(node.take(near), gains.take(near), columns[cut], highest[cut], missing_left)
