"""The top of a tree, written down a level at a time. Whole branches are grafted on afterwards."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Ints
from tidycv.engines.trees.levels import Cuts, Level
from tidycv.engines.trees.stages import Splits


class Outline:
    """Nodes numbered in the order of their making, of which `newest` are the last level.

    A node of under `large` rows lies in a branch, named by its highest such ancestor. A branch
    that is handed back becomes a leaf here, whatever was found in it.
    """

    def __init__(self, rows: int, least: int, large: int) -> None:
        self.large, self.newest = large, np.zeros(1, dtype=np.intp)
        self.leaf, self.handed_back = np.zeros(rows, np.intp), np.zeros(2 * rows // least + 1, bool)
        # An array for each level, of its nodes, and of those that split.
        self.sizes, self.branches = [np.array([rows])], [self.newest]
        self.splits: list[tuple[Ints, Ints, Bools]] = []

    def hand_back(self, nodes: Ints) -> None:
        """Give up the branches of those of these newest nodes that lie in one."""
        places = nodes - self.newest[0]
        self.handed_back[self.branches[-1][places[self.sizes[-1][places] < self.large]]] = True

    def open_among(self, newest: Bools) -> Bools:
        """Those of the marked nodes that are not in a branch that was handed back."""
        return newest & ~self.handed_back[self.branches[-1]]

    def split(self, nodes: Ints, cuts: Cuts, children: Level) -> None:
        """Record how these of the newest nodes split, and the level below them."""
        parents = nodes[cuts.splits]
        self.splits.append((parents, cuts.column[cuts.splits], cuts.missing_left[cuts.splits]))
        places, first = parents - self.newest[0], self.newest[-1] + 1
        self.newest = np.arange(first, first + len(children))
        inherits, branch = self.sizes[-1][places] < self.large, self.branches[-1][places]
        self.branches.append(np.where(inherits, branch, self.newest.reshape(2, -1)).ravel())
        self.sizes.append(children.counts)
        self.leaf[children.members] = children.spread(self.newest)

    def depth_first(self) -> tuple[Splits, dict[int, tuple[int, int]]]:
        """The splits, and for each leaf that stands for a branch, its first row and its depth."""
        size, branch = np.concatenate(self.sizes), np.concatenate(self.branches)
        right, column, start, depth = np.zeros((4, len(size)), dtype=np.intp)
        missing_left, first = np.zeros(len(size), dtype=bool), 1
        for level, (parents, columns, sides) in enumerate(self.splits, start=1):
            middle, stop = first + len(parents), first + 2 * len(parents)
            right[parents], column[parents] = np.arange(middle, stop), columns
            missing_left[parents], depth[first:stop] = sides, level
            start[first:middle] = start[parents]
            start[middle:stop], first = start[first:middle] + size[first:middle], stop
        nodes = np.arange(len(size))
        stand_in = np.where(self.handed_back[branch], branch, nodes)
        kept = np.flatnonzero(stand_in == nodes)
        # With rows in the order of the leaves, a node starts where its left child does.
        kept = kept[np.argsort(start[kept], kind="stable")]
        number = np.empty(len(size), dtype=np.intp)
        number[kept] = np.arange(len(kept))
        is_branch = self.handed_back[kept]
        splits = Splits(
            np.where((right[kept] > 0) & ~is_branch, number[right[kept]], -1),
            column[kept],
            missing_left[kept],
            size[kept],
            number[stand_in].take(self.leaf),
        )
        roots = kept[is_branch]
        places = zip(start[roots].tolist(), depth[roots].tolist(), strict=True)
        return splits, dict(zip(np.flatnonzero(is_branch).tolist(), places, strict=True))
