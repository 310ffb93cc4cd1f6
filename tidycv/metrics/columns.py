"""A frame's truth and predictions as arrays, with every mix-up between columns refused."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import DataError, UsageError, listing
from tidycv.frames import (
    find_event,
    kind_of,
    require_columns,
    to_floats,
    to_weights,
)
from tidycv.metrics.labels import (
    PREFIX,
    gather_levels,
    level_in_name,
    level_named_by,
    read_predicted,
    read_truth,
    unnamed_event,
)

Names: TypeAlias = str | Sequence[str] | None

# Wide enough for probabilities that were rounded to two places when they were saved.
_SUM_TOLERANCE = 0.02


@frozen(eq=False)
class Predictions:
    """The truth, and the estimates for each kind of metric, over all of a frame's rows."""

    truth: NDArray[Any]
    estimates: Mapping[str, NDArray[Any]]
    weights: Floats | None
    levels: tuple[str, ...] = ()
    event: int | None = None

    def complete(
        self, kind: str, rows: Ints | None = None
    ) -> tuple[NDArray[Any], NDArray[Any], Floats | None]:
        """Truth, estimate and weights, for those of `rows` that have all three."""
        truth, estimate, weights = self.truth, self.estimates[kind], self.weights
        if rows is not None:
            truth, estimate = truth[rows], estimate[rows]
            weights = None if weights is None else weights[rows]
        missing = _missing(truth) | _missing(estimate)
        if weights is not None:
            missing |= np.isnan(weights)
        if not missing.any():
            return truth, estimate, weights
        kept = ~missing
        return truth[kept], estimate[kept], None if weights is None else weights[kept]

    def require_event(self, needed_by: str, truth: str) -> int:
        """The event's position, for what needs two classes and must know which is which."""
        if len(self.levels) > 2:
            raise UsageError(
                f"{needed_by} needs two classes, but {truth!r} has {len(self.levels)}: "
                f"{listing(self.levels)}. Recode it as one class against the rest."
            )
        if self.event is None:
            raise unnamed_event(needed_by, truth, self.levels)
        return self.event


def names_in(argument: str, value: object) -> list[str]:
    """One column name, or several, as a list."""
    names: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    if not names or not all(isinstance(name, str) for name in names):
        raise UsageError(
            f"`{argument}` must name columns of the data, as a string or a list of strings, "
            f"not a {type(value).__name__}{'' if names else ' that is empty'}."
        )
    return list(dict.fromkeys(names))


def column(frame: pl.DataFrame, argument: str, name: object) -> pl.Series:
    """The one column that an argument names."""
    if not isinstance(name, str):
        raise UsageError(f"`{argument}` must be one column's name, not a {type(name).__name__}.")
    require_columns(frame.columns, [name], f"`{argument}`")
    return frame.get_column(name)


def read_predictions(
    frame: pl.DataFrame,
    truth: str,
    wanted: Mapping[Any, Names],
    *,
    event: object = None,
    weights: str | None = None,
    any_scores: bool = False,
) -> Predictions:
    """Read the columns `wanted` for each kind of metric; None stands for the usual ones.

    `any_scores` admits numbers that order the rows but are not probabilities.
    """
    observed = column(frame, "truth", truth)
    case_weights = None if weights is None else to_weights(column(frame, "case_weights", weights))
    if "numeric" in wanted:
        if event is not None:
            raise UsageError("`event` has no meaning for a regression metric. Leave it out.")
        values = _numbers(observed)
        estimate = _numbers(_estimate(frame, wanted["numeric"], ".pred"))
        return Predictions(values, {"numeric": estimate}, case_weights)

    factor = read_truth(observed)
    decided = None
    if "class" in wanted:
        labels = _estimate(frame, wanted["class"], ".pred_class")
        decided = read_predicted(labels, observed, factor.levels)
    predicted = () if decided is None else decided.levels
    if wanted.get("prob") is None:
        names = _usual_probabilities(frame, (*factor.levels, *predicted), "prob" in wanted)
    else:
        names = names_in("estimate", wanted["prob"])
    modelled = [level for name in names if (level := level_named_by(name, factor.levels))]
    if set(modelled).isdisjoint(factor.levels) and (len(factor.levels) > 1 or len(modelled) > 1):
        modelled = []
    levels = gather_levels(observed, factor, predicted, modelled, event)
    if event is not None and len(levels) > 2:
        raise UsageError(
            f"`event` applies to two classes, but there are {len(levels)}: {listing(levels)}. "
            f"Leave it out, or recode {truth!r} and its predictions to two classes."
        )
    position = find_event(levels, event, truth) if len(levels) == 2 else None
    estimates: dict[str, NDArray[Any]] = {}
    if decided is not None:
        estimates["class"] = decided.codes_under(levels)
    if "prob" in wanted:
        scores = _scores(frame, names, levels, any_scores)
        if len(names) == 1:
            position = _level_of_column(names[0], truth, levels, position, event is not None)
            pair = np.empty((2, frame.height))
            pair[position] = scores[0]
            np.subtract(1, scores[0], out=pair[1 - position])
            estimates["prob"] = pair.T
        else:
            estimates["prob"] = _in_level_order(scores, names, observed, levels, any_scores)
    return Predictions(factor.codes_under(levels), estimates, case_weights, levels, position)


