"""Nadeau and Bengio's conservative z: how far an estimate differs between halves of the data.

Disjoint halves give independent estimates, so nothing is assumed about how the folds are
correlated. Each half has half the rows, so the variance errs on the large side.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve

from tidycv.arrays import Bools, Floats
from tidycv.evaluation.branches import Branch, plan_branches
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.run import advance
from tidycv.evaluation.summary import honest_folds
from tidycv.folds import Folds
from tidycv.inference.spread import Spread, known_mean
from tidycv.notes import collecting
from tidycv.seeds import derive_seed


def runs_on_halves(
    common: Job, jobs: Sequence[Job], times: int, seed: int
) -> Iterator[list[tuple[Job, Ledger]]]:
    """Every job on one half of `common`'s units and then on the other, `times` times over.

    A half that is left with no fold gives no runs.
    """
    task, generator = common.task, np.random.default_rng(seed)
    units = np.arange(task.frame.height) if task.units is None else task.units
    # Units with no usable row must not unbalance the halves.
    used = np.unique(units[task.usable])
    with collecting():
        branches = [plan_branches(job) for job in jobs]
    for pair in range(times):
        first = np.isin(units, generator.permutation(used)[: len(used) // 2])
        for side, half in enumerate((first, ~first)):
            folds, own_seed = _within(common, half), derive_seed(seed, pair, side)
            yield [
                _run(evolve(job, folds=folds, seed=own_seed), own)
                for job, own in zip(jobs, branches, strict=True)
                if folds is not None
            ]


def spread_between_halves(estimates: Floats) -> Spread:
    """The error of each row's estimate, from its value on each half in turn."""
    return Spread(np.sqrt(known_mean((estimates[:, ::2] - estimates[:, 1::2]) ** 2) / 2), np.inf)


def means_on_halves(job: Job, times: int, seed: int) -> Floats:
    """The mean score by metric, candidate and half."""
    quiet = job.with_control(save_pred=False, extract=None, progress=False)
    means = np.full((len(job.metrics), len(job.candidates), 2 * times), np.nan)
    for half, runs in enumerate(runs_on_halves(job, [quiet], times, seed)):
        for _, ledger in runs:
            means[:, :, half] = known_mean(ledger.scores, axis=1).T
    return means


def _run(job: Job, branches: Sequence[Branch]) -> tuple[Job, Ledger]:
    ledger = Ledger.open(job)
    with collecting():
        advance(job, branches, ledger, range(len(job.folds)), np.arange(len(job.candidates)))
    return job, ledger


def _within(job: Job, half: Bools) -> Folds | None:
    """The job's own folds, cut down to the rows of one half."""
    assessed, analysed = [], []
    for fold in np.flatnonzero(honest_folds(job)).tolist():
        held_out, kept = job.folds.assessment(fold), job.folds.analysis(fold)
        if half[held_out].any() and half[kept].any():
            assessed.append(held_out[half[held_out]])
            analysed.append(kept[half[kept]])
    return Folds.from_rows(len(half), assessed, analysed) if assessed else None
