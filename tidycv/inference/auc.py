"""The area under the ROC curve under many weightings at once, and LeDell's error of it."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.inference.spread import summed_squares

# So many weightings at a time stay in the processor's cache.
_CACHED_COLUMNS = 22


def _weight_below(scores: Floats, rivals: Floats, weights: Floats) -> Floats:
    """The weight of the rivals below each score, and half that of its ties."""
    order = np.argsort(rivals)
    running = np.concatenate([[0], np.cumsum(weights[order])])
    low, high = (rivals[order].searchsorted(scores, side) for side in ("left", "right"))
    return (running[low] + running[high]) / 2


def weighted_aucs(is_event: Bools, scores: Floats, weights: Floats) -> Floats:
    """The AUC of each row of `scores` under each column of `weights`."""
    starts = range(0, weights.shape[1], _CACHED_COLUMNS)
    blocks = [np.ascontiguousarray(weights[:, at : at + _CACHED_COLUMNS]) for at in starts]
    won = np.array([_pairs_won(is_event, row, blocks) for row in scores])
    with np.errstate(all="ignore"):
        return np.minimum(won / ((is_event @ weights) * (~is_event @ weights)), 1)


def _pairs_won(is_event: Bools, score: Floats, blocks: list[Floats]) -> Floats:
    """The weight of the pairs in which the event scores higher, and half that of the ties.

    In order of score, a stretch of other rows and the stretch of events after it make one step
    of the ROC curve, as does a score that both classes have. Weights are summed by step.
    """
    from scipy.sparse import csr_array

    order = np.argsort(score)
    events = is_event[order]
    value = np.concatenate([[0], np.cumsum(np.diff(score[order]) != 0)])
    has_events, has_others = np.bincount(value, events) > 0, np.bincount(value, ~events) > 0
    tied = has_events & has_others
    starts = np.concatenate([[True], (has_events[:-1] & has_others[1:]) | tied[:-1] | tied[1:]])
    steps, count = (np.cumsum(starts) - 1)[value], int(starts.sum())

    def by_step(side: Bools) -> csr_array:
        ends = np.searchsorted(steps[side], np.arange(count + 1))
        return csr_array((np.ones(ends[-1]), order[side], ends), shape=(count, len(score)))

    of_events, of_others, shared = by_step(events), by_step(~events), np.flatnonzero(tied[starts])
    won = []
    for weights in blocks:
        others = of_others @ weights
        below = np.cumsum(others, axis=0)
        below[shared] -= others[shared] / 2
        won.append(np.einsum("ij,ij->j", of_events @ weights, below))
    return np.concatenate(won)


def ledell_error(
    is_event: Bools, score: Floats, folds: Ints, weights: Floats, units: Ints | None
) -> float:
    """The influence-curve error of the mean of the folds' AUCs, with midranks for ties.

    `folds` ascend. `weights` and `units` are as in `mean_spread`. One-class folds are skipped.
    """
    influence, sizes = np.zeros(len(score)), []
    share = weights @ is_event / weights.sum()
    for rows in np.split(np.arange(len(folds)), np.flatnonzero(np.diff(folds)) + 1):
        events, others = rows[is_event[rows]], rows[~is_event[rows]]
        if not len(events) or not len(others):
            continue
        beaten = _weight_below(
            score[events], score[others], weights[others] / weights[others].sum()
        )
        ahead = _weight_below(score[others], score[events], weights[events] / weights[events].sum())
        auc = np.average(beaten, weights=weights[events])
        sizes.append(weights[rows].sum())
        influence[events] = (beaten - auc) / share / np.sqrt(sizes[-1])
        influence[others] = (1 - ahead - auc) / (1 - share) / np.sqrt(sizes[-1])
    if not sizes:
        return np.nan
    return float(
        np.sqrt(summed_squares(influence[None], weights, units)[0] / len(sizes) / sum(sizes))
    )
