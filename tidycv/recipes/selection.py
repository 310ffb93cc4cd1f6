"""Choices of columns and how they combine. They are resolved when a step is prepped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import compress, groupby
from typing import Literal, TypeAlias

import polars as pl
from attrs import frozen

from tidycv.errors import UsageError
from tidycv.recipes.expressions import Expression
from tidycv.recipes.table import CARRIED, Table

_KINDS = {"numeric": "numeric", "nominal": "categorical", "logical": "boolean"}


class Selector:
    """A choice of columns. Combine choices with `|`, `&` and `-`, and invert one with `~`."""

    __slots__ = ()

    def select(self, table: Table) -> list[str]:
        """The chosen columns among those that the table has."""
        raise NotImplementedError

    def named(self, *, excluded: bool = True) -> Iterator[str]:
        """The columns that are spelled out; `excluded` counts those that are subtracted."""
        return iter(())

    def __or__(self, other: Selection) -> Selector:
        return _Combined("|", self, as_selector(other))

    def __and__(self, other: Selection) -> Selector:
        return _Combined("&", self, as_selector(other))

    def __sub__(self, other: Selection) -> Selector:
        return _Combined("-", self, as_selector(other))

    def __ror__(self, other: Selection) -> Selector:
        return as_selector(other) | self

    def __rand__(self, other: Selection) -> Selector:
        return as_selector(other) & self

    def __rsub__(self, other: Selection) -> Selector:
        return as_selector(other) - self

    def __invert__(self) -> Selector:
        return EVERYTHING - self


Selection: TypeAlias = "str | Selector | pl.Expr | Iterable[Selection]"


@frozen(repr=False)
class Names(Selector):
    """Columns by their exact names."""

    names: tuple[str, ...]

    def select(self, table: Table) -> list[str]:
        return [name for name in self.names if name in table.columns]

    def named(self, *, excluded: bool = True) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        more = f" and {len(self.names) - 8} more" if len(self.names) > 8 else ""
        return ", ".join(self.names[:8]) + more


@frozen(repr=False)
class Matching(Selector):
    """The columns that have a role, a type and a pattern in their name, where each is given."""

    label: str
    role: str | None = None
    type: str | None = None
    pattern: re.Pattern[str] | None = None

    def select(self, table: Table) -> list[str]:
        roles, role = table.roles, self.role
        names = [n for n in table.columns if (roles[n] == role if role else roles[n] != CARRIED)]
        if (kind := _KINDS.get(self.type or "")) is not None:
            names = list(compress(names, map(kind.__eq__, table.kinds(names))))
        elif self.type is not None:
            names = [name for name in names if _has_type(table.dtype(name), self.type)]
        return names if self.pattern is None else list(filter(self.pattern.search, names))

    def __repr__(self) -> str:
        return self.label


EVERYTHING = Matching("everything()")


@frozen(repr=False)
class _Combined(Selector):
    operator: Literal["|", "&", "-"]
    left: Selector
    right: Selector

    def select(self, table: Table) -> list[str]:
        left, right = self.left.select(table), dict.fromkeys(self.right.select(table))
        if self.operator == "|":
            return list(dict.fromkeys(left) | right)
        return [name for name in left if (name in right) == (self.operator == "&")]

    def named(self, *, excluded: bool = True) -> Iterator[str]:
        yield from self.left.named(excluded=excluded)
        if excluded or self.operator != "-":
            yield from self.right.named(excluded=excluded)

    def __repr__(self) -> str:
        left, right = (
            f"({side!r})" if getattr(side, "operator", self.operator) != self.operator else side
            for side in (self.left, self.right)
        )
        return f"{left} {self.operator} {right}"


@frozen(repr=False)
class _Polars(Selector):
    expression: Expression

    def select(self, table: Table) -> list[str]:
        schema = {name: table.dtype(name) for name in EVERYTHING.select(table)}
        chosen = self._among(schema)
        # Steps move columns about, so a position would mean another column at every step.
        if set(chosen) != set(self._among(dict(reversed(schema.items())))):
            raise UsageError(
                f"{self!r} chooses columns by position, which changes from step to step. "
                "Choose them by name, type or role."
            )
        return chosen

    def _among(self, schema: dict[str, pl.DataType]) -> list[str]:
        try:
            return pl.LazyFrame(schema=schema).select(self.expression.expr).collect_schema().names()
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise UsageError(f"{self!r} failed: {reason}. Give plain names instead.") from None

    def __repr__(self) -> str:
        return repr(self.expression)


def as_selector(selection: Selection) -> Selector:
    """Names, lists, selectors and polars selectors as one selector."""
    if isinstance(selection, Selector):
        return selection
    if isinstance(selection, str):
        return Names((selection,))
    if isinstance(selection, pl.Expr) and selection.meta.is_column_selection():
        if selection.meta.has_multiple_outputs() or not selection.meta.root_names():
            return _Polars(Expression(selection))
        return Names((selection.meta.output_name(),))
    if not isinstance(selection, Iterable) or isinstance(selection, pl.DataFrame | bytes):
        shown = selection if isinstance(selection, int | float) else type(selection).__name__
        hint = f"Call it: {selection.__name__}()." if hasattr(selection, "__name__") else ""
        raise UsageError(
            "Columns are chosen by name, or with a selector such as all_numeric_predictors(), "
            f"not with {shown!r}. {hint or 'Give the other arguments of a step by keyword.'}"
        )
    parts: list[Selector] = []
    for plain, run in groupby(map(as_selector, selection), lambda part: isinstance(part, Names)):
        if plain:
            parts.append(Names(tuple(dict.fromkeys(name for part in run for name in part.named()))))
        else:
            parts.extend(run)
    return reduce(Selector.__or__, parts) if parts else Names(())


def _has_type(dtype: pl.DataType, wanted: str) -> bool:
    return {
        "integer": dtype.is_integer(),
        "double": dtype.is_float(),
        "string": isinstance(dtype, pl.String),
        "factor": isinstance(dtype, pl.Enum | pl.Categorical),
        "date": isinstance(dtype, pl.Date),
        "datetime": isinstance(dtype, pl.Datetime),
    }[wanted]
