"""Steps that turn numbers into intervals."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.errors import UsageError, counted
from tidycv.formula.bases import cut_codes, cut_labels, quantiles
from tidycv.frames import Factor
from tidycv.notes import note
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    argument,
    flag,
    numbered,
    observed,
    text,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import OUTCOME, Columns, Table


@frozen(eq=False)
class Binned(Transform):
    breaks: tuple[float, ...]
    labels: tuple[str, ...]
    # A first level for missing values, if they are to have one.
    gaps: str | None = None

    def apply(self, table: Table) -> Columns:
        values = table.floats(self.name)
        codes = cut_codes(values, self.breaks, include_lowest=True)
        if outside := np.count_nonzero((codes < 0) & ~np.isnan(values)):
            note(
                "outside-range",
                f"Column {self.name!r} is outside the range {self.breaks[0]:g} to "
                f"{self.breaks[-1]:g} in {counted(int(outside), 'row')}, where it is now missing. "
                "To keep such rows, give step_cut() include_outside_range=True.",
            )
        if self.gaps is not None:
            return {self.name: Factor(codes + 1, (self.gaps, *self.labels))}
        return {self.name: Factor(codes, self.labels)}

    def facts(self) -> Facts:
        return [{"terms": self.name, "value": edge} for edge in self.breaks]


def _check_breaks(name: str, value: Any) -> tuple[float, ...]:
    given = list(value) if isinstance(value, Iterable) else [value]
    if not given or not all(isinstance(edge, Real) and edge == edge for edge in given):
        raise UsageError(f"`{name}` must be one or more numbers, not {value!r}.")
    return tuple(sorted({float(edge) for edge in given}))


@frozen(eq=False, repr=False)
class Cut(Step):
    name = "cut"
    on_outcome = "fixed"
    breaks: Any = argument(_check_breaks)
    include_outside_range: Any = flag()

    def learn_column(self, table: Table, name: str) -> Transform:
        # The outcome's classes must not depend on the range of one fold.
        outcome = table.roles[name] == OUTCOME
        values = np.array([-np.inf, np.inf]) if outcome else observed(table, name)
        low, high = min(values.min(), self.breaks[0]), max(values.max(), self.breaks[-1])
        breaks = sorted({float(low), *self.breaks, float(high)})
        if len(breaks) == 1:
            return Binned((name,), (-np.inf, np.inf), ("[min,max]",))
        labels = list(cut_labels(breaks, include_lowest=True))
        if outcome or self.include_outside_range:
            breaks[0], breaks[-1] = -np.inf, np.inf
            labels[0] = f"[min,{labels[0].split(',')[1]}"
            labels[-1] = f"{labels[-1].split(',')[0]},max]"
        return Binned((name,), tuple(breaks), tuple(labels))


@frozen(eq=False, repr=False)
class Discretize(Step):
    name = "discretize"
    num_breaks: Any = argument(check_count, 2)
    min_unique: Any = argument(check_count)
    prefix: Any = text()

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        for name in names:
            values, needed = np.sort(observed(table, name)), self.min_unique * (self.num_breaks + 1)
            if np.count_nonzero(values[1:] > values[:-1]) + 1 < needed:
                note(
                    "step-skipped",
                    f"step_discretize() left {name!r} as it is, because it has fewer than "
                    f"{needed:,} different values. Lower `min_unique` or `num_breaks`.",
                )
                continue
            edges = np.unique(quantiles(values, np.linspace(0, 1, self.num_breaks + 1)))
            breaks = (-np.inf, *edges[1:-1].tolist(), np.inf)
            gaps = f"{self.prefix}_missing" if len(values) < table.height else None
            yield Binned((name,), breaks, numbered(self.prefix, len(breaks) - 1), gaps)


class BinningSteps(TakesSteps):
    """Intervals."""

    __slots__ = ()

    def step_cut(
        self,
        *columns: Selection,
        breaks: float | Iterable[float] | Tune,
        include_outside_range: bool = False,
    ) -> Self:
        """Cut numbers into intervals, closed on the right, such as `(10,20]`.

        Parameters
        ----------
        breaks
            Where to cut. The training minimum and maximum are added if they lie beyond these.
            For the outcome, every break is an inner one and the two ends are open.
        include_outside_range
            Put new values beyond the ends in the outer intervals. Otherwise they become missing.
        """
        return self._add(Cut, columns, breaks, include_outside_range)

    def step_discretize(
        self,
        *columns: Selection,
        num_breaks: int | Tune = 4,
        min_unique: int | Tune = 10,
        prefix: str = "bin",
    ) -> Self:
        """Cut numbers at training quantiles into `num_breaks` bins: `bin1`, `bin2` and so on.

        A column needs `min_unique` different values for each edge, or it is left with a note. If
        any training value is missing, missing values get the first level, `bin_missing`.
        """
        return self._add(Discretize, columns, num_breaks, min_unique, prefix)
