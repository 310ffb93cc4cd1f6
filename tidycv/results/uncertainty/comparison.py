"""Paired comparisons of models, and of tuning candidates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
from attrs import evolve

from tidycv import plots
from tidycv.arguments import check_choice, check_count, check_level, check_type
from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import UsageError, counted, listing
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.summary import fold_scores, honest_folds, rescore, saved_predictions
from tidycv.frames import float_series, require_columns
from tidycv.inference.spread import holm, known_mean
from tidycv.metrics import Metric, MetricsLike
from tidycv.notes import note
from tidycv.results.base import Run, count_column, resolve_metrics, text_column
from tidycv.results.uncertainty.evidence import Evidence, draw_seed, from_halves, gather_evidence
from tidycv.results.uncertainty.methods import check_method
from tidycv.results.uncertainty.pairing import common_job, paired_means_on_halves, stack
from tidycv.studies.ranking import best_candidate, rank_candidates

if TYPE_CHECKING:
    from plotnine import ggplot

_PLOTTED = ["model_1", "model_2", ".metric", "difference", ".lower", ".upper", "p.value"]


def compare(
    results: Mapping[str, Run] | Run,
    metric: MetricsLike | None = None,
    *,
    level: float = 0.95,
    method: Literal["conservative"] | None = None,
    times: int = 50,
) -> pl.DataFrame:
    """Whether one model really beats another, from runs on the same folds.

    Every model is scored again on the rows that all of them predicted, so none can win by
    dropping hard rows. The test is a paired t test whose standard error is the one that
    `conf_int()` uses for the design: Nadeau and Bengio's corrected one for folds, that of the
    rows' losses for leave-one-out, a paired bootstrap's for a test set, and the serial one for
    time slices. Where none is valid, the limits and the p-value are null, with a note. By default
    nothing is refitted.

    The p-values have Holm's adjustment for the number of pairs, within each metric. The
    intervals do not, so with three models or more an interval can exclude 0 while p is large.

    Parameters
    ----------
    results
        Results by name, or a workflow set's. Every pair is compared. Tuning results stand for
        their best candidate, which flatters them. Tuning results on their own compare each
        candidate with the best. Runs must share their data, folds, outcome, weights and event.
    metric
        A metric, its name or a `metric_set`; the runs need not have computed it. The default is
        the first run's first. The first metric picks the best candidate.
    level
        The confidence level.
    method
        `"conservative"` takes the standard error from Nadeau and Bengio's conservative z, which
        repeats every run on two disjoint halves of the data.
    times
        The pairs of halves, for `"conservative"`.

    Returns
    -------
    polars.DataFrame
        `model_1`, `model_2`, `.metric`, `difference` (1 less 2), `.lower`, `.upper`, `p.value`
        and `rows`, the number of distinct rows that were scored.

    Examples
    --------
    >>> import tidycv as tc
    >>> folds = tc.vfold_cv(tc.datasets.penguins(), seed=1)
    >>> runs = {
    ...     name: tc.workflow(f"body_mass_g ~ {name}", tc.linear_reg()).fit_resamples(folds)
    ...     for name in ["flipper_length_mm", "sex"]
    ... }
    >>> table = tc.compare(runs, "rmse")
    >>> table["rows"][0], table["p.value"][0] < 0.001
    (333, True)
    """
    level, times = check_level("level", level), check_count("times", times)
    check_choice("method", method, (None, "conservative"))
    if isinstance(results, Run):
        return _compare_candidates(results, metric, level, times if method else None)
    if not isinstance(results, Mapping):
        raise UsageError(
            "`results` must be a dict of results by name, or tuning results, "
            f"not a {type(results).__name__}."
        )
    runs = {
        str(name): check_type(f"results[{name!r}]", run, Run, "a run's results")
        for name, run in results.items()
    }
    if len(runs) < 2:
        raise UsageError(f"compare() needs at least two models, but got {len(runs)}.")
    job = common_job({name: run.job for name, run in runs.items()})
    metrics = resolve_metrics(list(runs.values()), metric)
    picks = [_best(run, metrics[0]) for run in runs.values()]
    job, ledger = rescore(*stack(job, list(runs.values()), picks), metrics)
    alone = [
        evolve(run.job, candidates=(run.job.candidates[pick],))
        for run, pick in zip(runs.values(), picks, strict=True)
    ]
    evidence = _evidence(job, ledger, alone, times if method else None)
    table = _differences(job, ledger, evidence, list(runs), *np.triu_indices(len(runs), 1), level)
    if tuned := [name for name, run in runs.items() if run.job.tuned]:
        note(
            "selection-bias",
            f"The best candidate stands for {listing(tuned)}. It was chosen on these same folds, "
            "which flatters it. See selection_bias(), or compare the results of tune_nested().",
        )
    return table


def plot_comparison(table: pl.DataFrame) -> ggplot:
    """Each difference that `compare` found, with its interval and its p-value.

    Examples
    --------
    >>> import tidycv as tc
    >>> folds = tc.vfold_cv(tc.datasets.swiss(), v=5, seed=1)
    >>> runs = {
    ...     name: tc.workflow(f"Fertility ~ {name}", tc.linear_reg()).fit_resamples(folds)
    ...     for name in ["Education", "Catholic"]
    ... }
    >>> plot = tc.plot_comparison(tc.compare(runs))
    """
    check_type("table", table, pl.DataFrame, "the table that compare() returns")
    require_columns(table.columns, _PLOTTED, "plot_comparison()")
    return plots.plot_differences(table)


def _best(run: Run, metric: Metric) -> int:
    if len(run.job.candidates) == 1:
        return 0
    if metric in run.job.metrics:
        return best_candidate(run.job, run.ledger, run.job.metrics.index(metric))
    return best_candidate(*rescore(run.job, run.ledger, metric), 0)


def _compare_candidates(
    run: Run, metric: MetricsLike | None, level: float, times: int | None
) -> pl.DataFrame:
    if len(run.job.candidates) < 2:
        raise UsageError(
            "These results hold one model, so there is nothing to compare it with. Pass several "
            "by name, as in compare({'small': results_1, 'large': results_2}). If one "
            "candidate alone finished a race, collect_race() shows how the others lost."
        )
    job, ledger = rescore(run.job, run.ledger, resolve_metrics([run], metric))
    best, others = best_candidate(job, ledger, 0), rank_candidates(job, ledger, 0)[1:]
    names = [candidate.config for candidate in job.candidates]
    evidence = _evidence(job, ledger, [run.job], times)
    return _differences(job, ledger, evidence, names, others, np.full_like(others, best), level)


def _evidence(job: Job, ledger: Ledger, sources: list[Job], times: int | None) -> list[Evidence]:
    """The design's own evidence or, given `times`, that of the `sources` run again on halves."""
    if times is None:
        return gather_evidence(job, ledger, np.arange(len(job.candidates)))
    for source in sources:
        check_method("compare", source, "conservative")
    means = paired_means_on_halves(job, sources, times, draw_seed(job))
    return [from_halves(each) for each in means]


