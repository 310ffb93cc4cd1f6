"""The classes that runs return."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from tidycv import plots
from tidycv.arrays import Ints
from tidycv.display import Part, Printable
from tidycv.errors import counted
from tidycv.evaluation.ledger import DONE
from tidycv.evaluation.summary import metric_position
from tidycv.fitting.fit import Fit
from tidycv.metrics import Metric
from tidycv.parameters import is_log_scaled
from tidycv.results.auditing import Auditing
from tidycv.results.plotting import Plotting

if TYPE_CHECKING:
    from plotnine import ggplot


class Results(Auditing, Plotting, Printable):
    """What every run offers. All of it comes from the held-out predictions, with no refitting."""

    __slots__ = ()

    def _table(self) -> Sequence[Part]:
        return [self.collect_metrics().drop(".config", "std_err", strict=False)]

    def _parts(self) -> Sequence[Part]:
        resamples = self.job.resamples
        seed = "" if resamples.seed is None else f" (seed {resamples.seed})"
        heading = [
            f"{resamples.title}{seed}",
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
        codes = Counter(item.note.code for item in self._notes())
        del codes["missing-rows"]
        listed = ", ".join(f"{code} ({count:,})" for code, count in codes.items())
        return [f"Notes: {listed}. See collect_notes()."] if codes else []


class ResampleResults(Results):
    """One workflow's held-out performance. Made by `fit_resamples`."""

    __slots__ = ()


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
        table = pl.concat(part.with_columns(pl.lit(name).alias(".set")) for name, part in sets)
        if metric is not None:
            name = self.job.metrics[metric_position(self.job, metric)].name
            table = table.filter(table[".metric"] == name)
        tunables = self.plan.tunables()
        logged = [tunable.id for tunable in tunables if is_log_scaled(tunable)]
        best = self.select_best(metric)[".config"][0]
        return plots.plot_tuning(table, [tunable.id for tunable in tunables], logged, best)

    def _table(self) -> Sequence[Part]:
        best = self.show_best().drop(".estimator", "std_err")
        return [f"The best of {counted(len(self.job.candidates), 'candidate')}:", best]


class LastFit(Results):
    """A fit to the training set, and its performance on the test set. Made by `last_fit`."""

    __slots__ = ()

    def extract_workflow(self) -> Fit:
        """The model that was fitted to the training set."""
        return self.ledger.extracts[0, 0]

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

    def _summarizes(self) -> bool:
        return False


def _span(counts: Ints) -> str:
    low, high = counts.min(), counts.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
