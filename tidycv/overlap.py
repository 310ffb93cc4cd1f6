"""A change to the whole process that blocks on several threads hold together."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class Overlapping:
    """The first block in enters a context from `make`, and the last one out leaves it."""

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make, self._lock, self._holders, self._held = make, threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._held.enter_context(self._make())
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._held.close()
