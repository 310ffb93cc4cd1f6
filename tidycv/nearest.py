"""The search for each row's nearest rows, for the neighbours engine and for recipe steps.

Rough distances in single precision rule out nearly every pair. The few that are left are measured
exactly, so the answer is that of measuring them all.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints

Rough: TypeAlias = NDArray[np.float32]
# A row for each query: its distances in rising order, and the positions of those points.
Found: TypeAlias = tuple[Floats, Ints]

_PAIRS_AT_ONCE = 2**19
_GAPS_AT_ONCE = 2**16
_ROUNDING = float(np.finfo(np.float32).eps)
# This far out, every point passes the rough test, and squares do not yet overflow.
_FAR = 1e12
# No tree pays with so many columns, whatever they hold.
_MOST_JUDGED = 128
_NARROW, _MOST_GROUPS = 32, 256


@frozen(eq=False)
class Points:
    """Complete rows of numbers, to search by Minkowski distance of some `power`."""

    values: Floats
    power: float = 2

    def nearest(self, queries: Floats, count: int) -> Found:
        """The `count` nearest points to each query. Ties at the last place fall either way."""
        if self._tree_pays:
            return self._descend(queries, count)
        blocks = _blocks(len(queries), max(_PAIRS_AT_ONCE // len(self.values), 32))
        squares, positions = _joined([self._scan(queries[block], count) for block in blocks])
        return np.sqrt(squares), positions

    @cached_property
    def tree(self) -> Any:
        """scipy's k-d tree of the points."""
        from scipy.spatial import KDTree

        return KDTree(self.values)

    @cached_property
    def _tree_pays(self) -> bool:
        # Each column doubles what a tree must visit, except that indicators add little.
        sample = self.values[:: len(self.values) // 100 + 1, :_MOST_JUDGED]
        inner = ((sample > sample.min(axis=0)) & (sample < sample.max(axis=0))).any(axis=0)
        dimensions = np.where(inner, 1, 0.2).sum()
        return self.power != 2 or bool(np.log2(len(self.values) / 200) > dimensions)

    @cached_property
    def _rough(self) -> tuple[Floats, float, Rough]:
        """A centre, a scale, and the points as columns of -2p, 1 and |p|^2 on that scale."""
        centre = self.values.mean(axis=0)
        centred = self.values - centre
        scale = float(max(centred.max(), -centred.min())) or 1.0
        # Wide points are slow to transpose, and narrow ones slow to work on as rows.
        shape = len(centre) + 2, len(centred)
        columns = np.ones(shape, np.float32, order="F" if len(centre) > _NARROW else "C")
        np.multiply(centred.T, -2 / scale, out=columns[:-2])
        columns[-1] = np.einsum("ij,ij->j", columns[:-2], columns[:-2]) / 4
        return centre, scale, columns

    def _descend(self, queries: Floats, count: int) -> Found:
        # In this order, each query finds the last one's leaves still in the cache.
        order, shape = np.argsort(queries[:, -1]), (len(queries), count)
        distances, found = np.empty(shape), np.empty(shape, dtype=np.intp)
        answers = self.tree.query(queries[order], count, p=self.power)
        distances[order], found[order] = (each.reshape(shape) for each in answers)
        tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
        found[tied] = np.take_along_axis(found[tied], np.lexsort((found[tied], distances[tied])), 1)
        return distances, found

    def _scan(self, queries: Floats, count: int) -> Found:
        centre, scale, columns = self._rough
        rows = np.ones((len(queries), len(columns)), dtype=np.float32)
        rows[:, :-2] = np.clip((queries - centre) / scale, -_FAR, _FAR)
        rows[:, -2] = sizes = np.einsum("ij,ij->i", rows[:, :-2], rows[:, :-2])
        pairs = _shortlist(rows @ columns, count, len(columns), sizes + 1e-25)
        return _first(*pairs, self._squares(queries, *pairs), count)

    def _squares(self, queries: Floats, rows: Ints, positions: Ints) -> Floats:
        squares = np.empty(len(rows))
        for block in _blocks(len(rows), _GAPS_AT_ONCE // queries.shape[1] + 1):
            gaps = self.values.take(positions[block], axis=0)
            gaps -= queries.take(rows[block], axis=0)
            squares[block] = np.einsum("ij,ij->i", gaps, gaps)
        return squares


def gower_nearest(queries: Floats, points: Floats, count: int) -> Found:
    """The `count` nearest points by Gower's distance. Ties go to the earlier point.

    Both arrays have a row for each variable, with NaN for missing: a category's codes, or numbers
    divided by their range among the points. The distance is the mean difference, each at most 1,
    over the variables that both have, and is infinite if there are none.
    """
    lowest = np.fmin.reduce(points, axis=1, keepdims=True, initial=np.inf)
    ours, theirs = (
        np.clip(values - lowest, -_FAR, _FAR).astype(np.float32) for values in (queries, points)
    )
    both = np.hstack([ours, theirs])
    wide = (np.fmax.reduce(both, axis=1) - np.fmin.reduce(both, axis=1) > 1).tolist()
    measure = partial(_gower, wide=wide, gappy=np.isnan(both.sum(axis=1)).tolist())
    found = []
    with np.errstate():
        # Until this block ends. With a larger buffer, numpy copies whatever it broadcasts.
        np.setbufsize(256)
        for block in _blocks(queries.shape[1], _GAPS_AT_ONCE // points.shape[1] + 1):
            rough = measure(ours[:, block, None], theirs[:, None])
            rows, positions = _shortlist(rough, count, len(points), 1.0)
            exact = measure(queries[:, block][:, rows], points[:, positions])
            found.append(_first(rows, positions, exact, count))
    return _joined(found)


def _gower(ours: Any, theirs: Any, wide: list[bool], gappy: list[bool]) -> Any:
    """Only `wide` variables can differ by more than 1, and only `gappy` ones be missing."""
    shape = np.broadcast_shapes(ours.shape, theirs.shape)[1:]
    # numpy compares with an array three times faster than with a number.
    total, zeros, ones, gap = np.zeros((4, *shape), dtype=ours.dtype)
    ones += 1
    absent = np.zeros(shape, dtype=np.min_scalar_type(len(ours)))
    for index, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        np.abs(np.subtract(our, their, out=gap), out=gap)
        if wide[index]:
            np.minimum(gap, ones, out=gap)
        if gappy[index]:
            absent += np.isnan(gap).view(np.uint8)
            np.fmax(gap, zeros, out=gap)
        total += gap
    total[absent == len(ours)] = np.inf
    return np.divide(total, len(ours) - absent, out=total)


def _shortlist(rough: Rough, count: int, terms: int, sizes: Rough | float) -> tuple[Ints, Ints]:
    """The row and position of each pair that may be among the `count` nearest of its row.

    A rough distance sums so many `terms`, and its error is relative to itself plus `sizes`.
    """
    rows, width = rough.shape
    # The best of each group are distinct points, so the last of the first `count` is a bound.
    size = max(width // max(8 * count, min(width // 8, _MOST_GROUPS)), 1)
    best = rough[:, : width - width % size].reshape(rows, size, width // size).min(axis=1)
    while (half := best.shape[1] // 2) >= 6 * count:
        best = np.minimum(best[:, :half], best[:, half : 2 * half])
    bound = np.partition(best, count - 1)[:, count - 1]
    bound = bound + 16 * (terms + 2) * _ROUNDING * (np.abs(bound) + sizes)
    return np.divmod(np.flatnonzero(rough <= bound[:, None]), width)


def _first(rows: Ints, positions: Ints, distances: Floats, count: int) -> Found:
    """The `count` nearest of each row's pairs, which come in order of row and position."""
    lengths = np.bincount(rows)
    padded = np.full((len(lengths), lengths.max()), np.inf)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = distances
    chosen = np.argsort(padded, kind="stable")[:, :count] + (lengths.cumsum() - lengths)[:, None]
    return distances[chosen], positions[chosen]


def _blocks(length: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))


def _joined(found: list[Found]) -> Found:
    distances, positions = zip(*found, strict=True)
    return np.concatenate(distances), np.concatenate(positions)
