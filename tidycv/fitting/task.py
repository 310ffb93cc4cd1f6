"""A plan bound to a frame. What holds for every fold is checked and worked out here, once."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import DataError, UsageError
from tidycv.fitting.outcome import Outcome, read_outcome
from tidycv.fitting.plan import CaseWeights, Plan
from tidycv.formula import Terms, parse_formula
from tidycv.frames import (
    Labels,
    Separated,
    blank_rows,
    check_label_columns,
    frame_of,
    require_columns,
    take_rows,
    to_weights,
)
from tidycv.limits import DESIGN_BYTES, check_limit
from tidycv.notes import note
from tidycv.recipes import Recipe


@frozen(eq=False)
class Task:
    """Arrays have an entry for each row of `frame`.

    `y` is the truth as numbers or class positions. `usable` marks the rows that have an outcome
    and a positive weight. `terms` is None for a recipe. `units` marks rows that belong together.
    `labels` are those of a formula's text columns.
    """

    plan: Plan
    frame: pl.DataFrame
    terms: Terms | None
    outcome: Outcome
    truth: pl.Series
    y: Floats
    trials: Floats | None
    weights: Floats | None
    usable: Bools
    units: Ints | None
    labels: Labels

    @cached_property
    def blank(self) -> Bools | None:
        """The rows that are null throughout, which no step may learn from, if there are any."""
        return None if self.usable.all() else blank_rows(self.frame)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and about how many columns the plan reads."""
        recipe, terms = self.plan.recipe, self.terms
        columns = recipe.roles if recipe else terms.predictor_columns if terms else ()
        return self.frame.height, len(columns)

    def rows_of(self, rows: Ints) -> pl.DataFrame:
        """These rows of the columns that the plan reads. A survey may have hundreds of others."""
        return take_rows(self._read_columns, rows)

    def inputs_of(self, rows: Ints) -> tuple[pl.DataFrame, dict[str, Floats] | None]:
        """`rows_of`, with a recipe's columns of floats as arrays."""
        return (self.rows_of(rows), None) if self.terms is not None else self._separated.take(rows)

    @cached_property
    def _separated(self) -> Separated:
        weights = self.plan.weights
        return Separated.of(self._read_columns, [] if weights is None else [weights.column])

    @cached_property
    def _read_columns(self) -> pl.DataFrame:
        recipe, weights = self.plan.recipe, self.plan.weights
        if self.terms is None:
            assert recipe is not None
            names = {*recipe.roles, *([] if weights is None else [weights.column])}
        else:
            names = {*self.terms.predictor_columns, *self.terms.outcome_columns}
        # The error for an absent column lists all those that the data has.
        if not names < set(self.frame.columns):
            return self.frame
        return frame_of(series for series in self.frame.iter_columns() if series.name in names)

    def is_learned(self, recipe: Recipe) -> bool:
        """Whether a recipe's columns depend on its training rows. Finding out costs a prep."""
        if recipe not in self._learned:
            self._learned[recipe] = recipe.sharing(self.frame) != "fixed"
        return self._learned[recipe]

    @cached_property
    def _learned(self) -> dict[Recipe, bool]:
        return {}


def bind(plan: Plan, frame: pl.DataFrame, units: Ints | None = None) -> Task:
    """Check that `plan` suits `frame`, and read the outcome and the weights."""
    weights = None if plan.weights is None else _read_weights(frame, plan.weights)
    if isinstance(plan.preprocessor, str):
        schema = dict(zip(frame.columns, frame.dtypes, strict=True))
        not_in_dot = [] if plan.weights is None else [plan.weights.column]
        terms = parse_formula(plan.preprocessor).expand(schema, not_in_dot)
        _check_terms(terms, plan)
        labels = check_label_columns(frame, terms.label_columns + terms.outcome_labels)
        truth, trials = terms.truth(frame), terms.trials(frame)
    else:
        terms, truth, trials, labels = None, plan.preprocessor.truth(frame), None, {}
    _note_row_numbers(frame, plan, terms)
    outcome, y = read_outcome(truth, plan.spec, has_trials=trials is not None)
    usable = ~np.isnan(y)
    if not usable.any():
        raise DataError(f"The outcome {truth.name!r} is missing in every row. Check its source.")
    if weights is not None:
        usable &= weights > 0
    return Task(plan, frame, terms, outcome, truth, y, trials, weights, usable, units, labels)


def _check_terms(terms: Terms, plan: Plan) -> None:
    engine = plan.spec.engine
    if terms.has_offset and not engine.takes_offset:
        raise UsageError(
            f"{plan.spec.model}() cannot use an offset() with the {engine.name!r} engine. "
            "Take it out of the formula, or use a linear, logistic or Poisson model."
        )
    if terms.has_trials and not engine.takes_trials:
        raise UsageError(
            "An outcome of cbind(successes, failures) needs logistic_reg() with the 'glm' engine."
        )


def _note_row_numbers(frame: pl.DataFrame, plan: Plan, terms: Terms | None) -> None:
    """R's write.csv() and pandas' to_csv() write row numbers, which a dot takes as a predictor."""
    recipe = plan.recipe
    for name in ("", "Unnamed: 0"):
        if recipe is None:
            used = terms is not None and name in terms.predictor_columns
        else:
            used = recipe.roles.get(name) == "predictor"
            used = used and not any(name in step.selector.named() for step in recipe.steps)
        if used and frame[name].dtype.is_integer() and frame[name].n_unique() == frame.height:
            note(
                "row-numbers",
                f"Column {name!r} is used as a predictor, but it seems to hold a file's row "
                f"numbers. Leave it out with data.drop({name!r}).",
            )


def one_row_a_case(frame: pl.DataFrame, weights: CaseWeights | None) -> pl.DataFrame:
    """Each row as often as its frequency weight says, for methods that draw cases."""
    if weights is None or weights.kind != "frequency":
        return frame
    rows = repeat_rows(np.arange(frame.height), _read_weights(frame, weights), frame.width)
    return take_rows(frame, rows).with_columns(pl.lit(1).alias(weights.column))


def repeat_rows(rows: Ints, counts: Floats, width: int) -> Ints:
    """Each position as often as its count, if a frame of `width` columns could hold them."""
    fix = "Learned steps and bootstraps repeat each row by its frequency weight: do without them."
    check_limit("The bytes of the repeated rows", int(counts.sum()) * width * 8, DESIGN_BYTES, fix)
    return np.repeat(rows, counts.astype(np.int64))


def _read_weights(frame: pl.DataFrame, weights: CaseWeights) -> Floats:
    require_columns(frame.columns, [weights.column], "add_case_weights()")
    values = np.nan_to_num(to_weights(frame.get_column(weights.column)))
    fractions = values[values != np.round(values)]
    if weights.kind == "frequency" and len(fractions):
        raise DataError(
            f"Frequency weights count rows, but {weights.column!r} holds {fractions[0]:g}. "
            "Use whole numbers, or kind='precision' or kind='sampling'."
        )
    if not values.any():
        raise DataError(f"The case weights in {weights.column!r} are all zero or missing.")
    return values
