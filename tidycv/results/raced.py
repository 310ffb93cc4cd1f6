"""The results of a race: those of its finishers, and a record of the candidates it dropped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.display import Part
from tidycv.errors import UsageError, counted
from tidycv.evaluation.interruption import keeping
from tidycv.evaluation.ledger import NOT_RUN, Ledger
from tidycv.evaluation.run import close_early
from tidycv.metrics import Metric
from tidycv.notes import Note
from tidycv.results.base import count_column, table_of
from tidycv.results.kinds import TuneResults
from tidycv.studies.race import Drop, Race, only_candidates, run_race


@frozen(repr=False, eq=False)
class RaceResults(TuneResults):
    """The candidates that finished a race. Made by `tune_race`.

    Tables, plots and the `select_` verbs see only the finishers, which all have the same folds.
    """

    entrants: TuneResults
    drops: tuple[Drop, ...]

    def collect_metrics(
        self,
        summarize: bool = True,
        on: Literal["assessment", "analysis"] = "assessment",
        *,
        all_configs: bool = False,
    ) -> pl.DataFrame:
        """The finishers' scores.

        Parameters
        ----------
        summarize, on
            As for other results.
        all_configs
            Add the dropped candidates. Their means are over only the first `n` folds, so compare
            them fold by fold, with `summarize=False`, or see `collect_race()`.
        """
        if not all_configs:
            return TuneResults.collect_metrics(self, summarize, on)
        if on != "assessment":
            raise UsageError("Dropped candidates have only held-out scores. Leave out `on`.")
        return self.entrants.collect_metrics(summarize)

    def collect_race(self) -> pl.DataFrame:
        """A row for each candidate: how many `folds` it ran, and why it was `dropped`.

        `leader` is the `.config` that beat it, `behind` is how much worse its first metric was
        on those folds, and `p.value` is from the one-sided paired t test. Both are null for a
        candidate that was dropped because it had no score at all.
        """
        job = self.entrants.job
        everyone = np.arange(len(job.candidates))
        found = {drop.candidate: drop for drop in self.drops}
        drops = [found.get(index) for index in range(len(everyone))]
        leaders = [drop and job.candidates[drop.leader].config for drop in drops]
        return table_of(
            [
                *self.entrants._parameter_columns(everyone),
                count_column("folds", (self.entrants.ledger.status != NOT_RUN).sum(axis=1)),
                pl.Series("dropped", [drop is not None for drop in drops]),
                pl.Series("leader", leaders, dtype=pl.String),
                pl.Series(
                    "behind", [drop and drop.behind for drop in drops], dtype=pl.Float64
                ).fill_nan(None),
                pl.Series(
                    "p.value", [drop and drop.p_value for drop in drops], dtype=pl.Float64
                ).fill_nan(None),
                self.entrants._config_column(everyone),
            ]
        )

    def collect_notes(self) -> pl.DataFrame:
        """Each oddity of the run, those of dropped candidates included."""
        return self.entrants.collect_notes()

    def selection_bias(
        self, metric: str | Metric | None = None, times: int = 500, *, level: float = 0.95
    ) -> pl.DataFrame:
        """As for `tune_grid`, but it can correct only for the choice among the finishers."""
        return self.entrants.selection_bias(metric, times, level=level)

    def _findings(self) -> list[Note]:
        # The edge of the finishers is not the edge of the grid.
        return self.entrants._findings()

    def _notes_line(self) -> list[str]:
        return self.entrants._notes_line()

    def _table(self) -> Sequence[Part]:
        entered = counted(len(self.entrants.job.candidates), "candidate")
        line = f"Race: {len(self.job.candidates):,} of {entered} finished. See collect_race()."
        return [line, *TuneResults._table(self)]


def race_results(race: Race) -> RaceResults:
    """Run a race. If it is stopped, its finished folds are kept."""
    job, ledger, drops = race.job, Ledger.open(race.job), list[Drop]()

    def so_far() -> RaceResults:
        left = np.delete(np.arange(len(job.candidates)), [drop.candidate for drop in drops])
        return RaceResults(
            *only_candidates(job, ledger, left), TuneResults(job, ledger), tuple(drops)
        )

    with keeping(lambda: so_far() if close_early(job, ledger) else None):
        run_race(race, ledger, drops)
    return so_far()
