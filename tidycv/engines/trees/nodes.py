"""A tree as arrays, and its cost-complexity pruning."""

from __future__ import annotations

from functools import cached_property
from heapq import heapify, heappop, heappush

import numpy as np
from attrs import evolve, fields, frozen

from tidycv.arrays import Bools, Floats, Ints

# A split that only breaks even is pruned, whichever way its last digits were rounded.
_RELATIVE_SLACK = 1e-11
_ABSOLUTE_SLACK = 1e-15
# So many rows go down the tree together, and stay in the cache.
_ROWS_AT_ONCE, _STEPS_AT_ONCE = 2**13, 3


@frozen(eq=False, kw_only=True)
class Nodes:
    """One entry for each node, depth first, so that a split's left child is the next node.

    A leaf has `right` -1. A split sends a row left if its `column` is below the `threshold`, which
    lies between `below` and `above`, the nearest training values on each side. `value` is the mean
    or the class shares. `risk` is the sum of squares or the misclassified weight, and `impurity`
    the sum of squares or the weight times Gini's index.
    """

    right: Ints
    column: Ints
    below: Floats
    above: Floats
    missing_left: Bools
    count: Ints
    weight: Floats
    value: Floats
    risk: Floats
    impurity: Floats

    def __len__(self) -> int:
        return len(self.right)

    @property
    def splits(self) -> Ints:
        """The nodes that are not leaves."""
        return np.flatnonzero(self.right >= 0)

    @cached_property
    def complexity(self) -> Floats:
        """A split stands while cp is under this, which is never above its parent's."""
        return complexities(self.right, self.risk)

    @cached_property
    def threshold(self) -> Floats:
        """The midpoint, as in rpart. Infinite where a split parts known from missing values."""
        middle = self.below / 2 + self.above / 2
        return np.where(middle > self.below, middle, self.above)

    @property
    def parent(self) -> Ints:
        """Each node's parent; -1 at the root."""
        splits = self.splits
        parent = np.full(len(self), -1)
        parent[splits + 1] = parent[self.right[splits]] = splits
        return parent

    @property
    def depth(self) -> Ints:
        """Each node's depth; 0 at the root."""
        depths = [0]
        for parent in self.parent[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    def gain(self, loss: Floats) -> Floats:
        """How far each of `splits` lowers a loss that is given for every node."""
        splits = self.splits
        return loss[splits] - loss[splits + 1] - loss[self.right[splits]]

    def leaf_of(self, x: Floats) -> Ints:
        """The leaf that each row falls in."""
        threshold, leaf = self.threshold, np.zeros(len(x), dtype=np.intp)
        # A leaf leads to itself, so that rows need not be set aside at every step.
        nodes, is_leaf = np.arange(len(self)), self.right < 0
        children = np.where(is_leaf, nodes, [self.right, nodes + 1]).ravel(order="F")
        for start in range(0, len(x) if len(self) > 1 else 0, _ROWS_AT_ONCE):
            own = x[start : start + _ROWS_AT_ONCE]
            cells, places = own.ravel(order="F"), self.column * len(own)
            has_gaps = np.isnan(cells).any()
            rows = np.arange(len(own))
            node = np.zeros_like(rows)
            while len(rows):
                for _ in range(_STEPS_AT_ONCE):
                    values = cells.take(places.take(node) + rows)
                    left = values < threshold.take(node)
                    if has_gaps:
                        left |= np.isnan(values) & self.missing_left.take(node)
                    node = children.take(2 * node + left)
                leaf[start + rows], goes_on = node, ~is_leaf.take(node)
                rows, node = rows.compress(goes_on), node.compress(goes_on)
        return leaf

    def predict_pruned(self, x: Floats, cps: Floats) -> Floats:
        """Predictions of the tree pruned at each cp, along the first axis."""
        # In depth-first order, the last surviving node up to a pruned one is its ancestor.
        ancestor = np.maximum.accumulate(self._survives(cps) * np.arange(len(self)), axis=1)
        return np.take(self.value, np.take(ancestor, self.leaf_of(x), axis=1), axis=0)

    def pruned(self, cp: float) -> Nodes:
        """The smallest subtree that minimises risk + cp x root risk x leaves."""
        return self.only(self._survives(np.array([cp]))[0])

    def only(self, keep: Bools) -> Nodes:
        """The subtree of these nodes, which include each one's parent and sibling."""
        renumbered = np.cumsum(keep) - 1
        splits = (self.right >= 0) & keep[self.right]
        tree = evolve(self, right=np.where(splits, renumbered[self.right], -1))
        return Nodes(**{field.name: getattr(tree, field.name)[keep] for field in fields(Nodes)})

    def sequence(self) -> tuple[Floats, Ints, Floats]:
        """The nested subtrees after the root: each one's upper limit of cp, splits and risk."""
        complexity = self.complexity[self.splits]
        order = np.argsort(-complexity, kind="stable")
        complexity = complexity[order]
        last = np.flatnonzero(stands(complexity, np.append(complexity[1:], 0.0)))
        risk = self.risk[0] - np.cumsum(self.gain(self.risk)[order])
        return complexity[last], last + 1, np.maximum(risk[last], 0.0)

    def _survives(self, cps: Floats) -> Bools:
        # No split's complexity is below the least gain.
        least = self.gain(self.risk).min(initial=np.inf) / (self.risk[0] or 1.0)
        if stands(least, cps.max()):
            return np.ones((len(cps), len(self)), dtype=bool)
        survives = stands(self.complexity[self.parent], cps[:, None])
        survives[:, 0] = True
        return survives


def stands(complexity: Floats, cp: Floats | float) -> Bools:
    """Whether splits of this complexity survive pruning at cp."""
    return complexity > cp * (1 + _RELATIVE_SLACK) + _ABSOLUTE_SLACK


def complexities(right: Ints, risk: Floats) -> Floats:
    """The cp at which weakest-link pruning removes each split; 0 for a leaf.

    From the leaves up, a split joins with every group of splits below it that earns more per split
    than it does, since that group cannot stand without it. The groups wait in a heap, best first.
    """
    splits = np.flatnonzero(right >= 0)[::-1]
    lefts, rights = splits + 1, right[splits]
    gains = risk[splits] - risk[lefts] - risk[rights]
    earnings: list[float] = []
    # Depth first and backwards, a split's own heaps are the last that were made.
    heaps: list[list[tuple[float, float, int]]] = []
    branches = (right[lefts] >= 0).astype(np.int8) + (right[rights] >= 0)
    for gain, below in zip(gains.tolist(), branches.tolist(), strict=True):
        if not below:
            earnings.append(gain)
            heaps.append([(-gain, gain, 1)])
            continue
        if below == 2:
            heaps[-2] += heaps[-1]
            del heaps[-1]
            heapify(heaps[-1])
        heap, size = heaps[-1], 1
        while heap and -heap[0][0] >= gain / size:
            _, group_gain, group_size = heappop(heap)
            gain, size = gain + group_gain, size + group_size
        earnings.append(gain / size)
        heappush(heap, (-gain / size, gain, size))
    earns, above = np.zeros(len(right)), np.zeros(len(right), dtype=np.intp)
    earns[splits], above[lefts], above[rights] = earnings, splits, splits
    # No split outlasts an ancestor. Each round looks twice as far up.
    while True:
        np.minimum(earns, earns[above], out=earns)
        if not above.any():
            return earns / (risk[0] or 1.0)
        above = above[above]
