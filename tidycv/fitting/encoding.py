"""A learned preprocessor, which turns new rows into an engine's arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.contract import Model
from tidycv.engines.data import ModelData
from tidycv.errors import counted
from tidycv.fitting.outcome import Outcome
from tidycv.formula import Encoder, Evaluated
from tidycv.lines import Matrix
from tidycv.notes import note
from tidycv.pieces import runs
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

    def rows_in(self, indicators: Floats) -> Bools:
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
        evaluated, predictable = self._evaluate(frame, made)
        return NewRows(keep_rows(self._data(evaluated, slice(None)), predictable), predictable)

    def predict_frame(self, model: Model, frame: pl.DataFrame) -> Floats:
        """`encode`, then `predict`, with a long design in runs if the model allows."""
        pieces = runs(frame.height, len(self.encoder.names))
        if len(pieces) < 2 or not model.predicts_in_runs:
            return self.predict(model.predict, self.encode(frame))
        evaluated, predictable = self._evaluate(frame, None)
        # In this order, each class' probabilities become a column with no copy.
        values = np.empty(self.outcome.shape(frame.height), order="F")
        for rows in pieces:
            values[rows] = model.predict(self._data(evaluated, rows))
        values[np.flatnonzero(~predictable)] = np.nan
        return self.restore(values)

    def _data(self, evaluated: Evaluated, rows: slice) -> ModelData:
        design = evaluated.design(rows)
        return self.model_data(design.held, design.offset)

    def _evaluate(
        self, frame: pl.DataFrame, made: Mapping[str, Floats] | None
    ) -> tuple[Evaluated, Bools]:
        """The checked rows, and which of them can be predicted."""
        if self.recipe is None:
            evaluated = self.encoder.evaluate(frame, made)
            return evaluated, evaluated.complete
        table = self.recipe.process(frame, made)
        evaluated = self.encoder.evaluate(*table.frame_and_arrays(self.recipe.predictors))
        predictable, blocked = evaluated.complete, table.unpredictable
        if blocked is not None:
            predictable = predictable & ~blocked
        for lost in self.lost_levels:
            indicators = table.matrix([self.encoder.names[at] for at in lost.columns])
            rows = lost.rows_in(indicators) & predictable
            if rows.any():
                predictable = predictable & ~rows
                note(
                    "novel-level",
                    f"Column {lost.source!r} has a level whose training rows were all dropped, so "
                    f"{counted(int(rows.sum()), 'row')} with that level will predict null. Impute "
                    "the missing values, or pool rare levels with step_other().",
                )
        return evaluated, predictable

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
