"""The nearest rows by Gower's distance, which is first measured in whole steps."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.nearest.choosing import ROUNDING, Found, Rough, first, joined, shortlist
from tidycv.pieces import cached_slices, even_slices

_PAIRS_AT_ONCE, _FEW_GAPS = 2**18, 2**14


def gower_nearest(queries: Floats, points: Floats, count: int) -> Found:
    """The `count` nearest points by Gower's distance. Ties go to the earlier point.

    Both arrays have a row for each variable, with NaN for missing: a category's codes, or numbers
    divided by their range among the points. The distance is the mean difference, each at most 1,
    over the variables that both have, and is infinite if there are none.
    """
    if points.size * queries.shape[1] <= _FEW_GAPS:
        rows, positions = np.indices((queries.shape[1], points.shape[1])).reshape(2, -1)
        return first(rows, positions, _exact(queries, points, rows, positions), count)
    found = []
    for block, rough in _rough(queries, points):
        # The bound and the pair may each be two steps out.
        pairs = shortlist(rough, count, lambda last: last * (1 + 8 * ROUNDING) + 4)
        found.append(first(*pairs, _exact(queries[:, block], points, *pairs), count))
    return joined(found)


def _exact(queries: Floats, points: Floats, rows: Ints, positions: Ints) -> Floats:
    distances = np.full(len(rows), np.inf)
    for block in cached_slices(len(rows), len(points)):
        gaps = np.abs(queries.take(rows[block], axis=1) - points.take(positions[block], axis=1))
        absent = np.isnan(gaps)
        gaps[absent] = 0
        # One variable after another, so that equal gaps have equal sums in any block.
        total, shared = reduce(np.add, gaps.clip(0, 1)), len(gaps) - absent.sum(axis=0)
        np.divide(total, shared, out=distances[block], where=shared > 0)
    return distances


def _rough(queries: Floats, points: Floats) -> Iterator[tuple[slice, Rough]]:
    """For each block of queries, a column of distances for each. They are right to two steps."""
    both, unit = np.hstack([queries, points]), _steps_in_one(points)
    both -= np.fmin.reduce(points, axis=1, keepdims=True)
    missing, theirs = np.isnan(both), slice(queries.shape[1], None)
    both[missing] = 0
    steps = np.rint(both.clip(-1, 3) * unit).astype(unit.dtype)
    known = (~missing).astype(unit.dtype)
    # The codes of many levels would overflow as steps.
    coded = both[:, theirs].max(axis=1) > 2
    wide, gappy = np.ptp(steps, axis=1) > unit, np.asarray(missing.any(axis=1))
    units, counted = np.full(points.shape[1], unit), known.astype(np.float32)

    @np.errstate(divide="ignore")
    def measure(ours: slice) -> Rough:
        # Until this returns. With a larger buffer, numpy copies whatever it broadcasts.
        np.setbufsize(256)
        # From 1, so that a pair with nothing to compare comes out infinite.
        totals = np.ones((ours.stop - ours.start, len(units)), unit.dtype)
        gaps = np.empty_like(totals)
        for at, values in enumerate(steps):
            if coded[at]:
                np.multiply(both[at, ours, None] != both[at, theirs], unit, out=gaps)
            else:
                np.abs(np.subtract(values[ours, None], values[theirs], out=gaps), out=gaps)
                if wide[at]:
                    np.minimum(gaps, units, out=gaps)
            if gappy[at]:
                gaps *= known[at, theirs]
                gaps[missing[at, ours]] = 0
            totals += gaps
        shared: Rough = counted[:, theirs].T @ counted[:, ours]
        rough: Rough = np.divide(totals.T.astype(np.float32, order="C"), shared, out=shared)
        if gappy.all():
            # Beyond any distance, and rising, so that only the first infinite ones are listed.
            ceilings = float(unit) * np.arange(3, len(units) + 3, dtype=np.float32)
            np.minimum(rough, ceilings[:, None], out=rough)
        return rough

    blocks = even_slices(queries.shape[1], max(_PAIRS_AT_ONCE // len(units), 8))
    return ((block, measure(block)) for block in blocks)


def _steps_in_one(points: Floats) -> np.signedinteger[Any]:
    """The steps in a difference of 1, in an integer type that holds their sum over the variables.

    Short integers are twice as fast, but too coarse where outliers squash the other values.
    """
    sample = np.abs(np.diff(points[:, :: points.shape[1] // 32 + 1]))
    usual = np.fmax(sample, 0).clip(0, 1).sum(axis=1).min() / 32
    parts = max(len(points), 4) + 1
    return np.int16(2**15 // parts) if usual * 2**15 > 64 * parts else np.int32(2**31 // parts)
