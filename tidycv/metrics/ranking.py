"""How a score orders events and non-events: the arithmetic behind the curves and their areas."""

import numpy as np

from tidycv.arrays import Bools, Floats, Ints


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


def areas_under_roc(
    is_event: Bools, scores: Floats, weights: Floats | None, sizes: Ints | None = None
) -> Floats:
    """For each row of `scores`, the chance that an event outscores a non-event. A tie is half.

    With `sizes`, samples of so many rows lie end to end, and the answer has a column for each.
    """
    if sizes is None:
        return areas_under_roc(is_event, scores, weights, np.array([len(is_event)]))[:, 0]
    stops = sizes.cumsum()
    starts = stops - sizes
    spans = list(map(slice, starts.tolist(), stops.tolist()))
    if weights is not None:
        return np.array(
            [[_weighted_area(is_event[at], own[at], weights[at]) for at in spans] for own in scores]
        )
    if np.signbit(scores).any():
        scores = np.unique(scores, return_inverse=True)[1].astype(np.float64)
    # Floats that are not negative order as their bits do, and the sign's bit can carry the class.
    keys = scores.astype(np.float64, copy=False).view(np.uint64) << 1

    def rank_sums(*, events_last: bool) -> tuple[Ints, bool]:
        """Each sample's sum of its events' places, and whether an event ties with a non-event."""
        marked = keys | (is_event == events_last)
        # Sorting values is several times quicker than sorting their positions.
        for span in spans:
            marked[:, span].sort()
        places = (marked & 1 == events_last) * np.arange(len(is_event))
        tied = bool((marked[:, 1:] ^ marked[:, :-1] == 1).any())
        return np.add.reduceat(places, starts, axis=1), tied

    highest, tied = rank_sums(events_last=True)
    lowest = rank_sums(events_last=False)[0] if tied else highest
    events = np.add.reduceat(is_event, starts, dtype=np.intp)
    twice_won = highest + lowest - events * (2 * starts + events - 1)
    return twice_won / (2 * events * (sizes - events))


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
