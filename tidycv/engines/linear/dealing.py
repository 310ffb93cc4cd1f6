"""Rows and folds cut into pieces that fit in the cache, or in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from tidycv.arrays import Floats, Ints
from tidycv.folds import Folds
from tidycv.pieces import runs

_BATCH_CELLS = 2**23


class Hand(NamedTuple):
    """Some rows, and each group's share of them: its places in those rows, or None for all."""

    rows: slice | Ints
    shares: list[tuple[int, Ints | None]]

    def parts(self, block: Floats) -> Iterator[tuple[int, Floats]]:
        """Each group, and its part of a block that has a column for each row."""
        for group, members in self.shares:
            yield group, block if members is None else block.take(members, axis=1)


def deal(groups: Sequence[Ints], count: int, width: int) -> list[Hand]:
    """A hand for each run of the rows, with every group that has some of them."""
    pieces = runs(count, width)
    if len(pieces) == 1:
        return [Hand(pieces[0], list(enumerate(groups)))]
    hands = [Hand(run, []) for run in pieces]
    edges = [0, *(run.stop for run in pieces)]
    for group, rows in enumerate(groups):
        ascending = rows if (rows[1:] >= rows[:-1]).all() else np.sort(rows)
        cuts = pairwise(np.searchsorted(ascending, edges).tolist())
        for hand, first, (start, stop) in zip(hands, edges, cuts, strict=False):
            if stop > start:
                hand.shares.append((group, ascending[start:stop] - first))
    return [hand for hand in hands if hand.shares]


def one_by_one(groups: Sequence[Ints], width: int) -> list[Hand]:
    """A hand for each run of each group's own rows."""
    return [
        Hand(rows[run], [(group, None)])
        for group, rows in enumerate(groups)
        for run in runs(len(rows), width)
    ]


def count_copies(groups: Sequence[Ints], count: int, dtype: DTypeLike) -> Floats:
    """How often each group has each of `count` rows."""
    copies = np.empty((len(groups), count), dtype)
    for line, rows in zip(copies, groups, strict=True):
        line[:] = np.bincount(rows, minlength=count)
    return copies


def fold_batches(folds: Folds, cells: int) -> Iterator[tuple[slice, Ints | None]]:
    """Runs of folds that fit in memory.

    Where the folds hold out each row once a repeat, also the rows that none in the run holds out.
    """
    count, offsets = folds.n_rows, folds.offsets
    if folds.kept is None and len(folds.held_out) % count == 0:
        ends = np.arange(0, len(folds.held_out) + 1, count)
        edges = np.searchsorted(offsets, ends).tolist()
        repeats = folds.held_out.reshape(-1, count)
        if (
            edges[-1] == len(folds)
            and (offsets[edges] == ends).all()
            and all(map(_covers, repeats))
        ):
            length = max(_BATCH_CELLS // cells, 1)
            for rows, (first, last) in zip(repeats, pairwise(edges), strict=True):
                for start in range(first, last, length):
                    stop = min(start + length, last)
                    low, high = offsets[start] - offsets[first], offsets[stop] - offsets[first]
                    yield slice(start, stop), np.concatenate([rows[:low], rows[high:]])
            return
    length = max(_BATCH_CELLS // (cells + count), 1)
    for start in range(0, len(folds), length):
        yield slice(start, min(start + length, len(folds))), None


def _covers(rows: Ints) -> bool:
    seen = np.zeros(len(rows), dtype=bool)
    seen[rows] = True
    return bool(seen.all())
