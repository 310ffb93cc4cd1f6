"""Processes that join a run which has begun, and then wait for the next.

They are joblib's loky workers, one to an executor. joblib's own pool would hold up the caller while
it started, and would be replaced whenever scikit-learn asked for one with other settings.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from time import monotonic
from typing import Any

from tidycv.evaluation.interruption import WorkerError
from tidycv.evaluation.workers.items import WAIT_SECONDS, Finished
from tidycv.evaluation.workers.parcel import (
    Parcel,
    TransportError,
    hold,
    let_go,
    perform_from,
    perform_held,
    unpack_results,
)
from tidycv.evaluation.workers.processes import IDLE_SECONDS, IGNORING_CTRL_C, thread_variables

_ENGINES = ("scipy", "sklearn", "statsmodels")
# A new process hands each item's freed arrays back to the system, and pays a third more time to get
# them again. These are the limits that glibc reaches by itself once it has seen large arrays.
_KEEPING_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
_idle: list[Assistant] = []


def running() -> int:
    """How many are waiting for work."""
    return sum(each.is_waiting for each in tuple(_idle))


class Assistant:
    """One process, used by one thread at a time."""

    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        env = dict.fromkeys(thread_variables(), "1")
        env |= {name: os.environ.get(name, value) for name, value in _KEEPING_MEMORY.items()}
        self._executor = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=env, **IGNORING_CTRL_C)
        self._owner, self._until = os.getpid(), 0.0
        self._loaded: list[str] | None = None

    @classmethod
    def hire(cls) -> Assistant:
        """One that is waiting, or else a new one."""
        with suppress(IndexError):
            while not (found := _idle.pop()).is_waiting:
                pass
            return found
        return cls()

    @property
    def is_waiting(self) -> bool:
        return self._owner == os.getpid() and monotonic() < self._until

    def brief(self, parcel: Parcel, given_up: Callable[[], bool], *, light: bool) -> bool:
        """Send the run, and say whether the process was ready for it in time.

        A `light` run opens at once, so a process with nothing to import is not waited for.
        """
        loaded = _engines_loaded(len(sys.modules))
        try:
            opened = self._executor.submit(_open, parcel, loaded)
            if not (light and self._loaded == loaded) and self._wait(opened, given_up) is None:
                return False
        except (RuntimeError, TransportError, OSError):
            return False
        self._loaded = loaded
        return True

    def perform(self, parcel: Parcel, indices: list[int]) -> list[Finished]:
        try:
            packed = self._wait(self._executor.submit(perform_held, indices))
            # loky replaces a process that has grown much, and the new one has not been briefed.
            packed = packed or self._wait(self._executor.submit(perform_from, parcel, indices))
            finished = unpack_results(packed)
        except BrokenExecutor as error:
            raise WorkerError from error
        except KeyboardInterrupt:
            self._executor.shutdown(kill_workers=True)
            raise
        return finished

    def release(self) -> None:
        """Let the process forget the run, and wait for another, unless it has ended."""
        with suppress(RuntimeError, OSError):
            self._executor.submit(let_go)
            self._until = monotonic() + IDLE_SECONDS
            _idle.append(self)

    @staticmethod
    def _wait(future: Future[Any], given_up: Callable[[], bool] = bool) -> Any:
        while not given_up():
            with suppress(TimeoutError):
                return future.result(WAIT_SECONDS / 10)
        return None


@lru_cache(maxsize=1)
def _engines_loaded(modules: int) -> list[str]:
    parts = (name.partition(".") for name in tuple(sys.modules))
    return ["".join(part) for part in parts if part[0] in _ENGINES and part[2].isalnum()]


def _open(parcel: Parcel, modules: list[str]) -> bool:
    # Imported within the first item, these would leave the caller waiting for it.
    for name in modules:
        with suppress(ImportError):
            import_module(name)
    hold(parcel)
    return True
