"""Metrics applied to a frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Floats
from tidycv.frames import FrameLike, as_frame, float_series
from tidycv.metrics.columns import Names, read_predictions
from tidycv.metrics.groups import find_groups
from tidycv.notes import note

if TYPE_CHECKING:
    from tidycv.metrics.metric import Metric


def score_frame(
    metrics: Sequence[Metric],
    data: FrameLike,
    truth: str,
    columns: Mapping[Any, Names],
    *,
    event: object,
    weights: str | None,
    by: Names,
) -> pl.DataFrame:
    """A row for each metric and group. `columns` holds the estimates for each kind of metric."""
    frame = as_frame(data)
    any_scores = all(metric.ranks_only for metric in metrics if metric.kind == "prob")
    read = read_predictions(
        frame, truth, columns, event=event, weights=weights, any_scores=any_scores
    )
    groups = find_groups(frame, by)
    n_classes, position = len(read.levels), 1 if read.event is None else read.event
    for metric in metrics:
        if metric.needs_event(n_classes):
            read.require_event(metric.name, truth)

    values = np.empty((len(metrics), len(groups.rows)))
    empty = np.zeros(values.shape, dtype=bool)
    for j, rows in enumerate(groups.rows):
        arrays = {kind: read.complete(kind, rows) for kind in columns}
        for i, metric in enumerate(metrics):
            observed, estimate, weight = arrays[metric.kind]
            empty[i, j] = not (len(observed) if weight is None else weight.any())
            values[i, j] = metric.score(
                observed, estimate[None], weights=weight, n_classes=n_classes, event=position
            )[0]
    _note_undefined(metrics, np.isnan(values), empty)
    table = metric_table(metrics, n_classes, values)
    return groups.label(table, np.arange(values.size) % len(groups.rows))


def metric_table(metrics: Sequence[Metric], n_classes: int, values: Floats) -> pl.DataFrame:
    """`[metric, case]` values in the columns `.metric`, `.estimator` and `.estimate`."""
    cases = range(values.shape[1])
    estimators = [metric.estimator_for(n_classes) for metric in metrics]
    return pl.DataFrame(
        [
            pl.Series(".metric", [metric.name for metric in metrics for _ in cases], pl.String),
            pl.Series(".estimator", [label for label in estimators for _ in cases], pl.String),
            float_series(".estimate", values.ravel()),
        ]
    )


def _note_undefined(metrics: Sequence[Metric], undefined: Bools, empty: Bools) -> None:
    sentences = []
    for metric, nulls, no_rows in zip(metrics, undefined, empty, strict=True):
        if nulls.any():
            where = f" in {nulls.sum()} of {len(nulls)} groups" if len(nulls) > 1 else ""
            reasons = [metric.undefined_when] if (nulls & ~no_rows).any() else []
            reasons += ["there are no complete rows to score"] if no_rows.any() else []
            sentences.append(
                f"{metric.name} is null{where}: it is undefined when {' or '.join(reasons)}."
            )
    if sentences:
        note("undefined-metric", " ".join(sentences))
