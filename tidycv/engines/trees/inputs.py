"""Rows and columns as scikit-learn's trees should see them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.guards import repeat_by_frequency
from tidycv.lines import Lines
from tidycv.pieces import cached_slices

# scikit-learn holds sizes in C integers. No tree is this deep, and no node this large.
_LARGEST_SIZE = 2**30
_GLIMPSE = _LONG_LINE = 1024
_FEW = 8
_ODD_MULTIPLIER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def canonical(data: ModelData, *, quick: bool = False) -> tuple[ModelData, Ints]:
    """The data in an order set by its content alone, and where each column came from.

    With `quick`, the rows may be sorted by one column that has no ties. That suits a fit which
    draws no rows by position.
    """
    data = repeat_by_frequency(data)
    columns = _by_name(data)
    rows = _untied_order([data.y, *(data.x[:, at] for at in columns)]) if quick else None
    if rows is None:
        rows = canonical_order(data)[0]
    return data.take(rows).select(columns), columns


def _by_name(data: ModelData) -> Ints:
    return np.array(sorted(range(len(data.names)), key=data.names.__getitem__), dtype=np.intp)


def _untied_order(lines: list[Floats]) -> Ints | None:
    """The order of the first line that has no ties or gaps."""
    for line in lines:
        if len(np.unique(first := line[:_GLIMPSE])) == len(first):
            order = np.argsort(line)
            if (np.diff(line.take(order)) > 0).all():
                return order
    return None


def canonical_order(
    data: ModelData, *, quick: bool = False
) -> tuple[Ints, Ints, NDArray[np.uint32]]:
    """An order of the rows and of the columns, and the lines of ranks in those orders.

    scikit-learn breaks ties between splits by position and by rounding, so without this the same
    rows in another order could give another tree. Rows are sorted by a hash of their ranks, which
    no change of units alters, or with `quick` by a line of ranks that has no ties.
    """
    columns = _by_name(data)
    extra = (data.y,) if data.weights is None else (data.y, data.weights)
    places, design, sets = np.argsort(columns), data.design, []
    if isinstance(design, Lines) and all(own.values is None for own in design.sets):
        places, dense = places[design.order], design.dense
        sets = [(own.places, places[span]) for own, span in design.spans()]
    else:
        dense = data.x.T
    lines = [*dense, *extra]
    places = np.append(places[: len(dense)], len(columns) + np.arange(len(extra)))
    found = np.empty((len(lines), len(data)), dtype=np.uint32)
    for part in cached_slices(len(lines), 2 * len(data)):
        found[part] = _ranks(np.array(lines[part]))

    def ranks_of(rows: Ints) -> NDArray[np.uint32]:
        ranks = np.zeros((len(columns) + len(extra), len(data)), dtype=np.uint32)
        ranks[places] = found.take(rows, axis=1)
        for codes, own in sets:
            marked = np.flatnonzero(ordered := codes.take(rows))
            ranks[own[ordered[marked] - 1], marked] = 1
        return ranks

    rows = np.arange(len(data))
    for line in np.argsort(-places) if quick else ():
        if found[line].max() == len(data) - 1:
            rows[found[line]] = np.arange(len(data))  # The row that has each rank.
            return rows, columns, ranks_of(rows)[: len(columns)]
    key, ranks = np.zeros(len(data), dtype=np.uint64), ranks_of(rows)
    for rank in ranks:
        key ^= rank
        key *= _ODD_MULTIPLIER
        key ^= key >> _HALF
    return (rows := np.argsort(key)), columns, ranks[: len(columns)].take(rows, axis=1)


def _ranks(lines: Floats) -> NDArray[np.uint32]:
    """How many distinct values of its line lie below each. Missing values share the last rank."""
    out, others = np.empty(lines.shape, dtype=np.uint32), np.arange(len(lines))
    # Indicators, scores and counts need no sort.
    if len(whole := np.flatnonzero((lines[:, :_FEW] == np.rint(lines[:, :_FEW])).all(axis=1))):
        own = lines if len(whole) == len(lines) else lines[whole]
        with np.errstate(invalid="ignore"):
            codes = own.astype(np.int16)
        small = (codes == own).all(axis=1)
        out[whole[small]] = _counted(codes[small])
        others = np.delete(others, whole[small])
    if not len(others):
        return out
    ordered, order = in_order(lines if len(others) == len(lines) else lines[others])
    if len(others) < len(lines):
        order += (others - np.arange(len(others)))[:, None] * lines.shape[1]
    steps = np.zeros(order.shape, dtype=np.uint32)
    steps[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    out.ravel()[order] = np.cumsum(steps, axis=1, out=steps)
    return out


def indicators(lines: Floats) -> Bools:
    """The lines that hold only 0 and 1."""
    found = (lines[:, :_FEW] == (lines[:, :_FEW] == 1)).all(axis=1)
    if found.any():
        own = lines if found.all() else lines[found]
        found[found.copy()] = ((own == 1) == (own != 0)).all(axis=1)
    return found


def _counted(codes: NDArray[np.int16]) -> NDArray[np.uint16]:
    """`_ranks` for lines of small whole numbers."""
    ranks = (codes - codes.min(axis=1, keepdims=True)).view(np.uint16)
    for line, top in zip(ranks, ranks.max(axis=1).tolist(), strict=True):
        # If its first rows show every value up to the top, a line is already its own ranks.
        if top > 1 and np.count_nonzero(np.bincount(line[:_GLIMPSE])) <= top:
            line[:] = ((np.bincount(line) > 0).cumsum() - 1).take(line)
    return ranks


def in_order(lines: Floats) -> tuple[Floats, Ints]:
    """Each line sorted, with missing values last, and where each value lies in the whole array."""
    starts = np.arange(len(lines))[:, None] * (size := lines.shape[1])
    if size < _LONG_LINE:
        return lines.take(order := np.argsort(lines) + starts), order
    # numpy sorts much quicker than it finds an order, so each value's last bits hold its place.
    bits, last = lines.view(np.int64), (1 << size.bit_length()) - 1
    order = (bits >> 63) & (2**63 - 1)
    order ^= bits
    order &= ~last
    order |= np.arange(size)
    order.sort()
    order &= last
    order += starts
    ordered = lines.take(order)
    rises = (ordered[:, :-1] <= ordered[:, 1:]) | np.isnan(ordered[:, 1:])
    for line in np.flatnonzero(~rises.all(axis=1)):
        mended = np.argsort(ordered[line], kind="stable")
        ordered[line], order[line] = ordered[line, mended], order[line, mended]
    return ordered, order


def outcome_scale(y: Floats) -> tuple[float, float]:
    """A centre and a spread to take out of a numeric outcome.

    scikit-learn stops at a fixed tiny variance, and its sums of squares cancel under a big offset.
    """
    centre = float(y.mean())
    return centre, float(np.abs(y - centre).max()) or 1.0


def targets(data: ModelData) -> Floats:
    """The columns whose sum of squares a tree should lower.

    For classes these are indicators, since their sum of squares is Gini's index, and scikit-learn
    grows a regression tree faster than a classification tree. Of two classes, one says it all.
    """
    if not data.classes:
        centre, spread = outcome_scale(data.y)
        return ((data.y - centre) / spread)[:, None]
    codes = np.arange(len(data.classes))
    return (data.y[:, None] == (codes[1:] if len(codes) == 2 else codes)).astype(np.float64)


def sizes_for_sklearn(**sizes: float) -> dict[str, Any]:
    """Whole numbers as scikit-learn takes them: it reads a float as a share of the rows."""
    return {name: min(int(size), _LARGEST_SIZE) for name, size in sizes.items()}
