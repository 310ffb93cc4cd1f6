"""Wider limits for scores that each rest on a few rows or groups.

Such scores are biased: the mean of small folds' rmse is too low, and of their rsq too high. They
are also skewed, since a sample that misses the large errors has a small spread as well.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.metrics import Metric
from tidycv.results.uncertainty.sample import held_out_sample, shared_entries


def pooling_gaps(
    job: Job, ledger: Ledger, candidates: Ints, means: Floats, wanted: Bools
) -> Floats:
    """How far the score of all held-out rows together lies from `means[metric, candidate]`."""
    gaps = np.zeros_like(means)
    if not wanted.any() or ledger.predictions is None:
        return gaps
    if (keep := shared_entries(job, ledger.predictions)).any():
        sample = held_out_sample(job, ledger, candidates, keep)
        weights = None if job.task.weights is None else sample.weights
        for index in np.flatnonzero(wanted):
            metric = job.metrics[index]
            pooled = sample.score(metric, sample.estimates(metric), None, weights)
            gaps[index] = np.where(sample.live, np.nan_to_num(pooled - means[index]), 0)
    return gaps


def widened(
    metric: Metric, mean: Floats, limits: tuple[Floats, Floats], gap: Floats
) -> tuple[Floats, Floats]:
    """Limits about `mean`, stretched to serve for `mean + gap` too."""
    lower, upper = limits
    if is_skewed(metric):
        upper = on_log_scale(mean, upper) * (1 + np.maximum(gap, 0) / np.where(mean > 0, mean, 1))
    else:
        upper = upper + np.maximum(gap, 0)
    return lower + np.minimum(gap, 0), upper


def is_skewed(metric: Metric) -> bool:
    """Whether it averages losses that have a floor at zero and no ceiling."""
    return metric.losses is not None and metric.bounds == (0, np.inf)


def on_log_scale(mean: Floats, upper: Floats) -> Floats:
    """An upper t limit, had the standard error been taken as a share of the mean.

    It reaches at most twice as far, since two or three groups would otherwise send it to millions.
    """
    with np.errstate(all="ignore"):
        logged = np.where(mean > 0, mean * np.exp(upper / mean - 1), upper)
    return np.minimum(logged, 2 * upper - mean)
