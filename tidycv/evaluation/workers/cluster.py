"""A Dask cluster, chosen with `joblib.parallel_config(backend="dask")`.

The work goes straight to that backend's client. joblib itself would wait for ever on a task that
Dask has given up, and would leave queued tasks running after Ctrl-C.
"""

from __future__ import annotations

import hashlib
import io
import pickle
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from tidycv.evaluation.interruption import WorkerError
from tidycv.evaluation.workers.items import Finished, Workload
from tidycv.evaluation.workers.parcel import in_transit, perform_and_pack, unpack_results

# Enough tasks to balance the load, and few enough that scheduling them costs little.
_TASKS_PER_THREAD = 16
_ATTEMPTS = 3
# The frames of each `parallel_config` block's last run, which the next run is likely to share.
_frames_sent: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()
_UNPACKING = threading.Lock()


def on_cluster(load: Workload, backend: Any) -> Iterator[Finished]:
    """Send the workload to each worker once, and then only positions.

    Dask repeats the tasks of a worker that dies. If the last copy of the data dies with it, the
    data is sent again.
    """
    from distributed import KilledWorker, as_completed

    client, indices = backend.client, range(len(load.items))
    size = -(-len(indices) // (_TASKS_PER_THREAD * max(backend.effective_n_jobs(-1), 1)))
    batches = [indices[start : start + size] for start in range(0, len(indices), size)]
    options = {"pure": False, **backend.submit_kwargs}
    cargo, frames = _pack_apart(load)
    for _ in range(_ATTEMPTS):
        shared = _send_frames(frames, backend)
        [sent] = client.scatter([cargo], broadcast=True, hash=False)
        tasks = {client.submit(_Cargo.perform, sent, b, shared, **options): b for b in batches}
        try:
            with backend.retrieval_context():
                for task, packed in as_completed(
                    tasks, loop=client.loop, with_results=True, raise_errors=False
                ):
                    if isinstance(packed, bytes):
                        del tasks[task]
                        yield from unpack_results(packed)
                    elif task.status == "error":
                        raise packed[1]
        except KilledWorker as error:
            raise WorkerError from error
        finally:
            client.cancel([*tasks, sent])
        if not (batches := list(tasks.values())):
            return
        del _frames_sent[backend]
    raise WorkerError


class _Cargo:
    """A packed workload without its frames. A worker's threads share one unpacked copy."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._load: Workload | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cargo, (self._packed,)

    def perform(self, indices: Sequence[int], frames: Mapping[str, bytes]) -> bytes:
        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(cache(lambda digest: pickle.loads(frames[digest])))

        with _UNPACKING, in_transit("The run"):
            load = self._load = self._load or Unpickler(io.BytesIO(self._packed)).load()
        return perform_and_pack(load, indices)


def _pack_apart(load: Workload) -> tuple[_Cargo, dict[str, bytes]]:
    """The workload, and each of its frames under a digest of the contents."""
    import cloudpickle  # type: ignore[import-untyped]

    frames: dict[str, bytes] = {}
    seen: dict[int, tuple[pl.DataFrame, str]] = {}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> str | None:
            if not isinstance(value, pl.DataFrame):
                return None
            if id(value) not in seen:
                packed = pickle.dumps(value)
                digest = hashlib.sha256(packed).hexdigest()
                frames[digest], seen[id(value)] = packed, (value, digest)
            return seen[id(value)][1]

    file = io.BytesIO()
    with in_transit("The run"):
        Pickler(file).dump(load)
    return _Cargo(file.getvalue()), frames


def _send_frames(frames: Mapping[str, bytes], backend: Any) -> dict[str, Any]:
    """A future for each frame. Those that the cluster still holds are not sent again."""
    before = _frames_sent.get(backend, {})
    held = {key: sent for key, sent in before.items() if key in frames and not sent.cancelled()}
    if new := [key for key in frames if key not in held]:
        futures = backend.client.scatter([frames[key] for key in new], broadcast=True, hash=False)
        held.update(zip(new, futures, strict=True))
    _frames_sent[backend] = held
    return held
