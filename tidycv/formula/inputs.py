"""The columns that a formula reads."""

from __future__ import annotations

from collections.abc import Collection
from itertools import groupby
from typing import TYPE_CHECKING

import polars as pl
from attrs import frozen

from tidycv.formula.layout import Run
from tidycv.formula.syntax import Name, Node
from tidycv.frames import require_columns

if TYPE_CHECKING:
    from tidycv.formula.terms import Terms


@frozen(eq=False)
class Reading:
    """A formula's terms in order, as runs of plain numeric columns and the places of the rest.

    `plain` has the columns of all the runs. The other terms use `variables`, by position, and they
    and the offsets read `columns`.
    """

    parts: tuple[Run | int, ...]
    plain: tuple[str, ...]
    variables: dict[int, Node]
    columns: tuple[str, ...]

    @classmethod
    def of(cls, terms: Terms) -> Reading:
        def column(place: int) -> str | None:
            first, *others = terms.members[place]
            node = terms.variables[first]
            if others or not isinstance(node, Name):
                return None
            return node.name if node.name in terms.numeric_columns else None

        columns = [column(place) for place in range(len(terms.members))]
        parts: list[Run | int] = []
        for computed, group in groupby(range(len(columns)), lambda place: columns[place] is None):
            places = list(group)
            parts += places if computed else [Run(terms.labels[places[0] : places[-1] + 1])]
        used = sorted({at for part in parts if isinstance(part, int) for at in terms.members[part]})
        variables = {at: terms.variables[at] for at in used}
        nodes = (part for node in (*variables.values(), *terms.offsets) for part in node.walk())
        named = {node.name for node in nodes if isinstance(node, Name)}
        return cls(
            tuple(parts),
            tuple(name for name in columns if name is not None),
            variables,
            tuple(name for name in terms.predictor_columns if name in named),
        )


def select_columns(
    frame: pl.DataFrame, names: Collection[str], needed_by: str
) -> dict[str, pl.Series]:
    """These columns by name."""
    try:
        return {name: frame.get_column(name) for name in names}
    except pl.exceptions.ColumnNotFoundError:
        require_columns(frame.columns, names, needed_by)
        raise
