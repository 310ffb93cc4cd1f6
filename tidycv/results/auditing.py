"""Checks of a run for self-deception, and of what its model leans on."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from attrs import evolve

from tidycv import plots
from tidycv.arguments import check_count
from tidycv.display import Report, Verbatim
from tidycv.errors import UsageError, counted
from tidycv.evaluation.job import choose_metrics
from tidycv.evaluation.ledger import DONE
from tidycv.evaluation.summary import honest_folds
from tidycv.fitting.plan import Plan
from tidycv.metrics import Metric
from tidycv.notes import Note, notes_table
from tidycv.results.base import Choice, resolve_metrics
from tidycv.results.selection import Selection
from tidycv.studies.audit.findings import audit_run
from tidycv.studies.importance import importance_table

if TYPE_CHECKING:
    from plotnine import ggplot


class Auditing(Selection):
    """Gives results their audit and their permutation importance."""

    __slots__ = ()

    def audit(self) -> pl.DataFrame:
        """Look for the usual ways of fooling oneself. Each finding has a `code` and a `message`.

        It judges the best candidate, and fits no model. `audit_report()` prints the messages in
        full. No findings is no proof: a leak through several columns together is not seen.

        - `outcome-leak`: one predictor, or whether it is missing, all but determines the outcome,
          or is the outcome cut into bands. Past 4,000 rows, a sample is searched.
        - `duplicate-rows`: far more identical rows stand on both sides of a split than the
          variety of the columns explains.
        - `shared-id`: a column with the role `"id"` has a value on both sides of a split.
        - `lost-rows`: missing values kept a tenth of the held-out rows from being scored.
        - `no-better-than-null`: on 20 held-out rows or more, the gain over a model with no
          predictors is both small and within noise.
        - `grid-edge`: the best value of a parameter is an end of its grid that could go further.
        - `few-events`: an unpenalised model has under 10 rows of the rarer class for each
          coefficient; under 5 with more classes, or 3 rows in a regression.
        - `distorted-probabilities`: down- or up-sampling has lifted a class's mean probability.

        `no-better-than-null` and `distorted-probabilities` need the saved predictions.

        Examples
        --------
        >>> import polars as pl, tidycv as tc
        >>> swiss = tc.datasets.swiss().with_columns(logged=pl.col("Fertility").log())
        >>> model = tc.workflow("Fertility ~ Education + logged", tc.linear_reg())
        >>> model.fit_resamples(tc.vfold_cv(swiss, v=5, seed=1)).audit()["code"].to_list()
        ['outcome-leak']
        """
        return notes_table(self._findings())

    def audit_report(self) -> Report:
        """The findings of `audit()`, laid out to be read."""
        findings = self._findings()
        title = f"Audit: {counted(len(findings), 'finding') if findings else 'no findings'}"
        texts = [f"[{item.code}] {item.message}" for item in findings]
        if self.ledger.predictions is None:
            texts.append("The predictions were not saved, so they could not be checked.")
        wrapped = (textwrap.fill(text, 80, subsequent_indent="  ") for text in texts)
        return Report((title, *map(Verbatim, wrapped)))

    def permutation_importance(
        self, metric: str | Metric | None = None, times: int = 10, parameters: Choice | None = None
    ) -> pl.DataFrame:
        """How much worse the held-out score gets when each input column is shuffled.

        Each fold is refitted once. Columns are shuffled as they stand in the data, so all the
        indicators, splines and interactions of one move together. Correlated columns cover for
        each other, so a low importance does not show that a column is unrelated to the outcome.

        Parameters
        ----------
        metric
            Any metric that suits the model. The default is the run's first.
        times
            The number of shuffles of each column in each fold.
        parameters
            The candidate, which is by default the best.

        Returns
        -------
        polars.DataFrame
            `term`, `importance` and `std_err`, the largest first. `std_err` is over the folds,
            as in `collect_metrics`; with one split, or leave-one-out, it is over the shuffles.

        Examples
        --------
        >>> import tidycv as tc
        >>> model = tc.workflow("Fertility ~ Agriculture + Education", tc.linear_reg())
        >>> results = model.fit_resamples(tc.vfold_cv(tc.datasets.swiss(), v=5, seed=1))
        >>> results.permutation_importance()["term"].to_list()
        ['Education', 'Agriculture']
        """
        job = evolve(self.job, metrics=(self._one_metric(metric),))
        plans = self._fold_plans(self._candidate(parameters))
        return importance_table(job, plans, check_count("times", times))

    def plot_importance(
        self,
        metric: str | Metric | None = None,
        times: int = 10,
        parameters: Choice | None = None,
        *,
        most: int = 20,
    ) -> ggplot:
        """Bars of `permutation_importance()` for the `most` important columns."""
        label = f"How much worse held-out {self._one_metric(metric).name} is when shuffled"
        table = self.permutation_importance(metric, times, parameters)
        return plots.plot_importances(table, label, most)

    def _findings(self) -> list[Note]:
        best = self._candidate(None)
        return audit_run(self.job, self.ledger, best, next(iter(self._fold_plans(best).values())))

    def _fold_plan(self, candidate: int, fold: int) -> Plan:
        return self.job.candidates[candidate].plan

    def _fold_plans(self, candidate: int) -> dict[int, Plan]:
        done = np.flatnonzero((self.ledger.status[candidate] == DONE) & honest_folds(self.job))
        if not len(done):
            raise UsageError("This candidate failed in every fold. collect_notes() says why.")
        return {fold: self._fold_plan(candidate, fold) for fold in done.tolist()}

    def _one_metric(self, metric: str | Metric | None) -> Metric:
        job = self.job
        chosen = choose_metrics(
            resolve_metrics([self], metric), job.task, job.candidates, job.pooled
        )
        if len(chosen) > 1:
            raise UsageError("`metric` must be one metric, not a set. Ask for each in turn.")
        return chosen[0]
