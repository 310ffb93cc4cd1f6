"""Threads that help the caller through its queue of items.

These are not joblib's, whose threads cannot join a run that has begun, cannot be stopped within
an item, and are polled only every 10 ms.
"""

from __future__ import annotations

import ctypes
import sys
import threading
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from time import perf_counter

from tidycv.evaluation.workers.items import Finished, Seat, Workload
from tidycv.evaluation.workers.native_threads import one_native_thread
from tidycv.evaluation.workers.pace import THREAD_SECONDS, cores

# On Windows, Ctrl-C is noticed only between waits.
_WAIT_SECONDS = 0.1


class Helpers:
    """With the caller they make `workers` threads. None starts one for each core, if that pays."""

    def __init__(self, load: Workload, waiting: deque[int], workers: int | None) -> None:
        self.joined = workers is not None
        self._load, self._waiting, self._workers = load, waiting, workers
        self._context = copy_context()
        self._finished: SimpleQueue[Finished | BaseException] = SimpleQueue()
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._busy: set[int] = set()
        self._leader = threading.Thread(target=self._lead, name="tidycv", daemon=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        """No helper outlives this block."""
        # scikit-learn swaps the warning filters as it fits, and threads can leave them swapped.
        with warnings.catch_warnings():
            try:
                self._leader.start()
                yield
            finally:
                self._halt()

    def salvage(self) -> Iterator[Finished]:
        """What had finished, and was not yet handed over, when the helpers were halted."""
        while not self._finished.empty():
            if isinstance(found := self._finished.get(), Finished):
                yield found

    def ready(self) -> Iterator[Finished]:
        """What the helpers have finished by now."""
        while not self._finished.empty():
            yield _unless_fatal(self._finished.get())

    def rest(self) -> Iterator[Finished]:
        """Take no more items, and wait for those in hand."""
        self._stop.set()
        while self._owed():
            with suppress(Empty):
                yield _unless_fatal(self._finished.get(timeout=_WAIT_SECONDS))

    def _owed(self) -> bool:
        with self._lock:
            return bool(self._busy) or not self._finished.empty()

    def _halt(self) -> None:
        with self._lock:
            self._stop.set()
            for ident in self._busy:
                # As in the main thread, this takes effect when compiled code next returns.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(KeyboardInterrupt)
                )
        if self._leader.is_alive():
            self._leader.join()

    def _lead(self) -> None:
        if not (self.joined or self._wait_for_slow_items()):
            return
        count = min((self._workers or _balanced(len(self._load.items))) - 1, len(self._waiting))
        self.joined = count > 0
        others = [
            threading.Thread(target=self._help, name="tidycv", daemon=True)
            for _ in range(count - 1)
        ]
        for thread in others:
            thread.start()
        if count:
            self._help()
        for thread in others:
            thread.join()

    def _wait_for_slow_items(self) -> bool:
        """Watch the caller, even within its first item. The clock restarts at each import."""
        modules, since, left = len(sys.modules), perf_counter(), len(self._waiting)
        while not self._stop.wait(max(THREAD_SECONDS, (perf_counter() - since) / 4)):
            if modules != len(sys.modules):
                modules, since, left = len(sys.modules), perf_counter(), len(self._waiting)
            elif perf_counter() - since >= THREAD_SECONDS * (left - len(self._waiting) + 1):
                return True
        return False

    def _help(self) -> None:
        seat = Seat(among_workers=True)
        with suppress(KeyboardInterrupt), one_native_thread():
            while (index := self._take()) is not None:
                found: Finished | BaseException
                try:
                    found = self._context.copy().run(self._load.perform, index, seat)
                except BaseException as error:
                    found = error
                with self._lock:
                    self._busy.remove(threading.get_ident())
                    self._finished.put(found)

    def _take(self) -> int | None:
        with self._lock, suppress(IndexError):
            if not self._stop.is_set():
                index = self._waiting.popleft()
                self._busy.add(threading.get_ident())
                return index
        return None


def _balanced(items: int) -> int:
    """A thread for each core, or a few more if the last round of few items would idle a core.

    Five folds take three rounds on two threads, but two and a half on three.
    """
    count = cores()
    if items > 4 * count:
        return count
    return next((n for n in range(count, 2 * count) if not 0 < items % n < count), count)


def _unless_fatal(found: Finished | BaseException) -> Finished:
    if isinstance(found, BaseException):
        raise found
    return found
