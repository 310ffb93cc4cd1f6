"""A single tree: grown by scikit-learn, with rpart's defaults and rpart's cp."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_choice, check_count, check_number
from tidycv.arrays import Floats
from tidycv.display import Part, Verbatim
from tidycv.engines.contract import SUMMED_ROUNDING, Args, Engine, Model
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.guards import (
    Rule,
    check_args,
    group_candidates,
    importance_table,
    require_predictors,
)
from tidycv.engines.trees.grow import grow
from tidycv.engines.trees.inputs import sizes_for_sklearn
from tidycv.engines.trees.native import native_tree
from tidycv.engines.trees.nodes import Nodes
from tidycv.engines.trees.rules import ColumnLabel, column_labels, node_table, rules_text
from tidycv.errors import counted

_MODEL = "decision_tree()"
_SWEPT_CELLS = range(15_000, 1_000_000)
_CRITERIA = {"classification": ("gini", "entropy"), "regression": ("squared_error",)}
_RULES: dict[str, Rule] = {
    "cost_complexity": partial(check_number, low=0),
    "tree_depth": check_count,
    "min_n": check_count,
    "min_samples_leaf": check_count,
}


@frozen(eq=False, repr=False)
class TreeModel(Model):
    """A pruned tree."""

    predicts_in_runs = True
    tree: Nodes
    cp: float
    labels: tuple[ColumnLabel, ...]
    classes: tuple[str, ...]
    params: dict[str, Any]

    def __repr__(self) -> str:
        return f"TreeModel({self._size()})"

    def predict(self, new: ModelData) -> Floats:
        """The mean or the class shares of each row's leaf."""
        return self.tree.value[self.tree.leaf_of(new.x)]

    @property
    def native(self) -> Any:
        """The pruned tree as scikit-learn's estimator, which rounds its input to float32."""
        return native_tree(self.tree, len(self.labels), self.classes, self.params)

    def describe(self) -> Sequence[Part]:
        """The tree's size and its rules."""
        return (self._size(), Verbatim(rules_text(self.nodes(), self.classes)))

    def summary(self) -> Sequence[Part]:
        """The rules, the pruning sequence and the importance of each term."""
        return (*self.describe(), "Pruning", self.cp_table(), "Importance", self.importance())

    def nodes(self) -> pl.DataFrame:
        """A row for each node, depth first, numbered from 0 as in `native`."""
        return node_table(self.tree, self.labels, self.classes)

    def cp_table(self) -> pl.DataFrame:
        """A row for each nested subtree, with the smallest cp that gives it, as in rpart."""
        limits, splits, risk = self.tree.sequence()
        return pl.DataFrame(
            {
                "CP": np.append(limits, self.cp),
                "nsplit": np.append(0, splits),
                "rel_error": np.append(1.0, risk / self.tree.risk[0]),
            }
        )

    def importance(self) -> pl.DataFrame:
        """How far each term's splits lower the sum of squares, or the rows times Gini's index."""
        tree = self.tree
        gains = np.bincount(tree.column[tree.splits], tree.gain(tree.impurity), len(self.labels))
        return importance_table([label.term for label in self.labels], np.maximum(gains, 0.0))

    def glance(self) -> pl.DataFrame:
        """The tree's size, and its training error relative to the root's."""
        return pl.DataFrame(
            {
                "leaves": len(self.tree.splits) + 1,
                "depth": int(self.tree.depth.max()),
                "cost_complexity": self.cp,
                "rel_error": self.cp_table()["rel_error"][-1],
                "nobs": int(self.tree.count[0]),
            }
        )

    def _size(self) -> str:
        leaves = counted(len(self.tree.splits) + 1, "leaf", "leaves")
        return f"{leaves} at cost_complexity {self.cp:g}"


