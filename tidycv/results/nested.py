"""The results of nested tuning."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv.display import Part
from tidycv.errors import UsageError
from tidycv.evaluation.candidates import parameter_columns
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.run import run_job
from tidycv.evaluation.summary import metric_position
from tidycv.fitting.fit import Fit
from tidycv.fitting.plan import Plan
from tidycv.frames import float_series
from tidycv.metrics import Metric
from tidycv.results.base import Choice, table_of
from tidycv.results.kinds import Results, TuneResults
from tidycv.studies.nesting import Nesting, score_winners_on_analysis_rows


@frozen(repr=False, eq=False)
class NestedResults(Results):
    """The held-out performance of tuning and then fitting. Made by `tune_nested`.

    It scores the whole procedure, so it has one `.config` and no best candidate to select.
    """

    nesting: Nesting

    def collect_choices(self) -> pl.DataFrame:
        """The parameters that each outer fold chose, with the winner's mean `inner` score.

        Inner scores flatter the winners: `collect_metrics()` has the honest ones. Choices that
        differ from fold to fold mean that the data hardly tells those candidates apart.
        """
        winners = self.nesting.winners
        chosen = [winner.candidate for winner in winners.values()]
        return table_of(
            [
                *self._id_columns(np.array(list(winners))),
                *parameter_columns(chosen, np.arange(len(chosen))),
                pl.Series(".metric", [self.job.metrics[0].name] * len(winners)),
                float_series("inner", np.array([winner.score for winner in winners.values()])),
            ]
        )

    def fit_best(
        self, metric: str | Metric | None = None, *, parameters: Choice | None = None
    ) -> Fit:
        """Tune on all the rows, as each outer fold did on its own, and fit the winner to them.

        The nested scores describe the model that the first metric chooses, which is the default.
        A time design with a count for `inner` tunes on its outer slices, which keep its gap.
        """
        self._candidate(parameters)
        final = self.nesting.final
        job = evolve(final, metrics=(final.metrics[metric_position(final, metric)],))
        return TuneResults(job, run_job(job)).fit_best()

    def _candidate(self, choice: Choice | None) -> int:
        names = ("best", self.job.candidates[0].config)
        if choice is None or (isinstance(choice, str) and choice in names):
            return 0
        raise UsageError(
            "Nested results have no candidates to name, since each outer fold made its own "
            "choice. Leave `parameters` out, or use tune_grid() to study one candidate."
        )

    def _row(self, candidate: int) -> pl.DataFrame:
        raise UsageError(
            "Nested results have no best candidate, since each outer fold made its own choice. "
            "collect_choices() lists them, and fit_best() tunes on all rows for a final model."
        )

    def _fold_plan(self, candidate: int, fold: int) -> Plan:
        return self.nesting.winners[fold].candidate.plan

    def _on_analysis_rows(self) -> tuple[Job, Ledger]:
        return score_winners_on_analysis_rows(self.job, self.nesting)

    def _table(self) -> Sequence[Part]:
        return [
            "Scores of the whole procedure, tuned afresh inside each outer fold:",
            *super()._table(),
            "Each outer fold's choice:",
            self.collect_choices(),
        ]
