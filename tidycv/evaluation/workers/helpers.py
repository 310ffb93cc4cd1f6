"""Threads that help the caller through its items, themselves or through a process each.

These are not joblib's, whose threads cannot join a run that has begun, cannot be stopped within
an item, and are polled only every 10 ms.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import cached_property, partial

from tidycv.engines.overhearing import filters_kept
from tidycv.evaluation.workers.assistants import Assistant, running
from tidycv.evaluation.workers.backlog import Backlog
from tidycv.evaluation.workers.items import WAIT_SECONDS, Seat, Workload, current_seat
from tidycv.evaluation.workers.native_threads import one_native_thread
from tidycv.evaluation.workers.pace import THREAD_SECONDS, Pace, cores
from tidycv.evaluation.workers.parcel import Parcel, Survey, TransportError
from tidycv.evaluation.workers.processes import can_start

# Seconds in which to send a run off. A busy caller would keep Python's lock from the senders.
_HEAD_START = 0.01


class Helpers:
    """With the caller they make `workers` threads. None starts what the pace of the work repays.

    With `untimed`, running processes join before any item is timed. `seat` is the caller's.
    """

    def __init__(
        self,
        load: Workload,
        backlog: Backlog,
        workers: int | None,
        releases_gil: bool,
        untimed: bool = False,
    ) -> None:
        self._load, self._backlog, self._workers = load, backlog, workers
        self._on_threads = releases_gil or workers is not None
        self.seat, self._outer = Seat(among_workers=self._on_threads), current_seat()
        # Asked here, since a helper could find a module that the caller has half imported.
        self._may_start = can_start()
        self._untimed = untimed and workers is None and running() > 0
        self._context = copy_context()
        self._caller_may_begin = threading.Event()
        self._leader = threading.Thread(target=self._lead, name="tidycv", daemon=True)
        self._others: list[threading.Thread] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """No helper outlives this block."""
        # scikit-learn swaps the warning filters as it fits, and threads can leave them swapped.
        with filters_kept if self._on_threads else nullcontext():
            try:
                self._leader.start()
                if self._untimed:
                    self._caller_may_begin.wait(_HEAD_START)
                yield
            finally:
                self._backlog.halt()
                if self._leader.is_alive():
                    self._leader.join()

    def _lead(self) -> None:
        try:
            # Nobody asked for processes, so what cannot be sent to them is left to the caller.
            with suppress(TransportError):
                self._recruit()
        finally:
            self._caller_may_begin.set()
            for thread in self._others:
                thread.join()

    def _recruit(self) -> None:
        """Add helpers for as long as the caller is slow enough to need more."""
        backlog, total = self._backlog, len(self._load.items)
        if self._workers is not None:
            self._add_threads(self._workers)
            return
        pace = Pace(backlog, total)
        if self._untimed and self._survey.is_light:
            self._add_processes(min(running(), self._vacancies), total)
        if backlog.workers == 1:
            self._caller_may_begin.set()
        while self._vacancies:
            if backlog.halted.wait(max(THREAD_SECONDS, min(pace.wall / 4, WAIT_SECONDS))):
                if backlog.workers == 1:
                    pace.record(helped=False)
                return
            pace.look()
            if self._on_threads and pace.threads_pay():
                self._add_threads(balanced(total))
                return
            hired = backlog.workers - 1
            at_hand = max(running(), hired)
            may_help = self._may_start and not self.seat.spread
            if not may_help or pace.processes_wanted(at_hand) <= hired:
                continue
            count = pace.processes_wanted(at_hand, self._survey.own_code, self._survey.seconds)
            if count > hired:
                pace.record(helped=True)
                self._add_processes(count - hired, pace.items_a_trip(), new=count - at_hand)

    @property
    def _vacancies(self) -> int:
        """How many more workers would each have a core and an item."""
        return max(min(cores(), len(self._load.items)) - self._backlog.workers, 0)

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._load)

    def _add_threads(self, workers: int) -> None:
        count = min(workers - self._backlog.workers, len(self._backlog))
        self._add([self._help_here] * count, are_last=True)

    def _add_processes(self, count: int, trip: int, new: int = 0) -> None:
        """At most so many may be `new`: another run may have taken those that were running."""
        send = partial(self._help_elsewhere, self._survey.parcel, trip)
        duties: list[Callable[[], None]] = [partial(send, at < new) for at in range(count)]
        self._add(duties, are_last=count >= self._vacancies)

    def _add(self, duties: list[Callable[[], None]], *, are_last: bool) -> None:
        """The leader takes one of the last duties itself, which spares a thread."""
        if not duties:
            return
        self._backlog.workers += len(duties)
        self.seat.among_workers = True
        if self._outer is not None:
            self._outer.spread = True
        for duty in duties[int(are_last) :]:
            self._others.append(threading.Thread(target=duty, name="tidycv", daemon=True))
            self._others[-1].start()
        if are_last:
            duties[0]()

    def _help_here(self) -> None:
        seat, perform = Seat(among_workers=True), self._load.perform
        with one_native_thread(), self._load.settings.applied():
            self._backlog.help(lambda own: [self._context.copy().run(perform, own[0], seat)])

    def _help_elsewhere(self, parcel: Parcel, trip: int, may_start: bool) -> None:
        assistant = Assistant.hire(may_start=may_start)
        if assistant is None or not assistant.is_warm:
            self._caller_may_begin.set()
        if assistant is None:
            return
        try:
            given_up = self._backlog.halted.is_set
            is_ready = assistant.brief(parcel, given_up, light=self._survey.is_light)
            self._caller_may_begin.set()
            if is_ready:
                self._backlog.help(assistant.perform, trip, assistant.take_back)
        finally:
            assistant.release()


def balanced(items: int) -> int:
    """A thread for each core, or a few more if the last round of few items would idle a core.

    Five folds take three rounds on two threads, but two and a half on three.
    """
    count = cores()
    if items > 4 * count:
        return count
    return next((n for n in range(count, 2 * count) if not 0 < items % n < count), count)
