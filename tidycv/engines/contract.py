"""The contract between tidycv and whatever fits a model."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NoReturn

import polars as pl
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.display import Part
from tidycv.engines.data import Mode, ModelData
from tidycv.errors import UsageError
from tidycv.folds import Folds
from tidycv.notes import Note

# The model's own arguments and those of `set_engine`, together. One left unset is absent.
Args = Mapping[str, Any]


@frozen(kw_only=True)
class TidyOptions:
    """What the user asked of a coefficient table. `clusters` has a code for each fitted row."""

    conf_int: bool = False
    conf_level: float = 0.95
    exponentiate: bool = False
    conf_method: Literal["profile", "wald"] = "profile"
    robust: Literal["HC0", "HC1", "HC2", "HC3"] | None = None
    clusters: Ints | None = None


class Model(ABC):
    """A fitted model. Only `predict` and `native` are required; the rest refuse by default."""

    __slots__ = ()
    # Whether many short calls of `predict` match one long one, in cost and in every digit.
    # Such a model is also given rows that cannot be predicted, and may answer anything for them.
    predicts_in_runs: ClassVar[bool] = False

    @abstractmethod
    def predict(self, new: ModelData) -> Floats:
        """A value for each row, or a row of probabilities with one for each class."""

    @property
    @abstractmethod
    def native(self) -> Any:
        """The underlying library's own fitted object."""

    def describe(self) -> Sequence[Part]:
        """What a printed fit shows below its heading."""
        return ()

    def interval(
        self, new: ModelData, kind: Literal["conf_int", "pred_int"], level: float
    ) -> tuple[Floats, Floats]:
        """Lower and upper limits; for a binary model, of the event's probability."""
        _refuse(f"type={kind!r}", "lm and glm fits")

    def tidy(self, options: TidyOptions) -> pl.DataFrame:
        """A row for each coefficient."""
        _refuse("tidy()", "models with coefficients; for a tree or a forest, use importance()")

    def glance(self) -> pl.DataFrame:
        """One row of fit statistics."""
        _refuse("glance()", "lm, glm, penalised and tree fits")

    def summary(self) -> Sequence[Part]:
        """A fuller report than `describe`."""
        return self.describe()

    def diagnostics(self) -> pl.DataFrame:
        """A row for each fitted row: `.fitted`, `.resid`, `.hat`, `.cooksd` and so on."""
        _refuse("diagnostics()", "lm and glm fits")

    def vif(self) -> pl.DataFrame:
        """A row for each term, with its variance inflation factor."""
        _refuse("vif()", "lm and glm fits")

    def outlier_test(self) -> pl.DataFrame:
        """The largest studentized residuals; `.row` counts the fitted rows."""
        _refuse("outlier_test()", "lm and glm fits")

    def importance(self) -> pl.DataFrame:
        """`term` and `importance`, largest first."""
        _refuse("importance()", "trees, forests and linear models; use permutation_importance()")

    def nodes(self) -> pl.DataFrame:
        """A row for each node of a single tree."""
        _refuse("The table of nodes", "decision_tree() fits")

    def cp_table(self) -> pl.DataFrame:
        """A tree's pruning sequence."""
        _refuse("cp_table()", "decision_tree() fits")


@frozen(eq=False)
class Setting:
    """One candidate as an engine sees it: arguments, and the columns it uses (None for all)."""

    args: Args
    columns: Ints | None = None


@frozen(eq=False)
class CrossPredictions:
    """`values[setting]` is aligned with `Folds.held_out`. It holds where `vouched[setting, fold]`.

    Its shape is (settings, held-out rows), with a last axis of classes for a classifier.
    A `successor` is the same engine, told what was found. Its `predict_many` gets the other folds.
    `noted[setting]` has further folds that hold, each with the note that `fit` would make.
    """

    values: Floats
    vouched: Bools
    successor: Engine | None = None
    noted: Sequence[Mapping[int, Note]] = ()


