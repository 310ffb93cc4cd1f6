"""Columns that differ between folds only in the one number that fills their gaps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats
from tidycv.engines.contract import Fills
from tidycv.fitting.task import Task
from tidycv.fitting.training import Training
from tidycv.folds import Folds
from tidycv.frames import to_floats


@frozen(eq=False)
class Imputed:
    """A column of shared rows. Its gaps hold `value`, which `learn` found from all of `raw`.

    Later steps may have rescaled it: `slope` turns a change in `raw` into one in the column.
    """

    column: int
    raw: Floats
    learn: Callable[[Floats], float]
    value: float
    slope: float


def find_imputed(task: Task, training: Training) -> tuple[Imputed, ...] | None:
    """The imputed columns of a recipe prepped on every row; None if one of them never varies."""
    recipe, data, found = training.encoding.recipe, training.encoded, []
    for name, (learn, value) in ({} if recipe is None else recipe.fills).items():
        if name in data.names:
            column, raw = data.names.index(name), to_floats(task.frame.get_column(name))
            low, high = ((raw == end.reduce(raw)).argmax() for end in (np.fmin, np.fmax))
            if raw[low] == raw[high]:
                return None
            slope = (data.x[high, column] - data.x[low, column]) / (raw[high] - raw[low])
            found.append(Imputed(column, raw, learn, value, slope))
    return tuple(found)


def fills_of(imputed: Sequence[Imputed], folds: Folds, numbers: range) -> tuple[Fills, Bools]:
    """What these folds put in the gaps, and which of them know two values of every column."""
    gaps = np.array([np.isnan(each.raw) for each in imputed])
    shifts, learned = np.zeros((len(numbers), len(imputed))), np.ones(len(numbers), dtype=bool)
    for line, fold in enumerate(numbers):
        for index, values in enumerate(_known_values(imputed, gaps, folds, fold)):
            each = imputed[index]
            # A column with one known value is constant, which only its own fold can note.
            if len(values) and (values[0] != values[-1] or np.ptp(values)):
                shifts[line, index] = (each.learn(values) - each.value) * each.slope
            else:
                learned[line] = False
    return Fills(np.array([each.column for each in imputed]), gaps, shifts), learned


def _known_values(
    imputed: Sequence[Imputed], gaps: Bools, folds: Folds, fold: int
) -> Iterator[Floats]:
    """Each column's values in a fold's analysis rows."""
    for each, gap in zip(imputed, gaps, strict=True):
        if folds.kept is None:
            known = ~gap
            known[folds.assessment(fold)] = False
            yield each.raw.compress(known)
        else:
            values = each.raw.take(folds.kept[fold])
            yield values.compress(~np.isnan(values))
