"""Rows that mostly repeat, or have frequency weights, as distinct rows that count many times.

scikit-learn limits a leaf's weight, but not a split's. Splits of too few copies are pruned later.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.guards import repeat_by_frequency
from tidycv.engines.trees.inputs import canonical_order
from tidycv.engines.trees.nodes import Nodes

# With fewer, a hash of the ranks costs little.
_MANY_ROWS = 4096
# Copies are merged in so many cells, if that leaves at most this share of the rows. To change
# either is to break some ties another way.
_FEWEST_CELLS, _MOST_LEFT = 2**15, 0.55
# Among more, a single row would be lost in the rounding of scikit-learn's sums.
_MOST_COPIES = 2**31


class Arranged(NamedTuple):
    """`canonical_order` of `data`. If there are `copies`, each of `rows` stands for so many."""

    data: ModelData
    rows: Ints
    columns: Ints
    ranks: NDArray[np.uint32]
    copies: Floats | None = None


def arrange(data: ModelData) -> Arranged:
    """The same for frequency weights as for the rows that they stand for."""
    has_counts = data.weights is not None and data.weight_kind == "frequency"
    if has_counts and _may_merge(data):
        plain = evolve(data, weights=None, weight_kind=None)
        if merged := _merged(Arranged(plain, *canonical_order(plain)), data.weights):
            return merged
    data = repeat_by_frequency(data)
    found = Arranged(data, *canonical_order(data, quick=len(data) >= _MANY_ROWS))
    if has_counts or data.weights is not None or not _may_merge(data):
        return found
    return _merged(found, None) or found


def _may_merge(data: ModelData) -> bool:
    total = len(data) if data.weights is None else np.rint(data.weights).sum()
    return bool(total * len(data.names) >= _FEWEST_CELLS and total <= _MOST_COPIES)


def _merged(found: Arranged, weights: Floats | None) -> Arranged | None:
    """None unless it pays. Copies already lie together."""
    data, rows, columns, ranks, _ = found
    counts = np.ones(len(rows)) if weights is None else np.rint(weights)
    total = counts.sum()
    differs = np.diff(data.y.take(rows)) != 0
    if np.count_nonzero(differs) < _MOST_LEFT * total:
        differs |= (ranks[:, 1:] != ranks[:, :-1]).any(axis=0)
    if np.count_nonzero(differs) >= _MOST_LEFT * total:
        return None
    firsts = np.flatnonzero(np.append(True, differs))
    copies = np.add.reduceat(counts.take(rows), firsts)
    return Arranged(data, rows[firsts], columns, ranks.take(firsts, axis=1), copies)


def limits_by_weight(params: dict[str, Any], copies: Floats) -> dict[str, Any]:
    """The parameters for distinct rows. The limits in rows are only what the weights imply."""
    least, smallest, most = params["min_samples_leaf"], params["min_samples_split"], copies.max()
    return params | {
        "min_weight_leaf": least - 0.5,
        "min_samples_leaf": int(-(-least // most)),
        "min_samples_split": max(int(-(-smallest // most)), 2),
    }


def in_copies(tree: Nodes, smallest: int, met_gaps: Bools) -> Nodes:
    """A tree on distinct rows as that on their copies. `met_gaps` marks splits that had any."""
    count, splits = np.rint(tree.weight).astype(np.intp), tree.splits
    missing_left, free = tree.missing_left.copy(), splits[~met_gaps[splits]]
    missing_left[free] = count[free + 1] > count[tree.right[free]]
    kept = count[tree.parent] >= smallest
    kept[0] = True
    return evolve(tree, count=count, missing_left=missing_left).only(kept)
