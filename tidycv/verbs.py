"""The verbs that R users type as functions. Each calls the method of the same name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from tidycv.errors import UsageError
from tidycv.fitting.fit import Fit
from tidycv.fitting.spec import ModelSpec
from tidycv.frames import FrameLike
from tidycv.recipes import PreppedRecipe, Recipe
from tidycv.resampling import Split, ValidationSplit
from tidycv.results.base import one_row
from tidycv.results.kinds import LastFit, ResampleResults, Results, TuneResults
from tidycv.workflows.workflow import Workflow, workflow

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


def validation(split: ValidationSplit) -> pl.DataFrame:
    """The validation rows of a three-way split."""
    return _method(split, "validation")()


def analysis(split: Split) -> pl.DataFrame:
    """The rows that a fold fits on."""
    return _method(split, "analysis")()


def assessment(split: Split) -> pl.DataFrame:
    """The rows that a fold holds out."""
    return _method(split, "assessment")()


def fit(model: ModelSpec | Workflow, *args: Any, **options: Any) -> Fit:
    """`fit(spec, formula, data)` or `fit(workflow, data)`."""
    if (
        isinstance(model, ModelSpec)
        and not (args and isinstance(args[0], str))
        and "formula" not in options
    ):
        raise UsageError("fit() of a model needs a formula, as in fit(spec, 'y ~ x', data).")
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


def fit_resamples(model: Workflow | ModelSpec, *args: Any, **options: Any) -> ResampleResults:
    """`fit_resamples(workflow, resamples)` or `fit_resamples(spec, preprocessor, resamples)`."""
    return _run("fit_resamples", model, args, options)


def tune_grid(model: Workflow | ModelSpec, *args: Any, **options: Any) -> TuneResults:
    """`tune_grid(workflow, resamples)` or `tune_grid(spec, preprocessor, resamples)`."""
    return _run("tune_grid", model, args, options)


def tune_race(model: Workflow | ModelSpec, *args: Any, **options: Any) -> TuneResults:
    """`tune_race(workflow, resamples)` or `tune_race(spec, preprocessor, resamples)`."""
    return _run("tune_race", model, args, options)


def last_fit(model: Workflow | ModelSpec, *args: Any, **options: Any) -> LastFit:
    """`last_fit(workflow, split)` or `last_fit(spec, preprocessor, split)`."""
    return _run("last_fit", model, args, options)


def finalize_workflow(workflow: Workflow, params: Mapping[str, Any] | pl.DataFrame) -> Workflow:
    """As `Workflow.finalize`."""
    return _method(workflow, "finalize")(params)


def finalize_model(spec: ModelSpec, params: Mapping[str, Any] | pl.DataFrame) -> ModelSpec:
    """A model with values, such as `select_best()` gives, in place of its `tune()` marks."""
    return _method(spec, "finalize")(one_row(params))


def finalize_recipe(recipe: Recipe, params: Mapping[str, Any] | pl.DataFrame) -> Recipe:
    """A recipe with values, such as `select_best()` gives, in place of its `tune()` marks."""
    return _method(recipe, "finalize")(one_row(params))


def collect_metrics(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.collect_metrics`."""
    return _method(results, "collect_metrics")(*args, **options)


def collect_predictions(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.collect_predictions`."""
    return _method(results, "collect_predictions")(*args, **options)


def collect_notes(results: Results | Fit) -> pl.DataFrame:
    """The notes of a run or a fit."""
    return _method(results, "collect_notes")()


def collect_extracts(results: Results) -> pl.DataFrame:
    """As `Results.collect_extracts`."""
    return _method(results, "collect_extracts")()


def show_best(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.show_best`."""
    return _method(results, "show_best")(*args, **options)


def select_best(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.select_best`."""
    return _method(results, "select_best")(*args, **options)


def select_by_one_std_err(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.select_by_one_std_err`."""
    return _method(results, "select_by_one_std_err")(*args, **options)


def select_by_pct_loss(results: Results, *args: Any, **options: Any) -> pl.DataFrame:
    """As `Results.select_by_pct_loss`."""
    return _method(results, "select_by_pct_loss")(*args, **options)


def fit_best(results: Results, *args: Any, **options: Any) -> Fit:
    """As `Results.fit_best`."""
    return _method(results, "fit_best")(*args, **options)


def extract_workflow(results: Any, *args: Any, **options: Any) -> Any:
    """The fit of a `last_fit`, or one workflow of a set."""
    return _method(results, "extract_workflow")(*args, **options)


def extract_fit_engine(fit: Fit | LastFit) -> Any:
    """As `Fit.extract_fit_engine`."""
    return _method(fit, "extract_fit_engine")()


def extract_recipe(fit: Fit | LastFit) -> PreppedRecipe:
    """As `Fit.extract_recipe`."""
    return _method(fit, "extract_recipe")()


def autoplot(x: Any, *args: Any, **options: Any) -> "ggplot":
    """The standard plot of resamples, results, a workflow set or a confusion matrix."""
    return _method(x, "autoplot")(*args, **options)


def _run(verb: str, model: object, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if isinstance(model, ModelSpec):
        preprocessor = options.pop("preprocessor", None) or (args[0] if args else None)
        args = args[1:] if args and args[0] is preprocessor else args
        model = workflow(preprocessor, model)
    return _method(model, verb)(*args, **options)


def _method(target: object, name: str) -> Any:
    if not type(target).__module__.startswith("tidycv.") or not hasattr(target, name):
        raise UsageError(
            f"{name}() does not apply to a {type(target).__name__}. Its first argument is the "
            "object that would stand before the pipe in R."
        )
    return getattr(target, name)
