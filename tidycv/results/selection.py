"""Choosing among a run's candidates."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from tidycv.arguments import check_count, check_number, check_type
from tidycv.evaluation.summary import metric_position
from tidycv.fitting.fit import Fit, fit_plan
from tidycv.metrics import Metric
from tidycv.results.base import Choice
from tidycv.results.tables import Tables
from tidycv.studies.ranking import chosen_candidate, rank_candidates, simplest_near_best


class Selection(Tables):
    """Gives results their `show_` and `select_` verbs. `metric` defaults to the run's first."""

    __slots__ = ()

    def show_best(self, metric: str | Metric | None = None, n: int = 5) -> pl.DataFrame:
        """The `n` best candidates. One that lacks some folds comes after the complete ones."""
        position = metric_position(self.job, metric)
        order = rank_candidates(self.job, self.ledger, position)[: check_count("n", n)]
        return self._scores(summarize=True)[order * len(self.job.metrics) + position]

    def select_best(self, metric: str | Metric | None = None) -> pl.DataFrame:
        """The best candidate's parameters, as one row.

        Ties go to the simpler model, and to the threshold nearest to 0.5.
        """
        return self._row(chosen_candidate(self.job, self.ledger, metric_position(self.job, metric)))

    def select_by_one_std_err(
        self, *order: str, metric: str | Metric | None = None
    ) -> pl.DataFrame:
        """The simplest candidate whose mean is within one standard error of the best.

        Parameters
        ----------
        *order
            Parameters that sort from simple to complex; `"-penalty"` sorts descending. By
            default tidycv knows the direction of its own parameters.
        metric
            The metric to choose by.
        """
        return self._simplest(order, metric, lambda _, error: error)

    def select_by_pct_loss(
        self, *order: str, metric: str | Metric | None = None, limit: float = 2
    ) -> pl.DataFrame:
        """The simplest candidate whose mean is within `limit` percent of the best.

        `order` and `metric` are as in `select_by_one_std_err`.
        """
        share = check_number("limit", limit, 0) / 100
        return self._simplest(order, metric, lambda mean, _: abs(mean) * share)

    def fit_best(
        self, metric: str | Metric | None = None, *, parameters: Choice | None = None
    ) -> Fit:
        """Fit the best candidate, or the one that `parameters` names, to all the resampled rows."""
        job = self.job
        if parameters is None or (isinstance(parameters, str) and parameters == "best"):
            index = chosen_candidate(job, self.ledger, metric_position(job, metric))
        else:
            index = self._candidate(parameters)
        return fit_plan(job.candidates[index].plan, job.task.frame, job.seed, job.task.units)

    def _simplest(
        self,
        order: Sequence[str],
        metric: str | Metric | None,
        margin: Callable[[float, float], float],
    ) -> pl.DataFrame:
        for name in order:
            check_type("order", name, str, "a parameter's name (pass a metric as `metric=`)")
        position = metric_position(self.job, metric)
        return self._row(simplest_near_best(self.job, self.ledger, position, order, margin))

    def _row(self, candidate: int) -> pl.DataFrame:
        chosen = np.array([candidate])
        return pl.DataFrame([*self._parameter_columns(chosen), self._config_column(chosen)])
