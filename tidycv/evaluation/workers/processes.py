"""Worker processes that the user asked for, through joblib."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

from tidycv.evaluation.interruption import WorkerError
from tidycv.evaluation.workers.items import Finished
from tidycv.evaluation.workers.parcel import Parcel, perform_from, unpack_results

# How long idle workers wait for another run.
IDLE_SECONDS = 300


def ignore_ctrl_c() -> None:
    """In a worker. A terminal sends Ctrl-C there too, but it is for the caller to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def thread_variables() -> list[str]:
    """The environment variables that size a worker's native thread pools."""
    from joblib.parallel import LokyBackend

    return [*LokyBackend.MAX_NUM_THREADS_VARS, "POLARS_MAX_THREADS"]


def can_start() -> bool:
    """A daemon process, such as a worker in a multiprocessing pool, may have no children."""
    module = sys.modules.get("multiprocessing")
    return module is None or not module.current_process().daemon


def in_processes(
    parcel: Parcel, indices: Sequence[int], workers: int, backend: Any = None
) -> Iterator[Finished]:
    """Do the items with the user's joblib backend or, by default, in fresh (unforked) processes."""
    from joblib import Parallel, delayed

    chosen = _loky() if backend is None else backend
    chosen.MAX_NUM_THREADS_VARS = thread_variables()
    workers = min(workers, len(indices))
    streams = chosen.supports_return_generator
    parallel = Parallel(workers, chosen, return_as="generator_unordered" if streams else "list")
    outputs = None
    try:
        outputs = parallel(delayed(perform_from)(parcel, [index]) for index in indices)
        for packed in outputs:
            yield from unpack_results(packed)
    except BrokenExecutor as error:
        raise WorkerError from error
    finally:
        if streams and outputs is not None:
            # An error ends joblib's workers quietly, where closing its generator would warn.
            with suppress(InterruptedError):
                outputs.throw(InterruptedError())


def _loky() -> Any:
    from joblib.parallel import LokyBackend

    return LokyBackend(
        nesting_level=0,
        inner_max_num_threads=1,
        idle_worker_timeout=IDLE_SECONDS,
        initializer=ignore_ctrl_c,
    )
