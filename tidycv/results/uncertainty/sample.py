"""Held-out predictions as a sample of independent units, to be scored under other weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.scoring import common_rows
from tidycv.evaluation.summary import honest_folds, saved_predictions
from tidycv.fitting.outcome import Outcome
from tidycv.inference.auc import weighted_aucs
from tidycv.inference.draws import bootstrap_counts, studentized_means
from tidycv.metrics import Metric, roc_auc


@frozen(eq=False)
class Sample:
    """An entry for each held-out prediction that counts; `predictions` has a row per candidate.

    `units` gives the entries of one group, or of one row, the same number from 0. `copies` is
    how many independent rows each unit stands for under frequency weights, and is otherwise None.
    `live` marks the candidates that predicted anything: the others' values mean nothing.
    """

    outcome: Outcome
    truth: NDArray[Any]
    predictions: Floats
    thresholds: Floats
    folds: Ints
    weights: Floats
    units: Ints
    copies: Floats | None
    live: Bools

    @property
    def size(self) -> float:
        """The number of independent units."""
        return float(self.units.max() + 1 if self.copies is None else self.copies.sum())

    @property
    def clusters(self) -> Ints | None:
        """`units`, or None where the weights count independent rows."""
        each_once = self.copies is not None and len(self.copies) == len(self.units)
        return None if each_once else self.units

    def of_candidates(self, chosen: Ints) -> Sample:
        """The same entries, for some of the candidates."""
        return evolve(
            self,
            predictions=self.predictions[chosen],
            thresholds=self.thresholds[chosen],
            live=self.live[chosen],
        )

    def estimates(self, metric: Metric) -> NDArray[Any]:
        """What the metric scores: classes, or else the predictions themselves."""
        if metric.kind == "class":
            return self.outcome.decide(self.predictions, self.thresholds)
        return self.predictions

    def losses(self, metric: Metric) -> Floats:
        """Each entry's loss, for a metric that is a function of their mean."""
        losses = metric.row_losses(self.truth, self.estimates(metric), **self._classes())
        assert losses is not None
        return losses.astype(np.float64, copy=False)

    def score(
        self, metric: Metric, estimates: NDArray[Any], entries: Ints | None, weights: Floats | None
    ) -> Floats:
        """Each candidate's score on some entries, or on all, which have these weights."""
        if entries is None:
            return metric.score(self.truth, estimates, weights=weights, **self._classes())
        chosen = estimates.take(entries, axis=1)
        return metric.score(self.truth[entries], chosen, weights=weights, **self._classes())

    def scores(self, metric: Metric, weights: Floats) -> Floats:
        """Each candidate's score under each column of `weights`."""
        if metric.losses is not None:
            with np.errstate(all="ignore"):
                return metric.from_mean_loss(self.losses(metric) @ weights / weights.sum(axis=0))
        if is_binary_auc(metric, self.outcome):
            return weighted_aucs(*self.event_scores(), weights)
        estimates = self.estimates(metric)
        columns = np.ascontiguousarray(weights.T)
        return np.column_stack([self.score(metric, estimates, None, w) for w in columns])

    def event_scores(self) -> tuple[Bools, Floats]:
        """Which entries are events, and each candidate's probabilities of that."""
        event = self.outcome.modelled_class
        return self.truth == event, self.predictions[:, :, event]

    def bootstrap(self, times: int, seed: int) -> Iterator[Floats]:
        """Batches of bootstrap samples of the units, as columns of weights."""
        for counts in bootstrap_counts(self.units, self.copies, times, seed):
            yield counts * self.weights[:, None] if self.copies is None else counts

    def studentized(self, metric: Metric, times: int, seed: int) -> Floats:
        """Scores whose percentiles are the bootstrap-t limits of a mean of row losses."""
        sizes = np.bincount(self.units, self.weights)
        totals = np.array(
            [np.bincount(self.units, row) for row in self.losses(metric) * self.weights]
        )
        observed = np.ones(len(sizes)) if self.copies is None else self.copies
        draws = bootstrap_counts(np.arange(len(sizes)), self.copies, times, seed)
        means = [studentized_means(totals / observed, sizes / observed, observed, c) for c in draws]
        return metric.from_mean_loss(np.maximum(np.hstack(means), 0))

    def _classes(self) -> dict[str, int]:
        return {"n_classes": len(self.outcome.classes), "event": self.outcome.modelled_class}


def is_binary_auc(metric: Metric, outcome: Outcome) -> bool:
    """Whether this is the built-in AUC of two classes, under any name."""
    binary = metric.estimator_for(len(outcome.classes)) == "binary"
    return binary and metric.function is roc_auc.function


def shared_entries(job: Job, predictions: Floats) -> Bools:
    """The held-out entries that count, and that every candidate with any predictions has."""
    keep = common_rows(job.task, predictions, job.folds.held_out)[1]
    if job.resamples.apparent is None:
        return keep
    return keep & honest_folds(job)[job.folds.fold_of_held_out]


def held_out_sample(job: Job, ledger: Ledger, candidates: Ints, keep: Bools) -> Sample:
    """These candidates' predictions of the entries in `keep`, of which there must be some."""
    task, outcome = job.task, job.task.outcome
    rows, folds = job.folds.held_out[keep], job.folds.fold_of_held_out[keep]
    predictions = saved_predictions(ledger)[candidates].compress(keep, axis=1)
    codes = rows if task.units is None else task.units[rows]
    present = np.bincount(codes) > 0
    counts = job.frequency_weights if task.units is None else None
    return Sample(
        outcome=outcome,
        truth=task.y[rows].astype(np.int64) if outcome.classes else task.y[rows],
        predictions=predictions,
        thresholds=ledger.thresholds[np.ix_(candidates, folds if outcome.classes else folds[:1])],
        folds=folds,
        weights=np.ones(len(rows)) if task.weights is None else task.weights[rows],
        units=(np.cumsum(present) - 1)[codes],
        copies=None if counts is None else counts[np.flatnonzero(present)],
        live=outcome.is_predicted(predictions[:, 0]),
    )