def _missing(values: NDArray[Any]) -> Bools:
    if values.dtype.kind != "f":
        return values < 0
    return np.isnan(values) if values.ndim == 1 else np.isnan(values).any(axis=1)


def _estimate(frame: pl.DataFrame, name: Names, usual: str) -> pl.Series:
    if name is None and usual not in frame.columns:
        raise DataError(
            f"The data has no {usual!r} column. Name the predictions with `estimate`, or check "
            f"that the metric suits the model. The columns are {listing(frame.columns, 20)}."
        )
    return column(frame, "estimate", usual if name is None else name)


def _numbers(series: pl.Series) -> Floats:
    if kind_of(series.dtype) == "categorical" and series.null_count() < len(series):
        read_truth(series)
        raise DataError(
            f"Column {series.name!r} holds labels, but numbers are needed here. For predicted "
            "classes use a metric such as accuracy; otherwise name a numeric column."
        )
    return to_floats(series)


def _usual_probabilities(frame: pl.DataFrame, known: Sequence[str], needed: bool) -> list[str]:
    """The `.pred_<level>` columns. Those for other levels count if they make the total 1."""
    names = [name for name in frame.columns if level_named_by(name, known)]
    familiar = [name for name in names if name.removeprefix(PREFIX) in known]
    if names == familiar or needed:
        return names
    columns = [frame.get_column(name) for name in names]
    numeric = all(series.dtype.is_float() for series in columns)
    totals = np.sum([series.to_numpy() for series in columns], axis=0) if numeric else 0
    return familiar if np.any(np.abs(totals - 1) > _SUM_TOLERANCE) else names


def _scores(
    frame: pl.DataFrame, names: Sequence[str], levels: Sequence[str], any_scores: bool
) -> list[Floats]:
    if not names or (".pred_class" in names and "class" not in levels):
        raise DataError(
            "Probabilities are needed here, not predicted classes. Name their columns, such as "
            f"{PREFIX + levels[-1]!r}; augment() and predict(type='prob') make them. The data "
            f"has {listing(frame.columns, 20)}."
        )
    scores = [_numbers(column(frame, "estimate", name)) for name in names]
    for name, values in zip(names, scores, strict=True):
        if not any_scores and (outside := (values < -1e-12) | (values > 1 + 1e-12)).any():
            raise DataError(
                f"Column {name!r} must hold probabilities, from 0 to 1, but row "
                f"{outside.argmax()} is {values[outside.argmax()]:g}. Convert percentages or "
                "log-odds to probabilities first."
            )
    return scores


def _level_of_column(
    name: str, truth: str, levels: Sequence[str], event: int | None, named: bool
) -> int:
    """The level whose probability a lone column holds, which makes it the event."""
    if len(levels) > 2:
        raise DataError(
            f"There are {len(levels)} classes ({listing(levels)}), but only one column of "
            f"probabilities, {name!r}. Give a list with one column for each class."
        )
    level = level_in_name(name, levels)
    if level is not None:
        if named and event is not None and levels[event] != level:
            raise UsageError(
                f"The column {name!r} makes {level!r} the event, but `event` names "
                f"{levels[event]!r}. Use {PREFIX + levels[event]!r}, or leave `event` out."
            )
        return levels.index(level)
    if event is None or (name.startswith(PREFIX) and not named):
        raise unnamed_event(f"The meaning of column {name!r}", truth, levels)
    return event


def _in_level_order(
    scores: list[Floats],
    names: Sequence[str],
    truth: pl.Series,
    levels: Sequence[str],
    any_scores: bool,
) -> Floats:
    by_level = {name.removeprefix(PREFIX): v for name, v in zip(names, scores, strict=True)}
    # Only an order that the user can see is a safe way to match columns with other names.
    ordered = isinstance(truth.dtype, pl.Enum) or kind_of(truth.dtype) != "categorical"
    anonymous = set(names).isdisjoint(levels) and not any(n.startswith(PREFIX) for n in names)
    if anonymous and ordered and len(names) == len(levels):
        by_level = dict(zip(levels, scores, strict=True))
    totals = np.sum(scores, axis=0)
    unbalanced = np.abs(totals - 1) > _SUM_TOLERANCE
    # A class that the model never saw has probability 0, if the others leave it none.
    if not set(by_level) <= set(levels) or (len(by_level) < len(levels) and unbalanced.any()):
        raise DataError(
            f"The columns {listing(names)} do not match the classes of {truth.name!r}. Give one "
            f"for each class, named {listing(PREFIX + level for level in levels)}."
        )
    if unbalanced.any() and (len(levels) == 2 or not any_scores):
        raise DataError(
            f"The probabilities in {listing(names)} must sum to 1, but in row "
            f"{unbalanced.argmax()} they sum to {totals[unbalanced.argmax()]:g}. Give one model's "
            "columns, one for each class."
        )
    return np.array([by_level.get(level, np.zeros(len(truth))) for level in levels]).T
