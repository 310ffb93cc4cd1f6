"""A workload packed once for other processes, and unpacked once in each."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import FunctionType
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl

from tidycv.errors import UsageError
from tidycv.evaluation.control import Control
from tidycv.evaluation.workers.items import Finished, Seat, Workload
from tidycv.evaluation.workers.native_threads import one_native_thread

_BYTES_A_SECOND, _LIGHT_SECONDS = 5e8, 0.02
_LIBRARIES = frozenset({"tidycv", "attr", "numpy", "polars", "scipy", "sklearn", "statsmodels"})
# In a worker: the key and the contents of the last parcel that it opened.
_held: tuple[str, Workload] | None = None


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
    """The bytes are an array, which joblib writes to one shared file if it is large.

    A run whose code can all be imported `by_name` is packed in half the time.
    """

    def __init__(self, load: Workload, *, by_name: bool = False) -> None:
        self.key = uuid4().hex
        with in_transit("The run"):
            packed = pickle.dumps(load, pickle.HIGHEST_PROTOCOL) if by_name else pack(load)
        self._contents = np.frombuffer(packed, dtype=np.uint8)

    def open(self) -> Workload:
        with in_transit("The run"):
            return pickle.loads(self._contents.data)


class Survey(pickle.Pickler):
    """What packing a workload would involve, found without copying its data.

    `own_code` says that it holds an `extract`, or code from outside tidycv and its libraries.
    """

    def __init__(self, load: Workload) -> None:
        super().__init__(io.BytesIO())
        self._load = load
        self.seconds, self.own_code, self._has_lambdas = 0.0, False, False
        with in_transit("The run"):
            self.dump(load)

    @property
    def is_light(self) -> bool:
        """Whether unpacking it is sure to be quick."""
        return not self.own_code and self.seconds < _LIGHT_SECONDS

    @cached_property
    def parcel(self) -> Parcel:
        return Parcel(self._load, by_name=not (self.own_code or self._has_lambdas))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pl.DataFrame | pl.Series):
            self.seconds += value.estimated_size() / _BYTES_A_SECOND
        elif isinstance(value, np.ndarray):
            self.seconds += value.nbytes / _BYTES_A_SECOND
        elif _is_own(value):
            self.own_code = True
        elif isinstance(value, FunctionType) and "<" in value.__qualname__:
            self._has_lambdas = True
        else:
            return NotImplemented
        return tuple, ()


def _is_own(value: Any) -> bool:
    if isinstance(value, Control):
        return value.extract is not None
    if not isinstance(value, FunctionType | type):
        return False
    package = str(value.__module__).partition(".")[0]
    return package not in _LIBRARIES and package not in sys.stdlib_module_names


def perform_from(parcel: Parcel, indices: Iterable[int]) -> bytes:
    """In a joblib worker: do some items. The parcel is opened once, however often it comes."""
    global _held
    held = _held
    if held is None or held[0] != parcel.key:
        held = _held = parcel.key, parcel.open()
    return perform_and_pack(held[1], indices)


def perform_and_pack(load: Workload, indices: Iterable[int]) -> bytes:
    """Do these items in a worker process."""
    with one_native_thread(), load.settings.applied():
        finished = [load.perform(index, Seat(among_workers=True)) for index in indices]
    with in_transit("A result"):
        return pack(finished)


def unpack_results(packed: bytes) -> list[Finished]:
    """What `perform_and_pack` found."""
    with in_transit("A result"):
        return pickle.loads(packed)


def pack(value: object) -> bytes:
    from joblib import wrap_non_picklable_objects

    # The wrapper sends lambdas, and whatever a script or a notebook defines, by value.
    return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
