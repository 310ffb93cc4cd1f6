"""Confidence intervals for a run's scores."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_choice, check_count, check_level
from tidycv.arrays import Floats, Ints
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.scoring import common_rows
from tidycv.evaluation.summary import honest_folds, saved_predictions, summarise
from tidycv.frames import float_series
from tidycv.inference.auc import ledell_error
from tidycv.inference.draws import expanded_tail, percentile_limits
from tidycv.inference.spread import Spread
from tidycv.metrics import Metric
from tidycv.results.base import Run, table_of
from tidycv.results.uncertainty.evidence import Evidence, draw_seed, from_halves, gather_evidence
from tidycv.results.uncertainty.methods import check_method
from tidycv.results.uncertainty.sample import held_out_sample, is_binary_auc
from tidycv.results.uncertainty.widening import is_skewed, on_log_scale, pooling_gaps, widened
from tidycv.studies.halves import means_on_halves
from tidycv.studies.nested_interval import nested_spreads

Method = Literal["bootstrap", "conservative", "ledell", "nested"]


@frozen(eq=False)
class _Found:
    """One metric's estimate and limits, for each candidate."""

    estimate: Floats
    lower: Floats
    upper: Floats
    method: str


class Intervals(Run):
    """Gives results their `conf_int`."""

    __slots__ = ()

    def conf_int(
        self, level: float = 0.95, *, method: Method | None = None, times: int = 50
    ) -> pl.DataFrame:
        """A confidence interval for each score, by a method that suits the design.

        Folds share training rows, so `mean` plus or minus two `std_err` is too narrow, and
        repeats narrow it without adding data. These intervals allow for that, and by default
        refit nothing. `.method` names the method:

        - "corrected t", for v-fold, repeated, Monte Carlo, bootstrap and manual resamples:
          Nadeau and Bengio's standard error, sqrt((1/J + n_test/n_train) s^2) over J scores. A
          bootstrap's n_train is its distinct rows. The interval is for the expected score of a
          model fitted to as much data as a fold has. With a single repeat it errs on the wide side.
        - "corrected t, widened", where that formula alone is too narrow. A fold's score is biased
          and skewed if it holds under 10 groups, or under a twentieth as many rows as it trains
          on. The limits then stretch by the gap to the score of the pooled predictions, if those
          were saved, and the upper limit of a loss such as `rmse` is set on the log scale. Metrics
          such as `rsq` stretch only if a fold also has under 30 rows. On repeated folds, a
          `decision_tree` gets only the degrees of freedom of 10 folds, or of one repeat if more.
        - "t on row losses", for leave-one-out, if the metric is a mean of losses or the root of
          one. It ignores the overlap of the training sets, so it is narrow for unstable models. A
          `decision_tree` gets none: use `method="nested"` or v-fold resamples.
        - "bootstrap of test rows", for `last_fit` and validation sets: 1,000 seeded draws, with
          percentiles widened for small samples. A regression's skewed losses, as for `rmse`, get
          the studentized "bootstrap t". It is for the score of the one fitted model. Past
          5,000 rows, "t on blocks of test rows" measures the same spread from 50 random blocks.
          A time split draws periods of consecutive rows, in place of rows. With under 10 groups
          or periods, a loss's upper limit is at least that of a t interval on the log scale.
        - "serial t", for time designs: the equal-weighted cosine estimator over the slices, which
          allows for dependence and overlap. It is widened as for small folds, and assumes that
          performance does not drift.
        - "none", with the reason and null limits, where no method is valid.

        Groups are the unit wherever the resamples have them. Frequency weights count as repeated
        rows; other weights stay with their rows. Limits are kept inside the metric's range. The
        best of many candidates is flattered, and so is its interval: see `selection_bias()`.

        Parameters
        ----------
        level
            The confidence level.
        method
            `"ledell"` gives LeDell, Petersen and van der Laan's interval for a two-class
            `roc_auc`, with midranks for ties; it is narrow on small data. `"nested"` gives Bates,
            Hastie and Tibshirani's interval, and their estimate, for the score of the model
            fitted to all rows. It needs a mean of row losses, and refits 55 times for each of
            `times` when there are 10 folds. Metrics that these do not cover keep the default.
            `"conservative"` gives Nadeau and Bengio's conservative z for any metric: it repeats
            the run on two disjoint halves of the data, `times` times, and is widened for small
            folds as above. `"bootstrap"` draws from a test set however large it is.
        times
            The repetitions, for `"nested"` and `"conservative"`.

        Returns
        -------
        polars.DataFrame
            Tuned parameters, `.metric`, `.estimate`, `.lower`, `.upper`, `.method` and `.config`.

        Examples
        --------
        >>> import tidycv as tc
        >>> folds = tc.vfold_cv(tc.datasets.swiss(), v=5, repeats=3, seed=1)
        >>> results = tc.workflow("Fertility ~ Education", tc.linear_reg()).fit_resamples(folds)
        >>> results.conf_int().select(".metric", ".method").row(0)
        ('rmse', 'corrected t')
        """
        level, times = check_level("level", level), check_count("times", times)
        if method is not None:
            check_method("conf_int", self.job, check_choice("method", method, get_args(Method)))
        return self._intervals(np.arange(len(self.job.candidates)), level, method, times)

    def _intervals(
        self, chosen: Ints, level: float = 0.95, method: Method | None = None, times: int = 0
    ) -> pl.DataFrame:
        job, ledger = self.job, self.ledger
        means = summarise(job, ledger).mean[chosen].T
        evidence = gather_evidence(job, ledger, chosen, always_bootstrap=method == "bootstrap")
        thin = np.array([each.thin and each.kind == "folds" for each in evidence])
        gaps = pooling_gaps(job, ledger, chosen, means, thin)
        if method == "conservative":
            halves = means_on_halves(job, times, draw_seed(job))[:, chosen]
            evidence = [from_halves(*each) for each in zip(halves, thin, strict=True)]
        parts = zip(job.metrics, evidence, means, gaps, strict=True)
        found = [_limits(*each, level) for each in parts]
        if method == "ledell":
            limits = _ledell_spread(job, ledger, chosen).limits
            for index, metric in enumerate(job.metrics):
                if is_binary_auc(metric, job.task.outcome):
                    found[index] = _Found(means[index], *limits(means[index], level), "LeDell")
        elif method == "nested":
            for index, (centre, spread) in nested_spreads(job, times, draw_seed(job)).items():
                found[index] = _of_mean_loss(job.metrics[index], centre, spread, level, "nested CV")
        return self._interval_table(chosen, found)

    def _interval_table(self, chosen: Ints, found: list[_Found]) -> pl.DataFrame:
        low, high = np.array([metric.bounds for metric in self.job.metrics]).T
        values = np.array([(each.estimate, each.lower, each.upper) for each in found])
        estimate, lower, upper = values.transpose(1, 2, 0).clip(low, high).reshape(3, -1)
        lacking = np.isnan(estimate) | np.isnan(lower) | np.isnan(upper)
        lower[lacking] = upper[lacking] = np.nan
        picks, metrics = np.divmod(np.arange(len(estimate)), len(found))
        methods = [
            _label(found[metric].method, *values)
            for metric, *values in zip(metrics, estimate, lower, upper, strict=True)
        ]
        return table_of(
            [
                *self._parameter_columns(chosen[picks]),
                self._metric_columns(metrics)[0],
                float_series(".estimate", estimate),
                float_series(".lower", lower),
                float_series(".upper", upper),
                pl.Series(".method", methods, dtype=pl.String),
                self._config_column(chosen[picks]),
            ]
        )