def _differences(
    job: Job,
    ledger: Ledger,
    evidence: list[Evidence],
    names: list[str],
    first: Ints,
    second: Ints,
    level: float,
) -> pl.DataFrame:
    scores, tables = fold_scores(job, ledger), []
    for index, metric in enumerate(job.metrics):
        gaps = _gaps(scores[:, :, index], first, second)
        difference, values = known_mean(gaps), _on_metric_scale(metric, evidence[index])
        spread = evidence[index].spread(_gaps(values, first, second))
        width = metric.bounds[1] - metric.bounds[0]
        lower, upper = np.clip(spread.limits(difference, level), -width, width)
        # A difference that never varies has no measurable error, unless it is no difference.
        lacking = np.isnan(lower) | (
            (spread.error <= 1e-13 * np.abs(difference)) & (difference != 0)
        )
        if lacking.any():
            _note_no_test(metric, evidence[index].method, int(lacking.sum()))
        p_values = spread.p_values(difference)
        lower[lacking] = upper[lacking] = p_values[lacking] = np.nan
        columns = [
            text_column("model_1", names, first),
            text_column("model_2", names, second),
            text_column(".metric", [metric.name], np.zeros_like(first)),
            float_series("difference", difference),
            float_series(".lower", lower),
            float_series(".upper", upper),
            float_series("p.value", holm(p_values)),
            count_column("rows", _distinct_rows(job, ledger, ~np.isnan(gaps))),
        ]
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def _gaps(values: Floats, first: Ints, second: Ints) -> Floats:
    """Paired differences. Two spellings of one model differ by rounding, which is no evidence."""
    gaps = values[first] - values[second]
    size = known_mean(np.abs(values))[first]
    rounding = ~(np.abs(gaps) > 1e-10 * size[:, None]).any(axis=1)
    gaps[rounding] *= 0
    return gaps + 0.0


def _on_metric_scale(metric: Metric, evidence: Evidence) -> Floats:
    """Row losses times the metric's slope at their mean, which is the delta method."""
    if evidence.kind != "losses":
        return evidence.values
    mean = np.average(evidence.values, axis=1, weights=evidence.weights)
    step = np.where(mean == 0, 1, mean) * 1e-4
    rise = metric.from_mean_loss(mean + step) - metric.from_mean_loss(mean - step * (mean != 0))
    return evidence.values * (rise / (2 * step))[:, None]


def _distinct_rows(job: Job, ledger: Ledger, scored: Bools) -> Ints:
    """For each pair, the rows behind its difference. `scored` marks its folds that have scores."""
    predicted = job.task.outcome.is_predicted(saved_predictions(ledger))
    rows, folds, honest = job.folds.held_out, job.folds.fold_of_held_out, honest_folds(job)
    absent = ledger.scored == 0
    absent = np.logical_and.reduce(absent, 1, keepdims=True) if job.pooled else absent[:, folds]
    shared = (predicted | absent).all(axis=0) & job.task.usable[rows] & honest[folds]
    rows, columns = rows[shared], (np.cumsum(honest) - 1)[folds[shared]] * (not job.pooled)
    patterns, which = np.unique(scored, axis=0, return_inverse=True)
    counts = [np.count_nonzero(np.bincount(rows[pattern[columns]])) for pattern in patterns]
    return np.array(counts)[which.ravel()]


def _note_no_test(metric: Metric, method: str, pairs: int) -> None:
    reason = "too few paired scores, or a difference that never varies"
    note(
        "no-interval",
        f"There is no interval or p-value for {metric.name} in {counted(pairs, 'comparison')}: "
        f"{method.removeprefix('none: ') if method.startswith('none') else reason}. "
        "Use more folds with several rows in each, or another metric.",
    )
