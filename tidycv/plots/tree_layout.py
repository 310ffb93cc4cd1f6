"""Where a tree's nodes go, in inches from the top left, so that no two labels can meet."""

import heapq
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints

_LEAF_PITCH = 0.36
_OUTLINE_PITCH = 0.2
_INDENT = 0.16
_WIDEST_BRANCHES = 7.5


@frozen(eq=False)
class Layout:
    """Each node's branch runs from `start` to `end` at the height `y`.

    Labels stand above and below the branch, or after it in an `outline`.
    """

    start: Floats
    end: Floats
    y: Floats
    outline: bool


def largest_branches(parents: Ints, shares: Floats, most: int) -> Bools:
    """Which nodes to keep for at most `most` ends, opening the nodes with most rows first."""
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[1:].tolist(), start=1):
        children[parent].append(node)
    kept = np.arange(len(parents)) == 0
    waiting, ends = [(0.0, 0)], 1
    while waiting:
        below = children[heapq.heappop(waiting)[1]]
        if below and ends + len(below) - 1 <= most:
            ends += len(below) - 1
            kept[below] = True
            for child in below:
                heapq.heappush(waiting, (-shares[child], child))
    return kept


def lay_out(parents: Ints, ends: Bools, widths: Sequence[float]) -> Layout:
    """Branches from left to right, each as long as its label; an outline if that is too wide.

    Nodes come in depth-first order. A label then shares no height with another subtree's, and no
    width with an ancestor's.
    """
    start, end = _reach(parents, widths)
    if end.max() > _WIDEST_BRANCHES:
        start, end = _reach(parents, [_INDENT] * len(parents))
        return Layout(
            start, end, -_OUTLINE_PITCH * np.arange(len(parents), dtype=float), outline=True
        )
    y = -_LEAF_PITCH * (np.cumsum(ends) - 1.0)
    for node in np.flatnonzero(~ends)[::-1]:
        y[node] = y[parents == node].mean()
    return Layout(start, end, y, outline=False)


def _reach(parents: Ints, lengths: Sequence[float]) -> tuple[Floats, Floats]:
    start, end = np.zeros(len(parents)), np.array(lengths)
    for node in range(1, len(parents)):
        start[node] = end[parents[node]]
        end[node] += start[node]
    return start, end
