"""A learned preprocessor, which turns new rows into an engine's arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.errors import counted
from tidycv.fitting.outcome import Outcome
from tidycv.formula import Encoder
from tidycv.lines import Matrix
from tidycv.notes import note
from tidycv.recipes import PreppedRecipe

_NO_OUTCOME = np.empty(0)


@frozen(eq=False)
class NewRows:
    """The rows that can be predicted, and where they stand among all the rows given."""

    data: ModelData
    predictable: Bools

    def spread(self, predictions: Floats) -> Floats:
        """A prediction for every row given, with NaN where there is none."""
        if len(predictions) == len(self.predictable):
            return predictions
        full = np.full((len(self.predictable), *predictions.shape[1:]), np.nan)
        full[self.predictable] = predictions
        return full


@frozen(eq=False)
class LostLevels:
    """Levels that a recipe coded, but whose training rows were all dropped afterwards."""

    source: str
    columns: Ints
    midpoints: Floats
    fitted: Bools

    @classmethod
    def find(cls, source: str, columns: Ints, x: Floats, complete: Bools) -> LostLevels | None:
        indicators = x[:, columns]
        # Later steps may have rescaled the indicators, so 0 and 1 cannot be assumed.
        midpoints = (np.fmin.reduce(indicators) + np.fmax.reduce(indicators)) / 2
        codes = _levels(indicators[complete], midpoints)
        fitted = np.bincount(codes, minlength=len(columns) + 1) > 0
        return None if fitted.all() else cls(source, columns, midpoints, fitted)

    def rows_in(self, x: Floats) -> Bools:
        indicators = x[:, self.columns]
        return ~self.fitted[_levels(indicators, self.midpoints)] & ~np.isnan(indicators[:, 0])


def _levels(indicators: Floats, midpoints: Floats) -> Ints:
    high = indicators > midpoints
    return np.where(high.any(axis=1), high.argmax(axis=1) + 1, 0)


@frozen(eq=False)
class Encoding:
    """The prepped recipe, if there is one, and the coding of its output or of the formula."""

    recipe: PreppedRecipe | None
    encoder: Encoder
    outcome: Outcome
    lost_levels: tuple[LostLevels, ...] = ()

    def encode(self, frame: pl.DataFrame, made: Mapping[str, Floats] | None = None) -> NewRows:
        """Encode new rows, from a frame and any arrays in `made`. The outcome is not needed."""
        blocked = None
        if self.recipe is not None:
            table = self.recipe.process(frame, made)
            frame, made = table.frame_and_arrays(self.recipe.predictors)
            blocked = table.unpredictable
        design = self.encoder.encode(frame, made)
        predictable = design.complete if blocked is None else design.complete & ~blocked
        for lost in self.lost_levels:
            rows = lost.rows_in(design.x) & predictable
            if rows.any():
                predictable = predictable & ~rows
                note(
                    "novel-level",
                    f"Column {lost.source!r} has a level whose training rows were all dropped, so "
                    f"{counted(int(rows.sum()), 'row')} with that level will predict null. Impute "
                    "the missing values, or pool rare levels with step_other().",
                )
        data = self.model_data(design.held, design.offset)
        return NewRows(keep_rows(data, predictable), predictable)

    def model_data(self, x: Matrix, offset: Floats | None) -> ModelData:
        """An encoded matrix with its names, and as yet no outcome."""
        return ModelData(
            x=x,
            names=self.encoder.names,
            terms=self.encoder.terms,
            intercept=self.encoder.intercept,
            offset=offset,
            y=_NO_OUTCOME,
            outcome=self.outcome.name,
            classes=self.outcome.classes,
            event=self.outcome.modelled_class,
        )

    def restore(self, predictions: Floats) -> Floats:
        """Predictions on the scale of the truth: learned transforms of the outcome are undone."""
        if self.outcome.classes:
            return predictions
        if self.recipe is not None:
            return self.recipe.restore_outcome(predictions)
        return self.encoder.restore_outcome(predictions)

    def predict(self, predict: Callable[[ModelData], Floats], new: NewRows) -> Floats:
        """A prediction on the truth's scale for every row behind `new`, NaN where there is none."""
        if not len(new.data):
            return np.full(self.outcome.shape(len(new.predictable)), np.nan)
        return new.spread(self.restore(predict(new.data)))


def keep_rows(data: ModelData, keep: Bools) -> ModelData:
    """The marked rows, with no copy where that is all of them."""
    return data if keep.all() else data.take(np.flatnonzero(keep))
