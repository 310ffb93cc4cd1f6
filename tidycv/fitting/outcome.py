"""The outcome of a model: its mode, its classes and event, and the form of its predictions."""

from __future__ import annotations

from functools import reduce

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import Mode
from tidycv.errors import DataError, UsageError, listing
from tidycv.fitting.spec import ModelSpec
from tidycv.frames import (
    MISSING,
    codes_for,
    find_event,
    float_series,
    require_usable,
    to_factor,
    to_floats,
    unnamed,
)
from tidycv.limits import CLASSES, DESIGN_BYTES, check_limit

# Probabilities this close count as equal, so that rounding in a solver cannot flip a class.
_TIE = 1e-6


@frozen(eq=False)
class Outcome:
    """`classes` is empty for a regression. `values` holds each class in the column's own type."""

    name: str
    classes: tuple[str, ...] = ()
    values: pl.Series | None = None
    event: int | None = None

    @property
    def mode(self) -> Mode:
        return "classification" if self.classes else "regression"

    @property
    def modelled_class(self) -> int:
        """The class whose log-odds a binary model gives: the event, or else the second."""
        return 1 if self.event is None else self.event

    def shape(self, *leading: int) -> tuple[int, ...]:
        """The shape of an array of predictions: classifiers add an axis of classes."""
        return (*leading, len(self.classes)) if self.classes else leading

    def as_floats(self, column: pl.Series) -> Floats:
        """An outcome column as numbers or class positions, with NaN for missing."""
        if not self.classes:
            return to_floats(column)
        codes = codes_for(column, self.classes)
        return np.where(codes < 0, np.nan, codes)

    def is_predicted(self, predictions: Floats) -> Bools:
        """Where an array of predictions has one."""
        return ~np.isnan(predictions[..., 0] if self.classes else predictions)

    def decide(self, probabilities: Floats, threshold: Floats | float) -> Ints:
        """The predicted classes. A NaN threshold chooses the likeliest, and the first of a tie."""
        if len(self.classes) > 2:
            # numpy reduces slowly along a short last axis.
            top = reduce(np.maximum, np.moveaxis(probabilities, -1, 0))
            return (probabilities >= top[..., None] - _TIE).argmax(axis=-1)
        likeliest = probabilities[..., 1] > 0.5 + _TIE
        if self.event is None:
            return likeliest.astype(np.int64)
        reached = probabilities[..., self.event] >= threshold - _TIE
        return np.where(np.isnan(threshold), likeliest, reached == self.event).astype(np.int64)

    def class_column(self, probabilities: Floats, threshold: Floats | float) -> pl.Series:
        """`.pred_class`, in the outcome's own type."""
        assert self.values is not None
        codes = self.decide(probabilities, threshold)
        codes[~self.is_predicted(probabilities)] = len(self.classes)
        return self.values.clone().extend_constant(None, 1).gather(codes).alias(".pred_class")

    def probability_columns(self, probabilities: Floats) -> list[pl.Series]:
        """A `.pred_<level>` column for each class."""
        return [
            float_series(f".pred_{level}", probabilities[:, index])
            for index, level in enumerate(self.classes)
        ]

    def prediction_columns(
        self, predictions: Floats, threshold: Floats | float, *, probabilities: bool
    ) -> list[pl.Series]:
        """Every column of predictions that this outcome has."""
        if not self.classes:
            return [float_series(".pred", predictions)]
        shares = self.probability_columns(predictions) if probabilities else []
        return [self.class_column(predictions, threshold), *shares]

    def require_event(self, needed_by: str) -> int:
        """The event's position. `needed_by` starts the sentence that asks for its name."""
        if len(self.classes) != 2:
            found = f"has {len(self.classes)}" if self.classes else "is numeric"
            raise UsageError(f"{needed_by} needs two classes, but {self.name!r} {found}.")
        if self.event is None:
            first, second = self.classes
            raise UsageError(
                f"{needed_by} depends on which class of {self.name!r} is the event. Name it on "
                f"the model with .set_event({first!r}) or .set_event({second!r})."
            )
        return self.event

    def heading(self) -> str:
        """The line that names the outcome and its event."""
        if len(self.classes) != 2:
            kind = f" ({len(self.classes)} classes)" if self.classes else ""
            return f"Outcome: {self.name}{kind}"
        modelled, other = self.classes[self.modelled_class], self.classes[1 - self.modelled_class]
        if self.event is None:
            return f"Outcome: {self.name} (no event named; models {modelled} against {other})"
        return f"Outcome: {self.name} (event: {modelled}, against {other})"