def _label(method: str, estimate: float, lower: float, upper: float) -> str:
    if np.isnan(estimate):
        return "none: no score"
    if np.isnan(lower):
        return method if method.startswith("none") else "none: too few scores"
    return f"{method} (too narrow: no variation)" if upper - lower <= 1e-13 * abs(upper) else method


def _limits(
    metric: Metric, evidence: Evidence, means: Floats, gaps: Floats, level: float
) -> _Found:
    spread = evidence.spread(evidence.values)
    if evidence.kind == "losses":
        centre = np.average(evidence.values, axis=1, weights=evidence.weights)
        found = _of_mean_loss(metric, centre, spread, level, evidence.method)
        return _Found(means, found.lower, found.upper, found.method)
    limits = spread.limits(means, level)
    if evidence.kind == "draws":
        draws, tail = evidence.studentized, (1 - level) / 2
        if draws is None:
            draws, tail = evidence.values, expanded_tail(level, float(np.max(spread.freedom)) + 1)
        lower, upper = percentile_limits(draws, tail)
        if evidence.thin and is_skewed(metric):
            upper = np.maximum(upper, on_log_scale(means, limits[1]))
        limits = lower, upper
    elif evidence.thin:
        limits = widened(metric, means, limits, gaps)
    return _Found(means, *limits, evidence.method)


def _of_mean_loss(
    metric: Metric, centre: Floats, spread: Spread, level: float, method: str
) -> _Found:
    """An interval for the mean loss, carried over to the metric's own scale."""
    losses = np.array([centre, *spread.limits(centre, level)])
    estimate, *ends = metric.from_mean_loss(np.maximum(losses, 0))
    return _Found(estimate, np.minimum(*ends), np.maximum(*ends), method)


def _ledell_spread(job: Job, ledger: Ledger, chosen: Ints) -> Spread:
    predictions = saved_predictions(ledger)
    scored = np.zeros(predictions.shape[:2], dtype=bool)
    for fold in np.flatnonzero(honest_folds(job)).tolist():
        span = job.folds.span(fold)
        live, keep, _ = common_rows(job.task, predictions[:, span], job.folds.held_out[span])
        scored[live, span] = keep
    errors = np.full(len(chosen), np.nan)
    for index, candidate in enumerate(chosen):
        if scored[candidate].any():
            sample = held_out_sample(job, ledger, chosen[[index]], scored[candidate])
            is_event, (score,) = sample.event_scores()
            errors[index] = ledell_error(
                is_event, score, sample.folds, sample.weights, sample.clusters
            )
    return Spread(errors, np.inf)
