"""The verbs that R users type as functions. Each calls the method of the same name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from tidycv.errors import UsageError
from tidycv.fitting.fit import Fit
from tidycv.fitting.spec import ModelSpec
from tidycv.frames import FrameLike
from tidycv.recipes import PreppedRecipe, Recipe
from tidycv.resampling import Resamples, Split, ValidationSplit
from tidycv.results.kinds import LastFit, ResampleResults, Results, TuneResults
from tidycv.workflows.workflow import Workflow

if TYPE_CHECKING:
    from plotnine import ggplot


def training(split: Split | ValidationSplit) -> pl.DataFrame:
    """The training rows of a split."""
    return _method(split, "training")()


def testing(split: Split | ValidationSplit) -> pl.DataFrame:
    """The testing rows of a split."""
    return _method(split, "testing")()


# pytest would take this for a test wherever it is imported by name.
testing.__test__ = False  # type: ignore[attr-defined]


def analysis(split: Split) -> pl.DataFrame:
    """The rows that a fold fits on."""
    return _method(split, "analysis")()


def assessment(split: Split) -> pl.DataFrame:
    """The rows that a fold holds out."""
    return _method(split, "assessment")()


def fit(model: ModelSpec | Workflow, *args: Any, **options: Any) -> Fit:
    """`fit(spec, formula, data)` or `fit(workflow, data)`."""
    return _method(model, "fit")(*args, **options)


def predict(fit: Fit, new_data: FrameLike, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Fit.predict`."""
    return _method(fit, "predict")(new_data, *args, **options)


def augment(fit: Fit, new_data: FrameLike) -> pl.DataFrame:
    """As `Fit.augment`."""
    return _method(fit, "augment")(new_data)


def tidy(x: Any, *args: Any, **options: Any) -> pl.DataFrame:
    """The `tidy()` of a fit, a recipe or a confusion matrix."""
    return _method(x, "tidy")(*args, **options)


def glance(fit: Fit) -> pl.DataFrame:
    """As `Fit.glance`."""
    return _method(fit, "glance")()


def prep(recipe: Recipe, *args: Any, **options: Any) -> PreppedRecipe:
    """As `Recipe.prep`."""
    return _method(recipe, "prep")(*args, **options)


def bake(recipe: PreppedRecipe, new_data: FrameLike | None) -> pl.DataFrame:
    """As `PreppedRecipe.bake`."""
    return _method(recipe, "bake")(new_data)


def fit_resamples(workflow: Workflow, resamples: Resamples, **options: Any) -> ResampleResults:
    """As `Workflow.fit_resamples`."""
    return _method(workflow, "fit_resamples")(resamples, **options)


def tune_grid(workflow: Workflow, resamples: Resamples, **options: Any) -> TuneResults:
    """As `Workflow.tune_grid`."""
    return _method(workflow, "tune_grid")(resamples, **options)


def last_fit(workflow: Workflow, split: Split | ValidationSplit, **options: Any) -> LastFit:
    """As `Workflow.last_fit`."""
    return _method(workflow, "last_fit")(split, **options)


def finalize_workflow(workflow: Workflow, params: Mapping[str, Any] | pl.DataFrame) -> Workflow:
    """As `Workflow.finalize`."""
    return _method(workflow, "finalize")(params)


def collect_metrics(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.collect_metrics`."""
    return _method(results, "collect_metrics")(*args, **options)


def collect_predictions(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.collect_predictions`."""
    return _method(results, "collect_predictions")(*args, **options)


def collect_notes(results: Results | Fit) -> pl.DataFrame:
    """The notes of a run or a fit."""
    return _method(results, "collect_notes")()


def show_best(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.show_best`."""
    return _method(results, "show_best")(*args, **options)


def select_best(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.select_best`."""
    return _method(results, "select_best")(*args, **options)


def autoplot(x: Any, *args: Any, **options: Any) -> "ggplot":
    """The standard plot of resamples, results, a workflow set or a confusion matrix."""
    return _method(x, "autoplot")(*args, **options)


def _method(target: object, name: str) -> Any:
    if not type(target).__module__.startswith("tidycv.") or not hasattr(target, name):
        raise UsageError(
            f"{name}() does not apply to a {type(target).__name__}. "
            f"help(tidycv.{name.replace('finalize', 'finalize_workflow')}) says what it takes."
        )
    return getattr(target, name)
