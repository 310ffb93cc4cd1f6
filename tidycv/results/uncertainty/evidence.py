"""The measure of uncertainty that suits each design. Intervals and comparisons share it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.summary import fold_scores, honest_folds
from tidycv.inference.spread import (
    Spread,
    corrected_spread,
    known_moments,
    mean_spread,
    serial_spread,
)
from tidycv.metrics import Metric
from tidycv.results.uncertainty.sample import (
    Sample,
    held_out_sample,
    shared_entries,
)
from tidycv.seeds import derive_seed
from tidycv.studies.halves import spread_between_halves

Kind: TypeAlias = Literal["folds", "losses", "draws", "none"]
_BOOTSTRAP_TIMES = 1_000
# A larger test set is cut into blocks: its score is close to normal, and a bootstrap is slow.
_BOOTSTRAP_ROWS = 5_000
_BLOCKS, _UNITS_IN_A_BLOCK = 50, 10
# With fewer units, too many draws have no spread to divide by.
_FEWEST_STUDENTIZED = 5
# Folds are small if they hold fewer groups than this, or under this share of their training rows.
_FEW_GROUPS, _SMALL_SHARE = 10, 1 / 20
_FEW_ROWS = 30
# Repeats understate a tree's variance: they earn it no more degrees of freedom than ten folds.
_MOST_TREE_SCORES = 10


@frozen(eq=False)
class Evidence:
    """A row of `values` for each candidate, and the rule that turns such rows into a `Spread`.

    The values are scores of folds or blocks, losses of rows, or scores of bootstrap draws.
    Losses have `weights`. Draws may also come `studentized`, for one candidate's own limits.
    `thin` says that each value rests on few independent units, which biases and skews it.
    """

    kind: Kind
    method: str
    values: Floats
    spread: Callable[[Floats], Spread]
    weights: Floats | None = None
    studentized: Floats | None = None
    thin: bool = False


def gather_evidence(
    job: Job, ledger: Ledger, candidates: Ints, *, always_bootstrap: bool = False
) -> list[Evidence]:
    """The evidence about each metric of the run, for these candidates."""
    if not job.pooled and not is_holdout(job):
        return _from_folds(job, fold_scores(job, ledger)[candidates].transpose(2, 0, 1))
    if job.pooled and not is_ordered(job) and _has_tree(job):
        # Its rows' losses all hang on the same splits: their t covered about 80% of the time.
        return [_nothing("a tree needs v-fold resamples", len(candidates))] * len(job.metrics)
    if ledger.predictions is None:
        return [_nothing("predictions were not saved", len(candidates))] * len(job.metrics)
    keep = shared_entries(job, ledger.predictions)
    sample = held_out_sample(job, ledger, candidates, keep) if keep.any() else None
    if sample is None or sample.size < 2:
        return [_nothing(f"fewer than two held-out {_unit(job)}s", len(candidates))] * len(
            job.metrics
        )
    if job.pooled:
        return [_from_losses(job, sample, metric) for metric in job.metrics]
    if is_ordered(job):
        sample = in_stretches(sample)
    if always_bootstrap or len(sample.truth) <= _BOOTSTRAP_ROWS:
        return _from_bootstrap(job, sample)
    return _from_blocks(job, sample)


def from_halves(means: Floats, thin: bool = False) -> Evidence:
    """Nadeau and Bengio's conservative z, from each candidate's mean on each half of the data."""
    method = "conservative z, widened" if thin else "conservative z"
    return Evidence("folds", method, means, spread_between_halves, thin=thin)


def is_holdout(job: Job) -> bool:
    """Whether the run has one test or validation set."""
    return len(job.folds) - (job.resamples.apparent is not None) == 1


def is_ordered(job: Job) -> bool:
    """Whether the rows are in time order."""
    return job.resamples.design == "time" or job.resamples.ordered


def _has_tree(job: Job) -> bool:
    """Whether a single tree is among the models. A few rows can change all of its splits."""
    return any(candidate.plan.spec.model == "decision_tree" for candidate in job.candidates)


def draw_seed(job: Job) -> int:
    """The seed of draws that are made after the run. No fold has the same."""
    return derive_seed(job.seed, 0, 0)


def _unit(job: Job) -> str:
    if is_ordered(job) and not job.pooled:
        return "period"
    return "row" if job.task.units is None else "group"


def _slow_terms(rows: int) -> float:
    """Lazarus, Lewis, Stock and Watson's degrees of freedom for a dependent series."""
    return 0.4 * rows ** (2 / 3)


