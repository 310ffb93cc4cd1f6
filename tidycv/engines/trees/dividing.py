"""A large tree's splits: its large nodes one at a time, and then each branch below them whole.

Ties in one part then do not depend on the others. So a part that cp will prune need not be grown,
and a shortcut may answer for a node.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints
from tidycv.engines.trees.stages import RANK_ZERO, Splits, find_splits, mostly_rare
from tidycv.engines.trees.sweep import Cut, Keys, Sweep

# In nanoseconds for each row of a column: what scikit-learn takes for each bit of the ranks, and
# a sweep in all. A sweep also has a cost for each node, much of it while threads queue for the GIL.
_BIT_COST, _LINE_COST, _NODE_COST = 6.5, 18, 750_000
_LARGE_ROWS, _FEWEST_PARTS = 64, 3
_SLACK = 1 - 1e-6


def large_from(lines: NDArray[np.float32]) -> int | None:
    """The rows from which a node on these ranks is large, or None if too few nodes would be."""
    if mostly_rare(lines):
        return None
    values = np.fmax.reduce(lines, axis=1, initial=RANK_ZERO) - RANK_ZERO + 1
    spared = float(np.where(values > 2, _BIT_COST * np.log2(values) - _LINE_COST, _BIT_COST).sum())
    large = max(int(_NODE_COST / max(spared, 1)), _LARGE_ROWS)
    return large if lines.shape[1] >= _FEWEST_PARTS * large else None


def divide(
    lines: NDArray[np.float32],
    y: Floats,
    weights: Floats | None,
    params: dict[str, Any],
    *,
    large: int,
    cp: float,
    classifies: bool,
    shortcut: bool,
) -> Splits:
    """As `find_splits`, less some of the branches that cannot survive this cp."""
    x, scale = np.ascontiguousarray(lines.T), np.ones(len(y)) if weights is None else weights
    large = max(large, params["min_samples_split"])
    started = Sweep.start(lines, y, weights, params["min_samples_leaf"]) if shortcut else None
    sweep, keys = started or (None, None)
    # A split must lower the risk by more than this, and cannot lower it by more than there is.
    least_risk = cp * _SLACK * _risk(y, scale, classifies)

    def grown(members: Ints, depth: int) -> Splits:
        own = None if weights is None else weights[members]
        return find_splits(
            x.take(members, axis=0).T, y[members], own, params | {"max_depth": depth}
        )

    def cut_of(members: Ints, keys: Keys | None) -> Cut | None:
        if sweep and keys is not None and (cut := sweep.clear_cut(keys, members)):
            return cut
        stump = grown(members, 1)
        found = Cut(stump.column[0], stump.missing_left[0], stump.leaf == 1)
        return found if stump.right[0] >= 0 else None

    parts: list[tuple[Any, ...]] = []
    leaf, count = np.empty(len(y), dtype=np.intp), 0
    # With each node waits the entry that is to point at it.
    waiting = [(np.arange(len(y)), keys, params["max_depth"], [0])]
    while waiting:
        members, keys, depth, pointer = waiting.pop()
        pointer[0], own = count, scale.take(members)
        grows = depth > 0 and (not cp or _risk(y[members], own, classifies) > least_risk)
        if grows and len(members) < large:
            branch = grown(members, depth)
            parts.append((np.where(branch.right < 0, -1, branch.right + count), *branch[1:-1]))
            leaf[members] = branch.leaf + count
            count += len(branch.right)
            continue
        right, cut = [-1], cut_of(members, keys) if grows else None
        column, missing_left = cut[:2] if cut else (0, False)
        parts.append((right, [column], [missing_left], [len(members)], [own.sum()]))
        leaf[members] = count
        count += 1
        if cut:
            lefts, rights = members.compress(cut.goes_left), members.compress(~cut.goes_left)
            low = high = None
            if sweep and keys is not None and max(len(lefts), len(rights)) >= large:
                low, high = sweep.parted(keys, members, cut.goes_left)
            waiting += (rights, high, depth - 1, right), (lefts, low, depth - 1, [0])
    return Splits._make([*(np.concatenate(entry) for entry in zip(*parts, strict=True)), leaf])


def _risk(y: Floats, weights: Floats, classifies: bool) -> float:
    """The misclassified weight or the sum of squares, given the columns of `targets`."""
    sums, total = weights @ y, weights.sum()
    if classifies:
        return float(total - max(sums.max(), total - sums.sum()))
    return float(weights @ (y[:, 0] - sums[0] / total) ** 2)
