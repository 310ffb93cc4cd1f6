"""The nearest rows by Minkowski's distance, from a k-d tree or from a scan of every pair."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.medians import typical
from tidycv.nearest.choosing import ROUNDING, Found, Rough, first, joined, shortlist
from tidycv.pieces import cached_slices, even_slices

_PAIRS_AT_ONCE, _GAPS_AT_ONCE = 2**20, 2**19
# The fewest steps in a usual gap. With fewer, too many points would pass the rough test.
_FINE = 100
# This far out, every point passes the rough test, and squares do not yet overflow.
_FAR = 1e12
# No tree pays with so many columns, whatever they hold.
_MOST_JUDGED = 128
_NARROW = 32
# A Manhattan scan is slow, and a tree beats it on up to so many columns if they are correlated.
_MOST_FOR_TREE = 15


@frozen(eq=False)
class Points:
    """Complete rows of numbers, to search by Minkowski distance of some `power`.

    Points that are already `standardised` are quicker to index.
    """

    values: Floats
    power: float = 2
    standardised: bool = False

    def nearest(self, queries: Floats, count: int) -> Found:
        """The `count` nearest points to each query. Ties at the last place fall either way."""
        if self._tree_pays:
            return self._descend(queries, count)
        blocks = even_slices(len(queries), max(_PAIRS_AT_ONCE // len(self.values), 32))
        if self.power == 1:
            return joined([self._scan_manhattan(queries[block], count) for block in blocks])
        squares, positions = joined([self._scan(queries[block], count) for block in blocks])
        return np.sqrt(squares), positions

    @cached_property
    def tree(self) -> Any:
        """scipy's k-d tree of the points."""
        from scipy.spatial import KDTree

        if self.standardised:
            return KDTree(self.values, leafsize=24, balanced_tree=False, compact_nodes=False)
        return KDTree(self.values)

    @cached_property
    def _tree_pays(self) -> bool:
        # Each column doubles what a tree must visit, except that indicators add little.
        sample = self.values[:: len(self.values) // 100 + 1, :_MOST_JUDGED]
        inner = ((sample > sample.min(axis=0)) & (sample < sample.max(axis=0))).any(axis=0)
        dimensions = np.where(inner, 1, 0.2).sum()
        has_scan = self.power == 2 or (self.power == 1 and dimensions > _MOST_FOR_TREE)
        return not has_scan or bool(np.log2(len(self.values) / 200) > dimensions)

    @cached_property
    def _rough(self) -> tuple[Floats | float, float, Rough]:
        """A centre, a scale, and the points as rows of p, |p|^2 and 1 on that scale."""
        centre: Floats | float = 0.0
        values, scale = self.values, 1.0
        if not self.standardised:
            # Rounding grows with the distance from the centre, so outliers must not move it.
            values = values - (centre := typical(values, sample=32))
            values /= (scale := float(max(values.max(), -values.min())) or 1.0)
        rows = np.empty((len(values), values.shape[1] + 2), np.float32, order=best_order(values))
        rows[:, :-2], rows[:, -1] = values, 1
        rows[:, -2] = np.einsum("ij,ij->i", rows[:, :-2], rows[:, :-2])
        return centre, scale, rows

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
        centre, scale, rows = self._rough
        columns = np.ones((rows.shape[1], len(queries)), dtype=np.float32)
        columns[:-2] = np.clip((queries - centre) * (-2 / scale), -_FAR, _FAR).T
        columns[-1] = np.einsum("ij,ij->j", columns[:-2], columns[:-2]) / 4
        error, sizes = 16 * (len(columns) + 2) * ROUNDING, columns[-1] + 1e-25
        pairs = shortlist(rows @ columns, count, lambda last: last + error * (abs(last) + sizes))
        return first(*pairs, self._exact(queries, *pairs), count)

    @cached_property
    def _steps(self) -> tuple[Floats, Floats, float, Any]:
        """Each column's least and greatest value, the steps in a unit, and the points as lines.

        Short integers hold the longest distance in steps, unless that would make them too coarse.
        """
        values = self.values
        low, high = values.min(axis=0), values.max(axis=0)
        longest = float((high - low).sum()) or 1.0
        sample = values[:: len(values) // 32 + 1]
        usual = np.median(np.abs(sample - np.roll(sample, 1, axis=0)).sum(axis=1))
        kind = np.int16 if usual * 2**15 > _FINE * len(low) * longest else np.int32
        unit = (np.iinfo(kind).max - 4 * len(low)) / longest
        return low, high, unit, np.rint((values - low).T * unit).astype(kind, order="C")

    @np.errstate()
    def _scan_manhattan(self, queries: Floats, count: int) -> Found:
        low, high, unit, theirs = self._steps
        # Past the points' range, a query is further from them all by the same amount.
        ours = np.rint((queries.clip(low, high) - low).T * unit).astype(theirs.dtype)
        totals = np.empty((len(queries), theirs.shape[1]), theirs.dtype)
        # Until this returns. With a larger buffer, numpy copies whatever it broadcasts.
        np.setbufsize(256)
        for some in even_slices(len(queries), _GAPS_AT_ONCE // theirs.size + 1):
            gaps = theirs[:, None] - ours[:, some, None]
            np.add.reduce(np.abs(gaps, out=gaps), dtype=gaps.dtype, out=totals[some])
        # The bound and the pair may each be a step out in every column.
        pairs = shortlist(totals.T.copy(), count, lambda last: last + 2 * len(low))
        return first(*pairs, self._exact(queries, *pairs), count)

    def _exact(self, queries: Floats, rows: Ints, positions: Ints) -> Floats:
        """Each pair's distance, or for a power of 2 its square."""
        sums = np.empty(len(rows))
        for block in cached_slices(len(rows), queries.shape[1]):
            gaps = self.values.take(positions[block], axis=0)
            gaps -= queries.take(rows[block], axis=0)
            others = gaps if self.power == 2 else np.sign(gaps)
            sums[block] = np.einsum("ij,ij->i", gaps, others)
        return sums


def best_order(x: Floats) -> Literal["C", "F"]:
    """Wide points are slow to transpose, and narrow ones slow to work on as rows."""
    return "C" if x.shape[1] > _NARROW else "F"
