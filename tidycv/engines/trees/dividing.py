"""A large tree's splits: each large node alone, and each branch below them whole.

Ties in one part then do not depend on the others. So a part that cp will prune need not be grown,
and a shortcut may answer for a node, or for a branch in which no node is in doubt.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.levels import Cuts, Level
from tidycv.engines.trees.outline import Outline
from tidycv.engines.trees.stages import (
    RANK_ZERO,
    Splits,
    by_leaf,
    find_splits,
    grafted,
    mostly_rare,
)
from tidycv.engines.trees.sweep.prospects import repays_a_tree, ties_are_rare
from tidycv.engines.trees.sweep.search import Sweep, can_sweep

# A large node repays a call of its own, by these rough costs in nanoseconds. They decide where
# scikit-learn's random stream restarts, so to change them is to break some ties another way.
_BIT_COST, _LINE_COST, _NODE_COST = 6.5, 18, 750_000
_LARGE_ROWS, _FEWEST_PARTS = 64, 3
_SLACK = 1 - 1e-6
# Fewer hold no large node, and repay no sweep.
_FEWEST_CELLS = 4096


def divide(
    lines: NDArray[np.float32],
    y: Floats,
    weights: Floats | None,
    params: dict[str, Any],
    *,
    cp: float,
    classifies: bool,
    mirrors: Bools | None,
) -> Splits:
    """As `find_splits`, less some of the branches that cannot survive this cp.

    A shortcut is taken if `mirrors` is given. It marks the columns that repeat another's splits.
    """
    if lines.size < _FEWEST_CELLS:
        return find_splits(lines, y, weights, params)
    rows, least = len(y), params["min_samples_leaf"]
    smallest = max(params["min_samples_split"], 2 * least)
    values = np.fmax.reduce(lines, axis=1, initial=RANK_ZERO) - RANK_ZERO + 1
    large = _large_from(lines, values)
    sweeps_branches = (
        mirrors is not None
        and repays_a_tree(values, rows)
        and ties_are_rare(y[:, 0], min(smallest, 3 * least), cp, classifies)
    )
    if large > rows and not sweeps_branches:
        return find_splits(lines, y, weights, params)
    large = max(large, params["min_samples_split"])
    targets, scale = np.ascontiguousarray(y.T), np.ones(rows) if weights is None else weights
    sweep = None
    if mirrors is not None and can_sweep(weights):
        sweep = Sweep(lines, targets, weights, least, mirrors, params.get("min_weight_leaf", 0))

    def grown(members: Ints, depth: int) -> Splits:
        own = None if weights is None else weights[members]
        return find_splits(
            lines.take(members, axis=1), y[members], own, params | {"max_depth": depth}
        )

    level = Level.of(np.arange(rows), np.array([rows]))
    top = Outline(rows, least, large)
    # A split must lower the risk by more than this, and cannot lower it by more than there is.
    least_risk = cp * _SLACK * level.risks(targets, scale, classifies)[0] if cp else 0
    for depth in range(params["max_depth"]):
        grows = level.counts >= smallest
        if cp:
            grows &= level.risks(targets, scale, classifies) > least_risk
        if not (sweep and sweeps_branches):
            top.hand_back(top.newest[grows])
        if not (grows := top.open_among(grows)).any():
            break
        level, nodes = level.only(grows), top.newest[grows]
        lefts = int(np.count_nonzero(grows[: len(grows) // 2])) if depth else None
        cuts = (
            sweep.cuts(level, lefts) if sweep else Cuts.of(level, np.ones(len(level), dtype=bool))
        )
        for at in cuts.doubtful.nonzero()[0].tolist():
            if level.counts[at] < large:
                top.hand_back(nodes[at : at + 1])
                continue
            stump = grown(level.members[level.place(at)], 1)
            cuts.splits[at], cuts.column[at] = stump.right[0] >= 0, stump.column[0]
            cuts.missing_left[at] = stump.missing_left[0]
            cuts.goes_left[level.place(at)] = stump.leaf == 1
        if not cuts.splits.any():
            break
        level = level.children(cuts.splits, cuts.goes_left)
        top.split(nodes, cuts, level)
    splits, places = top.depth_first()
    if not places:
        return splits
    branches, order = dict[int, tuple[Ints, Splits]](), by_leaf(splits)
    for node, (start, depth) in places.items():
        members = order[start : start + splits.size[node]]
        branches[node] = members, grown(members, params["max_depth"] - depth)
    return grafted(splits, branches)


def _large_from(lines: NDArray[np.float32], values: NDArray[np.float32]) -> int:
    """The rows from which a node is large: more than there are, if too few nodes would be."""
    spared = float(np.where(values > 2, _BIT_COST * np.log2(values) - _LINE_COST, _BIT_COST).sum())
    large, rows = max(int(_NODE_COST / max(spared, 1)), _LARGE_ROWS), lines.shape[1]
    return rows + 1 if rows < _FEWEST_PARTS * large or mostly_rare(lines) else large