def in_stretches(sample: Sample) -> Sample:
    """Rows in time order depend on their neighbours, so stretches of them are the units."""
    rows = int(sample.units.max()) + 1
    count = min(rows, max(3, int(_slow_terms(rows)) + 1))
    return evolve(sample, units=sample.units * count // rows, copies=None)


def _nothing(reason: str, candidates: int) -> Evidence:
    return Evidence("none", f"none: {reason}", np.empty((candidates, 0)), _no_spread)


def _no_spread(values: Floats) -> Spread:
    return Spread(np.full(len(values), np.nan), np.nan)


def _from_folds(job: Job, scores: Floats) -> list[Evidence]:
    if job.resamples.design == "time":
        (method, rule), few_units, capped = _serial_rule(job, len(job.folds)), True, False
    else:
        method, (rule, few_units, capped) = "corrected t", _corrected_rule(job)
    # Pooling large folds would change what rsq or AUC measures, by adding the spread between them.
    few_rows = len(job.folds.held_out) < _FEW_ROWS * len(job.folds)
    found = []
    for metric, values in zip(job.metrics, scores, strict=True):
        # A user's metric may be a total, which grows with the rows.
        thin = few_units and metric.source is not None and (metric.losses is not None or few_rows)
        label = f"{method}, widened" if (thin or capped) and rule is not _no_spread else method
        found.append(Evidence("folds", label, values, rule, thin=thin))
    return found


def _corrected_rule(job: Job) -> tuple[Callable[[Floats], Spread], bool, bool]:
    """The rule, whether folds hold few units, and whether a tree's freedom was capped."""
    folds, counts, honest = job.folds, job.frequency_weights, honest_folds(job)
    if counts is None:
        total, tested, trained = folds.n_rows, folds.assessment_sizes, folds.analysis_sizes
    else:
        total, tested = counts.sum(), np.bincount(folds.fold_of_held_out, counts[folds.held_out])
        kept = folds.kept
        trained = (
            total - tested if kept is None else np.array([counts[rows].sum() for rows in kept])
        )
    # A bootstrap's copies are no new information: it trains on the rows that it does not hold out.
    ratio = tested[honest].sum() / np.minimum(trained, total - tested)[honest].sum()
    units = total if job.task.units is None else np.count_nonzero(np.bincount(job.task.units))
    few_groups = job.task.units is not None and units * ratio / (1 + ratio) < _FEW_GROUPS - 0.5
    most = max(_MOST_TREE_SCORES, len(folds) // job.resamples.repeats)
    capped = _has_tree(job) and most < min(len(folds), units)
    rule = partial(corrected_spread, ratio=ratio, units=float(most if capped else units))
    return rule, bool(few_groups or ratio < _SMALL_SHARE), bool(capped)


def _serial_rule(job: Job, length: int) -> tuple[str, Callable[[Floats], Spread]]:
    """Cosines slow enough to pass over both overlapping windows and dependent rows."""
    rows = int(np.count_nonzero(np.bincount(job.folds.held_out)))
    separate_windows = length * rows / len(job.folds.held_out)
    terms = int(min(separate_windows / 2, _slow_terms(rows)))
    if terms < 2:
        return "none: too few separate time slices", _no_spread
    return "serial t", partial(serial_spread, terms=terms)


def _from_losses(job: Job, sample: Sample, metric: Metric) -> Evidence:
    if metric.losses is None:
        return _nothing("not a mean of row losses", len(sample.live))
    losses, weights = sample.losses(metric), sample.weights
    if job.resamples.design == "time":
        method, rule = _serial_rule(job, len(weights))
        return Evidence("losses", method, losses, partial(_weighted, rule, weights), weights)
    spread = partial(mean_spread, weights=weights, units=sample.clusters)
    return Evidence("losses", f"t on {_unit(job)} losses", losses, spread, weights)


def _weighted(rule: Callable[[Floats], Spread], weights: Floats, values: Floats) -> Spread:
    means = values @ weights / weights.sum()
    return rule((values - means[:, None]) * (weights / weights.mean()))


def _from_bootstrap(job: Job, sample: Sample) -> list[Evidence]:
    batches = [
        [sample.scores(metric, weights) for metric in job.metrics]
        for weights in sample.bootstrap(_BOOTSTRAP_TIMES, draw_seed(job))
    ]
    size = sample.size
    spread = partial(_scaled_spread, factor=size / (size - 1), freedom=size - 1)
    found, thin = [], _unit(job) != "row" and size < _FEW_GROUPS
    for metric, scores in zip(job.metrics, zip(*batches, strict=True), strict=True):
        name, studentized = "bootstrap", None
        if metric.kind == "numeric" and metric.losses is not None and size >= _FEWEST_STUDENTIZED:
            name = "bootstrap t"
            studentized = sample.studentized(metric, _BOOTSTRAP_TIMES, draw_seed(job))
        method = f"{name} of test {_unit(job)}s"
        found.append(Evidence("draws", method, np.hstack(scores), spread, None, studentized, thin))
    return found


def _from_blocks(job: Job, sample: Sample) -> list[Evidence]:
    """A large test set's spread, from random blocks of its units."""
    generator, units = np.random.default_rng(draw_seed(job)), int(sample.units.max()) + 1
    count = min(_BLOCKS, units)
    blocks = (generator.permutation(units) % count).astype(np.int8)[sample.units]
    method, weighted = f"t on blocks of test {_unit(job)}s", job.task.weights is not None
    found = []
    for metric in job.metrics:
        if sample.copies is None:
            scores, spread = _block_scores(sample, metric, blocks, weighted)
        else:
            scores = _half_scores(sample, metric, generator)
            spread = partial(_scaled_spread, factor=1, freedom=_BLOCKS - 1)
        found.append(Evidence("folds", method, scores, spread))
    return found


def _block_scores(
    sample: Sample, metric: Metric, blocks: NDArray[np.int8], weighted: bool
) -> tuple[Floats, Callable[[Floats], Spread]]:
    """Each block's own score or, where a block is too thin for one, the score without it."""
    order, sizes = np.argsort(blocks, kind="stable"), np.bincount(blocks)
    count, ends, estimates = len(sizes), np.cumsum(sizes), sample.estimates(metric)

    def score(rows: Ints) -> Floats:
        return sample.score(metric, estimates, rows, sample.weights[rows] if weighted else None)

    if sample.size >= count * _UNITS_IN_A_BLOCK:
        scores = np.column_stack([score(rows) for rows in np.split(order, ends[:-1])])
        if not np.isnan(scores[sample.live]).any():
            weights = np.bincount(blocks, sample.weights).astype(np.float64)
            return scores, partial(mean_spread, weights=weights, units=np.arange(count))
    scores = np.column_stack([score(np.flatnonzero(blocks != block)) for block in range(count)])
    return scores, partial(_scaled_spread, factor=(count - 1) ** 2 / count, freedom=count - 1)


def _half_scores(sample: Sample, metric: Metric, generator: np.random.Generator) -> Floats:
    """Random halves of the copies stray from the whole as the whole does from the truth."""
    estimates, copies = sample.estimates(metric), sample.weights.astype(np.int64)
    halves = (generator.binomial(copies, 0.5).astype(np.float64) for _ in range(_BLOCKS))
    return np.column_stack([sample.score(metric, estimates, None, w) for w in halves])


def _scaled_spread(values: Floats, factor: float, freedom: float) -> Spread:
    return Spread(np.sqrt(known_moments(values)[1] * factor), freedom)
