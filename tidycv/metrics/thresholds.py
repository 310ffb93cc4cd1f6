"""Class metrics at each of many probability thresholds."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from tidycv.arguments import check_number
from tidycv.arrays import Bools, Floats
from tidycv.errors import UsageError, listing
from tidycv.frames import FrameLike, as_frame
from tidycv.limits import GRID_SIZE, check_limit
from tidycv.metrics.classes import j_index, sensitivity, specificity
from tidycv.metrics.columns import read_predictions
from tidycv.metrics.groups import find_groups
from tidycv.metrics.scoring import metric_table
from tidycv.metrics.sets import MetricsLike, as_metrics
from tidycv.metrics.tallies import score_counts
from tidycv.notes import note


def threshold_perf(
    data: FrameLike,
    truth: str,
    estimate: str | Sequence[str] | None = None,
    thresholds: Iterable[float] | float | None = None,
    *,
    metrics: MetricsLike | None = None,
    event: object = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """Class metrics when a probability at or above each threshold predicts the event.

    The other arguments are those of `brier_class`, for two classes.

    Parameters
    ----------
    thresholds
        By default 0 to 1 in steps of 0.025.
    metrics
        Metrics for predicted classes. By default `sensitivity`, `specificity` and `j_index`.

    Returns
    -------
    polars.DataFrame
        `.threshold`, `.metric`, `.estimator` and `.estimate`.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [0, 1, 1], "p": [0.2, 0.4, 0.8]})
    >>> tc.threshold_perf(data, "y", "p", [0.3, 0.5], metrics=tc.sens).rows()
    [(0.3, 'sens', 'binary', 1.0), (0.5, 'sens', 'binary', 0.5)]
    """
    frame = as_frame(data)
    read = read_predictions(frame, truth, {"prob": estimate}, event=event, weights=case_weights)
    position = read.require_event("threshold_perf", truth)
    groups, cuts = find_groups(frame, by), _checked(thresholds)
    tables = []
    for rows in groups.rows:
        observed, scores, weights = read.complete("prob", rows)
        is_event = observed == position
        tables.append(threshold_table(is_event, scores[:, position], weights, cuts, metrics))
    table = groups.stack(tables)
    undefined = table.get_column(".metric").filter(table.get_column(".estimate").is_null())
    if len(undefined):
        note(
            "undefined-metric",
            f"{listing(undefined.unique(maintain_order=True))}: null at the thresholds where the "
            "truth or the prediction has only one class.",
        )
    return table


def threshold_table(
    is_event: Bools,
    probability: Floats,
    weights: Floats | None = None,
    thresholds: Iterable[float] | float | None = None,
    metrics: MetricsLike | None = None,
) -> pl.DataFrame:
    """The table of `threshold_perf`, from complete arrays."""
    chosen = (sensitivity, specificity, j_index) if metrics is None else as_metrics(metrics)
    unfit = [metric.name for metric in chosen if metric.kind != "class"]
    if unfit:
        raise UsageError(
            f"A threshold changes only metrics for predicted classes, not {listing(unfit)}. "
            "Use metrics such as sens, spec or f_meas."
        )
    cuts, truth = _checked(thresholds), is_event.astype(np.intp)
    # One pass counts the rows between each pair of thresholds; sums of those give every table.
    cells = 2 * cuts.searchsorted(probability, "right") + truth
    between = np.bincount(cells, weights, 2 * len(cuts) + 2).reshape(-1, 2)
    below, above = between.cumsum(axis=0)[:-1], between[::-1].cumsum(axis=0)[::-1][1:]
    values = np.empty((len(chosen), len(cuts)))
    for j, counts in enumerate(np.stack([below, above], axis=1)):
        for i, metric in enumerate(chosen):
            if metric.source is not None:
                values[i, j] = score_counts(metric, counts, event=1)
            else:
                # A user's function may need the rows themselves.
                predicted = (probability >= cuts[j]).astype(np.intp)[None]
                values[i, j] = metric.score(truth, predicted, weights=weights, n_classes=2)[0]
    table = metric_table(chosen, 2, values)
    return table.insert_column(0, pl.Series(".threshold", np.tile(cuts, len(chosen))))


def _checked(thresholds: Iterable[float] | float | None) -> Floats:
    if thresholds is None:
        return np.arange(41) / 40
    given = list(thresholds) if isinstance(thresholds, Iterable) else [thresholds]
    if not given:
        raise UsageError("`thresholds` is empty. Give at least one number from 0 to 1.")
    check_limit("The number of thresholds", len(given), GRID_SIZE, "Use fewer, or roc_curve().")
    return np.unique([check_number("thresholds", value, 0, 1) for value in given])
