"""Printed forms. An object describes itself once, and gets its text and its HTML from that."""

import html
import math
from collections.abc import Sequence
from typing import Any

import polars as pl
from attrs import frozen

_MOST_ROWS = 40


@frozen
class Verbatim:
    """Text whose spacing matters, such as a tree's rules."""

    text: str


Part = str | Verbatim | pl.DataFrame


class Printable:
    """Gives a class its text and HTML reprs. With attrs, pass `repr=False`."""

    __slots__ = ()

    def _parts(self) -> Sequence[Part]:
        """A title, then lines and tables. All of it is plain text: nothing is markup."""
        raise NotImplementedError

    def __repr__(self) -> str:
        # Quarto expands shortcodes even in printed text. An invisible joiner breaks them up.
        return "\n".join(_as_text(part) for part in self._parts()).replace("{{<", "{\u2060{<")

    def _repr_html_(self) -> str:
        title, *rest = self._parts()
        body = "".join(_as_html(part) for part in rest)
        # The two classes stop MathJax from reading a name such as $x$ as mathematics.
        return (
            '<div class="tidycv tex2jax_ignore mathjax_ignore">'
            f"<div><strong>{escape(_as_text(title))}</strong></div>{body}</div>"
        )


@frozen(repr=False, eq=False)
class Report(Printable):
    """Lines and tables that exist only to be printed."""

    parts: tuple[Part, ...]

    def _parts(self) -> Sequence[Part]:
        return self.parts


def format_value(value: Any, digits: int = 4) -> str:
    """A cell as users should see it: floats to `digits` significant figures, missing as null."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "null"
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return str(value)


def escape(text: str) -> str:
    """Text made inert for HTML, and for the Markdown that Quarto may wrap around it."""
    return html.escape(text).translate({ord(mark): f"&#{ord(mark)};" for mark in "$|`*\\{}[]"})


def text_table(table: pl.DataFrame) -> str:
    """A table in aligned columns, numbers to the right."""
    columns = []
    for series in table.iter_columns():
        cells = [series.name, *map(format_value, series)]
        width = max(map(len, cells))
        align = str.rjust if series.dtype.is_numeric() else str.ljust
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _overflow(table: pl.DataFrame) -> str:
    return f"... and {table.height - _MOST_ROWS:,} more rows" if table.height > _MOST_ROWS else ""


def _as_text(part: Part) -> str:
    if isinstance(part, pl.DataFrame):
        return f"{text_table(part.head(_MOST_ROWS))}\n{_overflow(part)}".rstrip()
    return part.text if isinstance(part, Verbatim) else part


def _as_html(part: Part) -> str:
    if isinstance(part, str):
        return f"<div>{escape(part)}</div>"
    if isinstance(part, Verbatim):
        return f"<pre>{escape(part.text)}</pre>"
    return _html_table(part.head(_MOST_ROWS)) + (
        _as_html(more) if (more := _overflow(part)) else ""
    )


def _html_table(table: pl.DataFrame) -> str:
    """A table made of divs. Given a table element, Quarto's PDF drops the lines around it."""
    sides = ["right" if dtype.is_numeric() else "left" for dtype in table.dtypes]

    def row(role: str, style: str, cells: Sequence[Any]) -> str:
        inner = "".join(
            f'<div role="{role}" style="display:table-cell;padding:.15em .6em;text-align:{side}">'
            f"{escape(format_value(cell))}</div>"
            for cell, side in zip(cells, sides, strict=True)
        )
        return f'<div role="row" style="display:table-row;{style}">{inner}</div>'

    head = row("columnheader", "font-weight:bold;border-bottom:1px solid", table.columns)
    body = "".join(row("cell", "border-bottom:1px solid #8884", each) for each in table.iter_rows())
    return (
        '<div style="overflow-x:auto;margin:.5em 0"><div role="table" style="display:table;'
        f'border-collapse:collapse;font-variant-numeric:tabular-nums">{head}{body}</div></div>'
    )
