"""How long items take, and whether that makes other workers worth starting."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sized
from functools import cache
from time import perf_counter, process_time

# Shorter items hold the GIL for most of their time, and threads would only slow them.
THREAD_SECONDS = 0.003
# The work that repays processes which are running, and new ones, which must import the engines.
_WARM_SECONDS, _COLD_SECONDS = 0.012, 3.0
# A user's own code may keep state, or have been reloaded since, so it moves only for a large gain.
_OWN_WARM_SECONDS, _OWN_COLD_SECONDS = 1.0, 8.0
# No more work than this is sent at once, so that progress shows and little is lost to Ctrl-C.
TRIP_SECONDS = 0.1
# The first few of many tiny items say little about the rest.
_EVIDENCE_SHARE = 0.07
# Work that keeps so many cores busy needs no help.
_BUSY_CORES = 1.5
# The seconds of runs that running processes would have helped, since some were last started.
_unhelped = 0.0


def cores() -> int:
    """The cores that this process may use. joblib knows a container's quota, but loads slowly."""
    if count := getattr(sys.modules.get("joblib"), "cpu_count", None):
        return _counted_by(count)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _counted_by(count: Callable[[], int]) -> int:
    """Each count reads files, and a run asks often."""
    return count()


class Pace:
    """A queue of items, timed from another thread, even within its first item.

    The clocks restart at each import, so that loading an engine does not pass for slow work.
    """

    def __init__(self, waiting: Sized, total: int) -> None:
        self._waiting, self._total, self._modules = waiting, total, -1
        self.wall = self.cpu = 0.0
        self.look()

    def look(self) -> None:
        """Read the clocks."""
        if self._modules != len(sys.modules):
            # The caller may not yet have taken its first item.
            self._modules, self._queued = len(sys.modules), min(len(self._waiting), self._total - 1)
            self._since = perf_counter(), process_time()
        self.wall, self.cpu = perf_counter() - self._since[0], process_time() - self._since[1]
        self._left = len(self._waiting)

    def threads_pay(self) -> bool:
        return self.wall >= THREAD_SECONDS * self._begun

    def processes_wanted(self, running: int, own_code: bool = False, sending: float = 0) -> int:
        """How many would help, given those `running` and the seconds to send each one the work."""
        if self.cpu > _BUSY_CORES * self.wall:
            return 0
        ahead = self.cpu / self._begun * self._left
        warm = _OWN_WARM_SECONDS if own_code else _WARM_SECONDS
        if ahead < warm + 2 * sending or self.cpu < _EVIDENCE_SHARE * warm:
            return 0
        cold, earlier = (_OWN_COLD_SECONDS, 0.0) if own_code else (_COLD_SECONDS, _unhelped)
        repaid = earlier + min(ahead, self.cpu / _EVIDENCE_SHARE) >= cold
        # Each new process costs memory too, so short jobs get few.
        new = max(int(2 * (earlier + ahead) / _COLD_SECONDS), 1) if repaid else 0
        affordable = max(int(ahead / (4 * sending)), 1) if sending else self._left
        return min(max(running, new), cores() - 1, self._left, affordable)

    def items_a_trip(self) -> int:
        """The most to send a process at once. A trip there and back takes several milliseconds."""
        return max(int(TRIP_SECONDS * self._begun / max(self.cpu, 1e-6)), 1)

    def record(self, *, helped: bool) -> None:
        """At the end of a run that threads did not join."""
        global _unhelped
        if helped:
            _unhelped = 0.0
        elif self.cpu >= _WARM_SECONDS:
            _unhelped += self.cpu

    @property
    def _begun(self) -> int:
        return max(self._queued - self._left, 0) + 1