@frozen(eq=False)
class Fills:
    """Imputed `columns`: a fold adds `shifts[fold, i]` to the `i`th in the rows `gaps[i]`."""

    columns: Ints
    gaps: Bools
    shifts: Floats

    def apply(self, data: ModelData, fold: int, rows: Ints) -> ModelData:
        """These rows, with a fold's own values in their gaps."""
        own = data.take(rows)
        x = own.x
        x.T[self.columns] += self.shifts[fold, :, None] * self.gaps.take(rows, axis=1)
        return evolve(own, x=x)


# What `Engine.rounding` is for a solver that stops near its answer, and for plain sums.
SOLVED_ROUNDING, SUMMED_ROUNDING = 1e-6, 1e-12


class Engine(ABC):
    """Fits one kind of model. `fit` is the specification; the shortcuts must give its answers.

    An engine holds no state that changes, and may be called from several threads at once.
    """

    __slots__ = ()

    name: ClassVar[str]
    modes: ClassVar[tuple[Mode, ...]]
    # A column for every level, in place of R's treatment contrasts.
    one_hot: ClassVar[bool] = False
    keeps_missing: ClassVar[bool] = False
    takes_offset: ClassVar[bool] = False
    takes_trials: ClassVar[bool] = False
    # Predictions depend only on the span of the columns and the intercept, as in least squares.
    span_invariant: ClassVar[bool] = False
    # Predictions stay the same when a column is shifted, or multiplied by a positive number.
    scale_invariant: ClassVar[bool] = False
    # Most of a fit's time is spent outside Python's lock, so threads run it in parallel.
    releases_gil: ClassVar[bool] = False
    # Failing that, the number of cells in the predictors from which it becomes true.
    releases_gil_from: ClassVar[float] = math.inf
    # Even in `cross_predict`, each fold compares its held-out rows with its training rows.
    searches_each_fold: ClassVar[bool] = False

    @abstractmethod
    def check(self, args: Args, mode: Mode) -> None:
        """Refuse an unknown argument or a bad value, before any fitting starts."""

    @abstractmethod
    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        """Fit to rows with a known outcome and a positive weight. Report oddities with `note`."""

    def suits_threads(self, cells: int, mode: Mode, *, shortcuts: bool) -> bool:
        """Whether a fold of predictors with so many cells runs mostly outside Python's lock."""
        return self.releases_gil or cells >= self.releases_gil_from

    def gives_probabilities(self, args: Args) -> bool:
        """False for a classifier whose `predict` only marks the chosen class with a 1."""
        return True

    def rounding(self, args: Args, mode: Mode) -> float:
        """How far apart rounding may leave log-odds, or the logs of means, that should be equal.

        Resampling makes such predictions equal before it scores them.
        """
        return 0.0

    def suggest(
        self, argument: str, data: ModelData, args: Args, count: int, seed: int
    ) -> Sequence[float] | None:
        """Up to `count` values of a tuned argument that the data tells apart, or None."""
        return None

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        """Shortcut within a fold: what `fit` then `predict` gives for each candidate.

        None hands a candidate to `fit`. A note made here counts for every candidate answered.
        """
        return [None] * len(candidates)

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        """Shortcut across folds, on rows encoded once. It reports nothing and uses no randomness.

        Rows of weight zero take no part in any fit, but are predicted. A fold where `fit` would
        fail or make a note must not be `vouched` for. None means that there is no such shortcut.
        """
        return None

    def cross_predict_filled(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting], fills: Fills
    ) -> CrossPredictions | None:
        """As `cross_predict`, where folds impute different values. Settings use all the columns."""
        return None

    def droppable(self, data: ModelData, folds: Folds) -> tuple[Ints, Note] | None:
        """Where every fold's `fit` would leave out the same columns: the others, and its note.

        `cross_predict` then gets those others. It is asked if that has vouched for no fold or, for
        a long design, beforehand.
        """
        return None


def _refuse(what: str, applies_to: str) -> NoReturn:
    raise UsageError(f"{what} does not apply to this model. It applies to {applies_to}.")
