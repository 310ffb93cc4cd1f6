"""A workload packed once for other processes, and unpacked once in each."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Sequence
from time import perf_counter
from typing import Any
from uuid import uuid4

import numpy as np

from tidycv.errors import UsageError
from tidycv.evaluation.workers.items import Finished, Seat, Workload
from tidycv.evaluation.workers.native_threads import one_native_thread

_UNPACKING = threading.Lock()


class TransportError(UsageError):
    """Something cannot pass between processes."""


class Parcel:
    """The bytes are an array, which joblib writes to one shared file if it is large."""

    def __init__(self, load: Workload) -> None:
        start = perf_counter()
        self.key = f"tidycv-{uuid4().hex}"
        self.contents = np.frombuffer(_pack(load, "The run"), dtype=np.uint8)
        self.packing_seconds = perf_counter() - start
        self._load: Workload | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_load": None}

    def perform(self, indices: Sequence[int]) -> bytes:
        """Do these items in a worker. `unpack_results` reads the answer."""
        with _UNPACKING:
            if self._load is None:
                self._load = _unpack(self.contents.data, "The run")
        with one_native_thread():
            return _pack([self._load.perform(index, Seat(True)) for index in indices], "A result")


def unpack_results(packed: bytes) -> list[Finished]:
    """What `Parcel.perform` found."""
    return _unpack(packed, "A result")


def _unpack(packed: bytes | memoryview, what: str) -> Any:
    try:
        return pickle.loads(packed)
    except Exception as error:
        raise _refusal(what, error) from error


def _pack(value: object, what: str) -> bytes:
    from joblib import wrap_non_picklable_objects

    try:
        # The wrapper sends lambdas, and whatever a script or a notebook defines, by value.
        return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
    except Exception as error:
        raise _refusal(what, error) from error


def _refusal(what: str, error: Exception) -> TransportError:
    return TransportError(
        f"{what} cannot pass between processes ({type(error).__name__}: {error}). Check `extract` "
        "and any metric, step or model of your own, or use control_resamples(n_jobs=1)."
    )
