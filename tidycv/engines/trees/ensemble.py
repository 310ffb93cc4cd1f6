"""What forests and boosting share: `mtry`, and scoring fewer trees from the largest fit."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.contract import Args, Engine, Model
from tidycv.engines.data import ModelData
from tidycv.engines.guards import group_candidates
from tidycv.errors import counted
from tidycv.notes import note


class EnsembleModel(Model):
    """Trees in a fixed order, of which the first few are the fit with fewer trees."""

    __slots__ = ()

    @abstractmethod
    def predict_first(self, new: ModelData, sizes: set[int]) -> dict[int, Floats]:
        """Predictions from the first trees alone, for each of these numbers of trees."""


class EnsembleEngine(Engine):
    """Fits an `EnsembleModel`."""

    __slots__ = ()

    name = "sklearn"
    modes = ("regression", "classification")
    one_hot = True
    keeps_missing = True
    default_trees: ClassVar[int]

    @abstractmethod
    def fit(self, data: ModelData, args: Args, seed: int) -> EnsembleModel:
        """Grow the trees."""

    def suggest(
        self, argument: str, data: ModelData, args: Args, count: int, seed: int
    ) -> Sequence[float] | None:
        """Values of `mtry`, from one column to all of them."""
        if argument != "mtry" or not data.names:
            return None
        return np.unique(np.rint(np.linspace(1, len(data.names), count)).astype(int)).tolist()

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        """Fit once for all the candidates that differ only in `trees`."""
        answers: list[Floats | None] = [None] * len(candidates)
        for group in group_candidates(candidates, _all_but_trees):
            args = candidates[group[0]]
            if args.get("mtry", 1) > len(train.names):
                continue  # `fit` has a note or an error for these candidates alone.
            sizes = [self._trees(candidates[position]) for position in group]
            model = self.fit(train, {**args, "trees": max(sizes)}, seed)
            predictions = model.predict_first(new, set(sizes))
            for position, size in zip(group, sizes, strict=True):
                answers[position] = predictions[size]
        return answers

    def _trees(self, args: Args) -> int:
        return int(args.get("trees", self.default_trees))


def columns_to_try(args: Args, n_columns: int, default: int) -> int:
    """`mtry`, lowered to the number of columns if it is above it."""
    mtry = int(args.get("mtry", default))
    if mtry > n_columns:
        note(
            "argument-lowered",
            f"`mtry` is {mtry:,}, but the model has {counted(n_columns, 'predictor column')}, "
            f"so {n_columns:,} was used. Lower `mtry`.",
        )
    return min(mtry, n_columns)


def _all_but_trees(args: Args) -> frozenset[tuple[str, object]]:
    return frozenset(item for item in args.items() if item[0] != "trees")
