"""Recording a library's warnings on several threads, though Python's filters are global."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

_one_at_a_time = threading.RLock()


class _Switchboard:
    """The first thread in takes over the warnings, and the last out hands them back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: list[tuple[int, bool, list[str]]] = []
        self._taken = ExitStack()
        self._usual = warnings.showwarning

    @contextmanager
    def listening(self, alone: bool) -> Iterator[list[str]]:
        listener = threading.get_ident(), alone, list[str]()
        try:
            with self._lock:
                self._listeners = [*self._listeners, listener]
                if len(self._listeners) == 1:
                    self._take_over()
            yield listener[2]
        finally:
            with self._lock:
                self._listeners = [each for each in self._listeners if each is not listener]
                if not self._listeners:
                    self._taken.close()

    def _take_over(self) -> None:
        self._taken.enter_context(warnings.catch_warnings(action="always"))
        # These speak to a library's developers, and Python hides them too.
        for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        self._usual, warnings.showwarning = warnings.showwarning, self._route

    def _route(self, message: Warning | str, *details: Any, **more: Any) -> None:
        """To this thread's listener or else to one that runs alone, and may have helpers."""
        listeners, thread = self._listeners, threading.get_ident()
        found = [heard for own, _, heard in listeners if own == thread]
        if found := found or [heard for _, alone, heard in listeners if alone]:
            found[-1].append(str(message))
        else:
            self._usual(message, *details, **more)


_switchboard = _Switchboard()


@contextmanager
def overhearing(*, alone: bool) -> Iterator[list[str]]:
    """Keep the text of the block's warnings, and show none. Blocks that run `alone` take turns."""
    with _one_at_a_time if alone else nullcontext(), _switchboard.listening(alone) as heard:
        yield heard
