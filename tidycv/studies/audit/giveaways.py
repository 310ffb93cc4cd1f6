"""Predictors that give the outcome away, each judged alone and with no model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from tidycv.arrays import Floats, Ints
from tidycv.errors import listing
from tidycv.fitting.task import Task
from tidycv.frames import gather, is_missing, kind_of, to_factor, unnamed
from tidycv.notes import Note

# The share of the outcome's variation that one column must account for. It is set above what
# strong honest predictors reach, such as the flipper length that tells penguin species apart.
_NEARLY_ALL = 0.98
# Whether a value was recorded has no honest reason to predict so well, so less is enough.
_MOST = 0.75
_FEWEST_ROWS = 20
# With fewer rows than this away from the commonest value, luck could line two columns up.
_FEWEST_OTHERS = 8
_ROWS_PER_LEVEL = 4


def find_giveaways(task: Task, inputs: Sequence[str], rows: Ints) -> Iterator[Note]:
    """A finding for the columns that all but determine the outcome. `rows` are in random order."""
    rows = _independent(task, rows)
    y, classes = task.y[rows], bool(task.outcome.classes)
    if len(rows) < _FEWEST_ROWS or _others(y) < _FEWEST_OTHERS:
        return
    y = y if classes else _ranks(y)
    reasons: dict[str, list[str]] = {}
    for name in inputs:
        if reason := _reason(gather(task.frame.get_column(name), rows), y, classes):
            reasons.setdefault(reason, []).append(name)
    for reason, names in reasons.items():
        subject = f"Each of {listing(names, 20)}" if len(names) > 1 else repr(names[0])
        yield Note(
            "outcome-leak",
            f"{subject} gives the outcome {task.outcome.name!r} away: {reason}. If such a column "
            "is made from the outcome, or is recorded after it, these scores will not hold for "
            "new cases. Take it out of the predictors, unless it is really known beforehand.",
        )


def _independent(task: Task, rows: Ints) -> Ints:
    """One row of each group, if groups share an outcome: any trait of a group would tell it."""
    if task.units is None:
        return rows
    _, first, groups = np.unique(task.units[rows], return_index=True, return_inverse=True)
    shared = np.array_equal(task.y[rows], task.y[rows[first]][groups])
    return rows[np.sort(first)] if shared else rows


def _reason(column: pl.Series, y: Floats, classes: bool) -> str | None:
    kind, missing = kind_of(column.dtype), is_missing(column)
    if kind in ("other", "empty"):
        return None
    gaps = missing.astype(np.float64)
    if missing.any() and (
        _explained(gaps, y, classes, labels=True) >= _MOST or (not classes and _is_band(gaps, y))
    ):
        return "the outcome shows in whether its value is missing"
    labels = kind == "categorical"
    values = to_factor(column).codes if labels else unnamed(column).to_physical().cast(pl.Float64)
    x, y = np.asarray(values, dtype=np.float64)[~missing], y[~missing]
    if len(x) < _FEWEST_ROWS or _others(y) < _FEWEST_OTHERS:
        return None
    if _explained(x, y, classes, labels=labels) >= _NEARLY_ALL:
        return "its value alone tells the outcome, almost without error"
    if not classes and _is_band(x, y):
        return "its values are bands of the outcome, with no overlap"
    return None


def _explained(x: Floats, y: Floats, classes: bool, *, labels: bool) -> float:
    """How much more alike the outcomes of neighbours in `x` are than those of any two rows.

    It is 1 where the outcome is a function of `x`, monotone or not, and about 0 for noise.
    """
    order = np.argsort(x, kind="stable")
    steps = np.diff(y[order])
    if labels:
        steps = steps[np.diff(x[order]) == 0]
        if len(steps) < len(x) * (1 - 1 / _ROWS_PER_LEVEL):
            return 0.0
    if not classes:
        return float(1 - np.mean(steps**2) / (2 * y.var()))
    shares = np.bincount(y.astype(np.int64)) / len(y)
    # Even a perfect predictor must pass from each class to the next.
    changes = np.count_nonzero(steps) - (0 if labels else np.count_nonzero(shares) - 1)
    return float(1 - changes / len(steps) / (1 - shares @ shares))


def _is_band(x: Floats, y: Floats) -> bool:
    """Whether `x` is the outcome cut into intervals."""
    changes = np.count_nonzero(np.diff(x[np.argsort(y, kind="stable")]))
    if changes * _ROWS_PER_LEVEL >= len(x):
        return False
    return bool(changes == len(np.unique(x)) - 1) and _others(x) >= _FEWEST_OTHERS


def _others(values: Floats) -> int:
    return len(values) - int(np.unique(values, return_counts=True)[1].max())


def _ranks(values: Floats) -> Floats:
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[position]
