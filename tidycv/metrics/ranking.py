"""How a score orders events and non-events: the arithmetic behind the curves and their areas."""

import numpy as np

from tidycv.arrays import Bools, Floats


def counts_above(
    is_event: Bools, score: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Each distinct score, highest first, with the events and non-events at or above it."""
    if weights is not None and not weights.all():
        kept = weights > 0
        is_event, score, weights = is_event[kept], score[kept], weights[kept]
    if not len(score):
        return score, score, score
    order = np.argsort(score)[::-1]
    score, is_event = score[order], is_event[order]
    last = np.append(np.flatnonzero(score[1:] != score[:-1]), len(score) - 1)
    if weights is None:
        events = is_event.cumsum()[last].astype(np.float64)
        return score[last], events, last + 1 - events
    weights = weights[order]
    return score[last], (weights * is_event).cumsum()[last], (weights * ~is_event).cumsum()[last]


def areas_under_roc(is_event: Bools, scores: Floats, weights: Floats | None) -> Floats:
    """For each row of `scores`, the chance that an event outscores a non-event. A tie is half."""
    if weights is not None:
        return np.array([_weighted_area(is_event, score, weights) for score in scores])
    # Sorting values is several times quicker than sorting their positions.
    events, others = scores.compress(is_event, axis=1), scores.compress(~is_event, axis=1)
    events.sort()
    others.sort()
    return sorted_areas(events, others)


def sorted_areas(events: Floats, others: Floats) -> Floats:
    """`areas_under_roc`, from each row's ascending scores of the events and of the others."""
    pairs, flipped = events.shape[1] * others.shape[1], events.shape[1] > others.shape[1]
    if not pairs:
        return np.full(len(events), np.nan)
    few, many = (others, events) if flipped else (events, others)
    doubled, tied = np.empty(len(events)), False
    for line, (sought, among) in enumerate(zip(few, many, strict=True)):
        below = among.searchsorted(sought)
        tied = tied or bool((among.take(below, mode="clip") == sought).any())
        doubled[line] = (
            (below + among.searchsorted(sought, "right")).sum() if tied else 2 * below.sum()
        )
    return (2 * pairs - doubled if flipped else doubled) / (2 * pairs)


def _weighted_area(is_event: Bools, score: Floats, weights: Floats) -> float:
    _, events, others = counts_above(is_event, score, weights)
    doubled = events[0] * others[0] + (others[1:] - others[:-1]) @ (events[1:] + events[:-1])
    return min(doubled / (2 * events[-1] * others[-1]), 1.0)


def recall_and_precision(
    is_event: Bools, score: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Thresholds from infinity down, with the recall and the precision at each."""
    thresholds, events, others = counts_above(is_event, score, weights)
    recall, precision = events / events[-1:], events / (events + others)
    return np.append(np.inf, thresholds), np.append(0.0, recall), np.append(1.0, precision)


def auc_placements(is_event: Bools, score: Floats) -> tuple[Floats, Floats]:
    """DeLong's components, for the events and for the non-events, each in row order.

    An event's is the share of non-events that it outscores, and a non-event's is the share of
    events that outscore it; ties count half. Either set has the AUC as its mean.
    """
    _, tie = np.unique(score, return_inverse=True)
    size = int(tie.max(initial=0)) + 1
    of_events, of_others = tie[is_event], tie[~is_event]
    events, others = np.bincount(of_events, minlength=size), np.bincount(of_others, minlength=size)
    with np.errstate(all="ignore"):
        beaten = (others.cumsum() - others / 2) / len(of_others)
        beating = 1 - (events.cumsum() - events / 2) / len(of_events)
    return beaten[of_events], beating[of_others]
