"""The folds of a job refitted to growing parts of their analysis rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.errors import FitError, UsageError
from tidycv.evaluation.branches import Branch
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger
from tidycv.evaluation.scoring import score_folds, score_pooled
from tidycv.evaluation.summary import honest_folds
from tidycv.folds import Folds
from tidycv.limits import RESAMPLE_BYTES, check_limit
from tidycv.notes import collecting, note, report
from tidycv.resampling.strata import make_strata, members
from tidycv.seeds import derive_seed
from tidycv.studies.refitting import predict_folds, score_predicted

Sizes: TypeAlias = int | Iterable[float]
_SUBSET_KEY = 0x1EA21


@frozen(eq=False)
class Stage:
    """One size's scores, as a run on the assessment rows and a run on the rows it fitted."""

    rows: int
    runs: dict[str, tuple[Job, Ledger]]


def target_sizes(job: Job, sizes: Sizes) -> Floats:
    """The number of rows to fit on, for each size (ascending) and fold."""
    available = job.folds.analysis_sizes
    check_limit(
        "The bytes of all training rows",
        32 * int(available.sum()),
        RESAMPLE_BYTES,
        "Use fewer folds.",
    )
    if isinstance(sizes, Integral):
        count = check_count("sizes", sizes)
        sizes = (np.arange(1, count + 1) / count).tolist()
    given = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else []
    if not given:
        raise UsageError(
            "`sizes` must be a number of steps, or a list of shares or of row counts, such as "
            f"[0.25, 0.5, 1] or [50, 100], not {sizes!r}."
        )
    values = np.unique([check_number("sizes", size, 0, ends=False) for size in given])
    if values[-1] <= 1:
        return np.outer(values, available)
    counts = [check_count("sizes", size, 2) for size in given]
    if max(counts) > available.min():
        raise UsageError(
            f"`sizes` asks for {max(counts):,} rows, but the smallest analysis set has "
            f"{available.min():,}. Use smaller counts, or shares such as [0.25, 0.5, 1]."
        )
    return np.outer(values, np.ones(len(available)))


def entry_orders(job: Job) -> list[tuple[Ints, Ints]]:
    """For each fold, its analysis rows' positions in order of entry, and the allowed cuts."""
    resamples, strata = job.resamples, None
    orders: list[tuple[Ints, Ints]] = []
    if resamples.strata is not None:
        with collecting():
            strata = make_strata(job.task.frame.get_column(resamples.strata), resamples.breaks)
    for fold in range(len(job.folds)):
        rows = job.folds.analysis(fold)
        if resamples.ordered:
            orders.append((np.arange(len(rows))[::-1], np.arange(1, len(rows) + 1)))
            continue
        codes = rows if job.task.units is None else job.task.units[rows]
        _, first, units = np.unique(codes, return_index=True, return_inverse=True)
        generator = np.random.default_rng(derive_seed(job.seed, _SUBSET_KEY, fold))
        turn = generator.random(len(first))
        for pool in [] if strata is None else members(strata.codes[rows[first]]):
            # Each stratum enters at an even pace, and at once, so a rare one is never left out.
            turn[pool] = generator.permutation(len(pool)) / max(1, len(pool))
        order = np.argsort(turn, kind="stable")
        entry = np.argsort(np.argsort(order)[units], kind="stable")
        orders.append((entry, np.cumsum(np.bincount(units)[order])))
    return orders


def subsets_of(job: Job, orders: Sequence[tuple[Ints, Ints]], targets: Floats) -> list[Ints]:
    """Each fold's first rows, cut nearest its target, in the order that the fold has them."""
    return [
        job.folds.analysis(fold)[np.sort(entry[: cuts[np.abs(cuts - target).argmin()]])]
        for fold, ((entry, cuts), target) in enumerate(zip(orders, targets, strict=True))
    ]


def run_stage(job: Job, branches: Sequence[Branch], subsets: Sequence[Ints]) -> Stage:
    """Fit each fold to its subset once, and score both sides."""
    n_rows, each = job.folds.n_rows, range(len(job.folds))
    rows = round(np.array([len(subset) for subset in subsets])[honest_folds(job)].mean())
    job = job.with_control(save_pred=True)
    # Training scores share rows as far as the subsets overlap. An interval reads that from these
    # folds, whose other side is every row outside the subset.
    distinct = [np.flatnonzero(np.bincount(subset)) for subset in subsets]
    own = evolve(job, folds=Folds.from_rows(n_rows, distinct), pooled=False)
    held, fitted = Ledger.open(job), Ledger.open(own.with_control(save_pred=False))

    both = [np.concatenate([job.folds.assessment(fold), subsets[fold]]) for fold in each]
    try:
        for fold, values in predict_folds(job, branches, Folds.from_rows(n_rows, both, subsets)):
            outside, inside = np.split(values, [len(values) - len(subsets[fold])])
            held.window(job, range(fold, fold + 1))[0] = outside
            held.status[0, fold] = fitted.status[0, fold] = DONE
            threshold = float(held.thresholds[0, fold])
            fitted.scores[0, fold] = score_predicted(job, inside, subsets[fold], threshold)
    except FitError as error:
        if sum(map(len, subsets)) == job.folds.analysis_sizes.sum():
            raise
        note("fold-failed", f"There is no score for {rows:,} rows. {error}")
    if job.pooled:
        score_pooled(job, held)
    else:
        score_folds(job, held, each)
    report(item.note for item in held.score_notes)
    return Stage(rows, {"assessment": (job, held), "analysis": (own, fitted)})
