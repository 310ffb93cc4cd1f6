"""Several metrics at once, and the ways that an argument may name them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import polars as pl
from attrs import frozen

from tidycv.errors import UsageError, listing, suggestion
from tidycv.frames import FrameLike
from tidycv.metrics.metric import BUILT_IN, Metric
from tidycv.metrics.scoring import score_frame


@frozen(repr=False)
class MetricSet:
    """Metrics that are computed together. Make one with `metric_set`."""

    metrics: tuple[Metric, ...]

    def __attrs_post_init__(self) -> None:
        if not self.metrics:
            raise UsageError("No metric was given. Name at least one, as in metric_set(rmse, mae).")
        repeated = [name for name, count in Counter(m.name for m in self).items() if count > 1]
        if repeated:
            raise UsageError(
                f"The metrics include {listing(repeated)} more than once. Drop the copy, or give "
                "a variant its own name, as in f_meas.with_options('f2', beta=2)."
            )
        numeric = [m.name for m in self if m.kind == "numeric"]
        others = [m.name for m in self if m.kind != "numeric"]
        if numeric and others:
            raise UsageError(
                f"Metrics for regression ({listing(numeric)}) cannot be mixed with metrics for "
                f"classification ({listing(others)}). Keep those that suit the outcome."
            )

    def __call__(
        self,
        data: FrameLike,
        truth: str,
        estimate: str | Sequence[str] | None = None,
        *,
        probs: str | Sequence[str] | None = None,
        event: object = None,
        case_weights: str | None = None,
        by: str | Sequence[str] | None = None,
        estimator: str | None = None,
    ) -> pl.DataFrame:
        """Score a frame with every metric. The arguments are those of a single metric.

        Where class and probability metrics are mixed, `estimate` is the predicted class and
        `probs` the probabilities: by default `.pred_class` and the `.pred_<level>` columns.
        `estimator` applies to the metrics that offer it.
        """
        kinds = {m.kind for m in self}
        if probs is not None and "prob" not in kinds:
            raise UsageError("`probs` was given, but no metric here uses it. Use `estimate`.")
        if kinds == {"prob"} and probs is None and estimate != ".pred_class":
            probs = estimate
        columns = {kind: probs if kind == "prob" else estimate for kind in kinds}
        metrics = self.metrics
        if estimator is not None:
            # If none offers it, let each refuse it.
            offering = [m for m in self if estimator in m.estimators] or metrics
            metrics = tuple(
                m.with_options(estimator=estimator) if m in offering else m for m in self
            )
        return score_frame(metrics, data, truth, columns, event=event, weights=case_weights, by=by)

    def __iter__(self) -> Iterator[Metric]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def __repr__(self) -> str:
        return f"metric_set({', '.join(m.name for m in self)})"


MetricsLike: TypeAlias = MetricSet | Metric | str | Sequence[MetricSet | Metric | str]


def metric_set(*metrics: MetricsLike) -> MetricSet:
    """Combine metrics, to call on a frame or to pass as `metrics=`.

    Parameters
    ----------
    *metrics
        Metrics or their names: all for regression, or all for classification.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [1, 2, 3, 4], ".pred": [4, 3, 2, 1]})
    >>> tc.metric_set(tc.mae, tc.rsq_trad)(data, truth="y").rows()
    [('mae', 'standard', 2.0), ('rsq_trad', 'standard', -3.0)]
    """
    return MetricSet(tuple(_flatten(metrics)))


def as_metrics(value: MetricsLike) -> tuple[Metric, ...]:
    """The metrics in a set, a metric, a name or a list of those, checked as a set is."""
    if isinstance(value, Metric):
        return (value,)
    return (value if isinstance(value, MetricSet) else metric_set(value)).metrics


def metric_by_name(name: str) -> Metric:
    """The built-in metric with this name."""
    if name not in BUILT_IN:
        hint = suggestion(name, BUILT_IN) or f" The metrics are {listing(sorted(BUILT_IN), 50)}."
        raise UsageError(f"There is no metric named {name!r}.{hint}")
    return BUILT_IN[name]


def _flatten(value: object) -> Iterator[Metric]:
    if isinstance(value, Metric):
        yield value
    elif isinstance(value, str):
        yield metric_by_name(value)
    elif isinstance(value, MetricSet | list | tuple):
        for item in value:
            yield from _flatten(item)
    else:
        raise UsageError(
            f"A metric must be one such as tc.rmse, or its name, not a {type(value).__name__}. "
            "Wrap a function of your own with new_metric()."
        )
