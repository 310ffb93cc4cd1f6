"""The model without predictors: the mean, or the share of each class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.display import Part
from tidycv.engines.contract import Args, CrossPredictions, Engine, Model, Setting, TidyOptions
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.guards import check_names
from tidycv.errors import UsageError
from tidycv.folds import Folds

# A fold's sums are the totals less its held-out part, which loses digits if little is left.
_LEAST_SHARE_LEFT = 1e-6


@frozen(eq=False)
class NullModel(Model):
    """`value` is the mean (with no axes), or has a share for each class."""

    predicts_in_runs = True
    value: Floats
    classes: tuple[str, ...]

    def predict(self, new: ModelData) -> Floats:
        """The same prediction for every row."""
        return np.full((len(new), *self.value.shape), self.value)

    @property
    def native(self) -> Floats:
        """The mean or the class shares: no library stands behind this model."""
        return self.value.copy()

    def describe(self) -> Sequence[Part]:
        """The table that `tidy` gives."""
        return (self.tidy(TidyOptions()),)

    def tidy(self, options: TidyOptions) -> pl.DataFrame:
        """The mean as `(Intercept)`, or a row for each class with its share."""
        if (
            options.conf_int
            or options.exponentiate
            or options.robust
            or options.clusters is not None
        ):
            raise UsageError(
                "tidy() of a null model gives estimates only. For standard errors or intervals, "
                "fit 'y ~ 1' with linear_reg() or logistic_reg()."
            )
        terms = self.classes or ("(Intercept)",)
        return pl.DataFrame({"term": terms, "estimate": np.atleast_1d(self.value)})


@frozen
class NullEngine(Engine):
    """Predicts the weighted mean, or the weighted share of each class."""

    name = "null"
    modes = ("regression", "classification")
    keeps_missing = True

    def check(self, args: Args, mode: Mode) -> None:
        """Refuse every argument."""
        check_names("null_model()", args, ())

    def fit(self, data: ModelData, args: Args, seed: int) -> NullModel:
        """Average the outcome."""
        return NullModel(_average(data.y, data.weights, len(data.classes)), data.classes)

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        """Every fold's average at once, leave-one-out included."""
        weights = np.ones(len(data)) if data.weights is None else data.weights
        used = weights > 0
        if not used.any():
            return None
        if data.classes:
            centre = 0.0
            columns = [weights * (data.y == code) for code in range(len(data.classes))]
        else:
            centre = float(data.y[used].mean())
            columns = [weights * np.where(used, data.y - centre, 0.0)]
        sums = _analysis_sums([weights, *columns], folds)
        vouched = sums[:, 0] > _LEAST_SHARE_LEFT * weights.sum()
        means = sums[:, 1:] / np.where(vouched, sums[:, 0], 1.0)[:, None]
        means = np.clip(means, 0, 1) if data.classes else means[:, 0] + centre
        values = np.repeat(means, folds.assessment_sizes, axis=0)
        count = len(settings)
        return CrossPredictions(
            np.repeat(values[None], count, axis=0), np.tile(vouched, (count, 1))
        )


def _average(y: Floats, weights: Floats | None, n_classes: int) -> Floats:
    if n_classes:
        totals = np.bincount(y.astype(np.intp), weights, n_classes)
        return totals / totals.sum()
    return np.asarray(np.average(y, weights=weights))


def _analysis_sums(columns: Sequence[Floats], folds: Folds) -> Floats:
    """Each column's sum over each fold's analysis rows, with a row for each fold."""
    if folds.kept is not None:
        return np.array([[column[rows].sum() for column in columns] for rows in folds.kept])
    fold = folds.fold_of_held_out
    return np.column_stack(
        [column.sum() - np.bincount(fold, column[folds.held_out], len(folds)) for column in columns]
    )
