"""The candidates of several runs in one order, from the rows that all of them predicted."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from attrs import evolve

from tidycv.arrays import Bools
from tidycv.evaluation.ledger import DONE
from tidycv.evaluation.summary import rescore, summarise
from tidycv.results.kinds import Results
from tidycv.studies.ranking import rank_candidates


def on_common_rows(results: Mapping[str, Results]) -> tuple[dict[str, Results], int] | None:
    """The runs rescored on the held-out rows that all predicted, and how many rows that cost.

    None if some rows went unscored and, with no saved predictions, nothing says which.
    """
    if all(_scored_every_row(run) for run in results.values()):
        return dict(results), 0
    if any(run.ledger.predictions is None for run in results.values()):
        return None
    found = {name: _predicted(run) for name, run in results.items()}
    missed = np.logical_or.reduce([live & ~predicted for predicted, live in found.values()])
    lost = {name: predicted & missed for name, (predicted, _) in found.items()}
    rescored = {
        name: _without(run, missed) if lost[name].any() else run for name, run in results.items()
    }
    return rescored, int(np.logical_or.reduce(list(lost.values())).sum())


def rank_runs(results: Mapping[str, Results], metric: int, best: bool) -> list[tuple[str, int]]:
    """Ids and candidates, best first. Those that lack some folds come after the complete ones."""
    entries = []
    for name, run in results.items():
        summary = summarise(run.job, run.ledger)
        loss = run.job.metrics[metric].loss_of(summary.mean[:, metric])
        done, n = (run.ledger.status == DONE).sum(axis=1), summary.n[:, metric]
        key: tuple[float, ...] = ()
        for index in rank_candidates(run.job, run.ledger, metric)[: 1 if best else None].tolist():
            own = (np.inf,) if np.isnan(loss[index]) else (-done[index], -n[index], loss[index])
            # Rounding must not undo a run's own order of tied candidates.
            key = max(key, own)
            entries.append((key, name, index))
    return [(name, index) for _, name, index in sorted(entries, key=lambda entry: entry[0])]


def _scored_every_row(run: Results) -> bool:
    job, ledger = run.job, run.ledger
    usable = np.add.reduceat(job.task.usable[job.folds.held_out], job.folds.offsets[:-1], dtype=int)
    complete = ledger.scored == usable
    return bool((complete if job.pooled else complete | (ledger.scored == 0)).all())


def _predicted(run: Results) -> tuple[Bools, Bools]:
    """For each held-out entry: whether the run scored it, and whether it scored any of its fold."""
    job, ledger = run.job, run.ledger
    assert ledger.predictions is not None
    folds = job.folds.fold_of_held_out
    counts = ledger.scored.sum(axis=1, keepdims=True) if job.pooled else ledger.scored[:, folds]
    live = np.broadcast_to(counts > 0, (len(counts), len(folds)))
    predicted = (job.task.outcome.is_predicted(ledger.predictions) | ~live).all(axis=0)
    any_live = np.logical_or.reduce(live)
    return predicted & any_live & job.task.usable[job.folds.held_out], any_live


def _without(run: Results, entries: Bools) -> Results:
    assert run.ledger.predictions is not None
    predictions = run.ledger.predictions.copy()
    predictions[:, entries] = np.nan
    _, ledger = rescore(run.job, evolve(run.ledger, predictions=predictions), run.job.metrics)
    return evolve(run, ledger=ledger)
