"""From rough distances to a shortlist of pairs, and from their exact distances to the nearest."""

from collections.abc import Callable
from math import isqrt
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints

Rough: TypeAlias = NDArray[np.float32]
# A row for each query: its distances in rising order, and the positions of those points.
Found: TypeAlias = tuple[Floats, Ints]

ROUNDING = float(np.finfo(np.float32).eps)
_FEWEST_GROUPS, _FEW_TO_SORT = 40, 16


def shortlist(rough: Rough, count: int, widen: Callable[[Rough], Rough]) -> tuple[Ints, Ints]:
    """The query and the point of each pair that may be among the `count` nearest, in that order.

    `rough` has a column for each query. `widen` adds the most that rounding could to a distance.
    """
    points, queries = rough.shape
    # Only the best of each group of points is looked at, until it proves to be near.
    size = max(isqrt(points // (3 * count)), 1)
    groups = points // size
    grouped = rough[: size * groups].reshape(size, groups, queries)
    best = grouped.min(axis=0)
    # The best of each group are distinct points, so the last of the first `count` is a bound.
    merged = max(groups // max(3 * count, _FEWEST_GROUPS), 1)
    few = best[: groups - groups % merged].reshape(merged, -1, queries).min(axis=0).T.copy()
    few.partition(count - 1)
    bound = widen(few[:, count - 1])

    near = np.flatnonzero(best <= bound)
    group = near // queries
    query = near - group * queries
    inside = grouped.reshape(size, -1).take(near, axis=1) <= bound.take(query)
    # A key is a query and a point in one number.
    shift = points.bit_length()
    members = np.arange(0, size * groups, groups)[:, None] + (query << shift | group)
    point, query = np.nonzero(rough[size * groups :] <= bound)
    keys = np.append(members.compress(inside.ravel()), query << shift | point + size * groups)
    keys.sort()
    return keys >> shift, keys & (1 << shift) - 1


def first(rows: Ints, positions: Ints, distances: Floats, count: int) -> Found:
    """The `count` nearest of each row's pairs, which come in order of row and position."""
    lengths = np.bincount(rows)
    padded = np.full((len(lengths), lengths.max()), np.inf)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = distances
    chosen = _ranked(padded, count) + (lengths.cumsum() - lengths)[:, None]
    return distances.take(chosen), positions.take(chosen)


def _ranked(distances: Floats, count: int) -> Ints:
    """The first columns of a stable `argsort`, which takes five times as long as `sort`."""
    # Longer rows come of ties, which a stable sort passes over quickly.
    if not _FEW_TO_SORT < distances.shape[1] < 3 * count:
        return np.argsort(distances, kind="stable")[:, :count]
    # Each distance carries its column in its last bits, so those that differ only there are redone.
    last_bits = (1 << distances.shape[1].bit_length()) - 1
    keys = distances.view(np.int64) & ~last_bits | np.arange(distances.shape[1])
    keys.sort()
    order, close = keys[:, :count] & last_bits, np.diff(keys[:, : count + 1]) <= last_bits
    if close.any():
        redone = close.any(axis=1)
        order[redone] = np.argsort(distances[redone], kind="stable")[:, :count]
    return order


def joined(found: list[Found]) -> Found:
    """The answers for several blocks of queries, as one."""
    distances, positions = zip(*found, strict=True)
    return np.concatenate(distances), np.concatenate(positions)
