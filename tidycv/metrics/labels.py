"""The classes behind a frame's columns: which there are, their order, and which is the event."""

from collections.abc import Sequence

import polars as pl

from tidycv.errors import DataError, UsageError, listing
from tidycv.frames import Factor, check_classes, kind_of, label_of, sort_labels, to_factor
from tidycv.limits import CLASSES, check_limit

PREFIX = ".pred_"
_NOT_LEVELS = ("class", "lower", "upper")
_PAIRS = (("0", "1"), ("False", "True"), ("no", "yes"), ("No", "Yes"), ("NO", "YES"))


def read_truth(series: pl.Series) -> Factor:
    """A column of true classes, with every level that it declares."""
    factor = to_factor(series, keep_unused=True)
    check_classes(series, factor.levels)
    if series.dtype.is_numeric() and len(factor.levels) > 10 and _fractions(factor.levels):
        raise DataError(
            f"Column {series.name!r} holds measurements ({listing(factor.levels, 3)}), not "
            "classes. Use a metric for regression, such as rmse, or check the `truth` argument."
        )
    _check_class_count(series.name, factor)
    return factor


def read_predicted(series: pl.Series, truth: pl.Series, known: Sequence[str]) -> Factor:
    """A column of predicted classes, refused if it is not written in the truth's labels."""
    factor = to_factor(series)
    declared = (
        series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else factor.levels
    )
    familiar = {*known, *(_pair_with(known[0]) if len(known) == 1 else ())}
    extra = [level for level in factor.levels if level not in familiar]
    if series.dtype.is_numeric() and _fractions(extra):
        raise DataError(
            f"Column {series.name!r} holds numbers such as {listing(_fractions(extra), 3)}, not "
            "predicted classes. Give the column of classes, usually '.pred_class', or use a "
            "metric for probabilities, such as roc_auc."
        )
    spellings = {level.strip().casefold() for level in known}
    misspelt = any(level.strip().casefold() in spellings for level in extra)
    if known and extra and (misspelt or familiar.isdisjoint(declared)):
        raise DataError(
            f"The predicted labels in {series.name!r} ({listing(factor.levels)}) do not match the "
            f"labels in {truth.name!r} ({listing(known)}). Recode one column to match the other."
        )
    if extra:
        check_classes(series, factor.levels)
    _check_class_count(series.name, factor)
    return factor


def level_named_by(column: str, known: Sequence[str]) -> str | None:
    """The level in the name of a `.pred_<level>` column."""
    level = column.removeprefix(PREFIX)
    if level == column or (level not in known and level.split("_")[0] in _NOT_LEVELS):
        return None
    return level


def level_in_name(column: str, levels: Sequence[str]) -> str | None:
    """Which of `levels` a column is named for, allowing a suffix such as a join's `_right`."""
    for fold in (str, str.casefold):
        matches = [lvl for lvl in levels if fold(f"{column}_").startswith(fold(f"{PREFIX}{lvl}_"))]
        if matches:
            return max(matches, key=len)
    return None


def gather_levels(
    truth: pl.Series,
    factor: Factor,
    predicted: Sequence[str],
    modelled: Sequence[str],
    event: object,
) -> tuple[str, ...]:
    """Every class, from the truth, the `predicted` labels and those `modelled` by probabilities.

    There are at least two, since a small test set may show only one.
    """
    found = tuple(dict.fromkeys([*factor.levels, *predicted, *modelled]))
    if len(found) > 2 and (modelled or event is not None):
        # An Enum may still declare a level that was filtered out before the model saw it.
        seen = {level for level, count in zip(factor.levels, factor.counts, strict=True) if count}
        used = seen.union(predicted, modelled)
        if len(used) == 2 or len(modelled) > 2:
            found = tuple(level for level in found if level in used)
    if not found:
        raise DataError(f"Column {truth.name!r} has no values, so there is nothing to score.")
    if len(found) == 1:
        other = found[0] if event is None else label_of(event)
        found = _pair_with(found[0]) or (found[0], f"not {other}" if other in found else other)
    if isinstance(truth.dtype, pl.Enum) or found == factor.levels:
        return found
    if kind_of(truth.dtype) == "numeric" and all(level.lstrip("-").isdecimal() for level in found):
        return tuple(sorted(found, key=int))
    return sort_labels(found)


def unnamed_event(needed_by: str, truth: str, levels: Sequence[str]) -> UsageError:
    """The error for a result that depends on an event that nobody named."""
    return UsageError(
        f"{needed_by} depends on which class of {truth!r} is the event, and tidycv does not "
        f"guess. Add event={levels[0]!r} or event={levels[1]!r}."
    )


def _pair_with(level: str) -> tuple[str, ...]:
    return next((pair for pair in _PAIRS if level in pair), ())


def _fractions(levels: Sequence[str]) -> list[str]:
    return [level for level in levels if not float(level).is_integer()]


def _check_class_count(name: str, factor: Factor) -> None:
    fix = "If it holds measurements, use a metric for regression, such as rmse."
    check_limit(f"The number of classes in {name!r}", len(factor.levels), CLASSES, fix)
