"""A workload packed once for other processes, and unpacked once in each."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from uuid import uuid4

import numpy as np

from tidycv.errors import UsageError
from tidycv.evaluation.workers.items import Finished, Seat, Workload
from tidycv.evaluation.workers.native_threads import one_native_thread


class TransportError(UsageError):
    """Something cannot pass between processes."""


@contextmanager
def in_transit(what: str) -> Iterator[None]:
    """Explain any failure to pack or to unpack."""
    try:
        yield
    except Exception as error:
        raise TransportError(
            f"{what} cannot pass between processes ({type(error).__name__}: {error}). Check "
            "`extract` and any metric, step or model of your own, or use "
            "control_resamples(n_jobs=1)."
        ) from error


class Parcel:
    """The bytes are an array, which joblib writes to one shared file if it is large."""

    def __init__(self, load: Workload) -> None:
        start = perf_counter()
        self.key = uuid4().hex
        with in_transit("The run"):
            self._contents = np.frombuffer(_pack(load), dtype=np.uint8)
        self.packing_seconds = perf_counter() - start

    def open(self) -> Workload:
        with in_transit("The run"):
            return pickle.loads(self._contents.data)


def perform_and_pack(load: Workload, indices: Sequence[int]) -> bytes:
    """Do these items in a worker process."""
    with one_native_thread():
        finished = [load.perform(index, Seat(among_workers=True)) for index in indices]
    with in_transit("A result"):
        return _pack(finished)


def unpack_results(packed: bytes) -> list[Finished]:
    """What `perform_and_pack` found."""
    with in_transit("A result"):
        return pickle.loads(packed)


def _pack(value: object) -> bytes:
    from joblib import wrap_non_picklable_objects

    # The wrapper sends lambdas, and whatever a script or a notebook defines, by value.
    return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
