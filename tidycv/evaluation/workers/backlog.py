"""A run's items as they pass between the caller and its helpers."""

from __future__ import annotations

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import NamedTuple

from tidycv.evaluation.workers.items import WAIT_SECONDS, Finished, never
from tidycv.evaluation.workers.parcel import TransportError
from tidycv.pieces import draining


class _Trip(NamedTuple):
    """The items that a helper has in hand, and what frees the last of them if it is not begun."""

    indices: list[int]
    take_back: Callable[[], bool]


class Backlog:
    """The caller takes its items from `waiting`. So many `workers` share them, the caller too."""

    def __init__(self, waiting: deque[int]) -> None:
        self.waiting, self.workers, self.halted = waiting, 1, threading.Event()
        self._finished: SimpleQueue[Finished | BaseException] = SimpleQueue()
        self._lock = threading.Lock()
        self._trips: dict[int, _Trip] = {}

    def __len__(self) -> int:
        """How many items are not yet known to be begun."""
        with self._lock:
            return len(self.waiting) + sum(len(trip.indices) - 1 for trip in self._trips.values())

    def unfinished(self) -> bool:
        """Whether any item is waiting, in hand, or yet to be handed over."""
        with self._lock:
            return bool(self._trips or self.waiting) or not self._finished.empty()

    def ready(self) -> Iterator[Finished]:
        """What the helpers have finished by now."""
        while not self._finished.empty():
            yield _unless_fatal(self._finished.get())

    def rest(self) -> Iterator[Finished]:
        """Wait for the items in hand, or until some are handed back or can be taken back."""
        while self.unfinished():
            with self._lock:
                if self._refill():
                    return
            with suppress(Empty):
                yield _unless_fatal(self._finished.get(timeout=WAIT_SECONDS))

    def halt(self) -> None:
        """Hand out no more, and interrupt the helpers that have some."""
        with self._lock:
            self.halted.set()
            for ident in self._trips:
                # As in the main thread, this takes effect when compiled code next returns.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(KeyboardInterrupt)
                )

    def salvage(self) -> Iterator[Finished]:
        """What had finished, and was not yet handed over, when the helpers were halted."""
        while not self._finished.empty():
            if isinstance(found := self._finished.get(), Finished):
                yield found

    def help(
        self,
        perform: Callable[[list[int]], list[Finished]],
        most: int = 1,
        take_back: Callable[[], bool] = never,
    ) -> None:
        """In a helper's thread: take up to `most` items at a time, until none is left."""
        with suppress(KeyboardInterrupt):
            while indices := self._take(most, take_back):
                found: list[Finished] | list[BaseException]
                try:
                    found = perform(indices.copy())
                except BaseException as error:
                    found = [error]
                with self._lock:
                    del self._trips[threading.get_ident()]
                    if isinstance(found[0], TransportError):
                        self.waiting.extendleft(reversed(indices))
                        return
                    for each in found:
                        self._finished.put(each)
                    if isinstance(found[0], BaseException):
                        return
                    self.waiting.extendleft(reversed(indices[len(found) :]))

    def _take(self, most: int, take_back: Callable[[], bool]) -> list[int]:
        with self._lock:
            if self.halted.is_set() or not self._refill():
                return []
            share = -(-len(self.waiting) // self.workers)
            if indices := list(islice(draining(self.waiting), min(most, share))):
                self._trips[threading.get_ident()] = _Trip(indices, take_back)
            return indices

    def _refill(self) -> bool:
        """Under the lock: whether an item is waiting, once one is taken back if none was."""
        for trip in () if self.waiting else self._trips.values():
            if trip.take_back():
                self.waiting.append(trip.indices.pop())
                break
        return bool(self.waiting)


def _unless_fatal(found: Finished | BaseException) -> Finished:
    if isinstance(found, BaseException):
        raise found
    return found
