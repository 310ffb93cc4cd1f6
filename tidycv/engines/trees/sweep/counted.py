"""Cuts of the columns that have few values, from each value's sums. These need no order."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO
from tidycv.engines.trees.sweep.contest import ANY_GAIN, Contest, Rivals
from tidycv.pieces import cached_slices

# The most values in a counted column, and the most combinations of them in a bundle.
MOST_CODES = 32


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


class Ratings:
    """Columns of so many `values` each, in bundles that one code for each row can stand for.

    `above` marks, for each bundle and each of its cuts, the codes that lie above the cut. A bundle
    with fewer cuts than another has spare ones, with nothing above them.
    """

    def __init__(self, lines: NDArray[np.float32], columns: Ints, values: Ints) -> None:
        bundles = list(_bundled(values))
        shape = len(bundles), max(int((values[own] - 1).sum()) for own in bundles)
        above = np.zeros((math.prod(shape), max(math.prod(values[own]) for own in bundles)))
        self.columns, self.highest = np.zeros((2, math.prod(shape)), dtype=np.intp)
        codes = np.zeros((len(bundles), lines.shape[1]), dtype=np.float32)
        for at, own in enumerate(bundles):
            cut, counts = at * shape[1], values[own].tolist()
            for column, count, ranks in zip(columns[own], counts, np.indices(counts), strict=True):
                codes[at] = codes[at] * count + (lines[column] - RANK_ZERO)
                cuts, highest = slice(cut, cut := cut + count - 1), np.arange(count - 1)
                self.columns[cuts], self.highest[cuts] = column, highest
                above[cuts, : ranks.size] = ranks.ravel() > highest[:, None]
        self.codes, self.above = codes.astype(np.uint8), above.reshape(*shape, -1)

    def rivals(self, contest: Contest) -> Iterator[Rivals]:
        """The leading cuts, a few bundles at a time."""
        members, nodes = contest.level.members, len(contest.level)
        # The imaginary part counts the rows in the same pass.
        terms, (bundles, cuts, size) = contest.terms + 1j, self.above.shape
        for part in cached_slices(bundles, len(members)):
            cells = self.codes[part].take(members, axis=1, mode="clip").astype(np.intp)
            cells *= nodes
            cells += contest.owner
            table = np.zeros((len(terms), len(cells), size * nodes), dtype=complex)
            for line, totals in zip(terms, table, strict=True):
                for own, target in zip(cells, totals, strict=True):
                    np.add.at(target, own, line)
            both = self.above[part] @ table.view(float).reshape(len(terms), len(cells), size, -1)
            counts, sums = both[0, :, :, 1::2].copy(), both.reshape(len(terms), -1)[:, ::2]
            counts, span = counts.reshape(-1, nodes), slice(part.start * cuts, part.stop * cuts)
            highest = self.highest[span]
            # A value that a node lacks would repeat the cut before it.
            counts[1:] *= (counts[1:] != counts[:-1]) | (highest[1:, None] == 0)
            yield _rivals(contest, counts, sums, self.columns[span], highest)


def _bundled(values: Ints) -> Iterator[slice]:
    start, codes = 0, 1
    for at, count in enumerate(values.tolist()):
        if (codes := codes * count) > MOST_CODES:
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
    balance = share * (1 - share)
    gains = ((sums[: contest.outputs] ** 2).sum(axis=0) + ANY_GAIN) / balance
    if contest.least_balance is not None:
        gains *= balance >= contest.least_balance.take(node)
    np.maximum.at(tops := np.zeros(len(sizes)), node, gains)
    near = (gains >= contest.bars(tops).take(node)).nonzero()[0]
    cut, missing_left = cut.take(near), np.zeros(len(near), dtype=bool)
    return Rivals(node.take(near), gains.take(near), columns[cut], highest[cut], missing_left)
