"""Plots of held-out predictions: of one run, or of several overlaid."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from tidycv import plots
from tidycv.arguments import check_type
from tidycv.errors import UsageError, listing
from tidycv.evaluation.job import has_probabilities
from tidycv.metrics import MetricsLike, pr_points, roc_points
from tidycv.results.base import Choice
from tidycv.results.curves import Curves
from tidycv.results.uncertainty.pairing import same_truth

if TYPE_CHECKING:
    from plotnine import ggplot


class Plotting(Curves):
    """Gives results their plots. Each is of the best candidate, unless `parameters` names one."""

    __slots__ = ()

    def plot_roc(self, parameters: Choice | None = None) -> ggplot:
        """The held-out ROC curve; past two classes, one for each class against the rest."""
        return plot_roc(self, parameters=parameters)

    def plot_pr(self, parameters: Choice | None = None) -> ggplot:
        """The held-out precision-recall curve; past two classes, one for each class."""
        return plot_pr(self, parameters=parameters)

    def plot_calibration(self, parameters: Choice | None = None, *, bins: int = 10) -> ggplot:
        """The event's observed rate against its held-out probability."""
        return plot_calibration(self, parameters=parameters, bins=bins)

    def plot_thresholds(
        self, parameters: Choice | None = None, *, metrics: MetricsLike | None = None
    ) -> ggplot:
        """Held-out class metrics against the probability threshold."""
        return plot_thresholds(self, parameters=parameters, metrics=metrics)

    def plot_predictions(self, parameters: Choice | None = None) -> ggplot:
        """Held-out predictions of a numeric outcome against the truth."""
        return plot_predictions(self, parameters=parameters)


Overlay: TypeAlias = Plotting | Mapping[str, Plotting]


def plot_roc(results: Overlay, *, parameters: Choice | None = None) -> ggplot:
    """Held-out ROC curves of one run, or of a dict of runs overlaid.

    Examples
    --------
    >>> import tidycv as tc
    >>> folds = tc.vfold_cv(tc.datasets.affairs(), v=5, seed=1)
    >>> runs = {
    ...     name: tc.workflow(f"child ~ {name}", tc.logistic_reg()).fit_resamples(folds)
    ...     for name in ("age", "ym")
    ... }
    >>> plot = tc.plot_roc(runs)
    """
    return plots.plot_roc_curves(*_ranking_curves("plot_roc", results, parameters, roc_points))


def plot_pr(results: Overlay, *, parameters: Choice | None = None) -> ggplot:
    """Held-out precision-recall curves of one run, or of a dict of runs, as for `plot_roc`."""
    return plots.plot_pr_curves(*_ranking_curves("plot_pr", results, parameters, pr_points))


def plot_calibration(
    results: Overlay, *, parameters: Choice | None = None, bins: int = 10
) -> ggplot:
    """Held-out calibration of one run, or of a dict of runs, as for `plot_roc`."""
    runs = _named_runs("plot_calibration", results)
    curves = {name: run.calibration_curve(parameters, bins=bins) for name, run in runs.items()}
    return plots.plot_calibration_curves(curves, _event_line("plot_calibration", runs))


def plot_thresholds(
    results: Overlay, *, parameters: Choice | None = None, metrics: MetricsLike | None = None
) -> ggplot:
    """Held-out class metrics by threshold, of one run or of a dict of runs, as for `plot_roc`."""
    runs = _named_runs("plot_thresholds", results)
    curves = {
        name: run.threshold_perf(metrics=metrics, parameters=parameters)
        for name, run in runs.items()
    }
    return plots.plot_threshold_curves(curves, _event_line("plot_thresholds", runs))


def plot_predictions(results: Overlay, *, parameters: Choice | None = None) -> ggplot:
    """Held-out predictions against the truth, of one run or of a dict of runs."""
    runs, pairs = _named_runs("plot_predictions", results), {}
    first = next(iter(runs.values())).job.task
    outcome = first.outcome.name
    for name, run in runs.items():
        task, found = run.job.task, run._weighted(parameters)[0]
        pairs[name] = pl.DataFrame({"truth": task.y[found.rows], "estimate": found.predictions})
        if task.frame is first.frame and not same_truth(task, first):
            raise UsageError(
                f"These runs have the outcome {outcome!r} on different scales, which cannot share "
                "axes. Give them the same transform of the outcome, or plot each alone."
            )
    return plots.plot_observed_predicted(pairs, outcome)


def _applicable(run: Plotting) -> list[str]:
    classes = len(run.job.task.outcome.classes)
    if not classes:
        return ["plot_predictions"]
    names = ["plot_roc", "plot_pr", *["plot_calibration", "plot_thresholds"] * (classes == 2)]
    return [*names * has_probabilities(run.job.candidates), "conf_mat().autoplot"]


def _named_runs(plot: str, results: Overlay) -> dict[str, Plotting]:
    given = results if isinstance(results, Mapping) else {"Model": results}
    runs = {
        str(name): check_type("results", run, Plotting, "a run's results, or a dict of them")
        for name, run in given.items()
    }
    for run in runs.values():
        if plot not in _applicable(run):
            outcome = run.job.task.outcome
            others = ", ".join(f"{name}()" for name in ["autoplot", *_applicable(run)])
            raise UsageError(
                f"{plot}() does not apply to this {outcome.mode} of {outcome.name!r}. "
                f"These do: {others}."
            )
    outcomes = list(dict.fromkeys(run.job.task.outcome.name for run in runs.values()))
    if len(outcomes) != 1:
        raise UsageError(f"{plot}() overlays runs of one outcome, not of [{listing(outcomes)}].")
    return runs


def _event_line(plot: str, runs: Mapping[str, Plotting]) -> str:
    outcomes = [run.job.task.outcome for run in runs.values()]
    events = sorted({each.classes[each.require_event(f"{plot}()")] for each in outcomes})
    if len(events) > 1:
        raise UsageError(
            f"These runs take different classes as the event: {listing(events)}. "
            "Give every model the same set_event()."
        )
    return f"Event: {outcomes[0].name} is {events[0]}"


def _ranking_curves(
    plot: str, results: Overlay, parameters: Choice | None, points: Callable[..., pl.DataFrame]
) -> tuple[dict[str, pl.DataFrame], str]:
    runs = _named_runs(plot, results)
    if all(len(run.job.task.outcome.classes) == 2 for run in runs.values()):
        scores = {name: run._event_scores(f"{plot}()", parameters) for name, run in runs.items()}
        return {name: points(*each) for name, each in scores.items()}, _event_line(plot, runs)
    curves = {
        level if len(runs) == 1 else f"{name}: {level}": points(*run._class_scores(parameters, at))
        for name, run in runs.items()
        for at, level in enumerate(run.job.task.outcome.classes)
    }
    return curves, "Each class against the rest"
