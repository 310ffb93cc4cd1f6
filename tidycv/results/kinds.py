"""The classes that runs return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from attrs import evolve

from tidycv import plots
from tidycv.arguments import check_count, check_level
from tidycv.arrays import Ints
from tidycv.display import Part, Printable
from tidycv.errors import counted
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger
from tidycv.evaluation.summary import fold_scores, metric_position
from tidycv.fitting.fit import Fit
from tidycv.frames import float_series
from tidycv.metrics import Metric, MetricsLike
from tidycv.notes import collecting
from tidycv.parameters import is_log_scaled
from tidycv.recipes import PreppedRecipe
from tidycv.results.auditing import Auditing
from tidycv.results.base import design_line, notes_line, table_of
from tidycv.results.plotting import Plotting
from tidycv.results.uncertainty.coefficients import int_pctl
from tidycv.results.uncertainty.comparison import compare
from tidycv.results.uncertainty.intervals import Intervals
from tidycv.results.uncertainty.selection_bias import selection_bias_table
from tidycv.studies.last_fit import score_fit
from tidycv.studies.ranking import rank_candidates
from tidycv.studies.training_scores import on_analysis_rows

if TYPE_CHECKING:
    from plotnine import ggplot


class Results(Auditing, Intervals, Plotting, Printable):
    """What every run offers. All of it comes from the held-out predictions, with no refitting."""

    __slots__ = ()

    def autoplot(self) -> ggplot:
        """Each metric's estimate and 95% interval, above its value in each resample."""
        best = self._candidate(None)
        scores = fold_scores(self.job, self.ledger)[best]
        scores = scores if len(scores) > 1 else scores[:0]
        names = self._metric_columns(np.arange(scores.size) % len(self.job.metrics))[0]
        per_fold = pl.DataFrame([names, float_series(".estimate", scores.ravel())])
        return plots.plot_scores(per_fold, self._intervals(np.array([best])))

    def _table(self) -> Sequence[Part]:
        return [self._printed_scores(np.array([0]), slice(None)).drop(".config")]

    def _printed_scores(self, candidates: Ints, metrics: slice) -> pl.DataFrame:
        """Scores as `collect_metrics` has them, with an interval in place of `std_err`."""
        count = len(self.job.metrics)
        rows = (candidates[:, None] * count + np.arange(count)[metrics]).ravel()
        scores = self._scores(summarize=True)[rows].drop("std_err")
        if not self._summarizes():
            scores = scores.drop("n").rename({"mean": ".estimate"})
        job = evolve(self.job, metrics=self.job.metrics[metrics])
        ledger = evolve(self.ledger, scores=self.ledger.scores[:, :, metrics])
        intervals = Intervals(job, ledger)._intervals(candidates)
        names = {".lower": "lower 95%", ".upper": "upper 95%", ".method": "interval"}
        added = [intervals[name].alias(label) for name, label in names.items()]
        *shown, config = scores.get_columns()
        return table_of([*map(_as_labels, shown), *added, config])

    def _parts(self) -> Sequence[Part]:
        heading = [
            design_line(self.job.resamples),
            *self.plan.heading(),
            self.job.task.outcome.heading(),
        ]
        return [*heading, self._rows_line(), *self._table(), *self._notes_line()]

    def _rows_line(self) -> str:
        done = self.ledger.status == DONE
        given = self.job.folds.analysis_sizes[done.any(axis=0)]
        unscored, total = self._unscored_rows()
        each = "" if len(self.job.folds) == 1 else " in each fold"
        return (
            f"Rows: fitted {_span(self.ledger.fitted[done])} of {_span(given)}{each}; "
            f"scored {total - unscored:,} of {total:,} held out"
        )

    def _notes_line(self) -> list[str]:
        return notes_line(item.note.code for item in self._notes())


class ResampleResults(Results):
    """One workflow's held-out performance. Made by `fit_resamples`."""

    __slots__ = ()

    def int_pctl(self, alpha: float | Sequence[float] = 0.05) -> pl.DataFrame:
        """Bootstrap percentile intervals for the coefficients. See `int_pctl`."""
        return int_pctl(self, alpha)


