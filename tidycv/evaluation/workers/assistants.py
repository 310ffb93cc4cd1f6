"""Processes that join a run which has begun, and then wait for the next.

joblib's own pool would hold up the caller while it started, and would be replaced whenever
scikit-learn asked for one with other settings.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from itertools import takewhile
from time import monotonic
from typing import Any

from attrs import define

from tidycv.evaluation.interruption import WorkerError
from tidycv.evaluation.workers.items import Finished, Workload
from tidycv.evaluation.workers.pace import TRIP_SECONDS
from tidycv.evaluation.workers.parcel import (
    Parcel,
    TransportError,
    perform_and_pack,
    unpack_results,
)
from tidycv.evaluation.workers.processes import IDLE_SECONDS, thread_variables
from tidycv.evaluation.workers.remote import Remote, context

_ENGINES = ("scipy", "sklearn", "statsmodels")
# A new process hands each item's freed arrays back to the system, and pays a third more time to get
# them again. These are the limits that glibc reaches by itself once it has seen large arrays.
_KEEPING_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
# A process waits so much longer than it can be hired, so that it cannot end as a run reaches it.
_GRACE_SECONDS = 10
_idle: list[Assistant] = []


def running() -> int:
    """How many are waiting for work."""
    return sum(each.is_waiting for each in tuple(_idle))


class Assistant:
    """One process, used by one thread at a time. Any other thread may `take_back` an item."""

    def __init__(self) -> None:
        env = dict.fromkeys(thread_variables(), "1")
        env |= {name: os.environ.get(name, value) for name, value in _KEEPING_MEMORY.items()}
        self._tickets = context().Semaphore(0)
        self._remote = Remote(_Desk(self._tickets), env)
        self._owner, self._until = os.getpid(), 0.0
        self._loaded: list[str] | None = None

    @classmethod
    def hire(cls, *, may_start: bool = True) -> Assistant | None:
        """One that is waiting, or else a new one, if it `may_start` and the system allows."""
        with suppress(IndexError):
            while not (found := _idle.pop()).is_waiting:
                pass
            return found
        with suppress(ImportError, NotImplementedError, OSError):
            return cls() if may_start else None
        return None

    @property
    def is_waiting(self) -> bool:
        return self._owner == os.getpid() and monotonic() < self._until

    @property
    def is_warm(self) -> bool:
        """Whether it has nothing to import first."""
        return self._loaded == _engines_loaded(len(sys.modules))

    def brief(self, parcel: Parcel, given_up: Callable[[], bool], *, light: bool) -> bool:
        """Send the run, and say whether the process was ready for it in time.

        A `light` run opens at once, so that is not waited for.
        """
        remote, loaded = self._remote, _engines_loaded(len(sys.modules))
        try:
            if self._loaded != loaded and remote.catch_up(given_up):
                remote.call(_Desk.load, loaded)
            if not remote.catch_up(given_up):
                return False
            self._loaded = loaded
            remote.call(_Desk.hold, parcel)
            return light or remote.catch_up(given_up)
        except (EOFError, OSError):
            remote.kill()
            return False

    def perform(self, indices: list[int]) -> list[Finished]:
        """These items of the run that it holds, until its time is up or the rest are taken back."""
        try:
            for _ in indices[1:]:
                self._tickets.release()
            self._remote.call(_Desk.perform, indices)
            return unpack_results(self._remote.result())
        except (EOFError, OSError) as error:
            self._remote.kill()
            raise WorkerError from error
        except KeyboardInterrupt:
            self._remote.kill()
            raise
        finally:
            while self.take_back():
                pass

    def take_back(self) -> bool:
        """Whether the last item in hand was not yet begun. If so, it never will be."""
        return bool(self._tickets.acquire(False))

    def release(self) -> None:
        """Let the process forget the run, and wait for another, unless it has ended."""
        with suppress(EOFError, OSError):
            self._remote.call(_Desk.let_go, patience=IDLE_SECONDS + _GRACE_SECONDS)
            self._until = monotonic() + IDLE_SECONDS
            _idle.append(self)


@define
class _Desk:
    """What the process does. Each item after the first needs one of the `tickets`."""

    tickets: Any
    run: Workload | None = None

    def load(self, modules: list[str]) -> None:
        # Imported within the first item, these would leave the caller waiting for it.
        for name in modules:
            with suppress(ImportError):
                import_module(name)

    def hold(self, parcel: Parcel) -> None:
        self.run = parcel.open()

    def perform(self, indices: list[int]) -> bytes:
        if self.run is None:
            raise TransportError("The run could not be unpacked.")
        return perform_and_pack(self.run, self._begun(indices))

    def let_go(self) -> None:
        self.run = None

    def _begun(self, indices: list[int]) -> Iterator[int]:
        end = monotonic() + TRIP_SECONDS
        yield indices[0]
        yield from takewhile(
            lambda _: monotonic() < end and self.tickets.acquire(False), indices[1:]
        )


@lru_cache(maxsize=1)
def _engines_loaded(modules: int) -> list[str]:
    parts = (name.partition(".") for name in tuple(sys.modules))
    return ["".join(part) for part in parts if part[0] in _ENGINES and part[2].isalnum()]
