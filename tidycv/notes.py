"""Oddities as data: code anywhere calls `note`, and the nearest `collecting` block keeps it."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

import polars as pl
from attrs import frozen

from tidycv.errors import TidycvWarning, counted

# Fits and results print their row counts, so a warning would only repeat them.
_PRINTED_CODES = frozenset({"missing-rows"})
_PACKAGE = os.path.dirname(__file__) + os.sep


@frozen
class Note:
    """One oddity: a stable code, and a message that says what happened and what to do."""

    code: str
    message: str


_collector: ContextVar[list[Note] | None] = ContextVar("tidycv_notes", default=None)


def note(code: str, message: str) -> None:
    """Record an oddity. Outside any `collecting` block it warns at once."""
    report([Note(code, message)])


@contextmanager
def collecting() -> Iterator[list[Note]]:
    """Keep the notes made inside the block, in this thread, and give no warning."""
    notes: list[Note] = []
    token = _collector.set(notes)
    try:
        yield notes
    finally:
        _collector.reset(token)


def report(notes: Iterable[Note]) -> None:
    """Pass notes to the enclosing `collecting` block or, with none, warn once for each code."""
    collector = _collector.get()
    if collector is not None:
        collector.extend(notes)
        return
    messages: dict[str, dict[str, None]] = {}
    for item in notes:
        if item.code not in _PRINTED_CODES:
            messages.setdefault(item.code, {})[item.message] = None
    for code, (first, *rest) in messages.items():
        more = f" ({counted(len(rest), 'more note')} of this kind.)" if rest else ""
        warnings.warn(f"[{code}] {first}{more}", TidycvWarning, stacklevel=_user_depth())


def notes_table(notes: Iterable[Note]) -> pl.DataFrame:
    """Notes as a frame with the columns `code` and `message`."""
    rows = [(item.code, item.message) for item in notes]
    return pl.DataFrame(rows, schema={"code": pl.String, "message": pl.String}, orient="row")


def _user_depth() -> int:
    """The stack level of the user's own line, so that the warning points there."""
    depth = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        depth, frame = depth + 1, frame.f_back
    return depth
