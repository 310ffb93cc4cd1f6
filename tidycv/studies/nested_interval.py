"""Bates, Hastie and Tibshirani's nested cross-validation, which measures how far off CV is.

Each outer fold's mean loss is set against a cross-validation of the other folds. The squared
gap, less the outer fold's own noise, estimates the squared error of cross-validation itself.
"""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.errors import UsageError, counted
from tidycv.evaluation.branches import plan_branches
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import FAILED, Ledger
from tidycv.evaluation.run import advance
from tidycv.folds import Folds
from tidycv.inference.spread import Spread, known_mean
from tidycv.metrics import Metric
from tidycv.notes import collecting, note
from tidycv.seeds import derive_seed

_USUAL_FOLDS, _MOST_FOLDS = 10, 20


def nested_spreads(job: Job, times: int, seed: int) -> dict[int, tuple[Floats, Spread]]:
    """Each candidate's bias-corrected mean loss and its error, by the position of the metric.

    Metrics with no row losses are left out.
    """
    task = job.task
    rows = np.flatnonzero(task.usable)
    units = np.unique(rows if task.units is None else task.units[rows], return_inverse=True)[1]
    v = _fold_count(job, int(units.max()) + 1)
    wanted = {
        index: metric for index, metric in enumerate(job.metrics) if metric.losses is not None
    }
    job = evolve(job, metrics=(), pooled=False)
    job = job.with_control(save_pred=True, extract=None, progress=False)
    weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
    clusters = None if job.frequency_weights is not None and task.units is None else units
    generator, failed = np.random.default_rng(seed), 0
    parts: dict[int, list[Floats]] = {index: [] for index in wanted}
    with collecting():
        branches = plan_branches(job)
        for repetition in range(times):
            labels = (generator.permutation(units.max() + 1) % v)[units]
            folds, entries, partners = _paired_folds(job.folds.n_rows, rows, labels, v)
            run = evolve(job, folds=folds, seed=derive_seed(seed, repetition))
            ledger = Ledger.open(run)
            advance(run, branches, ledger, range(len(folds)), np.arange(len(job.candidates)))
            failed += int((ledger.status == FAILED).sum())
            for index, metric in wanted.items():
                losses = np.empty((len(job.candidates), v, len(rows)))
                losses[:, partners, entries] = _losses(run, ledger, metric)
                parts[index].append(repetition_terms(losses, labels, weights, clusters))
    if failed:
        note("fold-failed", f"The nested interval leaves out {counted(failed, 'fit')} that failed.")
    return {index: combine_terms(np.stack(each, axis=-1), v) for index, each in parts.items()}


def repetition_terms(losses: Floats, labels: Ints, weights: Floats, units: Ints | None) -> Floats:
    """One repetition's inner mean, outer mean, squared error and naive variance.

    `losses[c, k, i]` is row i's loss when fold k is left out as well as the row's own fold.
    """
    own = labels == np.arange(losses.shape[1])[:, None]
    inner, _ = _mean_and_variance(losses, weights * ~own, units)
    outer, noise = _mean_and_variance(losses, weights * own, units)
    plain, naive = _mean_and_variance(losses[:, labels, np.arange(len(labels))], weights, units)
    return np.array([known_mean(inner), plain, known_mean((inner - outer) ** 2 - noise), naive])


def combine_terms(terms: Floats, v: int) -> tuple[Floats, Spread]:
    """The estimate and its error, which is held between the naive one and sqrt(v) times that."""
    inner, plain, squared_error, naive = known_mean(terms)
    bias = (1 + (v - 2) / v) * (inner - plain)
    variance = np.clip((v - 1) / v * squared_error, naive, v * naive)
    return inner - bias, Spread(np.sqrt(variance), np.inf)


def _mean_and_variance(
    losses: Floats, weights: Floats, units: Ints | None
) -> tuple[Floats, Floats]:
    """The weighted mean of the known losses along the last axis, and the variance of that mean."""
    weights = weights * ~np.isnan(losses)
    losses, total = np.where(weights > 0, losses, 0), weights.sum(axis=-1)
    with np.errstate(all="ignore"):
        mean = np.vecdot(losses, weights) / total
        deviations = losses - mean[..., None]
        if units is None:
            squares, count = np.vecdot(deviations**2, weights), total
        else:
            order = np.argsort(units, kind="stable")
            starts = np.flatnonzero(np.diff(units[order], prepend=-1))
            sums, sizes = (
                np.add.reduceat(each[..., order], starts, axis=-1)
                for each in (deviations * weights, weights)
            )
            squares, count = np.vecdot(sums, sums), np.count_nonzero(sizes, axis=-1)
        return mean, np.where(count > 1, squares / total**2 * count / (count - 1), np.nan)


def _fold_count(job: Job, units: int) -> int:
    """The run's own number of folds where that is practical, with two units or more in each."""
    v = len(job.folds) // job.resamples.repeats
    v = min(
        v if job.resamples.design == "vfold" and 3 <= v <= _MOST_FOLDS else _USUAL_FOLDS, units // 2
    )
    if v < 3:
        raise UsageError(
            f"The nested interval needs at least 6 independent rows or groups, not {units}. "
            "Leave `method` out."
        )
    return v


def _paired_folds(n_rows: int, rows: Ints, labels: Ints, v: int) -> tuple[Folds, Ints, Ints]:
    """A fold for each label and each pair of labels: one fit serves both orders of a pair.

    Also each held-out entry's position in `rows`, and the other label that is held out with it.
    """
    pairs = list(combinations_with_replacement(range(v), 2))
    members = [np.flatnonzero((labels == first) | (labels == second)) for first, second in pairs]
    folds, entries = (
        Folds.from_rows(n_rows, [rows[each] for each in members]),
        np.concatenate(members),
    )
    return folds, entries, np.sum(pairs, axis=1)[folds.fold_of_held_out] - labels[entries]


def _losses(job: Job, ledger: Ledger, metric: Metric) -> Floats:
    outcome, predictions = job.task.outcome, ledger.predictions
    assert predictions is not None
    truth = job.task.y[job.folds.held_out]
    estimate: Floats | Ints = predictions
    if metric.kind == "class":
        estimate = outcome.decide(predictions, ledger.thresholds[:, :1])
    losses = metric.row_losses(
        truth.astype(np.int64) if outcome.classes else truth,
        estimate,
        n_classes=len(outcome.classes),
        event=outcome.modelled_class,
    )
    assert losses is not None
    return np.where(outcome.is_predicted(predictions), losses, np.nan)