class TuneResults(Results):
    """Each candidate's held-out performance. Made by `tune_grid` and `tune_race`."""

    __slots__ = ()

    def autoplot(self, metric: str | Metric | None = None, *, training: bool = False) -> ggplot:
        """Mean scores against the tuned parameters, with the best candidate marked.

        Parameters
        ----------
        metric
            Show only this metric, and mark its best. By default all are shown, and the first
            decides.
        training
            Overlay each candidate's scores on its own training rows. This refits.
        """
        sets = [("assessment", self.collect_metrics())]
        if training:
            sets.append(("analysis", self.collect_metrics(on="analysis")))
        table = pl.concat(
            pl.DataFrame([*map(_as_labels, part), pl.Series(".set", [name] * part.height)])
            for name, part in sets
        )
        if metric is not None:
            name = self.job.metrics[metric_position(self.job, metric)].name
            table = table.filter(table[".metric"] == name)
        tunables = self.plan.tunables()
        logged = [tunable.id for tunable in tunables if is_log_scaled(tunable)]
        best = self.select_best(metric)[".config"][0]
        return plots.plot_tuning(table, [tunable.id for tunable in tunables], logged, best)

    def compare(
        self,
        metric: MetricsLike | None = None,
        *,
        level: float = 0.95,
        method: Literal["conservative"] | None = None,
        times: int = 50,
    ) -> pl.DataFrame:
        """Each candidate (`model_1`) against the best (`model_2`), from the runner-up down.

        The columns and the method are those of `compare`. The best was chosen on these folds,
        so its lead is overstated: read the table as which candidates are not clearly worse.
        """
        return compare(self, metric, level=level, method=method, times=times)

    def selection_bias(
        self, metric: str | Metric | None = None, times: int = 500, *, level: float = 0.95
    ) -> pl.DataFrame:
        """The best candidate's score, corrected for having been chosen. Nothing is refitted.

        The best of many scores is partly luck. This is Tsamardinos, Greasidou and Borboudakis'
        bootstrap bias-corrected cross-validation (BBC-CV): draw the held-out rows with
        replacement, choose the candidate that is best on them, and score it on the rows left out.
        A row's repeats are drawn together, as are a group's rows, the copies that a frequency
        weight stands for, and periods of a time design.

        The draws score the folds' predictions pooled, where `apparent` is a mean over folds, so
        with small folds `optimism` also holds the gap between those two. The interval is wide,
        because each draw leaves out only a third of the rows.

        Parameters
        ----------
        metric
            The metric to choose by, by default the run's first.
        times
            The number of draws.
        level
            The confidence level.

        Returns
        -------
        polars.DataFrame
            One row: `.metric`, `apparent` (the winner's mean, as in `show_best`), `optimism`
            (`apparent` less `.estimate`), `.estimate`, `.lower`, `.upper`, `.method` and the
            winner's `.config`.
        """
        position, times = metric_position(self.job, metric), check_count("times", times, 2)
        return selection_bias_table(self, position, times, check_level("level", level))

    def _table(self) -> Sequence[Part]:
        leaders = rank_candidates(self.job, self.ledger, 0)[:5]
        best = self._printed_scores(leaders, slice(1)).drop(".estimator")
        return [f"The best of {counted(len(self.job.candidates), 'candidate')}:", best]


class LastFit(Results):
    """A fit to the training set, and its performance on the test set. Made by `last_fit`."""

    __slots__ = ()

    def extract_workflow(self) -> Fit:
        """The model that was fitted to the training set."""
        return self.ledger.extracts[0, 0]

    def extract_fit_engine(self) -> Any:
        """As `Fit.extract_fit_engine`, of the model that was fitted to the training set."""
        return self.extract_workflow().extract_fit_engine()

    def extract_recipe(self) -> PreppedRecipe:
        """The recipe, as it was prepped on the training set."""
        return self.extract_workflow().extract_recipe()

    def shrinkage(self) -> pl.DataFrame:
        """Each metric on the training and the test set, and how much worse the second is."""
        training = self.collect_metrics(on="analysis")[".estimate"].alias("training")
        scores = self.collect_metrics()
        testing = scores[".estimate"].alias("testing")
        pairs = zip(self.job.metrics, training.to_numpy(), testing.to_numpy(), strict=True)
        worse = [
            float(metric.loss_of(test) - metric.loss_of(train)) for metric, train, test in pairs
        ]
        shrinkage = pl.Series("shrinkage", worse).fill_nan(None)
        return pl.DataFrame([scores[".metric"], training, testing, shrinkage])

    def collect_metrics(
        self, summarize: bool = True, on: Literal["assessment", "analysis"] = "assessment"
    ) -> pl.DataFrame:
        """The test set's scores: `.metric`, `.estimator`, `.estimate` and `.config`.

        `on="analysis"` scores the training set. There is one split, so `summarize` does nothing.
        """
        return super().collect_metrics(summarize, on).drop("id")

    def compute_metrics(self, metrics: MetricsLike, summarize: bool = True) -> pl.DataFrame:
        """`collect_metrics` for other metrics, from the saved predictions."""
        return super().compute_metrics(metrics, summarize).drop("id")

    def _summarizes(self) -> bool:
        return False

    def _on_analysis_rows(self) -> tuple[Job, Ledger]:
        job = on_analysis_rows(self.job)
        with collecting():
            return job, score_fit(job, self.extract_workflow())


def _as_labels(column: pl.Series) -> pl.Series:
    """Parameters of mixed types, or that are objects, as text that tells 1 from 1.0."""
    if column.dtype != pl.Object:
        return column
    return pl.Series(column.name, [str(value) for value in column.to_list()])


def _span(counts: Ints) -> str:
    low, high = counts.min(), counts.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
