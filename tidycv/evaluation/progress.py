"""One progress bar for a long run, where someone is watching."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any

from tidycv.evaluation.control import Control
from tidycv.evaluation.workers.items import current_seat

_DELAY_SECONDS = 2.0


class Progress:
    """A count of finished items, which becomes a bar when it is due."""

    def __init__(self, wanted: bool | None, label: str, total: int) -> None:
        self._wanted, self._label, self._total = wanted, label, total
        self._done, self._start = 0, monotonic()
        self._bar: Any = None
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self._done += count
        if self._bar is not None:
            self._bar.update(count)
            return
        if self._wanted is None and monotonic() - self._start > _DELAY_SECONDS:
            self._wanted = self._done < self._total and _is_watched()
        if self._wanted:
            self._bar = self._open()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _open(self) -> Any:
        # The text bar works in notebooks too, and needs no ipywidgets.
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[misc]
            monitor_interval = 0  # No thread of tqdm's own outlives the run.

        layout = "{desc}: {n_fmt}/{total_fmt} |{bar}| {remaining} left"
        return Bar(
            desc=self._label, total=self._total, initial=self._done, miniters=1, bar_format=layout
        )


_enclosing: ContextVar[Progress | None] = ContextVar("tidycv_progress", default=None)


@contextmanager
def counting(control: Control, label: str, total: int) -> Iterator[Progress]:
    """The enclosing `one_bar`, or else a new count. Work within an item is never shown."""
    nested = current_seat() is not None
    if not nested and (enclosing := _enclosing.get()) is not None:
        yield enclosing
        return
    progress = Progress(False if nested else control.progress, label, total)
    try:
        yield progress
    finally:
        progress.close()


@contextmanager
def one_bar(control: Control, label: str, total: int) -> Iterator[Progress]:
    """Count every `dispatch` in the block on one bar, of `total` items in all."""
    with counting(control, label, total) as progress:
        token = _enclosing.set(progress)
        try:
            yield progress
        finally:
            _enclosing.reset(token)


def _is_watched() -> bool:
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    if hasattr(kernel, "get_parent"):
        # A notebook offers to answer input(). Quarto, nbconvert and nbclient do not.
        return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))  # type: ignore[union-attr]
    return sys.stderr is not None and sys.stderr.isatty()