def read_outcome(truth: pl.Series, spec: ModelSpec, *, has_trials: bool) -> tuple[Outcome, Floats]:
    """The outcome that `spec` would model, and its values as `Outcome.as_floats` gives them."""
    if has_trials or _mode(truth, spec) == "regression":
        return Outcome(truth.name), _numbers(truth, spec)
    factor = to_factor(truth, check=True)
    _check_classes(truth, factor.levels, spec)
    if spec.event is not None and len(factor.levels) > 2:
        raise UsageError(
            f"set_event() needs two classes, but {truth.name!r} has {listing(factor.levels)}. "
            "Leave it out, or recode the outcome to the event and the rest."
        )
    example = np.empty(len(factor.levels) + 1, dtype=np.int64)
    example[factor.codes] = np.arange(len(truth))
    event = find_event(factor.levels, spec.event, truth.name)
    outcome = Outcome(truth.name, factor.levels, unnamed(truth)[example[:-1]], event)
    if spec.threshold is not None:
        outcome.require_event("A threshold")
    return outcome, np.where(factor.codes == MISSING, np.nan, factor.codes)


def _mode(truth: pl.Series, spec: ModelSpec) -> Mode:
    if spec.mode is not None:
        return spec.mode
    if len(spec.kind.modes) == 1:
        return spec.kind.modes[0]
    if require_usable(truth) in ("categorical", "boolean"):
        return "classification"
    values = to_floats(truth)
    values = values[~np.isnan(values)]
    if len(values) and (low := values.min()) < (high := values.max()):  # noqa: SIM102
        if ((values == low) | (values == high)).all():
            raise UsageError(
                f"The outcome {truth.name!r} is numeric with only the values {low:g} and "
                f"{high:g}, so {spec.model}() could classify or regress. Choose with "
                f".set_mode('classification'), .set_event({high:g}) or .set_mode('regression')."
            )
    return "regression"


def _numbers(truth: pl.Series, spec: ModelSpec) -> Floats:
    if require_usable(truth) == "categorical" and truth.null_count() < len(truth):
        levels = to_factor(truth).levels
        if not any(character.isdigit() for level in levels for character in level):
            raise DataError(
                f"The outcome {truth.name!r} holds the labels {listing(levels)}, but this "
                f"{spec.model}() predicts numbers. Use a classifier, such as logistic_reg()."
            )
    return to_floats(truth)


def _check_classes(truth: pl.Series, classes: tuple[str, ...], spec: ModelSpec) -> None:
    name = truth.name
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no values"
        raise DataError(
            f"The outcome {name!r} has {found}, and a classifier needs at least two classes. "
            "Check how it was coded, and any filter on the rows."
        )
    if len(classes) > 2 and spec.model == "logistic_reg":
        raise DataError(
            f"logistic_reg() needs two classes, but {name!r} has {len(classes):,}: "
            f"{listing(classes)}. Recode it, use multinom_reg(), or give counts as "
            "cbind(successes, failures)."
        )
    if truth.dtype.is_numeric() and len(classes) > max(20, len(truth) // 4):
        raise DataError(
            f"The outcome {name!r} has {len(classes):,} different numbers, too many to be "
            "classes. Use a regression model, or cut it into classes first."
        )
    fix = "Pool the rare classes, or use a regression model if these are measurements."
    check_limit(f"The number of classes in {name!r}", len(classes), CLASSES, fix)
    check_limit("The bytes of the probabilities", 8 * len(classes) * len(truth), DESIGN_BYTES, fix)
    if "class" in classes:
        raise DataError(
            f"The outcome {name!r} has a level 'class', whose probabilities would be named "
            "'.pred_class' like the predicted classes. Rename that level."
        )
