"""Threads that help the caller through its queue of items, themselves or through a process each.

These are not joblib's, whose threads cannot join a run that has begun, cannot be stopped within
an item, and are polled only every 10 ms.
"""

from __future__ import annotations

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import NamedTuple

from tidycv.engines.overhearing import filters_kept
from tidycv.evaluation.workers.assistants import Assistant, running
from tidycv.evaluation.workers.items import WAIT_SECONDS, Finished, Seat, Workload, current_seat
from tidycv.evaluation.workers.native_threads import one_native_thread
from tidycv.evaluation.workers.pace import THREAD_SECONDS, Pace, cores
from tidycv.evaluation.workers.parcel import Parcel, Survey, TransportError
from tidycv.evaluation.workers.processes import can_start
from tidycv.pieces import draining

# Seconds in which to send a run off. A busy caller would keep Python's lock from the senders.
_HEAD_START = 0.01


class _Trip(NamedTuple):
    """The items that a helper has in hand, and what frees the last of them if it is not begun."""

    indices: list[int]
    take_back: Callable[[], bool]


class Helpers:
    """With the caller they make `workers` threads. None starts what the pace of the work repays.

    With `at_once`, running processes join before any item is timed. `seat` is the caller's.
    """

    def __init__(
        self,
        load: Workload,
        waiting: deque[int],
        workers: int | None,
        releases_gil: bool,
        at_once: bool = False,
    ) -> None:
        self._load, self._waiting, self._workers = load, waiting, workers
        self._on_threads = releases_gil or workers is not None
        self.seat, self._outer = Seat(among_workers=self._on_threads), current_seat()
        # Asked here, since a helper could find a module that the caller has half imported.
        self._may_start = can_start()
        self._at_once = at_once and workers is None and running() > 0
        self._context = copy_context()
        self._finished: SimpleQueue[Finished | BaseException] = SimpleQueue()
        self._stop, self._sent = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._busy: dict[int, _Trip] = {}
        self._leader = threading.Thread(target=self._lead, name="tidycv", daemon=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        """No helper outlives this block."""
        # scikit-learn swaps the warning filters as it fits, and threads can leave them swapped.
        with filters_kept if self._on_threads else nullcontext():
            try:
                self._leader.start()
                if self._at_once:
                    self._sent.wait(_HEAD_START)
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
        """Wait for the items in hand, or until some are handed back or can be taken back."""
        while self.unfinished() and not (self._waiting or self._take_back()):
            with suppress(Empty):
                yield _unless_fatal(self._finished.get(timeout=WAIT_SECONDS))

    def unfinished(self) -> bool:
        """Whether any item is waiting, in hand, or yet to be handed over."""
        with self._lock:
            return bool(self._busy or self._waiting) or not self._finished.empty()

    def _take_back(self) -> bool:
        with self._lock:
            for trip in sorted(self._busy.values(), key=lambda trip: -len(trip.indices)):
                if trip.take_back():
                    self._waiting.append(trip.indices.pop())
                    return True
        return False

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
        try:
            if duties := self._duties():
                self._carry_out(duties)
        finally:
            self._sent.set()

    def _carry_out(self, duties: list[Callable[[], None]]) -> None:
        self.seat.among_workers = True
        if self._outer is not None:
            self._outer.spread = True
        others = [threading.Thread(target=each, name="tidycv", daemon=True) for each in duties[1:]]
        for thread in others:
            thread.start()
        duties[0]()
        for thread in others:
            thread.join()

    def _duties(self) -> list[Callable[[], None]]:
        """What each helper is to do, once the caller has been slow enough to need any."""
        if self._workers is not None:
            return [self._help_here] * min(self._workers - 1, len(self._waiting))
        pace, survey = Pace(self._waiting, len(self._load.items)), None
        # Nobody asked for processes, so what cannot be sent to them is simply left to the caller.
        with suppress(TransportError):
            if self._at_once and (survey := Survey(self._load)).is_light:
                count = min(running(), cores() - 1, len(self._load.items) - 1)
                terms = survey.parcel(), True, len(self._load.items), count + 1
                return [partial(self._help_elsewhere, *terms)] * count
            self._sent.set()
            while not self._stop.wait(max(THREAD_SECONDS, min(pace.wall / 4, WAIT_SECONDS))):
                pace.look()
                if self._on_threads and pace.threads_pay():
                    count = balanced(len(self._load.items)) - 1
                    return [self._help_here] * min(count, len(self._waiting))
                if self.seat.spread or not self._may_start or not pace.processes_wanted(running()):
                    continue
                survey = survey or Survey(self._load)
                if count := pace.processes_wanted(running(), survey.own_code, survey.seconds):
                    pace.record(helped=True)
                    terms = survey.parcel(), survey.is_light, pace.items_a_trip(), count + 1
                    return [partial(self._help_elsewhere, *terms)] * count
            pace.record(helped=False)
        return []

    def _help_here(self) -> None:
        seat = Seat(among_workers=True)
        with one_native_thread():
            self._help(lambda own: [self._context.copy().run(self._load.perform, own[0], seat)])

    def _help_elsewhere(self, parcel: Parcel, light: bool, most: int, workers: int) -> None:
        try:
            assistant = Assistant.hire()
        except (ImportError, NotImplementedError, OSError):  # This system allows no processes.
            return
        if not assistant.is_warm:
            self._sent.set()
        try:
            is_ready = assistant.brief(parcel, self._stop.is_set, light=light)
            self._sent.set()
            if is_ready:
                self._help(assistant.perform, assistant.take_back, most, workers)
        finally:
            assistant.release()

    def _help(
        self,
        perform: Callable[[list[int]], list[Finished]],
        take_back: Callable[[], bool] = bool,
        most: int = 1,
        workers: int = 1,
    ) -> None:
        """Take up to `most` items at a time, and no more than one of the `workers`' share."""
        with suppress(KeyboardInterrupt):
            while indices := self._take(min(most, -(-len(self._waiting) // workers)), take_back):
                found: list[Finished] | list[BaseException]
                try:
                    found = perform(indices.copy())
                except BaseException as error:
                    found = [error]
                with self._lock:
                    del self._busy[threading.get_ident()]
                    if isinstance(found[0], TransportError):
                        self._waiting.extendleft(reversed(indices))
                        return
                    for each in found:
                        self._finished.put(each)
                    if isinstance(found[0], BaseException):
                        return
                    self._waiting.extendleft(reversed(indices[len(found) :]))

    def _take(self, count: int, take_back: Callable[[], bool]) -> list[int]:
        with self._lock:
            indices = [] if self._stop.is_set() else list(islice(draining(self._waiting), count))
            if indices:
                self._busy[threading.get_ident()] = _Trip(indices, take_back)
            return indices


def balanced(items: int) -> int:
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