@frozen
class TreeEngine(Engine):
    """Fits one tree, with rpart's defaults: `cost_complexity=0.01`, `tree_depth=30`, `min_n=20`.

    A leaf holds at least `round(min_n / 3)` rows. `set_engine` takes scikit-learn's
    `min_samples_leaf` and `criterion`. Each split sends missing values to the side that fits them
    best, or else to the larger side: there are no surrogate splits.

    Pruning keeps the smallest subtree that minimises risk + cp x root risk x leaves. rpart only
    approximates that subtree: a noisy classification with a small cp may have fewer leaves there.
    Among equally good splits, rpart may also choose another.
    """

    name = "sklearn"
    modes = ("regression", "classification")
    one_hot = True
    keeps_missing = True
    releases_gil = True

    def check(self, args: Args, mode: Mode) -> None:
        """Refuse an unknown argument or a bad value."""
        criterion = partial(check_choice, options=_CRITERIA[mode])
        check_args(_MODEL, args, {**_RULES, "criterion": criterion})

    def rounding(self, args: Args, mode: Mode) -> float:
        """Equal shares of a class can come of different sums."""
        return SUMMED_ROUNDING if mode == "classification" else 0.0

    def suits_threads(self, cells: int, mode: Mode, *, shortcuts: bool) -> bool:
        """A regression tree of middling size is swept, in many short steps that need the lock."""
        return not (shortcuts and mode == "regression" and cells in _SWEPT_CELLS)

    def fit(self, data: ModelData, args: Args, seed: int) -> TreeModel:
        """Grow and prune. The seed is not used: the same rows always give the same tree."""
        require_predictors(_MODEL, data)
        params, cp = _growth(args), _cp(args)
        tree = grow(data, params, cp).pruned(cp)
        return TreeModel(tree, cp, column_labels(data), data.classes, params)

    def suggest(
        self, argument: str, data: ModelData, args: Args, count: int, seed: int
    ) -> Sequence[float] | None:
        """Values of cp that each give a different tree on these rows, ascending."""
        if argument != "cost_complexity" or not data.names:
            return None
        limits, _, _ = grow(data, _growth(args), 0, np.empty((0, len(data.names)))).sequence()
        if not len(limits):
            return None
        # Small trees differ most from each other, so they are sampled most densely.
        steps = np.arange(min(count, len(limits)))
        spread = np.rint(np.geomspace(1, len(limits), len(steps))).astype(np.intp) - 1
        chosen = np.maximum.accumulate(spread - steps) + steps
        lower = np.append(limits[1:], limits[-1] / 4)
        return [_round_between(lower[step], limits[step]) for step in chosen[::-1]]

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        """Grow once for all the candidates that differ only in cp."""
        answers: list[Floats | None] = [None] * len(candidates)
        if not train.names:
            return answers
        for group in group_candidates(candidates, lambda args: tuple(_growth(args).items())):
            cps = np.array([_cp(candidates[position]) for position in group])
            tree = grow(train, _growth(candidates[group[0]]), cps.min(), new.x)
            for position, values in zip(group, tree.predict_pruned(new.x, cps), strict=True):
                answers[position] = values
        return answers


def _cp(args: Args) -> float:
    return float(args.get("cost_complexity", 0.01))


def _growth(args: Args) -> dict[str, Any]:
    """scikit-learn's parameters for the unpruned tree."""
    min_n = args.get("min_n", 20)
    params = sizes_for_sklearn(
        max_depth=args.get("tree_depth", 30),
        min_samples_split=max(min_n, 2),
        min_samples_leaf=args.get("min_samples_leaf", max((min_n + 1) // 3, 1)),
    )
    if "criterion" in args:
        params["criterion"] = args["criterion"]
    return params | {"random_state": 0}


def _round_between(low: float, high: float) -> float:
    """The geometric mean of two numbers, rounded as far as keeps it between them."""
    middle = float(np.sqrt(low * high))
    rounded = (float(f"{middle:.{digits}g}") for digits in range(3, 17))
    return next((value for value in rounded if low < value < high), middle)
