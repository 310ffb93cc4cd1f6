"""The `collect_` verbs."""

from __future__ import annotations

from typing import Literal

import numpy as np
import polars as pl

from tidycv.arguments import check_choice, check_flag
from tidycv.arrays import Floats, Ints
from tidycv.errors import UsageError, counted
from tidycv.evaluation.job import Job, has_probabilities
from tidycv.evaluation.ledger import DONE, NOT_RUN, Ledger, RunNote
from tidycv.evaluation.summary import honest_folds, rescore, saved_predictions, summarise
from tidycv.frames import float_series, gather
from tidycv.metrics import MetricsLike
from tidycv.notes import Note, notes_table, report
from tidycv.results.base import Choice, Run, count_column, table_of
from tidycv.studies.training_scores import score_analysis_rows


class Tables(Run):
    """Gives results their tables."""

    __slots__ = ()

    def collect_metrics(
        self, summarize: bool = True, on: Literal["assessment", "analysis"] = "assessment"
    ) -> pl.DataFrame:
        """Each candidate's scores.

        Parameters
        ----------
        summarize
            Give the `mean`, the number of folds `n` and R's `std_err`, in place of each fold's
            score. `std_err` understates the uncertainty: use `conf_int()` for an interval.
        on
            `"analysis"` refits, and scores each fold on its own training rows.
        """
        summarize = check_flag("summarize", summarize)
        if check_choice("on", on, ("assessment", "analysis")) == "analysis":
            return Tables(*self._on_analysis_rows())._scores(summarize and self._summarizes())
        return self._scores(summarize and self._summarizes())

    def compute_metrics(self, metrics: MetricsLike, summarize: bool = True) -> pl.DataFrame:
        """`collect_metrics` for other metrics, from the saved predictions."""
        summarize = check_flag("summarize", summarize)
        rescored = Tables(*rescore(self.job, self.ledger, metrics))
        report(item.note for item in rescored.ledger.score_notes)
        return rescored._scores(summarize and self._summarizes())

    def collect_predictions(
        self, parameters: Choice | None = None, *, summarize: bool = False
    ) -> pl.DataFrame:
        """The held-out predictions, beside the truth. `.row` is the 0-based row of the data.

        A bootstrap's apparent sample holds nothing out, and is left out.

        Parameters
        ----------
        parameters
            Keep one candidate: `"best"`, a `.config`, or a row such as `select_best()` gives.
        summarize
            Average each row's predictions over the resamples that held it out.
        """
        job, ledger = self.job, self.ledger
        chosen = np.arange(len(job.candidates))
        chosen = chosen if parameters is None else chosen[[self._candidate(parameters)]]
        folds = job.folds.fold_of_held_out
        ran = (ledger.status[chosen] != NOT_RUN) & honest_folds(job)
        picks, entries = np.nonzero(ran[:, folds])
        candidates, folds, rows = chosen[picks], folds[entries], job.folds.held_out[entries]
        values = saved_predictions(ledger)[candidates, entries]
        thresholds = ledger.thresholds[candidates, folds]
        if check_flag("summarize", summarize):
            values, first = _average(values, candidates * job.folds.n_rows + rows)
            candidates, rows, thresholds = candidates[first], rows[first], thresholds[first]
        probabilities = has_probabilities(job.candidates)
        users = [gather(job.task.truth, rows), *self._weight_columns(rows)]
        return table_of(
            [
                *([] if summarize else self._id_columns(folds)),
                count_column(".row", rows),
                *job.task.outcome.prediction_columns(
                    values, thresholds, probabilities=probabilities
                ),
                *users,
                *self._parameter_columns(candidates),
                self._config_column(candidates),
            ],
            users,
        )

    def collect_rows(self) -> pl.DataFrame:
        """How many rows each fold was given, fitted, held out and scored."""
        candidates, folds = np.nonzero(self.ledger.status != NOT_RUN)
        counts = {
            "analysis": self.job.folds.analysis_sizes[folds],
            "fitted": self.ledger.fitted[candidates, folds],
            "assessment": self.job.folds.assessment_sizes[folds],
            "scored": self.ledger.scored[candidates, folds],
        }
        numbers = [count_column(name, values) for name, values in counts.items()]
        return table_of([*self._id_columns(folds), self._config_column(candidates), *numbers])

    def collect_notes(self) -> pl.DataFrame:
        """Each oddity of the run, with a stable `code`. Null ids mean every fold or candidate."""
        everyone = len(self.job.candidates)
        entries = [
            (item, candidate)
            for item in self._notes()
            for candidate in (
                (None,)
                if item.candidates is None or len(item.candidates) == everyone
                else item.candidates
            )
        ]
        folds = pl.Series([item.fold for item, _ in entries], dtype=pl.Int64)
        columns = [column.gather(folds) for column in self.job.resamples.ids().iter_columns()]
        if self.job.tuned:
            configs = [None if c is None else self.job.candidates[c].config for _, c in entries]
            columns.append(pl.Series(".config", configs, dtype=pl.String))
        return pl.DataFrame([*columns, *notes_table(item.note for item, _ in entries)])

    def collect_extracts(self) -> pl.DataFrame:
        """What `control_resamples(extract=...)` returned for each fit.

        Frames, as from `extract=tc.tidy`, are stacked. Anything else is in `.extracts`.
        """
        if not self.ledger.extracts:
            raise UsageError(
                "Nothing was extracted. Run again with control=control_resamples(extract=...) or, "
                "if that function failed, see collect_notes()."
            )
        keys = sorted(self.ledger.extracts)
        values = [self.ledger.extracts[key] for key in keys]
        folds, candidates = np.array(keys, dtype=np.int64).T
        if all(isinstance(value, pl.DataFrame) for value in values):
            heights = [value.height for value in values]
            folds, candidates = np.repeat(folds, heights), np.repeat(candidates, heights)
            found = pl.concat(values, how="diagonal_relaxed").get_columns()
        else:
            plain = {type(value) for value in values} in ({int}, {float}, {str}, {bool})
            found = [pl.Series(".extracts", values, dtype=None if plain else pl.Object)]
        names = {column.name for column in found}
        params = [c for c in self._parameter_columns(candidates) if c.name not in names]
        return table_of(
            [*self._id_columns(folds), *params, *found, self._config_column(candidates)]
        )

    def _summarizes(self) -> bool:
        return True

    def _on_analysis_rows(self) -> tuple[Job, Ledger]:
        return score_analysis_rows(self.job)

    def _scores(self, summarize: bool) -> pl.DataFrame:
        if summarize:
            summary = summarise(self.job, self.ledger)
            candidates, metrics = np.divmod(np.arange(summary.n.size), len(self.job.metrics))
            ids = []
            scores = [
                float_series("mean", summary.mean.ravel()),
                count_column("n", summary.n.ravel()),
                float_series("std_err", summary.std_err.ravel()),
            ]
        else:
            shape = self.ledger.scores.shape
            ran = (self.ledger.status != NOT_RUN)[:, : shape[1], None] | self.job.pooled
            candidates, folds, metrics = np.nonzero(np.broadcast_to(ran, shape))
            pooled = pl.Series("id", ["pooled"] * len(folds) if self.job.pooled else [])
            ids = [pooled] if self.job.pooled else self._id_columns(folds)
            scores = [float_series(".estimate", self.ledger.scores[candidates, folds, metrics])]
        labels = [*self._parameter_columns(candidates), *self._metric_columns(metrics)]
        return table_of([*ids, *labels, *scores, self._config_column(candidates)])

    def _weight_columns(self, rows: Ints) -> list[pl.Series]:
        weights = self.plan.weights
        return [] if weights is None else [gather(self.job.task.frame[weights.column], rows)]

    def _unscored_rows(self) -> tuple[int, int]:
        """How many held-out rows finished folds did not score, and how many they held out."""
        done = (self.ledger.status == DONE).any(axis=0) & honest_folds(self.job)
        total = int(self.job.folds.assessment_sizes[done].sum())
        return total - int(self.ledger.scored.max(axis=0)[done].sum()), total

    def _notes(self) -> list[RunNote]:
        notes = [*self.ledger.notes, *self.ledger.score_notes]
        unscored, total = self._unscored_rows()
        if unscored:
            message = (
                f"Of {counted(total, 'held-out row')}, {unscored:,} had no outcome or no "
                "prediction, and were not scored. collect_rows() has the counts for each fold."
            )
            notes.append(RunNote(Note("missing-rows", message)))
        return notes


def _average(values: Floats, keys: Ints) -> tuple[Floats, Ints]:
    """The mean of each key's known values, and where each key first occurs."""
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    totals, counts = np.zeros((2, len(first), *values.shape[1:]))
    np.add.at(totals, group, np.nan_to_num(values))
    np.add.at(counts, group, ~np.isnan(values))
    with np.errstate(invalid="ignore"):
        return totals / counts, first
