"""A fitted model, with all that it needs to predict new rows and to report on itself."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_choice, check_flag, check_level, check_type
from tidycv.arrays import Ints
from tidycv.display import Part, Printable, Report
from tidycv.engines.contract import Model, TidyOptions
from tidycv.errors import DataError, UsageError, counted
from tidycv.fitting.encoding import Encoding
from tidycv.fitting.fit_plots import FitPlots
from tidycv.fitting.plan import Plan
from tidycv.fitting.predicting import PredictionType, augment_frame, predict_frame
from tidycv.fitting.task import Task, bind
from tidycv.fitting.training import Training, fit_engine, learn_encoding
from tidycv.frames import FrameLike, KnownColumns, as_frame, require_columns, to_factor
from tidycv.notes import Note, collecting, notes_table, report
from tidycv.recipes import PreppedRecipe
from tidycv.seeds import Seed, as_integer_seed


@frozen(repr=False, eq=False)
class Fit(FitPlots, Printable):
    """A fitted model. Made by `fit` on a model specification or a workflow."""

    plan: Plan
    task: Task
    encoding: Encoding
    model: Model
    fitted_rows: Ints
    notes: tuple[Note, ...]
    rows_line: str

    def predict(
        self, new_data: FrameLike, type: PredictionType | None = None, *, level: float = 0.95
    ) -> pl.DataFrame:
        """One row of predictions for each row of `new_data`, null where there is none.

        Parameters
        ----------
        new_data
            It needs the predictors, and never the outcome.
        type
            `"numeric"` or `"class"` (the defaults), `"prob"`, `"conf_int"` or `"pred_int"`.
        level
            The level of an interval.
        """
        return predict_frame(self, as_frame(new_data, "new_data", allow_empty=True), type, level)

    def augment(self, new_data: FrameLike) -> pl.DataFrame:
        """`new_data` with its predictions and, for a numeric outcome that is present, `.resid`.

        A transformed outcome, such as `log(price)`, takes the place of the raw one.
        """
        return augment_frame(self, as_frame(new_data, "new_data", allow_empty=True))

    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        *,
        conf_method: Literal["profile", "wald"] = "profile",
        robust: Literal["HC0", "HC1", "HC2", "HC3"] | None = None,
        cluster: str | None = None,
    ) -> pl.DataFrame:
        """A row for each coefficient.

        Parameters
        ----------
        conf_int, conf_level
            Whether to add `conf.low` and `conf.high`, and at which level.
        exponentiate
            Give odds or rate ratios. Standard errors stay on the link's scale, as in broom.
        conf_method
            For glm fits: profile likelihood, as in R, or Wald.
        robust
            The kind of heteroskedasticity-robust standard errors.
        cluster
            A column of the training data that names clusters, for cluster-robust errors.
        """
        options = TidyOptions(
            conf_int=check_flag("conf_int", conf_int),
            conf_level=check_level("conf_level", conf_level),
            exponentiate=check_flag("exponentiate", exponentiate),
            conf_method=check_choice("conf_method", conf_method, ("profile", "wald")),
            robust=check_choice("robust", robust, (None, "HC0", "HC1", "HC2", "HC3")),
            clusters=None if cluster is None else self._clusters(cluster),
        )
        report(self._overconfidence())
        return self.model.tidy(options)

    def glance(self) -> pl.DataFrame:
        """One row of fit statistics, with broom's names."""
        return self.model.glance()

    def summary(self) -> Report:
        """A full report, like R's `summary()`."""
        notes = self._note_lines(*self._overconfidence())
        return Report((*self._heading(), *self.model.summary(), *notes))

    def diagnostics(self, per: Literal["row", "term"] = "row") -> pl.DataFrame:
        """Residuals, leverage and Cook's distance for each fitted row, or each term's VIF.

        `.row` is the 0-based position in the training data.
        """
        if check_choice("per", per, ("row", "term")) == "term":
            return self.vif()
        return self.model.diagnostics().insert_column(0, _row_column(self.fitted_rows))

    def vif(self) -> pl.DataFrame:
        """Each term's variance inflation factor, generalised for terms of several columns."""
        return self.model.vif()

    def outlier_test(self) -> pl.DataFrame:
        """The largest studentized residuals, with Bonferroni p-values. `.row` is 0-based."""
        table = self.model.outlier_test()
        return table.with_columns(_row_column(self.fitted_rows[table[".row"].to_numpy()]))

    def importance(self) -> pl.DataFrame:
        """The model's own measure of each term's importance, largest first."""
        return self.model.importance()

    def cp_table(self) -> pl.DataFrame:
        """A tree's pruning sequence, as in rpart's `printcp`."""
        return self.model.cp_table()

    def nodes(self) -> pl.DataFrame:
        """A row for each node of a tree."""
        return self.model.nodes()

    def extract_fit_engine(self) -> Any:
        """The underlying library's own object, such as statsmodels' results."""
        return self.model.native

    def extract_recipe(self) -> PreppedRecipe:
        """The recipe, as it was prepped on the training rows."""
        if self.encoding.recipe is None:
            raise UsageError("This model was fitted with a formula, so it has no recipe.")
        return self.encoding.recipe

    def collect_notes(self) -> pl.DataFrame:
        """Each oddity met while fitting, as `code` and `message`."""
        return notes_table(self.notes)

    @cached_property
    def _known(self) -> KnownColumns:
        """The training columns that new data is held to."""
        if self.encoding.recipe is not None:
            return self.encoding.recipe.known
        assert self.task.terms is not None
        return KnownColumns.of(self.task.frame, self.task.terms.label_columns)

    def _clusters(self, column: str) -> Ints:
        check_type("cluster", column, str, "the name of one column")
        require_columns(self.task.frame.columns, [column], "`cluster`")
        codes = to_factor(self.task.frame.get_column(column)).codes[self.fitted_rows]
        if (codes < 0).any() or (self.fitted_rows < 0).any():
            raise DataError(
                f"Some fitted rows have no cluster in {column!r}. Fill it in, or drop those rows."
            )
        return codes

    def _heading(self) -> list[str]:
        return [*self.plan.heading(), self.task.outcome.heading(), self.rows_line]

    def _overconfidence(self) -> list[Note]:
        """A note for each step that the model's standard errors take no account of."""
        steps = () if self.plan.recipe is None else self.plan.recipe.steps
        titles = dict.fromkeys(step.title for step in steps if step.flatters)
        if not titles or not self._has_standard_errors():
            return []
        return [
            Note(
                "overconfident",
                f"These standard errors and p-values ignore what {title}() did to the training "
                "rows, and can be far too small. For inference, fit without that step.",
            )
            for title in titles
        ]

    def _has_standard_errors(self) -> bool:
        with suppress(UsageError), collecting():
            return "std.error" in self.model.tidy(TidyOptions()).columns
        return False

    def _note_lines(self, *others: Note) -> list[str]:
        shown = (note for note in (*self.notes, *others) if note.code != "missing-rows")
        return [f"Note [{note.code}]: {note.message}" for note in shown]

    def _parts(self) -> Sequence[Part]:
        return [*self._heading(), *self.model.describe(), *self._note_lines()]


