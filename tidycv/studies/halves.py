"""Nadeau and Bengio's conservative z: how far the estimate differs between halves of the data.

Disjoint halves give independent estimates, so nothing is assumed about how the folds are
correlated. Each half has half the rows, so the variance errs on the large side.
"""

from __future__ import annotations

import numpy as np
from attrs import evolve

from tidycv.arrays import Bools, Floats
from tidycv.evaluation.branches import plan_branches
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.run import advance
from tidycv.evaluation.summary import honest_folds
from tidycv.folds import Folds
from tidycv.inference.spread import known_mean
from tidycv.notes import collecting
from tidycv.seeds import derive_seed


def errors_from_halves(job: Job, times: int, seed: int) -> Floats:
    """A standard error for each candidate and metric, from `times` pairs of halves."""
    task, generator = job.task, np.random.default_rng(seed)
    units = np.arange(task.frame.height) if task.units is None else task.units
    # Units with no usable row must not unbalance the halves.
    used = np.unique(units[task.usable])
    job = job.with_control(save_pred=False, extract=None, progress=False)
    means = np.full((len(job.candidates), len(job.metrics), 2, times), np.nan)
    with collecting():
        branches = plan_branches(job)
        for pair in range(times):
            first = np.isin(units, generator.permutation(used)[: len(used) // 2])
            for side, half in enumerate((first, ~first)):
                if folds := _within(job, half):
                    run = evolve(job, folds=folds, seed=derive_seed(seed, pair, side))
                    ledger = Ledger.open(run)
                    advance(run, branches, ledger, range(len(folds)), np.arange(len(means)))
                    means[:, :, side, pair] = known_mean(ledger.scores.transpose(0, 2, 1))
    return np.sqrt(known_mean((means[:, :, 0] - means[:, :, 1]) ** 2) / 2)


def _within(job: Job, half: Bools) -> Folds | None:
    """The job's own folds, cut down to the rows of one half."""
    assessed, analysed = [], []
    for fold in np.flatnonzero(honest_folds(job)).tolist():
        held_out, kept = job.folds.assessment(fold), job.folds.analysis(fold)
        if half[held_out].any() and half[kept].any():
            assessed.append(held_out[half[held_out]])
            analysed.append(kept[half[kept]])
    return Folds.from_rows(len(half), assessed, analysed) if assessed else None
