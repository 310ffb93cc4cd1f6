"""Putting a workflow together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import polars as pl
from attrs import evolve, frozen

from tidycv.arguments import check_choice, check_type
from tidycv.display import Part, Printable
from tidycv.engines.data import WeightKind
from tidycv.errors import UsageError, listing
from tidycv.evaluation.control import Control
from tidycv.evaluation.job import Job, bind_to_resamples, make_job
from tidycv.fitting.plan import (
    CaseWeights,
    Plan,
    Preprocessor,
    check_preprocessor,
    describe_preprocessor,
)
from tidycv.fitting.spec import ModelSpec
from tidycv.metrics import MetricsLike
from tidycv.recipes import Recipe
from tidycv.resampling import Resamples
from tidycv.results.base import one_row
from tidycv.seeds import Seed, as_integer_seed

if TYPE_CHECKING:
    from tidycv.workflows.sklearn_adapter.estimators import WorkflowClassifier, WorkflowRegressor

# With the columns that start with a dot, what a row of results holds besides its parameters.
_SCORE_COLUMNS = {"mean", "n", "std_err"}


@frozen(repr=False, eq=False)
class WorkflowParts(Printable):
    """A workflow's parts, any of which may still be absent, and the verbs that change them."""

    preprocessor: Preprocessor | None = None
    spec: ModelSpec | None = None
    weights: CaseWeights | None = None

    def add_model(self, spec: ModelSpec) -> Self:
        """Add a model specification, such as `linear_reg()`."""
        if self.spec is not None:
            raise UsageError("The workflow already has a model. Replace it with update_model().")
        return self.update_model(spec)

    def update_model(self, spec: ModelSpec) -> Self:
        """Replace the model."""
        return evolve(self, spec=check_type("spec", spec, ModelSpec, "a model, as linear_reg() is"))

    def remove_model(self) -> Self:
        """Take the model out."""
        return evolve(self, spec=None)

    def add_formula(self, formula: str) -> Self:
        """Add an R formula as the preprocessor."""
        return self._require_no_preprocessor("formula").update_formula(formula)

    def update_formula(self, formula: str) -> Self:
        """Replace the preprocessor with a formula."""
        check_type("formula", formula, str, "a string such as 'y ~ x' (a recipe needs add_recipe)")
        return evolve(self, preprocessor=check_preprocessor(formula))

    def remove_formula(self) -> Self:
        """Take the formula out, if there is one."""
        return evolve(self, preprocessor=None) if isinstance(self.preprocessor, str) else self

    def add_recipe(self, recipe: Recipe) -> Self:
        """Add a recipe as the preprocessor. It is prepped afresh for each fit."""
        return self._require_no_preprocessor("recipe").update_recipe(recipe)

    def update_recipe(self, recipe: Recipe) -> Self:
        """Replace the preprocessor with a recipe."""
        check_type("recipe", recipe, Recipe, "made by recipe(), and not yet prepped")
        return evolve(self, preprocessor=check_preprocessor(recipe))

    def remove_recipe(self) -> Self:
        """Take the recipe out, if there is one."""
        return evolve(self, preprocessor=None) if isinstance(self.preprocessor, Recipe) else self

    def add_case_weights(self, column: str, kind: WeightKind) -> Self:
        """Weight the rows in the fit, the metrics and the intervals.

        Parameters
        ----------
        column
            The column of weights. It is never used as a predictor unless a formula names it.
        kind
            `"frequency"` (the same as repeated rows), `"precision"` (R's `lm` weights) or
            `"sampling"` (survey weights, with sandwich errors).
        """
        check_type("column", column, str, "a column's name")
        check_choice("kind", kind, ("frequency", "precision", "sampling"))
        return evolve(self, weights=CaseWeights(column, kind))

    def remove_case_weights(self) -> Self:
        """Take the case weights out."""
        return evolve(self, weights=None)

    def finalize(self, params: Mapping[str, Any] | pl.DataFrame) -> Self:
        """Put values, such as `select_best()` gives, in place of the `tune()` marks."""
        plan, values = self._plan("finalize"), one_row(params)
        absent = [tunable.id for tunable in plan.tunables() if tunable.id not in values]
        known = {tunable.id for tunable in plan.tunables()} | _SCORE_COLUMNS
        unknown = [name for name in values if name not in known and not str(name).startswith(".")]
        if absent:
            raise UsageError(
                f"finalize() needs a value for {listing(absent)}, but was given {listing(values)}."
            )
        if isinstance(params, Mapping) and unknown:
            raise UsageError(
                f"{listing(unknown)} is not marked with tune() in this "
                "workflow, so finalize() has nowhere to put it."
            )
        plan = plan.finalize(values)
        return evolve(self, preprocessor=plan.preprocessor, spec=plan.spec)

    def to_sklearn(self, *, seed: Seed = 0) -> WorkflowRegressor | WorkflowClassifier:
        """The workflow as a scikit-learn estimator, for `cross_validate`, `GridSearchCV` and so on.

        `X` is a polars or pandas frame, and `y` is the outcome. The estimator's parameters are
        the ids of the `tune()` marks and the model's other arguments. On the same folds its
        scores equal `fit_resamples`', with these limits:

        - A fixed transform of the outcome, such as `log(y)`, is refused, since scikit-learn
          would score it against the raw `y`.
        - Every fit uses `seed`, where `fit_resamples` gives each fold its own.
        - scikit-learn's scorers cannot skip a row that has no prediction or no outcome.
        - Case weights are read from `X`, and reach the fit but not the scorers.
        - Scorers ignore `set_event`: they take the last class in sorted order, or `pos_label`.

        Examples
        --------
        >>> import tidycv as tc
        >>> from sklearn.model_selection import cross_val_score
        >>> swiss = tc.datasets.swiss()
        >>> model = tc.workflow("Fertility ~ Education", tc.linear_reg()).to_sklearn()
        >>> folds = tc.vfold_cv(swiss, v=5, seed=1).to_sklearn()
        >>> len(cross_val_score(model, swiss.drop("Fertility"), swiss["Fertility"], cv=folds))
        5
        """
        # Importing the adapter loads scikit-learn.
        from tidycv.workflows.sklearn_adapter.estimators import as_estimator

        return as_estimator(self._plan("to_sklearn"), as_integer_seed(seed))

    def _plan(self, verb: str) -> Plan:
        if self.spec is None:
            raise UsageError(
                f"{verb}() needs a model, and the workflow has none. "
                "Add one, as in .add_model(tc.linear_reg())."
            )
        if self.preprocessor is None:
            raise UsageError(
                f"{verb}() needs a formula or a recipe, and the workflow has neither. "
                "Add one with .add_formula('y ~ x') or .add_recipe()."
            )
        return Plan(self.preprocessor, self.spec, self.weights)

    def _job(
        self,
        verb: str,
        resamples: Resamples,
        metrics: MetricsLike | None,
        seed: Seed,
        control: Control | None,
    ) -> Job:
        plan = self._plan(verb)
        plan.require_final(verb)
        task = bind_to_resamples(plan, resamples)
        return make_job(task, resamples, metrics=metrics, seed=seed, control=control)

    def _require_no_preprocessor(self, kind: str) -> Self:
        if self.preprocessor is not None:
            has = "formula" if isinstance(self.preprocessor, str) else "recipe"
            raise UsageError(f"The workflow already has a {has}. Replace it with update_{kind}().")
        return self

    def _parts(self) -> Sequence[Part]:
        steps = self.preprocessor
        return [
            "Workflow",
            f"Model: {'none' if self.spec is None else self.spec.title}",
            "Preprocessor: none" if steps is None else describe_preprocessor(steps),
            *([] if self.weights is None else [self.weights.heading()]),
        ]