def fit_plan(plan: Plan, data: FrameLike, seed: Seed, units: Ints | None = None) -> Fit:
    """Check a plan against its data, and fit it to every row."""
    plan.require_final("fit")
    with collecting() as notes:
        task = bind(plan, as_frame(data), units)
        plan.spec.engine.check(plan.spec.args, task.outcome.mode)
        integer = as_integer_seed(seed)
        training = learn_encoding(task, plan.preprocessor, None, integer, check=True)
        model = fit_engine(task, training.fitted_data(), plan.spec.args, integer)
    report(notes)
    return assemble_fit(plan, task, training, model, notes, task.frame.height)


def assemble_fit(
    plan: Plan, task: Task, training: Training, model: Model, notes: Sequence[Note], given: int
) -> Fit:
    """A Fit from its parts. `given` counts the rows that the preprocessor started from."""
    used = int(training.complete.sum())
    processed = len(training.complete)
    dropped = processed + training.blanks - used
    line = f"Rows: {used:,} used of {given:,}"
    if processed + training.blanks != given:
        line += f" ({processed:,} after preprocessing)"
    if dropped:
        cause = "missing values" if task.weights is None else "missing values or zero weights"
        line += f"; {dropped:,} dropped for {cause}"
        message = f"{counted(dropped, 'training row')} could not be used, because of {cause}."
        notes = [*notes, Note("missing-rows", message)]
    rows = training.rows[training.complete]
    return Fit(plan, task, training.encoding, model, rows, tuple(dict.fromkeys(notes)), line)


def _row_column(rows: Ints) -> pl.Series:
    return pl.Series(".row", rows.astype(np.int64)).replace(-1, None)
