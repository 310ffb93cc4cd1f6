"""Learning a preprocessor from some rows of a task, and encoding those rows for an engine."""

from __future__ import annotations

from functools import reduce

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.contract import Args, Model
from tidycv.engines.data import ModelData
from tidycv.errors import DataError, TidycvError, UsageError, counted, listing
from tidycv.fitting.encoding import Encoding, LostLevels, keep_rows
from tidycv.fitting.plan import Preprocessor
from tidycv.fitting.task import Task, repeat_rows
from tidycv.folds import units_among
from tidycv.formula import Design, Terms
from tidycv.frames import check_label_columns, is_missing
from tidycv.recipes import PreppedRecipe, Recipe
from tidycv.seeds import derive_seed


@frozen(eq=False)
class Training:
    """Every processed training row, of which those marked `complete` are fitted.

    `rows` has each row's position in the task's frame, or -1 for a row that a step made up.
    `blanks` counts the empty rows that were left out beforehand.
    """

    encoding: Encoding
    encoded: ModelData
    design: Design
    rows: Ints
    blanks: int = 0

    @property
    def complete(self) -> Bools:
        return self.design.complete

    def fitted_data(self) -> ModelData:
        """The complete rows. Refuses them where no model could be fitted."""
        data = keep_rows(self.encoded, self.complete)
        if data.classes and data.y.min() == data.y.max():
            raise DataError(
                f"The usable training rows hold only the class {data.classes[int(data.y[0])]!r} "
                f"of {data.outcome!r}. Check for missing values or, when resampling, pass "
                f"strata={data.outcome!r}."
            )
        return data


def learn_encoding(
    task: Task, preprocessor: Preprocessor, rows: Ints | None, seed: int, *, check: bool = False
) -> Training:
    """Learn from `rows` alone, or from all rows for None. `check` looks for misread labels."""
    positions = np.arange(task.frame.height) if rows is None else rows
    given = len(positions)
    # Blank rows, once imputed, could change what a later step learns.
    if task.blank is not None and (
        rows is not None or (isinstance(preprocessor, Recipe) and task.is_learned(preprocessor))
    ):
        positions = rows = positions[~task.blank[positions]]
    blanks, weights = given - len(positions), task.weights
    if weights is not None and _needs_repeated_rows(task, preprocessor):
        positions = rows = repeat_rows(positions, weights[positions], task.frame.width)
        weights = None
    frame, made = (task.frame, None) if rows is None else task.inputs_of(rows)

    def pick(values: Floats | None) -> Floats | None:
        return values if values is None or rows is None else values[rows]

    prepped = None
    if isinstance(preprocessor, Recipe):
        carry = [] if task.plan.weights is None else [task.plan.weights.column]
        units = task.units if rows is None else units_among(task.units, rows)
        prepped = preprocessor.learn(
            frame, seed=seed, check=check, carry=carry, units=units, made=made
        )
        if prepped.training_rows is not None:
            positions = rows = _trace_rows(prepped.training_rows, positions, weights)
        table, names = prepped.table, prepped.predictors
        frame, made = table.frame_and_arrays(names)
        table.forget_source()
        terms = Terms.from_columns(names, tuple(table.kinds(names)))
        labels = check_label_columns(frame, terms.label_columns) if check else None
    else:
        assert task.terms is not None
        terms, labels = task.terms, task.labels if rows is None else None
    if prepped is not None and prepped.changes_outcome:
        y = task.outcome.as_floats(prepped.table.series(task.outcome.name))
    else:
        y = task.y if rows is None else task.y[rows]

    weights = pick(weights)
    usable = ~np.isnan(y) if weights is None else ~np.isnan(y) & (weights > 0)
    engine = task.plan.spec.engine
    needed = () if engine.keeps_missing else terms.predictor_columns
    try:
        encoder, design = terms.learn(
            frame,
            usable,
            one_hot=engine.one_hot,
            keep_missing=engine.keeps_missing,
            open_levels={} if prepped is None else prepped.open_levels,
            made=made,
            labels=labels,
        )
    except TidycvError:
        # An empty column is the likelier cause, and the plainer message.
        _require_rows(frame if prepped is None else prepped.training, usable, needed)
        raise
    if not design.complete.any():
        raise _no_complete_rows(frame if prepped is None else prepped.training, usable, needed)
    encoding = Encoding(prepped, encoder, task.outcome)
    if prepped is not None and (prepped.training_rows is not None or not design.complete.all()):
        lost = _lost_levels(prepped, encoder.names, design.x, design.complete)
        encoding = evolve(encoding, lost_levels=lost)
    encoded = evolve(
        encoding.model_data(design.held, design.offset),
        y=y if task.outcome.classes else encoder.scale_outcome(y),
        trials=pick(task.trials),
        weights=weights,
        weight_kind=task.plan.weights.kind if task.plan.weights and weights is not None else None,
    )
    return Training(encoding, encoded, design, positions, blanks)


def fit_engine(task: Task, data: ModelData, args: Args, seed: int) -> Model:
    """Fit the task's engine. `seed` is the one that the preprocessor was learned with."""
    return task.plan.spec.engine.fit(data, args, engine_seed(seed))


def engine_seed(seed: int) -> int:
    """The engine's own seed, so that its draws are unrelated to the recipe's."""
    return derive_seed(seed, 1)


def _needs_repeated_rows(task: Task, preprocessor: Preprocessor) -> bool:
    """Frequency weights mean repeated rows, also to whatever learns a mean or a knot."""
    if task.plan.weights is None or task.plan.weights.kind != "frequency":
        return False
    if isinstance(preprocessor, Recipe):
        return preprocessor.resamples_rows or task.is_learned(preprocessor)
    return task.terms is not None and task.terms.sharing != "fixed"


def _trace_rows(processed: Ints, positions: Ints, weights: Floats | None) -> Ints:
    made_up = processed < 0
    if weights is not None and made_up.any():
        raise UsageError(
            "step_smote() makes up rows, which have no case weight. Use step_upsample() instead."
        )
    return np.where(made_up, -1, positions[processed])


def _require_rows(frame: pl.DataFrame, usable: Bools, needed: tuple[str, ...]) -> None:
    gaps = [is_missing(series) for series in map(frame.get_column, needed) if series.null_count()]
    if reduce(np.logical_or, gaps, ~usable).all():
        raise _no_complete_rows(frame, usable, needed) from None


def _no_complete_rows(frame: pl.DataFrame, usable: Bools, needed: tuple[str, ...]) -> DataError:
    gaps = {name: int(is_missing(frame.get_column(name)).sum()) for name in needed}
    worst = sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name])
    cause = f" Most values are missing in {listing(worst, 3)}." if worst and usable.any() else ""
    return DataError(
        f"None of the {counted(frame.height, 'training row')} is complete, so there is nothing to "
        f"fit.{cause} Leave out the empty columns, or impute them in a recipe."
    )


def _lost_levels(
    prepped: PreppedRecipe, names: tuple[str, ...], x: Floats, complete: Bools
) -> tuple[LostLevels, ...]:
    position = {name: index for index, name in enumerate(names)}
    found = (
        LostLevels.find(source, np.array([position[name] for name in indicators]), x, complete)
        for source, indicators in prepped.indicator_groups
        if indicators and all(name in position for name in indicators)
    )
    return tuple(lost for lost in found if lost is not None)
