"""Random forests of scikit-learn's trees, with ranger's defaults."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_choice, check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.display import Part
from tidycv.engines.contract import Args
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.guards import Rule, check_args, importance_table, require_predictors
from tidycv.engines.trees.builder import fit_tree, gaps_in
from tidycv.engines.trees.ensemble import EnsembleEngine, EnsembleModel, columns_to_try
from tidycv.engines.trees.inputs import (
    canonical,
    outcome_scale,
    sizes_for_sklearn,
    targets,
)
from tidycv.engines.trees.native import blank, fill_tree
from tidycv.engines.trees.rescale import Rescaling, rescaled
from tidycv.errors import counted

_MODEL = "rand_forest()"
_TREE_LIMITS: dict[str, Rule] = {
    "max_depth": check_count,
    "min_samples_leaf": check_count,
    "max_leaf_nodes": partial(check_count, minimum=2),
}
_RULES: dict[str, Rule] = {
    "mtry": check_count,
    "trees": check_count,
    "min_n": check_count,
    **_TREE_LIMITS,
    "max_samples": partial(check_number, low=1e-6, high=1),
    # Always measured here, but ranger's users are in the habit of asking.
    "importance": partial(check_choice, options=("impurity",)),
}


@frozen(eq=False, repr=False, kw_only=True)
class ForestModel(EnsembleModel):
    """Trees grown on `columns` under `maps`, for an outcome less `centre`, over `spread`."""

    trees: tuple[Any, ...]
    columns: Ints
    maps: tuple[Rescaling, ...]
    centre: float
    spread: float
    terms: tuple[str, ...]
    classes: tuple[str, ...]
    params: dict[str, Any]

    def __repr__(self) -> str:
        return f"ForestModel({counted(len(self.trees), 'tree')})"

    def predict(self, new: ModelData) -> Floats:
        """The mean over the trees of each row's leaf mean or class shares."""
        return self.predict_first(new, {len(self.trees)})[len(self.trees)]

    def predict_first(self, new: ModelData, sizes: set[int]) -> dict[int, Floats]:
        """Running means of the trees' predictions."""
        x = np.ascontiguousarray(rescaled(new.x[:, self.columns], self.maps))
        total = np.zeros((len(new), self.trees[0].n_outputs))
        predictions = {}
        for size, tree in enumerate(self.trees[: max(sizes)], start=1):
            total += tree.predict(x).reshape(total.shape)
            if size in sizes:
                predictions[size] = self._as_outcome(total / size)
        return predictions

    @property
    def native(self) -> Any:
        """The same trees as scikit-learn's forest, which rounds its input to float32."""
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        kind = RandomForestClassifier if self.classes else RandomForestRegressor
        forest = blank(
            kind(n_estimators=1, random_state=0, **self.params), len(self.terms), self.classes
        )
        empty = forest.estimators_[0]
        forest.estimators_ = [self._in_own_units(tree, copy.copy(empty)) for tree in self.trees]
        return forest.set_params(n_estimators=len(self.trees))

    def describe(self) -> Sequence[Part]:
        """The forest's size and settings."""
        mtry, min_n = self.params["max_features"], self.params["min_samples_split"]
        return (f"{counted(len(self.trees), 'tree')}, mtry {mtry}, min_n {min_n}",)

    def summary(self) -> Sequence[Part]:
        """The settings and the importance of each term."""
        return (*self.describe(), self.importance())

    def importance(self) -> pl.DataFrame:
        """How far each term lowers the sum of squares, or the rows times Gini's index, per tree."""
        gains = [
            tree.compute_feature_importances(normalize=False) * tree.weighted_n_node_samples[0]
            for tree in self.trees
        ]
        terms = [self.terms[column] for column in self.columns]
        return importance_table(terms, np.mean(gains, axis=0) * self._impurity_unit)

    @property
    def _impurity_unit(self) -> float:
        # scikit-learn averages the indicators' variances, and Gini's index is their sum.
        return len(self.classes) or self.spread**2

    def _as_outcome(self, values: Floats) -> Floats:
        if not self.classes:
            return self.centre + self.spread * values[:, 0]
        return np.column_stack([1 - values, values]) if len(self.classes) == 2 else values

    def _in_own_units(self, tree: Any, estimator: Any) -> Any:
        records = tree.__getstate__()["nodes"].copy()
        for position, (column, one) in enumerate(zip(self.columns, self.maps, strict=True)):
            uses = tree.feature == position
            records["feature"][uses] = column
            records["threshold"][uses] = one.undo(tree.threshold[uses])
        records["impurity"] *= self._impurity_unit
        return fill_tree(estimator, records, self._as_outcome(tree.value[:, :, 0]), tree.max_depth)


@frozen
class ForestEngine(EnsembleEngine):
    """Fits a random forest, which for classes averages each tree's class shares.

    The defaults are ranger's: `trees=500`, `mtry` the square root of the number of columns rounded
    down, and `min_n` 5 for regression and 10 for classification. `min_n` counts a row once however
    often the bootstrap drew it. `set_engine` takes scikit-learn's `max_depth`, `min_samples_leaf`,
    `max_leaf_nodes` and `max_samples` (a share). Case weights set each row's chance to be drawn.
    """

    releases_gil_from = 6_000
    default_trees = 500

    def check(self, args: Args, mode: Mode) -> None:
        """Refuse an unknown argument or a bad value."""
        check_args(_MODEL, args, _RULES)

    def fit(self, data: ModelData, args: Args, seed: int) -> ForestModel:
        """Grow each tree on its own bootstrap sample."""
        require_predictors(_MODEL, data)
        terms = data.terms
        params = sizes_for_sklearn(
            max_features=columns_to_try(args, len(terms), math.isqrt(len(terms))),
            min_samples_split=max(args.get("min_n", 10 if data.classes else 5), 2),
            **{name: args[name] for name in _TREE_LIMITS if name in args},
        )
        data, columns = canonical(data)
        maps = tuple(Rescaling.learn(values) for values in data.x.T)
        x, y = rescaled(data.x, maps), targets(data)
        gaps = gaps_in(x)
        draws = max(round(len(data) * args.get("max_samples", 1)), 1)
        chances = None if data.weights is None else data.weights / data.weights.sum()

        rng = np.random.default_rng(seed)
        seeded = params | {"random_state": np.random.RandomState(rng.bit_generator)}
        trees = []
        for _ in range(self._trees(args)):
            counts = np.bincount(rng.choice(len(data), draws, p=chances), minlength=len(data))
            trees.append(fit_tree(x, y, counts.astype(np.float64), gaps, seeded))
        centre, spread = outcome_scale(data.y)
        return ForestModel(
            trees=tuple(trees),
            columns=columns,
            maps=maps,
            centre=centre,
            spread=spread,
            terms=terms,
            classes=data.classes,
            params=params,
        )
