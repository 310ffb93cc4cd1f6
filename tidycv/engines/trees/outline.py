"""The top of a tree, written down a level at a time. Whole branches are grafted on afterwards."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Ints
from tidycv.engines.trees.levels import Cuts, Level
from tidycv.engines.trees.stages import Splits


class Outline:
    """Nodes in the order of their making, of which `newest` are the last level.

    A node of under `large` rows lies in a branch, named by its highest such ancestor. A branch
    that is handed back becomes a leaf here, whatever was found in it.
    """

    def __init__(self, rows: int, least: int, large: int) -> None:
        room = 2 * (rows // least) + 1
        self.large, self.newest, self.made = large, np.zeros(1, dtype=np.intp), 1
        self.right, self.column, self.size, self.start, self.depth, self.branch = np.zeros(
            (6, room), dtype=np.intp
        )
        self.missing_left, self.handed_back = np.zeros((2, room), dtype=bool)
        self.leaf, self.size[0] = np.zeros(rows, dtype=np.intp), rows

    def hand_back(self, nodes: Ints) -> None:
        """Give up the branches of those of these nodes that lie in one."""
        self.handed_back[self.branch[nodes[self.size[nodes] < self.large]]] = True

    def is_open(self) -> Bools:
        """The newest nodes that are not in a branch that was handed back."""
        return ~self.handed_back[self.branch[self.newest]]

    def split(self, nodes: Ints, cuts: Cuts, children: Level) -> None:
        """Record how these nodes split, and the level below them."""
        parents, first = nodes[cuts.splits], self.made
        self.made += len(children)
        self.newest, both = np.arange(first, self.made), np.concatenate([parents, parents])
        own, rights = slice(first, self.made), slice(first + len(parents), self.made)
        self.right[parents] = self.newest[len(parents) :]
        self.column[parents] = cuts.column[cuts.splits]
        self.missing_left[parents] = cuts.missing_left[cuts.splits]
        self.size[own], self.depth[own] = children.counts, self.depth[parents[0]] + 1
        self.start[own] = self.start[both]
        self.start[rights] += children.counts[: len(parents)]
        self.branch[own] = np.where(self.size[both] < self.large, self.branch[both], self.newest)
        self.leaf[children.members] = children.spread(self.newest)

    def depth_first(self) -> tuple[Splits, dict[int, tuple[int, int]]]:
        """The splits, and for each leaf that stands for a branch, its first row and its depth."""
        nodes, branch = np.arange(self.made), self.branch[: self.made]
        stand_in = np.where(self.handed_back[branch], branch, nodes)
        kept = np.flatnonzero(stand_in == nodes)
        # With rows in the order of the leaves, a node starts where its left child does.
        kept = kept[np.argsort(self.start[kept], kind="stable")]
        number = np.empty(self.made, dtype=np.intp)
        number[kept] = np.arange(len(kept))
        is_branch = self.handed_back[kept]
        is_split = (self.right[kept] > 0) & ~is_branch
        splits = Splits(
            np.where(is_split, number[self.right[kept]], -1),
            self.column[kept],
            self.missing_left[kept],
            self.size[kept],
            number[stand_in].take(self.leaf),
        )
        roots = kept[is_branch]
        places = zip(self.start[roots].tolist(), self.depth[roots].tolist(), strict=True)
        return splits, dict(zip(np.flatnonzero(is_branch).tolist(), places, strict=True))
