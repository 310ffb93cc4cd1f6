"""Whether several runs can be compared, and their predictions as the candidates of one run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError, UsageError, listing
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.summary import rescore, saved_predictions
from tidycv.fitting.task import Task
from tidycv.folds import Folds
from tidycv.frames import unnamed
from tidycv.inference.spread import known_mean
from tidycv.results.base import Run
from tidycv.studies.halves import runs_on_halves


def common_job(jobs: Mapping[str, Job]) -> Job:
    """The first job, with the event and the groups that any names. Refuses jobs that differ."""
    (name, first), *others = jobs.items()
    for other, job in others:
        if problem := _difference(first, job):
            raise UsageError(f"{name!r} and {other!r} cannot be compared: {problem}")
    tasks = [job.task for job in jobs.values()]
    events = sorted({task.outcome.event for task in tasks if task.outcome.event is not None})
    outcome = first.task.outcome
    if len(events) > 1:
        raise UsageError(
            "These runs take different classes as the event: "
            f"{listing(outcome.classes[at] for at in events)}. "
            "Give every model the same set_event()."
        )
    units = next((task.units for task in tasks if task.units is not None), None)
    outcome = evolve(outcome, event=events[0] if events else None)
    return evolve(first, task=evolve(first.task, outcome=outcome, units=units))


def stack(job: Job, runs: Sequence[Run], picks: Sequence[int]) -> tuple[Job, Ledger]:
    """A run, yet to be scored, of one candidate from each, on the rows that all predicted."""
    pairs = list(zip(runs, picks, strict=True))
    predictions = np.stack(
        [
            saved_predictions(run.ledger)[pick][_alignment(job.folds, run.job.folds)]
            for run, pick in pairs
        ]
    )
    shared = job.task.outcome.is_predicted(predictions).all(axis=0)
    if not (shared & job.task.usable[job.folds.held_out]).any():
        raise DataError(
            "No held-out row was predicted by every model, so there is nothing to compare. "
            "See each run's collect_notes(), and impute or drop the columns with missing values."
        )
    predictions[:, ~shared] = np.nan
    ledger = Ledger(
        status=np.stack([run.ledger.status[pick] for run, pick in pairs]),
        fitted=np.stack([run.ledger.fitted[pick] for run, pick in pairs]),
        scored=np.stack([run.ledger.scored[pick] for run, pick in pairs]),
        thresholds=np.stack([run.ledger.thresholds[pick] for run, pick in pairs]),
        scores=np.empty((len(pairs), *runs[0].ledger.scores.shape[1:])),
        predictions=predictions,
    )
    candidates = tuple(run.job.candidates[pick] for run, pick in pairs)
    return evolve(job, tuned=False, candidates=candidates), ledger


def paired_means_on_halves(job: Job, sources: Sequence[Job], times: int, seed: int) -> Floats:
    """Mean scores by metric, candidate and half, on the rows that all candidates predicted."""
    jobs = [
        evolve(each, metrics=()).with_control(save_pred=True, extract=None, progress=False)
        for each in sources
    ]
    means = np.full((len(job.metrics), len(job.candidates), 2 * times), np.nan)
    for half, runs in enumerate(runs_on_halves(job, jobs, times, seed)):
        if not runs:
            continue
        paired, ledger = evolve(job, folds=runs[0][0].folds), runs[0][1]
        # A half in which the models share no row says nothing.
        with suppress(DataError):
            if len(runs) > 1:
                paired, ledger = stack(paired, [Run(*run) for run in runs], [0] * len(runs))
            means[:, :, half] = known_mean(rescore(paired, ledger, job.metrics)[1].scores, 1).T
    return means


def _alignment(wanted: Folds, given: Folds) -> Ints | slice:
    """Equal folds may list their rows in different orders."""
    if np.array_equal(wanted.held_out, given.held_out):
        return slice(None)
    positions = np.empty(len(wanted.held_out), dtype=np.int64)
    orders = [np.lexsort((each.held_out, each.fold_of_held_out)) for each in (wanted, given)]
    positions[orders[0]] = orders[1]
    return positions


def _difference(first: Job, second: Job) -> str | None:
    one, two = first.task, second.task
    if changed := _changed_data(one, two):
        return f"they were run on different data ({changed}). Make one set of resamples for both."
    if not first.resamples.same_folds(second.resamples):
        return (
            "they were run on different folds, so their scores are not paired. "
            "Make the resamples once, and give that object to every model."
        )
    names = one.outcome.name, two.outcome.name
    if one.outcome.classes != two.outcome.classes or not same_truth(one, two):
        if names[0] != names[1]:
            return (
                f"they have different outcomes, {names[0]!r} and {names[1]!r}. "
                "Model the same one, on the same scale."
            )
        return (
            f"their outcome {names[0]!r} is on different scales, or has different classes. "
            "Give both the same mode and the same transform of the outcome."
        )
    kinds = [task.plan.weights and task.plan.weights.kind for task in (one, two)]
    if kinds[0] != kinds[1] or not np.array_equal(one.weights, two.weights):  # type: ignore[arg-type]
        return "they have different case weights. Give both the same add_case_weights()."
    return None


def same_truth(one: Task, two: Task) -> bool:
    """Whether the outcomes agree. A formula and a recipe may round one transform differently."""
    return one.y is two.y or np.allclose(one.y, two.y, rtol=1e-12, atol=0, equal_nan=True)


def _changed_data(one: Task, two: Task) -> str | None:
    """One frame may have columns that the other lacks, but those they share must be equal."""
    if one.frame is two.frame:
        return None
    if one.frame.height != two.frame.height:
        return f"{one.frame.height:,} and {two.frame.height:,} rows"
    for name in one.frame.columns:
        if name in two.frame.columns and not unnamed(one.frame[name]).equals(
            unnamed(two.frame[name])
        ):
            return f"the column {name!r} differs"
    return None
