"""Confusion matrices and curves of one candidate's held-out predictions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Floats
from tidycv.errors import UsageError
from tidycv.evaluation.job import has_probabilities
from tidycv.evaluation.summary import HeldOut, held_out
from tidycv.metrics import (
    ConfusionMatrix,
    MetricsLike,
    calibration_points,
    pr_points,
    roc_points,
    threshold_table,
)
from tidycv.results.base import Choice, Run


class Curves(Run):
    """Gives results their curves. Each is of the best candidate, unless `parameters` names one.

    A row that was held out several times counts once, shared among its predictions.
    """

    __slots__ = ()

    def conf_mat(self, parameters: Choice | None = None) -> ConfusionMatrix:
        """Held-out predicted classes against the truth. Repeats are averaged, not stacked."""
        task = self.job.task
        if not task.outcome.classes:
            raise UsageError(f"conf_mat() needs classes, but {task.outcome.name!r} is numeric.")
        found, weights = self._weighted(parameters)
        return ConfusionMatrix.from_codes(
            task.y[found.rows].astype(np.int64),
            task.outcome.decide(found.predictions, found.thresholds),
            task.outcome.classes,
            task.outcome.event,
            weights,
            independent=self._counts_rows(),
        )

    def roc_curve(self, parameters: Choice | None = None) -> pl.DataFrame:
        """Held-out sensitivity and specificity at every threshold."""
        return roc_points(*self._event_scores("roc_curve()", parameters))

    def pr_curve(self, parameters: Choice | None = None) -> pl.DataFrame:
        """Held-out recall and precision at every threshold."""
        return pr_points(*self._event_scores("pr_curve()", parameters))

    def calibration_curve(
        self, parameters: Choice | None = None, *, bins: int = 10
    ) -> pl.DataFrame:
        """The event's observed rate in each bin of held-out probability."""
        scores = self._event_scores("calibration_curve()", parameters)
        return calibration_points(*scores, bins, frequency=self._counts_rows())

    def threshold_perf(
        self,
        thresholds: Iterable[float] | float | None = None,
        *,
        metrics: MetricsLike | None = None,
        parameters: Choice | None = None,
    ) -> pl.DataFrame:
        """Held-out class metrics at each threshold: by default sensitivity, specificity and J."""
        scores = self._event_scores("threshold_perf()", parameters)
        return threshold_table(*scores, thresholds, metrics)

    def _counts_rows(self) -> bool:
        """Whether the weights add up to a number of independent rows."""
        job = self.job
        counts = job.task.weights is None or job.frequency_weights is not None
        return counts and job.task.units is None

    def _weighted(self, parameters: Choice | None) -> tuple[HeldOut, Floats]:
        found = held_out(self.job, self.ledger, self._candidate(parameters))
        if not len(found.rows):
            raise UsageError("This candidate predicted no held-out row. collect_notes() says why.")
        weights = self.job.task.weights
        shares = 1 / np.bincount(found.rows)[found.rows]
        return found, shares if weights is None else shares * weights[found.rows]

    def _class_scores(self, parameters: Choice | None, level: int) -> tuple[Bools, Floats, Floats]:
        found, weights = self._weighted(parameters)
        return self.job.task.y[found.rows] == level, found.predictions[:, level], weights

    def _event_scores(self, verb: str, parameters: Choice | None) -> tuple[Bools, Floats, Floats]:
        event = self.job.task.outcome.require_event(verb)
        if not has_probabilities(self.job.candidates):
            raise UsageError(f"{verb} needs probabilities, which this model does not give.")
        return self._class_scores(parameters, event)
