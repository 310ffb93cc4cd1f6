"""Steps that users write."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, Self

import polars as pl
from attrs import evolve, frozen

from tidycv.errors import UsageError
from tidycv.parameters import Tune
from tidycv.recipes.contract import Context, Facts, Step, TakesSteps, Transform
from tidycv.recipes.selection import Selection, as_selector
from tidycv.recipes.table import OUTCOME, Columns, Table


class FittedStep(Protocol):
    """What a `CustomStep` learned. It may also have `tidy()`, which gives a frame."""

    def apply(self, data: pl.DataFrame) -> pl.DataFrame:
        """The columns that replace the selected ones, with the same rows in the same order.

        A row's values must depend on that row alone.
        """


class CustomStep(Protocol):
    """A step of your own, for `Recipe.add_step`. An attribute that holds `tune()` is tuned.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import polars as pl
    >>> import tidycv as tc
    >>> @dataclass
    ... class Capped:
    ...     caps: dict
    ...
    ...     def apply(self, data):
    ...         return pl.DataFrame([data[n].clip(None, cap) for n, cap in self.caps.items()])
    >>> @dataclass
    ... class Cap:
    ...     columns: object
    ...     share: float = 0.95
    ...
    ...     def learn(self, data, outcome):
    ...         return Capped({x.name: x.quantile(self.share, "linear") for x in data})
    >>> data = pl.DataFrame({"y": [1, 2, 3], "x": [1.0, 2.0, 90.0]})
    >>> rec = tc.recipe("y ~ x", data).add_step(Cap("x", share=0.5))
    >>> rec.prep().bake(None)["x"].to_list()
    [1.0, 2.0, 2.0]
    """

    @property
    def columns(self) -> Selection:
        """The names or selectors of the columns that the step takes."""

    def learn(self, data: pl.DataFrame, outcome: pl.Series | None) -> FittedStep:
        """Learn from the selected columns of the training rows, without changing the step."""


@frozen(eq=False)
class CustomTransform(Transform):
    fitted: FittedStep

    def apply(self, table: Table) -> Columns:
        result = self.fitted.apply(table.frame(self.inputs))
        if not isinstance(result, pl.DataFrame) or result.height != table.height:
            raise UsageError(
                f"Its apply() must return a polars frame with the {table.height:,} rows that it "
                "was given. To drop training rows, use step_filter()."
            )
        return {series.name: series for series in result.iter_columns()}

    def removes(self) -> tuple[str, ...]:
        return self.inputs

    def facts(self) -> Facts:
        tidy = getattr(self.fitted, "tidy", None)
        return Transform.facts(self) if tidy is None else tidy().to_dicts()


@frozen(eq=False, repr=False)
class Custom(Step):
    name = "custom"
    checks_all_rows = True
    accepts = None
    local = False
    step: CustomStep

    @property
    def title(self) -> str:
        return type(self.step).__name__

    def arguments(self) -> dict[str, Any]:
        slots = getattr(self.step, "__slots__", ())
        names = [*getattr(self.step, "__dict__", ()), *slots]
        values = {name: getattr(self.step, name, None) for name in names}
        return {name: v for name, v in values.items() if isinstance(v, Tune | int | float | str)}

    def with_arguments(self, values: Mapping[str, Any]) -> Self:
        step = copy.copy(self.step)
        for name, value in values.items():
            object.__setattr__(step, name, value)
        return evolve(self, step=step)

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        if not names:
            return
        outcome = next(map(table.series, table.with_role(OUTCOME)), None)
        # A step that learns in place would otherwise carry one fold into the next.
        fitted = copy.deepcopy(self.step).learn(table.frame(names), outcome)
        if not callable(getattr(fitted, "apply", None)):
            raise UsageError("Its learn() must return an object that has apply(data).")
        yield CustomTransform(tuple(names), fitted)


class CustomSteps(TakesSteps):
    """Your own steps."""

    __slots__ = ()

    def add_step(self, step: CustomStep) -> Self:
        """Add a step of your own: any object that follows the `CustomStep` protocol."""
        if isinstance(step, type) or not (hasattr(step, "columns") and hasattr(step, "learn")):
            raise UsageError(
                "add_step() needs an object with a `columns` attribute and a method "
                f"learn(data, outcome), not a {type(step).__name__}. See CustomStep."
            )
        return self._with_step(Custom(as_selector(step.columns), step))
