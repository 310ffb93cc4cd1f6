"""How the pages print frames, results and warnings. `_setup.qmd` turns this on."""

import re
import sys
import warnings
from typing import Any

import polars as pl
from IPython.core.getipython import get_ipython

from tidycv.display import Printable, format_value

_MOST_ROWS = 30
_MOST_COLUMN_WIDTH = 60


def set_up() -> None:
    """Print frames as Markdown tables, and warnings without the path of the running file."""
    shell: Any = get_ipython()
    formatters = shell.display_formatter.formatters
    formatters["text/markdown"].for_type(pl.DataFrame, markdown_table)
    formatters["text/markdown"].for_type(Printable, _html_or_text)
    # Any HTML output makes Quarto load two scripts from a CDN.
    formatters["text/html"].enabled = False
    warnings.showwarning = _show_warning


def markdown_table(frame: pl.DataFrame) -> str:
    """A frame with rounded numbers and whole messages, for HTML and PDF alike."""
    if frame.is_empty():
        return "*No rows.*"
    rules = ["--:" if dtype.is_numeric() else ":--" for dtype in frame.dtypes]
    rows = [frame.columns, *frame.head(_MOST_ROWS).iter_rows()]
    header, *body = [[_escape(format_value(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rules, *body)]
    # Pandoc would give every column of a wide table the same width.
    shares = [min(width, _MOST_COLUMN_WIDTH) + 2 for width in widths]
    wraps = max(widths) > _MOST_COLUMN_WIDTH
    layout = str([100 * share // sum(shares) for share in shares]) if wraps else "false"
    hidden = frame.height - _MOST_ROWS
    more = f"\n\n*... and {hidden:,} more rows.*" if hidden > 0 else ""
    return "\n".join([*lines, "", f': {{tbl-colwidths="{layout}"}}']) + more


def _html_or_text(item: Printable) -> str:
    return (
        f"```{{=html}}\n{item._repr_html_()}\n```\n\n"
        f'::: {{.content-hidden when-format="html"}}\n```\n{item!r}\n```\n:::'
    )


def _escape(text: str) -> str:
    return re.sub(r"""([\\`*_\[\]<>|$@~^'"])""", r"\\\1", text)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    print(f"{category.__name__}: {message}", file=sys.stderr)
