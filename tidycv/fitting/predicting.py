"""A fit's predictions as frames."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import polars as pl

from tidycv.arguments import check_choice, check_level
from tidycv.arrays import Floats
from tidycv.errors import UsageError, listing
from tidycv.fitting.spec import ModelSpec
from tidycv.frames import KnownColumns, float_series, frame_of, to_floats
from tidycv.notes import collecting, note, report

if TYPE_CHECKING:
    from tidycv.fitting.fit import Fit

PredictionType: TypeAlias = Literal["numeric", "class", "prob", "conf_int", "pred_int"]


def threshold_of(spec: ModelSpec) -> float:
    """The threshold as `Outcome.decide` takes it."""
    return spec.threshold if isinstance(spec.threshold, float) else math.nan


def predict_values(fit: Fit, frame: pl.DataFrame) -> Floats:
    """A value, or a row of probabilities, for each row; NaN where there is none."""
    with collecting() as notes:
        values = fit.encoding.predict_frame(fit.model, fit._known.admit(frame))
    report(notes)
    return values


def predict_frame(
    fit: Fit, frame: pl.DataFrame, kind: PredictionType | None, level: float
) -> pl.DataFrame:
    """The columns of one type of prediction."""
    outcome, spec = fit.task.outcome, fit.plan.spec
    check_choice("type", kind, (None, "numeric", "class", "prob", "conf_int", "pred_int"))
    offered = ["numeric", "conf_int", "pred_int"]
    if outcome.classes:
        offered = ["class", "prob", "conf_int"] if gives_probabilities(spec) else ["class"]
    if kind == "prob" and fit.task.trials is not None:
        raise UsageError(
            "With cbind(successes, failures), `.pred` is the probability of a success. "
            "Leave `type` out."
        )
    if kind is not None and kind not in offered:
        raise UsageError(
            f"type={kind!r} does not apply to this {outcome.mode} model. Use {listing(offered)}."
        )
    if kind == "conf_int" or kind == "pred_int":
        lower, upper = predict_interval(fit, frame, kind, level)
        return frame_of([float_series(".pred_lower", lower), float_series(".pred_upper", upper)])
    values = predict_values(fit, frame)
    if kind == "prob":
        return frame_of(outcome.probability_columns(values))
    return frame_of(outcome.prediction_columns(values, threshold_of(spec), probabilities=False))


def predict_interval(
    fit: Fit, frame: pl.DataFrame, kind: Literal["conf_int", "pred_int"], level: float
) -> tuple[Floats, Floats]:
    """Limits on the truth's scale or, for a classifier, of the modelled class' probability."""
    level = check_level("level", level)
    with collecting() as notes:
        new = fit.encoding.encode(fit._known.admit(frame))
        limits = fit.model.interval(new.data, kind, level)
        first, second = (new.spread(fit.encoding.restore(limit)) for limit in limits)
    report(notes)
    return np.minimum(first, second), np.maximum(first, second)


def augment_frame(fit: Fit, frame: pl.DataFrame) -> pl.DataFrame:
    """Predictions, then the frame's own columns with the truth on the predictions' scale."""
    outcome, spec = fit.task.outcome, fit.plan.spec
    values = predict_values(fit, frame)
    added = outcome.prediction_columns(
        values, threshold_of(spec), probabilities=gives_probabilities(spec)
    )
    columns = {series.name: series for series in frame.iter_columns()}
    terms = fit.task.terms
    sources = (outcome.name,) if terms is None else terms.outcome_columns
    if all(name in columns for name in sources):
        truth = _truth(fit, frame)
        if len(sources) == 1:
            columns = {
                truth.name if name == sources[0] else name: series
                for name, series in columns.items()
            }
        columns[truth.name] = truth
        if not outcome.classes:
            added.append(float_series(".resid", to_floats(truth) - values))
    # Columns left by an earlier augment() would be another model's, unless this one uses them.
    used = {*sources, *predictor_columns(fit)}
    for name in dict.fromkeys([".resid", *(series.name for series in added)]):
        if (series := columns.pop(name, None)) is not None and name in used:
            columns[f".{name}"] = series.alias(f".{name}")
            message = f"The data's column {name!r} is now '.{name}', since augment() adds its own."
            note("renamed-column", message)
    return frame_of([*added, *columns.values()])


def _truth(fit: Fit, frame: pl.DataFrame) -> pl.Series:
    if (terms := fit.task.terms) is None:
        assert fit.plan.recipe is not None
        return fit.plan.recipe.truth(frame)
    known = KnownColumns.of(fit.task.frame, terms.outcome_labels)
    return terms.truth(known.admit(frame), fit.task.frame)


def predictor_columns(fit: Fit) -> list[str]:
    """The data's columns that the formula or the recipe takes as predictors."""
    if fit.task.terms is not None:
        return list(fit.task.terms.predictor_columns)
    assert fit.plan.recipe is not None
    return list(fit.plan.recipe.columns_with_role("predictor"))


def gives_probabilities(spec: ModelSpec) -> bool:
    """Whether a classifier's predictions are real probabilities."""
    return spec.engine.gives_probabilities(spec.args)
