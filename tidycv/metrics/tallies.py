"""Predicted classes counted against true ones, and the rates that come from those counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.metrics.batch import Batch, average_classes
from tidycv.metrics.metric import Metric


def cross_tabulate(truth: Ints, estimate: Ints, weights: Floats | None, size: int) -> NDArray[Any]:
    """Counts as `[candidate, prediction, truth]`, from `[n]` and `[C, n]` class positions."""
    cells = np.multiply(estimate, size, dtype=np.intp)
    cells += truth
    counts = [np.bincount(row, weights, size * size) for row in cells]
    return np.array(counts).reshape(-1, size, size)


def table_of(batch: Batch) -> Floats:
    """The batch's counts as floats, whose products cannot overflow."""
    size = max(batch.n_classes, 2)
    return cross_tabulate(batch.truth, batch.estimate, batch.weights, size).astype(np.float64)


def score_counts(metric: Metric, counts: NDArray[Any], event: int) -> float:
    """A built-in class metric from `[prediction, truth]` counts: each cell is a weighted row."""
    estimate, truth = np.nonzero(counts)
    weights = counts[estimate, truth].astype(np.float64)
    return metric.score(truth, estimate[None], weights=weights, n_classes=len(counts), event=event)[
        0
    ]


class Tally(NamedTuple):
    """True and false positives and negatives, `[C, K]`, with each class in turn as the event."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    def combine(self, values: Floats, batch: Batch, *, skip: bool = True) -> Floats:
        """The event's value or the mean over classes, where `skip` leaves out those with none."""
        if batch.estimator in ("binary", "micro"):
            return values[:, batch.event if batch.estimator == "binary" else 0]
        return average_classes(values, self.tp + self.fn, batch.estimator, skip=skip)

    @property
    def sensitivity(self) -> Floats:
        """The share of each class's rows that are predicted to be in it."""
        return self.tp / (self.tp + self.fn)

    @property
    def specificity(self) -> Floats:
        """The share of the other rows that are predicted not to be in it."""
        return self.tn / (self.tn + self.fp)

    @property
    def one_sided(self) -> Bools:
        """Where a class has none of the true rows, or all of them."""
        return (self.tp + self.fn == 0) | (self.tn + self.fp == 0)


def tally_of(batch: Batch) -> Tally:
    """The batch's four counts; for a micro average, summed over the classes."""
    counts = tally(table_of(batch))
    if batch.estimator == "micro":
        return Tally(*(cells.sum(axis=1, keepdims=True) for cells in counts))
    return counts


def tally(table: Floats) -> Tally:
    """The four counts for each class, from `[C, prediction, truth]`."""
    # Sums alone, never differences, so that an empty cell is exactly zero under any weights.
    others = 1 - np.eye(table.shape[1])
    wrong = table * others
    negatives = ((table @ others) * others).sum(axis=1)
    return Tally(table.diagonal(axis1=1, axis2=2), wrong.sum(axis=2), wrong.sum(axis=1), negatives)
