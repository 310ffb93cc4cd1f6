"""DeLong's test and interval for areas under the ROC curve."""

import math

import numpy as np
import polars as pl

from tidycv.arguments import check_choice, check_level
from tidycv.arrays import Bools, Floats
from tidycv.errors import DataError, counted
from tidycv.frames import FrameLike, as_frame, float_series
from tidycv.metrics.columns import column, read_predictions
from tidycv.metrics.groups import find_groups, repeats_rows
from tidycv.metrics.labels import level_in_name, read_truth
from tidycv.metrics.ranking import auc_placements
from tidycv.notes import note


def roc_test(
    data: FrameLike,
    truth: str,
    estimate_1: str,
    estimate_2: str | None = None,
    *,
    event: object = None,
    paired: bool = True,
    conf_level: float = 0.95,
) -> pl.DataFrame:
    """DeLong's test of the difference between two AUCs, or the interval for one.

    Each observation must appear once, as in a test set. To compare resampled models, use
    `compare`.

    Parameters
    ----------
    data, truth, event
        As for `roc_auc`, for two classes.
    estimate_1, estimate_2
        Each model's column of scores for the event. Without a second, the interval is for the
        first AUC, and the test is against 0.5.
    paired
        If True, both models are scored on the rows that both predicted. If False, each is scored
        on its own complete rows, taken as independent samples, and the test is Welch's t.
    conf_level
        The level of the interval, which is for `auc_1` less `auc_2`.

    Returns
    -------
    polars.DataFrame
        `auc_1`, `auc_2`, `statistic`, `p.value` (two-sided), `conf.low` and `conf.high`.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [0, 0, 0, 1, 1, 1], "p": [0.1, 0.4, 0.5, 0.4, 0.7, 0.9]})
    >>> tc.roc_test(data, "y", "p").select("auc_1", "conf.low", "conf.high").row(0)
    (0.833..., 0.456..., 1.0)
    """
    from scipy.special import stdtr, stdtrit

    frame = as_frame(data)
    check_level("conf_level", conf_level)
    check_choice("paired", paired, (True, False))
    names = [estimate_1] if estimate_2 is None else [estimate_1, estimate_2]
    placements = [
        auc_placements(*sample) for sample in _samples(frame, truth, names, event, paired)
    ]
    aucs = [float(events.mean()) for events, _ in placements]
    freedom = math.inf
    if len(names) == 1:
        variance = _variance(*placements[0])
    elif paired:
        variance = _variance(*(one - two for one, two in zip(*placements, strict=True)))
    else:
        parts = np.array([_variance(*pair) for pair in placements])
        sizes = np.array([len(events) + len(others) for events, others in placements])
        variance = parts.sum()
        freedom = variance**2 / (parts**2 / (sizes - 1)).sum() if variance else math.inf

    centre, null, lowest = (aucs[0], 0.5, 0) if len(names) == 1 else (aucs[0] - aucs[1], 0.0, -1)
    error = math.sqrt(variance)
    if error > 1e-14:
        statistic, reach = (centre - null) / error, error * stdtrit(freedom, (1 + conf_level) / 2)
    elif abs(centre - null) < 1e-14:
        statistic = reach = 0.0
    else:
        statistic = reach = math.nan
        note(
            "undefined-metric",
            "DeLong's variance is 0, as when a score separates the classes perfectly, so the test "
            "and the interval are null.",
        )
    values = {
        "auc_1": aucs[0],
        "auc_2": aucs[1] if len(aucs) > 1 else math.nan,
        "statistic": statistic,
        "p.value": 2 * stdtr(freedom, -abs(statistic)),
        "conf.low": np.maximum(centre - reach, lowest),
        "conf.high": np.minimum(centre + reach, 1),
    }
    return pl.DataFrame([float_series(name, np.array([value])) for name, value in values.items()])


def _variance(events: Floats, others: Floats) -> float:
    return float(events.var(ddof=1) / len(events) + others.var(ddof=1) / len(others))


def _samples(
    frame: pl.DataFrame, truth: str, names: list[str], event: object, paired: bool
) -> list[tuple[Bools, Floats]]:
    """For each column, which of its rows are events, and their scores."""
    for number, name in enumerate(names, 1):
        column(frame, f"estimate_{number}", name)
    if event is None:
        levels = read_truth(column(frame, "truth", truth)).levels
        named = (level_in_name(name, levels) for name in names)
        event = next((level for level in named if level is not None), None)
    reads = [
        read_predictions(frame, truth, {"prob": n}, event=event, any_scores=True) for n in names
    ]
    position = reads[0].require_event("roc_test", truth)
    codes, scores = reads[0].truth, [read.estimates["prob"][:, position] for read in reads]
    usable = np.array([(codes >= 0) & ~np.isnan(score) for score in scores])
    if paired:
        usable[:] = usable.all(axis=0)
    samples = []
    for name, score, kept in zip(names, scores, usable, strict=True):
        if repeats_rows(frame, kept):
            raise DataError(
                "The same `.row` appears more than once, as in stacked repeats or candidates. "
                "DeLong's test would count each copy as a new observation, and be far too sure. "
                "Use compare() on the resampling results, or keep one prediction for each row."
            )
        find_groups(frame.filter(kept), None, takes_by=False)
        is_event = codes[kept] == position
        if min(is_event.sum(), (~is_event).sum()) < 2:
            raise DataError(
                f"roc_test needs two rows of each class, but {name!r} is scored on "
                f"{counted(int(is_event.sum()), 'event')} in {counted(len(is_event), 'row')}. "
                "Check for missing values; for separate samples, use paired=False."
            )
        samples.append((is_event, score[kept]))
    return samples
