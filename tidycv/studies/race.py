"""Tuning that stops spending folds on candidates that are clearly worse than the leader."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_count, check_level
from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import Engine
from tidycv.errors import UsageError, counted
from tidycv.evaluation.branches import Branch, plan_branches
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import NOT_RUN, Ledger, RunNote
from tidycv.evaluation.progress import one_bar
from tidycv.evaluation.run import advance, close
from tidycv.evaluation.scoring import score_folds
from tidycv.evaluation.summary import honest_folds
from tidycv.evaluation.workers.choice import choose

# Differences this small, relative to the scores, are rounding and never evidence.
_ROUNDING = 1e-8
# Candidates that differ only in these are all answered from one fit.
_ONE_FIT = ("cost_complexity", "trees", "neighbors", "penalty", "threshold")


@frozen
class Drop:
    """A candidate that lost to `leader` on the first `folds` folds, by a mean of `behind`."""

    candidate: int
    folds: int
    leader: int
    behind: float
    p_value: float


@frozen(eq=False)
class Race:
    """A tuning job, with the rules for dropping its candidates. Made by `plan_race`."""

    job: Job
    burn_in: int
    alpha: float


def plan_race(job: Job, burn_in: int = 3, alpha: float = 0.05) -> Race:
    """Check that the job's resamples can be raced."""
    race = Race(job, check_count("burn_in", burn_in, 2), check_level("alpha", alpha))
    if alpha > 0.5:
        raise UsageError(f"`alpha` is a test's level, such as 0.05, and cannot be {alpha!r}.")
    if job.pooled:
        raise UsageError(
            "tune_race() compares scores fold by fold, and leave-one-out folds have no scores of "
            "their own. Use tune_grid(), or race on vfold_cv()."
        )
    count = int(honest_folds(job).sum())
    if count <= race.burn_in:
        raise UsageError(
            f"With burn_in={race.burn_in} and {counted(count, 'resample')}, no fold is left to "
            "save. Use more folds or repeats, a smaller `burn_in`, or tune_grid()."
        )
    return race


def run_race(race: Race, ledger: Ledger, drops: list[Drop]) -> None:
    """Fill `ledger` fold by fold, and add to `drops` after each. Dropped entries stay `NOT_RUN`."""
    job, total = race.job, len(race.job.folds)
    branches, honest = plan_branches(job), honest_folds(job)
    alive, ready, stride = np.arange(len(job.candidates)), 0, _stride(job, branches)
    with one_bar(job.control, "Folds", total):
        for seen in range(race.burn_in, int(np.flatnonzero(honest)[-1]) + 1):
            if len(alive) == 1:
                break
            if ready < seen:
                stop = min(total, max(seen, ready + stride))
                advance(job, branches, ledger, range(ready, stop), alive)
                ready = stop
            losses = job.metrics[0].loss_of(ledger.scores[alive, :seen, 0][:, honest[:seen]])
            if lost := _losers(losses, alive, seen, race.alpha):
                drops.extend(lost)
                gone = np.array([drop.candidate for drop in lost])
                alive = np.setdiff1d(alive, gone, assume_unique=True)
                _forget(job, ledger, gone, range(seen, ready))
        if ready < total:
            advance(job, branches, ledger, range(ready, total), alive)
    close(job, ledger)


def only_candidates(job: Job, ledger: Ledger, kept: Ints) -> tuple[Job, Ledger]:
    """A finished run as if its grid had held only these candidates."""
    place = {old: new for new, old in enumerate(kept.tolist())}
    job = evolve(job, candidates=tuple(job.candidates[old] for old in place))
    return job, evolve(
        ledger,
        status=ledger.status[kept],
        fitted=ledger.fitted[kept],
        scored=ledger.scored[kept],
        thresholds=ledger.thresholds[kept],
        scores=ledger.scores[kept],
        predictions=None if ledger.predictions is None else ledger.predictions[kept],
        notes=_renumbered(ledger.notes, place),
        score_notes=_renumbered(ledger.score_notes, place),
        extracts={(f, place[c]): value for (f, c), value in ledger.extracts.items() if c in place},
    )


def _losers(losses: Floats, alive: Ints, seen: int, alpha: float) -> list[Drop]:
    """One-sided paired t tests against the leader, on the folds that both have scored."""
    from scipy.special import stdtr

    known = np.isfinite(losses)
    counts, values = known.sum(axis=1), np.where(known, losses, 0)
    # A candidate that lacks some folds cannot lead, since it could not be chosen.
    leader = int(np.lexsort((values.sum(axis=1) / np.maximum(counts, 1), -counts))[0])
    paired = known & known[leader]
    gaps, n = (values - values[leader]) * paired, paired.sum(axis=1)
    with np.errstate(all="ignore"):
        behind = gaps.sum(axis=1) / n
        squares = (((gaps - behind[:, None]) * paired) ** 2).sum(axis=1)
        p_values = stdtr(n - 1, -behind / np.sqrt(squares / (n - 1) / n))
    lost = (p_values < alpha) & (behind > _ROUNDING * np.abs(values[leader]).max())
    # One with no score at all, where the leader has some, needs no test.
    lost |= (counts == 0) & (counts[leader] > 0)
    return [
        Drop(int(alive[at]), seen, int(alive[leader]), float(behind[at]), float(p_values[at]))
        for at in np.flatnonzero(lost)
    ]


def _stride(job: Job, branches: tuple[Branch, ...]) -> int:
    """How many folds to evaluate at once. The tests are replayed on them, with the same result.

    Where folds or candidates share their work, going one fold at a time would only be slower.
    """
    if not job.control.save_pred:
        return 1
    plan, engine = job.task.plan, job.engine
    if job.takes_shortcuts:
        nests = type(engine).predict_many is not Engine.predict_many
        crosses = job.crosses_folds and not engine.searches_each_fold
        if (crosses and all(branch.shared is not None for branch in branches)) or (
            nests and len(branches) == 1 and all(t.argument in _ONE_FIT for t in plan.tunables())
        ):
            return len(job.folds)
    return max(1, choose(job.control.n_jobs, job.suits_threads()).workers)


def _forget(job: Job, ledger: Ledger, gone: Ints, folds: range) -> None:
    """Erase what was worked out ahead of time for candidates that have now been dropped."""
    if not folds:
        return
    entries = gone, slice(folds.start, folds.stop)
    ledger.status[entries] = NOT_RUN
    ledger.fitted[entries] = ledger.scored[entries] = 0
    ledger.scores[entries] = ledger.window(job, folds)[gone] = np.nan
    others = {index: index for index in set(range(len(job.candidates))) - set(gone.tolist())}
    ledger.extracts = {
        (fold, index): value
        for (fold, index), value in ledger.extracts.items()
        if fold not in folds or index in others
    }
    for notes in (ledger.notes, ledger.score_notes):
        later = _renumbered([item for item in notes if item.fold in folds], others)
        notes[:] = [item for item in notes if item.fold not in folds] + later
    # Rows that only a dropped candidate missed now count for the rest.
    disputed = {n.fold for n in ledger.score_notes if n.note.code == "common-rows"} & set(folds)
    ledger.score_notes[:] = [item for item in ledger.score_notes if item.fold not in disputed]
    score_folds(job, ledger, [fold for fold in folds if fold in disputed])


def _renumbered(notes: list[RunNote], place: dict[int, int]) -> list[RunNote]:
    """The notes that concern a candidate in `place`, under its new number."""
    moved = [
        item
        if item.candidates is None
        else evolve(item, candidates=tuple(place[c] for c in item.candidates if c in place))
        for item in notes
    ]
    return [item for item in moved if item.candidates != ()]
