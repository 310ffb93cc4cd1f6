"""The confusion matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arguments import check_level
from tidycv.arrays import Floats, Ints
from tidycv.display import Part, Printable, format_value
from tidycv.errors import DataError, UsageError, listing
from tidycv.frames import FrameLike, as_frame, float_series
from tidycv.metrics.columns import read_predictions
from tidycv.metrics.confusion_lines import class_lines, overall_lines
from tidycv.metrics.groups import find_groups, repeats_rows
from tidycv.metrics.labels import unnamed_event
from tidycv.metrics.tallies import cross_tabulate
from tidycv.notes import note


@frozen(repr=False, eq=False)
class ConfusionMatrix(Printable):
    """Predicted classes counted against true ones. Make one with `conf_mat`.

    Attributes
    ----------
    counts
        The table, as `counts[prediction, truth]`.
    levels
        The classes, in the table's order.
    event
        The event's position in `levels`, if there are two and it is known.
    independent
        Whether each count is a separate observation, as intervals and tests assume.
    """

    counts: NDArray[Any]
    levels: tuple[str, ...]
    event: int | None = None
    independent: bool = True

    @classmethod
    def from_codes(
        cls,
        truth: Ints,
        estimate: Ints,
        levels: Sequence[str],
        event: int | None = None,
        weights: Floats | None = None,
        *,
        independent: bool | None = None,
    ) -> ConfusionMatrix:
        """From complete class positions. Weighted rows are not `independent` by default."""
        counts = cross_tabulate(truth, estimate[None], weights, len(levels))[0]
        independent = weights is None if independent is None else independent
        return cls(counts, tuple(levels), event, independent)

    def tidy(self) -> pl.DataFrame:
        """A row for each cell: its `name` and `value`, and its `prediction` and `truth`."""
        places = range(len(self.levels))
        cells = [(row, column) for column in places for row in places]
        return pl.DataFrame(
            {
                "name": [f"cell_{row + 1}_{column + 1}" for row, column in cells],
                "value": self.counts.T.ravel(),
                "prediction": [self.levels[row] for row, _ in cells],
                "truth": [self.levels[column] for _, column in cells],
            }
        )

    def summary(self, conf_level: float = 0.95) -> pl.DataFrame:
        """Every statistic of the table, in `.metric`, `.estimator`, `.estimate` and `.level`.

        Lines about the whole table have a null `.level`: accuracy with its exact interval, the
        no-information rate with a one-sided test against it, kappa, McNemar's test and `mcc`.
        The rest are about the event or, with more than two classes, about each class against the
        others, after their macro means. `report()` prints the same lines.
        """
        check_level("conf_level", conf_level)
        positions: Sequence[int] = range(len(self.levels))
        if len(self.levels) == 2:
            if self.event is None:
                raise unnamed_event("The summary of conf_mat()", "truth", self.levels)
            positions = [self.event]
        counts = self.counts.astype(np.float64)
        names, estimators, values, levels = zip(
            *overall_lines(counts, conf_level, are_rows=self.independent),
            *class_lines(counts, self.levels, positions),
            strict=True,
        )
        undefined = dict.fromkeys(n for n, v in zip(names, values, strict=True) if np.isnan(v))
        if undefined:
            why = "A class, or a kind of mistake, has no rows."
            if not self.independent:
                why = (
                    "Intervals and tests need each row to count once, and these are weighted or "
                    "repeated. If the weights count repeated rows, use conf_mat(frequency=True)."
                )
            note("undefined-metric", f"The summary has no value for {listing(undefined)}. {why}")
        return pl.DataFrame(
            [
                pl.Series(".metric", names),
                pl.Series(".estimator", estimators),
                float_series(".estimate", np.array(values)),
                pl.Series(".level", levels, pl.String),
            ]
        )

    def report(self, conf_level: float = 0.95) -> ConfusionReport:
        """The table and all of `summary()`, laid out for reading."""
        return ConfusionReport(self, self.summary(conf_level), conf_level)

    def autoplot(self) -> Any:
        """A heat map of the counts, as a plotnine figure."""
        from tidycv.plots import plot_confusion

        return plot_confusion(self.counts, self.levels)

    def _parts(self) -> Sequence[Part]:
        event = "" if self.event is None else f" (event: {self.levels[self.event]})"
        table = _by_level("Prediction / Truth", self.levels, self.levels, self.counts.T)
        return [f"Confusion matrix{event}", table]


@frozen(repr=False, eq=False)
class ConfusionReport(Printable):
    """A confusion matrix with its statistics, for printing."""

    matrix: ConfusionMatrix
    summary: pl.DataFrame
    conf_level: float

    def _parts(self) -> Sequence[Part]:
        overall: dict[str, str] = {}
        by_level: dict[str, dict[str, float]] = {}
        for name, _, value, level in self.summary.iter_rows():
            if level is None:
                overall[name] = format_value(value)
            else:
                by_level.setdefault(level, {})[name] = value
        columns = [list(values.values()) for values in by_level.values()]
        names = list(next(iter(by_level.values())))
        return [
            *self.matrix._parts(),
            f"Accuracy {overall['accuracy']}, exact {100 * self.conf_level:g}% interval "
            f"{overall['accuracy_lower']} to {overall['accuracy_upper']}",
            f"No-information rate {overall['no_information_rate']}, "
            f"p (accuracy is higher) {overall['accuracy_p_value']}",
            f"Kappa {overall['kap']}, Matthews' correlation {overall['mcc']}, "
            f"McNemar's p {overall['mcnemar_p_value']}",
            _by_level("Statistic / Event", names, list(by_level), columns),
        ]


def conf_mat(
    data: FrameLike,
    truth: str,
    estimate: str | None = None,
    *,
    event: object = None,
    case_weights: str | None = None,
    frequency: bool = False,
) -> ConfusionMatrix:
    """Count predicted classes against true ones, skipping incomplete rows.

    Parameters
    ----------
    data, truth, estimate, event, case_weights
        As for a metric. `estimate` is `.pred_class` by default.
    frequency
        True if the case weights count repeated rows. Otherwise `summary()` of a weighted table
        has no intervals or tests.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": ["no", "no", "yes"], ".pred_class": ["no", "yes", "yes"]})
    >>> tc.conf_mat(data, truth="y")
    Confusion matrix (event: yes)
    Prediction / Truth  no  yes
    no                   1    0
    yes                  1    1
    """
    frame = as_frame(data)
    read = read_predictions(frame, truth, {"class": estimate}, event=event, weights=case_weights)
    find_groups(frame, None, takes_by=False)
    observed, predicted, weights = read.complete("class")
    if not len(observed):
        raise DataError(
            f"No row has both {truth!r} and a prediction, so there is nothing to count. "
            "Check the columns for missing values."
        )
    if frequency and weights is not None and (weights % 1).any():
        raise UsageError(
            f"With frequency=True the weights in {case_weights!r} must be whole numbers. "
            "Leave `frequency` out for other weights."
        )
    independent = (weights is None or frequency) and not repeats_rows(frame)
    return ConfusionMatrix.from_codes(
        observed, predicted, read.levels, read.event, weights, independent=independent
    )


def _by_level(
    corner: str, rows: Sequence[str], levels: Sequence[str], columns: Any
) -> pl.DataFrame:
    while corner in levels:
        corner += " "
    cells = {level: pl.Series(values) for level, values in zip(levels, columns, strict=True)}
    return pl.DataFrame({corner: pl.Series(rows), **cells})
