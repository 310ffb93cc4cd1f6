"""Where the user has asked for work to run."""

from __future__ import annotations

import sys
from typing import Any, Literal

from attrs import frozen

from tidycv.evaluation.workers.items import current_seat
from tidycv.evaluation.workers.pace import cores
from tidycv.evaluation.workers.processes import can_start

_BUILT_IN = ("ThreadingBackend", "LokyBackend", "MultiprocessingBackend")


@frozen
class Choice:
    """`"measured"` leaves it to the pace of the work. `backend` is the user's, from joblib."""

    place: Literal["serial", "measured", "threads", "processes", "cluster"]
    workers: int = 1
    backend: Any = None


def choose(n_jobs: int | None, releases_gil: bool) -> Choice:
    """Read `n_jobs`, and then any `joblib.parallel_config` block."""
    seat = current_seat()
    if n_jobs == 1 or (seat is not None and seat.among_workers):
        return Choice("serial")
    backend, configured = _joblib_config()
    kind = type(backend).__name__
    if kind == "DaskDistributedBackend":
        return Choice("cluster", backend=backend)
    # joblib sets a nested backend inside the user's own parallel loop, whose cores are taken.
    if kind == "SequentialBackend" or (backend is not None and backend.nesting_level):
        return Choice("serial")
    n_jobs = n_jobs or configured
    if n_jobs is None and backend is None:
        return Choice("measured")
    asked = n_jobs or -1
    workers = asked if asked > 0 else cores() + 1 + asked
    if backend is not None and kind not in _BUILT_IN:
        return Choice("processes", asked, backend)
    if workers <= 1:
        return Choice("serial")
    if kind == "ThreadingBackend" or (backend is None and releases_gil) or not can_start():
        return Choice("threads", workers)
    # The multiprocessing backend forks, and polars deadlocks in a forked worker.
    return Choice("processes", workers, backend if kind == "LokyBackend" else None)


def _joblib_config() -> tuple[Any, int | None]:
    """The backend and the number of workers that the user has set, if any."""
    if "joblib" not in sys.modules:
        return None, None
    from joblib.parallel import get_active_backend

    backend, n_jobs = get_active_backend()
    # joblib makes its default backend anew each time, and keeps one that was chosen.
    return backend if backend is get_active_backend()[0] else None, n_jobs
