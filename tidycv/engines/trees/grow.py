"""Growing one tree with scikit-learn, and reading it back at full precision."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.trees.copies import arrange, in_copies, limits_by_weight
from tidycv.engines.trees.dividing import divide
from tidycv.engines.trees.inputs import indicators, targets
from tidycv.engines.trees.nodes import Nodes
from tidycv.engines.trees.stages import RANK_ZERO, by_leaf, find_splits
from tidycv.lines import Lines

_GLIMPSE = 32


def grow(data: ModelData, params: dict[str, Any], cp: float, new: Floats | None = None) -> Nodes:
    """A tree that is yet to be pruned, at this cp or a larger one.

    scikit-learn is never stopped early. That would shift the random stream with which it breaks
    ties, and a tree would no longer be a subtree of one with a smaller cp.

    With `new` rows, a shortcut may give any tree that predicts them as that one would.
    """
    given, rows, columns, ranks, copies = arrange(data)
    data = given.select(columns[:0]).take(rows)
    smallest = max(params["min_samples_split"], 2 * params["min_samples_leaf"])
    if copies is not None:
        data, params = evolve(data, weights=copies), limits_by_weight(params, copies)
    measured = _measured(given)
    values = given.select(None if measured.all() else np.flatnonzero(measured)).x.T
    # A split uses only the order of a column, which float32 could blur in the values themselves.
    ranks += RANK_ZERO.view(np.uint32)
    lines = ranks.view(np.float32)
    if np.isnan(values.min(initial=0)):
        lines[np.isnan(given.x.T[columns]).take(rows, axis=1)] = np.nan
    if params.get("criterion") == "entropy":
        found = find_splits(lines, data.y[:, None], data.weights, params)
    else:
        found = divide(
            lines,
            targets(data),
            data.weights,
            params | {"criterion": "squared_error"},
            cp=cp,
            classifies=bool(data.classes),
            mirrors=None if new is None else _mirrors(lines, ~measured[columns], new, columns),
        )
    right, column, missing_left, count, leaf = found
    column = columns[column]

    splits = np.flatnonzero(right >= 0)
    order = by_leaf(found)
    in_leaf = np.bincount(leaf, minlength=len(right))
    start = in_leaf.cumsum() - in_leaf
    below, above = np.zeros((2, len(right)))
    above[splits] = 1
    if len(splits := splits[measured[column[splits]]]):
        features = (measured.cumsum() - 1)[column[splits]]
        used = np.bincount(features).nonzero()[0]
        below[splits], above[splits] = _neighbours(
            values if len(used) == len(values) else values[used],
            rows[order],
            used.searchsorted(features),
            np.column_stack([start[splits], start[right[splits]], start[splits] + count[splits]]),
        )

    if data.classes:
        weights = np.ones(len(data)) if data.weights is None else data.weights
        marks = (data.y[order] == np.arange(len(data.classes))[:, None]) * weights[order]
        totals = _run_sums(marks, start, start + count)
        weight = totals.sum(axis=1)
        value = totals / weight[:, None]
        risk = weight - totals.max(axis=1)
        impurity = weight * (1 - (value**2).sum(axis=1))
    else:
        weight, value, risk = _means_and_squares(data, leaf, right)
        impurity = risk
    tree = Nodes(
        right=right,
        column=column,
        below=below,
        above=above,
        missing_left=missing_left,
        count=count,
        weight=weight,
        value=value,
        risk=risk,
        impurity=impurity,
    )
    if copies is None:
        return tree
    gappy = np.flatnonzero(np.isnan(lines.min(axis=1)))
    gaps = _run_sums(np.isnan(lines[gappy].take(order, axis=1)) * 1.0, start, start + count)
    return in_copies(tree, smallest, (gaps * (columns[gappy] == column[:, None])).any(axis=1))


def _measured(data: ModelData) -> Bools:
    """The columns that are not known to hold only 0 and 1."""
    measured, design = np.ones(len(data.names)), data.design
    if not isinstance(design, Lines):
        return ~indicators(design.T)
    for own, span in design.spans():
        measured[span] = own.values is not None
    measured[: len(design.dense)] = ~indicators(design.dense)
    return design.placed(measured) > 0


def _mirrors(lines: NDArray[np.float32], is_flag: Bools, new: Floats, columns: Ints) -> Bools:
    """The indicators that are always the opposite of the one before, as for a two-level factor."""
    pairs, found = np.flatnonzero(is_flag[1:] & is_flag[:-1]), np.zeros(len(lines), dtype=bool)
    if not len(pairs):
        return found
    for rows in (slice(_GLIMPSE), slice(None)):
        pairs = pairs[(lines[pairs, rows] != lines[pairs + 1, rows]).all(axis=1)]
    one, other = new[:, columns[pairs]], new[:, columns[pairs + 1]]
    found[pairs + 1] = (((one == 0) | (one == 1)) & (one + other == 1)).all(axis=0)
    return found


def _neighbours(lines: Floats, rows: Ints, column: Ints, runs: Ints) -> tuple[Floats, Floats]:
    """Each split's largest known value on the left and smallest on the right.

    `runs` has the positions in `rows` where the left child starts, the right one starts, and both
    end. A right side of nothing but missing values starts at infinity.
    """
    flat = np.empty(len(lines) * len(rows) + 1)
    lines.take(rows, axis=1, out=flat[:-1].reshape(len(lines), -1), mode="clip")
    flat[-1] = np.nan
    # Reductions between one split's end and the next one's start are wasted. Latest first, each
    # of those is a single value.
    edges = runs + column[:, None] * len(rows)
    order = np.argsort(-edges[:, 0], kind="stable")
    below, above = np.empty((2, len(column)))
    below[order] = np.fmax.reduceat(flat, edges[order, :2].ravel())[::2]
    above[order] = np.fmin.reduceat(flat, edges[order, 1:].ravel())[::2]
    return below, np.where(np.isnan(above), np.inf, above)


def _run_sums(values: Floats, start: Ints, stop: Ints) -> Floats:
    """Sums of each row of `values` over runs of its columns, with a row for each run."""
    padded = np.column_stack([values, np.zeros(len(values))])
    return np.add.reduceat(padded, np.column_stack([start, stop]).ravel(), axis=1)[:, ::2].T.copy()


def _means_and_squares(data: ModelData, leaf: Ints, right: Ints) -> tuple[Floats, ...]:
    """Each node's weight, mean and sum of squares, pooled from the leaves: nothing cancels."""
    size = len(right)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    # Measured from one of its own values, a constant leaf's mean is exact.
    anchor = np.zeros(size)
    anchor[leaf] = data.y
    weight = np.bincount(leaf, weights, size)
    shift = np.bincount(leaf, weights * (data.y - anchor[leaf]), size)
    mean = anchor + shift / np.where(right < 0, weight, 1.0)
    square = np.bincount(leaf, weights * (data.y - mean[leaf]) ** 2, size)
    # Depth first, a node and all those below it are one run, which ends with its last leaf.
    nodes, splits = np.arange(size), np.flatnonzero(right >= 0)
    last = np.where(right < 0, nodes, right)
    for _ in range(size.bit_length()):
        last = last.take(last)
    weight, total = _run_sums(
        np.array([weight, weight * mean], dtype=np.float64), nodes, last + 1
    ).T
    mean[splits] = (total / weight)[splits]
    low, high = splits + 1, right[splits]
    square[splits] = (mean[high] - mean[low]) ** 2 * (weight[high] / weight[splits]) * weight[low]
    return weight, mean, _run_sums(np.array([square], dtype=np.float64), nodes, last + 1)[:, 0]
