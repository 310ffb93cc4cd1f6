"""How long items take, and whether that makes other workers worth starting."""

from __future__ import annotations

import math
import os
import sys
from time import thread_time

# Shorter items hold the GIL for most of their time, and threads would only slow them.
THREAD_SECONDS = 0.003
# New processes must import tidycv and its engines. Both figures leave a margin for a wrong guess.
_COLD_SECONDS, _WARM_SECONDS = 4.0, 0.5
# A generous allowance for importing one module. scikit-learn has about a thousand.
_IMPORT_SECONDS = 0.004
# The first few of many tiny items say little about the rest.
_EVIDENCE_SECONDS = 0.2


def cores() -> int:
    """The cores that this process may use. joblib knows a container's quota, but loads slowly."""
    if count := getattr(sys.modules.get("joblib"), "cpu_count", None):
        return count()
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pace:
    """The mean time of the items that this thread has done.

    It is the thread's own CPU time. So neither a busy machine nor a model that already uses
    several cores makes the items look slow.
    """

    def __init__(self) -> None:
        self._seconds, self._count = 0.0, 0
        self._mark = thread_time(), len(sys.modules)

    def lap(self) -> None:
        """Record that an item has finished. One that was largely imports does not count."""
        (then, modules), self._mark = self._mark, (thread_time(), len(sys.modules))
        seconds = self._mark[0] - then
        if seconds >= 2 * _IMPORT_SECONDS * (self._mark[1] - modules):
            self._seconds, self._count = self._seconds + seconds, self._count + 1

    def processes_pay(self, left: int, *, warm: bool, sending: float = 0.0) -> bool:
        """Whether processes would finish `left` items sooner, given the seconds to send them."""
        if self._seconds < _EVIDENCE_SECONDS:
            return False
        each = self._seconds / self._count
        cost = (_WARM_SECONDS if warm else _COLD_SECONDS) + sending
        return each * left > cost and each * (left - math.ceil(left / cores())) > cost
