"""The checks of a finished run, gathered, with those that read its predictions and counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.errors import TidycvError, counted
from tidycv.evaluation.job import Job, has_probabilities
from tidycv.evaluation.ledger import DONE, Ledger
from tidycv.evaluation.summary import HeldOut, held_out, honest_folds
from tidycv.fitting.plan import Plan
from tidycv.fitting.task import Task
from tidycv.fitting.training import learn_encoding
from tidycv.frames import is_missing
from tidycv.notes import Note, collecting
from tidycv.studies.audit.giveaways import find_giveaways
from tidycv.studies.audit.grid_edges import find_grid_edges
from tidycv.studies.audit.overlaps import find_duplicates, find_shared_ids
from tidycv.studies.inputs import declared_inputs, used_inputs

_SAMPLED_ROWS = 4_000
_MANY_LOST = 0.1
# The share of the null model's error that a useful model removes, and the rows needed to tell.
_USEFUL, _FEWEST_HELD_OUT = 0.1, 20
# The usual rule for two classes. The rarest of several is held to less, and rows to less still.
_EVENTS_PER_TERM, _RAREST_PER_TERM, _ROWS_PER_TERM = 10, 5, 3


def audit_run(job: Job, ledger: Ledger, best: int, plan: Plan) -> list[Note]:
    """Every finding, the gravest first. `plan` is the finished one behind the candidate `best`."""
    task, rows = job.task, _sample(job.task, job.seed)
    inputs, columns = declared_inputs(task, plan.preprocessor), None
    offered = len(inputs)
    # A step may fail on a sample, though it passed in every fold.
    with collecting(), suppress(TidycvError):
        encoding = learn_encoding(task, plan.preprocessor, np.sort(rows), job.seed).encoding
        inputs, columns = used_inputs(task, encoding), len(encoding.encoder.names)
    found = None if ledger.predictions is None else held_out(job, ledger, best)
    return [
        *find_giveaways(task, inputs, rows),
        *find_duplicates(job, inputs),
        *find_shared_ids(job),
        *_lost_rows(job, ledger, best, inputs),
        *(() if found is None else _no_skill(job, found)),
        *find_grid_edges(job, ledger, best, max(offered, columns or 0)),
        *_few_events(job, plan, columns or offered),
        *(() if found is None else _distortion(job, found)),
    ]


def _sample(task: Task, seed: int) -> Ints:
    """Usable rows in random order: all of them, or a few thousand that hold every class."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(task.usable))
    count = len(task.outcome.classes)
    if not count or len(rows) <= _SAMPLED_ROWS:
        return rows[:_SAMPLED_ROWS]
    y = task.y[rows]
    each = [np.flatnonzero(y == level)[: _SAMPLED_ROWS // count + 1] for level in range(count)]
    return np.random.default_rng(seed).permutation(rows[np.concatenate(each)])


def _lost_rows(job: Job, ledger: Ledger, best: int, inputs: Sequence[str]) -> Iterator[Note]:
    task, done = job.task, (ledger.status[best] == DONE) & honest_folds(job)
    total = int(job.folds.assessment_sizes[done].sum())
    lost = total - int(ledger.scored[best, done].sum())
    if not lost or lost < _MANY_LOST * total:
        return
    gaps = {task.outcome.name: int(np.isnan(task.y).sum())}
    gaps |= {name: int(is_missing(task.frame.get_column(name)).sum()) for name in inputs}
    if sum(gaps.values()) < _MANY_LOST / 2 * task.frame.height:
        return
    worst = sorted((name for name in gaps if gaps[name]), key=lambda name: -gaps[name])[:5]
    repeats = job.resamples.repeats
    yield Note(
        "lost-rows",
        f"{lost // repeats:,} of {counted(total // repeats, 'held-out row')} ({lost / total:.0%}) "
        "could not be scored, and rows like them are not fitted either. Missing values: "
        f"{', '.join(f'{gaps[name]:,} in {name!r}' for name in worst)}. The scores hold only for "
        "the rows that remain. Impute predictors in a recipe, as with step_impute_median(), or "
        "leave out the emptiest; for a missing outcome, check how those rows differ from the rest.",
    )


def _no_skill(job: Job, found: HeldOut) -> Iterator[Note]:
    task = job.task
    distinct = np.count_nonzero(np.bincount(found.rows))
    if task.plan.spec.model == "null_model" or distinct < _FEWEST_HELD_OUT:
        return
    if task.outcome.classes:
        (gains, scale), needed = _class_gains(job, found), 2
        useful = np.sqrt(_USEFUL) * scale
        claim = "separate the classes no better than a model with no predictors"
    else:
        truth, baseline = task.y[found.rows], _training_means(job)[found.folds]
        gains, needed = (truth - baseline) ** 2 - (truth - found.predictions) ** 2, 1
        useful = _USEFUL * np.mean((truth - baseline) ** 2)
        claim = "are no better than the mean of the training rows"
    units = found.rows if task.units is None else task.units[found.rows]
    weights = np.ones(len(units)) if task.weights is None else task.weights[found.rows]
    mean = np.average(gains, weights=weights)
    # A row that stands for several cases adds its variance once for each, not their square.
    cases = task.units is None and job.frequency_weights is not None
    variance = np.bincount(units, (np.sqrt(weights) if cases else weights) * (gains - mean)) ** 2
    # A large gain that a few rows leave uncertain is no evidence against the model.
    if mean <= min(useful, needed * np.sqrt(variance.sum()) / weights.sum()):
        yield Note(
            "no-better-than-null",
            f"Allowing for noise, the held-out predictions {claim}. Do not rely on this model: "
            "try a simpler or a penalised one, other predictors, or more rows.",
        )


def _class_gains(job: Job, found: HeldOut) -> tuple[Floats, float]:
    """Each row's part in the covariance of probability and truth, and the most its mean can be.

    Unlike a loss, this is not spoiled by probabilities that down-sampling has shifted.
    """
    folds = np.zeros_like(found.folds) if job.pooled else found.folds
    sizes = np.bincount(folds).clip(1)

    def centred(classes: Floats) -> Floats:
        return np.array([row - (np.bincount(folds, row) / sizes)[folds] for row in classes])

    shares = centred(found.predictions.T).round(12)
    truth = centred((job.task.y[found.rows] == np.arange(len(shares))[:, None]) * 1.0)
    largest = np.sqrt((shares**2).sum() * (truth**2).sum()) / len(folds)
    return (shares * truth).sum(axis=0), float(largest)


def _training_means(job: Job) -> Floats:
    """What a null model predicts in each fold."""
    task, folds = job.task, job.folds
    weights = task.usable * (1.0 if task.weights is None else task.weights)
    parts = weights * np.nan_to_num(task.y), weights
    if folds.kept is None:
        fold_of = folds.fold_of_held_out
        sums = [p.sum() - np.bincount(fold_of, p[folds.held_out], len(folds)) for p in parts]
    else:
        sums = [np.array([part[rows].sum() for rows in folds.kept]) for part in parts]
    with np.errstate(all="ignore"):
        return sums[0] / sums[1]


def _few_events(job: Job, plan: Plan, terms: int) -> Iterator[Note]:
    if plan.spec.engine.name not in ("lm", "glm", "nnet") or plan.spec.args.get("penalty"):
        return
    task = job.task
    counts = task.usable * (1.0 if job.frequency_weights is None else job.frequency_weights)
    classes = task.outcome.classes
    if classes:
        totals = np.bincount(task.y[task.usable].astype(np.int64), counts[task.usable])
        count, what = int(totals.min()), f" of the rarest class, {classes[totals.argmin()]!r},"
        needed = _EVENTS_PER_TERM if len(classes) == 2 else _RAREST_PER_TERM
    else:
        counts *= 1 if task.trials is None else np.nan_to_num(task.trials)
        count, what, needed = int(counts.sum()), "", _ROWS_PER_TERM
    if count < needed * terms:
        yield Note(
            "few-events",
            f"The data has {counted(count, 'row')}{what} for {counted(terms, 'coefficient')}: "
            f"{count / terms:.1f} for each, where about {needed} are needed for stable estimates. "
            "Use fewer predictors, add a `penalty`, or collect more rows.",
        )


def _distortion(job: Job, found: HeldOut) -> Iterator[Note]:
    task, recipe = job.task, job.task.plan.recipe
    if recipe is None or not recipe.resamples_rows or not len(found.rows):
        return
    if not task.outcome.classes or not has_probabilities(job.candidates):
        return
    weights = None if task.weights is None else task.weights[found.rows]
    predicted = np.average(found.predictions, axis=0, weights=weights)
    observed = np.bincount(task.y[found.rows].astype(np.int64), weights, len(predicted))
    observed = observed / observed.sum()
    # Too high by five points, or by half of a rare class's share.
    excess = predicted - observed - np.minimum(0.05, observed / 2)
    level = int(np.where(observed > 0, excess, -1).argmax())
    if excess[level] > 0:
        yield Note(
            "distorted-probabilities",
            "The recipe changes the balance of the classes, which lifts the mean probability of "
            f"{task.outcome.classes[level]!r} to {predicted[level]:.3g}, though its share of the "
            f"held-out rows is {observed[level]:.3g}. Do not read these probabilities as risks. "
            "Drop the sampling step, and move the cut-off with set_threshold() instead.",
        )
