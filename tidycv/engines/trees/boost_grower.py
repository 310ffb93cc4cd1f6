"""The bookkeeping of scikit-learn's boosted trees, with a record in place of an object for a node.

Its own histograms and splitter still find every split, and are called in the same order.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from tidycv.arrays import Floats

_FIELDS = (
    "value", "count", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right", "gain",
    "depth", "is_leaf", "bin_threshold", "is_categorical", "bitset_idx",
)  # fmt: skip


class _Leaf(NamedTuple):
    partition_start: int
    partition_stop: int
    value: float


class _Waiting(float):
    """Minus a node's gain. Equal ones leave a heap in the order that scikit-learn's do."""

    __slots__ = ("node",)
    node: tuple[Any, ...]


class LeanGrowth:
    """To mix into `TreeGrower`, for numeric columns under no constraints."""

    def grow(self: Any) -> None:
        """Split the node of most gain until none is left. Records are in the order of making."""
        self.records, self.waiting, self.finalized_leaves = [None], list[Any](), list[Any]()
        self.partition, root = np.asarray(self.splitter.partition), self.root
        self._enter((0, 0, self.partition, 0, root.value, root.histograms, root.split_info))
        search, sums = self.splitter.find_node_split, self.histogram_builder
        lines, has_gaps = list(self.X_binned.T), self.has_missing_values.tolist()
        least, missing = 2 * self.min_samples_leaf, self.missing_values_bin_idx
        while self.waiting:
            at, start, rows, depth, value, histograms, cut = heappop(self.waiting).node
            bins = lines[column := cut.feature_idx].take(rows)
            goes_left = bins <= cut.bin_idx
            if has_gaps[column] and cut.missing_go_to_left:
                goes_left |= bins == missing
            low, high = rows.compress(goes_left), rows.compress(~goes_left)
            lows, highs, first = len(low), len(high), len(self.records)
            missing_left = cut.missing_go_to_left if has_gaps[column] else lows > highs
            self.records[at] = (
                value, lows + highs, column, 0, missing_left, first, first + 1, cut.gain, depth,
                False, cut.bin_idx, False, 0,
            )  # fmt: skip
            self.records += None, None
            depth, is_full = depth + 1, first // 2 + 2 == self.max_leaf_nodes
            left = right = on_left = on_right = None
            if not is_full and depth != self.max_depth and max(lows, highs) >= least:
                smaller = sums.compute_histograms_brute(low if lows < highs else high, None)
                larger = sums.compute_histograms_subtraction(histograms, smaller, None)
                left, right = (smaller, larger) if lows < highs else (larger, smaller)
                if lows >= least:
                    totals = cut.sum_gradient_left, cut.sum_hessian_left, cut.value_left
                    on_left = search(lows, left, *totals)
                if highs >= least:
                    totals = cut.sum_gradient_right, cut.sum_hessian_right, cut.value_right
                    on_right = search(highs, right, *totals)
            self._enter((first, start, low, depth, cut.value_left, left, on_left))
            self._enter((first + 1, start + lows, high, depth, cut.value_right, right, on_right))
            while is_full and self.waiting:
                self._enter(self.waiting.pop().node, may_split=False)

    def _enter(self: Any, node: tuple[Any, ...], may_split: bool = True) -> None:
        """Let a node wait its turn, or else record it as a leaf."""
        at, start, rows, depth, value, _, found = node
        if (gain := -1.0 if found is None else found.gain) > 0 and may_split:
            entry = _Waiting(-gain)
            entry.node = node
            heappush(self.waiting, entry)
        else:
            value, stop = value * self.shrinkage, start + len(rows)
            self.records[at] = value, len(rows), 0, 0, False, 0, 0, gain, depth, True, 0, False, 0
            # The booster reads each leaf's rows from here.
            self.partition[start:stop] = rows
            self.finalized_leaves.append(_Leaf(start, stop, value))

    def make_predictor(self: Any, binning_thresholds: list[Floats]) -> Any:
        """The grown tree, with its cuts in the columns' own units."""
        from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
        from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

        if PREDICTOR_RECORD_DTYPE.names != _FIELDS:
            raise TypeError("These are not the fields that were recorded.")
        records = np.array(self.records, dtype=PREDICTOR_RECORD_DTYPE)
        splits = records[is_split := records["is_leaf"] == 0]
        cuts = zip(splits["feature_idx"].tolist(), splits["bin_threshold"].tolist(), strict=True)
        # A cut after the last bin parts off the missing values.
        records["num_threshold"][is_split] = [
            edges[cut] if cut < len(edges := binning_thresholds[column]) else np.inf
            for column, cut in cuts
        ]
        no_categories = np.zeros((0, 8), dtype=np.uint32)
        return TreePredictor(records, no_categories, no_categories)
