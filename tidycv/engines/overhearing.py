"""Recording a library's warnings on several threads, though Python's filters are global."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from tidycv.overlap import Overlapping

# These speak to a library's developers, and Python hides them too.
_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ResourceWarning)
_one_at_a_time = threading.RLock()
filters_kept = Overlapping(warnings.catch_warnings)


class _Switchboard:
    """The first thread in takes over the warnings, and the last out hands them back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: list[tuple[int, bool, list[str]]] = []
        self._taken = ExitStack()
        self._usual = warnings.showwarning
        self._filters: list[Any] = []
        self._shown: set[object] = set()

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
        self._filters, self._shown = list(warnings.filters), set()
        self._taken.enter_context(filters_kept)
        self._taken.enter_context(warnings.catch_warnings(action="always"))
        self._usual, warnings.showwarning = warnings.showwarning, self._route

    def _route(self, message: Any, category: type[Warning], *place: Any, **_: Any) -> None:
        """To this thread's listener or else to one that runs alone, and may have helpers."""
        listeners, thread = self._listeners, threading.get_ident()
        found = [heard for own, _, heard in listeners if own == thread]
        if not (found := found or [heard for _, alone, heard in listeners if alone]):
            self._pass_on(message, category, *place)
        elif not issubclass(category, _FOR_DEVELOPERS):
            found[-1].append(str(message))

    def _pass_on(self, message: Warning, category: type[Warning], *place: Any) -> None:
        """Treat a bystander's warning as the user's filters say. Its module is no longer known."""
        actions = (
            action
            for action, text, kind, module, _ in self._filters
            if issubclass(category, kind) and not module and (not text or text.match(str(message)))
        )
        action, key = next(actions, "default"), (str(message), *place[:2])
        if action == "error":
            raise message
        if action == "always" or (action != "ignore" and key not in self._shown):
            self._shown.add(key)
            self._usual(message, category, *place)


_switchboard = _Switchboard()


@contextmanager
def overhearing(*, alone: bool) -> Iterator[list[str]]:
    """Keep the text of the block's warnings, and show none. Blocks that run `alone` take turns."""
    with _one_at_a_time if alone else nullcontext(), _switchboard.listening(alone) as heard:
        yield heard
