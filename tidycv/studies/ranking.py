"""The order of a run's candidates, and the choice of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from tidycv.arguments import check_choice
from tidycv.arrays import Floats, Ints
from tidycv.errors import UsageError, counted
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger
from tidycv.evaluation.summary import Summary, summarise
from tidycv.notes import note
from tidycv.parameters import simpler_direction

# Scores that differ only by rounding are tied.
_DIGITS = 1e-10


def rank_candidates(job: Job, ledger: Ledger, metric: int) -> Ints:
    """Best first. A candidate that lacks some folds comes after those that have them all."""
    loss, coverage = _losses(job, ledger, summarise(job, ledger), metric)
    finite = np.abs(loss[np.isfinite(loss)])
    unit = (finite.min() if len(finite) and finite.min() else 1.0) * _DIGITS
    order, places = np.argsort(loss), np.empty(len(loss), dtype=np.intp)
    places[order] = np.append(0, loss[order[1:]] > loss[order[:-1]] + unit).cumsum()
    return np.lexsort((_simplicity_ranks(job), places, -coverage))


def best_candidate(job: Job, ledger: Ledger, metric: int) -> int:
    """The candidate with the best mean score; of tied ones, the simplest."""
    best = int(rank_candidates(job, ledger, metric)[0])
    if len(job.candidates) > 1 and np.isnan(ledger.scores[best, :, metric]).all():
        raise UsageError(
            f"{job.metrics[metric].name} is undefined for every candidate, so none is best. "
            "See collect_notes(), and choose by another metric."
        )
    return best


def chosen_candidate(job: Job, ledger: Ledger, metric: int) -> int:
    """`best_candidate`, with a note if one with a better mean lost only by its null scores."""
    best, summary = best_candidate(job, ledger, metric), summarise(job, ledger)
    loss, done = _losses(job, ledger, summary, metric)[0], (ledger.status == DONE).sum(axis=1)
    scored = summary.n[:, metric]
    if count := int(((loss < loss[best]) & (done == done[best]) & (scored < scored[best])).sum()):
        note(
            "undefined-metric",
            f"The choice passes over {counted(count, 'candidate')} with a better mean "
            f"{job.metrics[metric].name}, which is null for them in more folds. See `n` in "
            "show_best(), and use larger folds or another metric.",
        )
    return best


def simplest_near_best(
    job: Job,
    ledger: Ledger,
    metric: int,
    order: Sequence[str],
    margin: Callable[[float, float], float],
) -> int:
    """The simplest candidate within `margin(best mean, its standard error)` of the best."""
    best, summary = chosen_candidate(job, ledger, metric), summarise(job, ledger)
    loss, coverage = _losses(job, ledger, summary, metric)
    allowed = margin(summary.mean[best, metric], summary.std_err[best, metric])
    if np.isnan(allowed):
        raise UsageError(
            "A standard error needs at least two folds with scores of their own. "
            "Use vfold_cv(), or select_by_pct_loss()."
        )
    near = np.flatnonzero((loss <= loss[best] + allowed) & (coverage == coverage[best]))
    keys = [key[near] for key in _complexity_keys(job, order)]
    return int(near[np.lexsort((loss[near], *reversed(keys)))[0]])


def _losses(job: Job, ledger: Ledger, summary: Summary, metric: int) -> tuple[Floats, Ints]:
    mean = summary.mean[:, metric]
    loss = np.where(np.isnan(mean), np.inf, job.metrics[metric].loss_of(mean))
    done = (ledger.status == DONE).sum(axis=1)
    return loss, done * (summary.n[:, metric] > 0) * (len(job.folds) + 1) + summary.n[:, metric]


def _simplicity_ranks(job: Job) -> Ints:
    keys = [*_complexity_keys(job, ()), np.arange(len(job.candidates))]
    return np.argsort(np.lexsort(keys[::-1]))


def _complexity_keys(job: Job, order: Sequence[str]) -> list[Floats]:
    """Sort keys, the weightiest first, that put simpler candidates earlier."""
    known = {t.id: -simpler_direction(t) for t in job.task.plan.tunables()}
    cutoffs = [t.id for t in job.task.plan.tunables() if t.owner == "set_threshold"]
    signs = {} if order else known
    for name in order:
        descending = name.startswith("-") and name not in known
        signs[check_choice("order", name[descending:], known)] = -1 if descending else 1
    keys = []
    for name, sign in signs.items():
        values = [each.params[name] for each in job.candidates]
        if all(isinstance(value, Real) for value in values):
            numbers = np.array(values, dtype=np.float64)
            # AUC and the like tie every threshold, and then the plainest is the usual one.
            keys.append(abs(numbers - 0.5) if name in cutoffs and not order else sign * numbers)
    return keys
