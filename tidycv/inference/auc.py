"""The area under the ROC curve under many weightings at once, and LeDell's error of it."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.inference.spread import summed_squares


def weight_below(scores: Floats, rivals: Floats, weights: Floats) -> Floats:
    """The weight of the rivals below each score, and half that of its ties.

    `weights` has a row for each rival, and may have a column for each weighting.
    """
    order = np.argsort(rivals)
    running = np.zeros((len(rivals) + 1, *weights.shape[1:]))
    np.cumsum(weights[order], axis=0, out=running[1:])
    low, high = (rivals[order].searchsorted(scores, side) for side in ("left", "right"))
    return running[low] if np.array_equal(low, high) else (running[low] + running[high]) / 2


def weighted_aucs(is_event: Bools, scores: Floats, weights: Floats) -> Floats:
    """The AUC of each row of `scores` under each column of `weights`."""
    events, others = weights[is_event], weights[~is_event]
    won = [
        np.einsum("ij,ij->j", events, weight_below(row[is_event], row[~is_event], others))
        for row in scores
    ]
    with np.errstate(all="ignore"):
        return np.minimum(np.array(won) / (events.sum(axis=0) * others.sum(axis=0)), 1)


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
        beaten = weight_below(score[events], score[others], weights[others] / weights[others].sum())
        ahead = weight_below(score[others], score[events], weights[events] / weights[events].sum())
        auc = np.average(beaten, weights=weights[events])
        sizes.append(weights[rows].sum())
        influence[events] = (beaten - auc) / share / np.sqrt(sizes[-1])
        influence[others] = (1 - ahead - auc) / (1 - share) / np.sqrt(sizes[-1])
    if not sizes:
        return np.nan
    return float(
        np.sqrt(summed_squares(influence[None], weights, units)[0] / len(sizes) / sum(sizes))
    )
