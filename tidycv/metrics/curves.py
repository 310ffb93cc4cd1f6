"""ROC, precision-recall and calibration curves, as tables."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import NormalDist

import numpy as np
import polars as pl

from tidycv.arguments import check_count, check_level
from tidycv.arrays import Bools, Floats
from tidycv.frames import FrameLike, as_frame, float_series
from tidycv.limits import GRID_SIZE, check_limit
from tidycv.metrics.columns import Names, read_predictions
from tidycv.metrics.groups import find_groups
from tidycv.metrics.ranking import counts_above, recall_and_precision
from tidycv.notes import note


def roc_curve(
    data: FrameLike,
    truth: str,
    estimate: str | Sequence[str] | None = None,
    *,
    event: object = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """The ROC curve: `specificity` and `sensitivity` at each `.threshold`.

    A score at or above the threshold predicts the event. The arguments are those of `roc_auc`.
    With more than two classes, each `.level` has a curve against the rest.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.roc_curve(pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7]}), "y", "p").rows()
    [(-inf, 0.0, 1.0), (0.2, 0.0, 1.0), (0.7, 1.0, 1.0), (inf, 1.0, 0.0)]
    """
    return _curves("roc_curve", roc_points, data, truth, estimate, event, case_weights, by)


def pr_curve(
    data: FrameLike,
    truth: str,
    estimate: str | Sequence[str] | None = None,
    *,
    event: object = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """The precision-recall curve: `recall` and `precision` at each `.threshold`.

    The arguments are those of `pr_auc`. With more than two classes, each `.level` has a curve
    against the rest.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.pr_curve(pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7]}), "y", "p").rows()
    [(inf, 0.0, 1.0), (0.7, 1.0, 1.0), (0.2, 1.0, 0.5)]
    """
    return _curves("pr_curve", pr_points, data, truth, estimate, event, case_weights, by)


def calibration_curve(
    data: FrameLike,
    truth: str,
    estimate: str | Sequence[str] | None = None,
    *,
    event: object = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
    bins: int = 10,
    conf_level: float = 0.95,
    frequency: bool = False,
) -> pl.DataFrame:
    """The observed share of events beside the mean predicted probability, in bins.

    The other arguments are those of `brier_class`.

    Parameters
    ----------
    bins
        How many bins of equal width cover 0 to 1. Each holds its upper edge.
    conf_level
        The level of Wilson's interval for each observed share.
    frequency
        True if the case weights count repeated rows. Otherwise the interval uses Kish's
        effective number of rows.

    Returns
    -------
    polars.DataFrame
        `bin` (from 1), `predicted`, `observed`, `n`, `.lower` and `.upper`, for each bin that has
        rows. With more than two classes, each `.level` has a curve against the rest.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [0, 0, 0, 1], "p": [0.25, 0.25, 0.75, 0.75]})
    >>> tc.calibration_curve(data, "y", "p", bins=2)[:, :4].rows()
    [(1, 0.25, 0.0, 2), (2, 0.75, 0.5, 2)]
    """
    points = partial(calibration_points, bins=bins, conf_level=conf_level, frequency=frequency)
    return _curves(
        "calibration_curve", points, data, truth, estimate, event, case_weights, by, ranks=False
    )


def roc_points(is_event: Bools, score: Floats, weights: Floats | None = None) -> pl.DataFrame:
    """The table of `roc_curve`, from complete arrays."""
    thresholds, events, others = (array[::-1] for array in counts_above(is_event, score, weights))
    with np.errstate(all="ignore"):
        sensitivity, specificity = events / events[:1], 1 - others / others[:1]
    return _table(
        {
            ".threshold": np.concatenate([[-np.inf], thresholds, [np.inf]]),
            "specificity": np.concatenate([[0.0], specificity, [1.0]]),
            "sensitivity": np.concatenate([[1.0], sensitivity, [0.0]]),
        }
    )


def pr_points(is_event: Bools, score: Floats, weights: Floats | None = None) -> pl.DataFrame:
    """The table of `pr_curve`, from complete arrays."""
    with np.errstate(all="ignore"):
        thresholds, recall, precision = recall_and_precision(is_event, score, weights)
    return _table({".threshold": thresholds, "recall": recall, "precision": precision})


def calibration_points(
    is_event: Bools,
    probability: Floats,
    weights: Floats | None = None,
    bins: int = 10,
    *,
    conf_level: float = 0.95,
    frequency: bool = False,
) -> pl.DataFrame:
    """The table of `calibration_curve`, from complete arrays."""
    bins = check_count("bins", bins)
    check_limit("The number of bins", bins, GRID_SIZE, "Use fewer.")
    z = NormalDist().inv_cdf((1 + check_level("conf_level", conf_level)) / 2)
    weights = np.ones(len(probability)) if weights is None else weights
    place = (np.arange(1, bins) / bins).searchsorted(probability)
    used = np.flatnonzero(np.bincount(place, weights))

    def total(values: Floats | Bools) -> Floats:
        return np.bincount(place, values)[used].astype(np.float64)

    weight = total(weights)
    observed = total(weights * is_event) / weight
    size = weight if frequency else weight**2 / total(weights**2)
    centre = (observed * size + z**2 / 2) / (size + z**2)
    reach = z * np.sqrt(observed * (1 - observed) * size + z**2 / 4) / (size + z**2)
    return pl.DataFrame(
        {
            "bin": used + 1,
            "predicted": total(weights * probability) / weight,
            "observed": observed,
            "n": (weight if frequency else total(weights > 0)).round().astype(np.int64),
            ".lower": (centre - reach).clip(0, observed),
            ".upper": (centre + reach).clip(observed, 1),
        }
    )


def _table(columns: dict[str, Floats]) -> pl.DataFrame:
    return pl.DataFrame([float_series(name, values) for name, values in columns.items()])


def _curves(
    name: str,
    points: Callable[[Bools, Floats, Floats | None], pl.DataFrame],
    data: FrameLike,
    truth: str,
    estimate: Names,
    event: object,
    weights: str | None,
    by: Names,
    *,
    ranks: bool = True,
) -> pl.DataFrame:
    frame = as_frame(data)
    read = read_predictions(
        frame, truth, {"prob": estimate}, event=event, weights=weights, any_scores=ranks
    )
    groups = find_groups(frame, by)
    binary = len(read.levels) == 2
    positions = [read.require_event(name, truth)] if binary else range(len(read.levels))
    tables, undefined = [], False
    for rows in groups.rows:
        observed, scores, weight = read.complete("prob", rows)
        undefined |= not (len(observed) if weight is None else weight.any())
        curves = [points(observed == k, scores[:, k], weight) for k in positions]
        if not binary:
            for level, curve in zip(read.levels, curves, strict=True):
                curve.insert_column(0, pl.Series(".level", [level] * curve.height, pl.String))
        tables.append(pl.concat(curves))
    if undefined or any(series.has_nulls() for table in tables for series in table):
        note(
            "undefined-metric",
            f"Part of {name} is undefined, since a class of {truth!r} has no complete rows.",
        )
    return groups.stack(tables)
