"""A Dask cluster, chosen with `joblib.parallel_config(backend="dask")`.

The work goes straight to that backend's client. joblib itself would wait for ever on a task that
Dask has given up, and would leave queued tasks running after Ctrl-C.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tidycv.evaluation.interruption import WorkerError
from tidycv.evaluation.workers.items import Finished
from tidycv.evaluation.workers.parcel import Parcel, unpack_results

# Enough tasks to balance the load, and few enough that scheduling them costs little.
_TASKS_PER_THREAD = 16
_ATTEMPTS = 3


def on_cluster(parcel: Parcel, indices: Sequence[int], backend: Any) -> Iterator[Finished]:
    """Send the parcel to each worker once, and then only positions.

    Dask repeats the tasks of a worker that dies. If the last copy of the parcel dies with it, the
    parcel is sent again.
    """
    from distributed import KilledWorker, as_completed

    client = backend.client
    size = -(-len(indices) // (_TASKS_PER_THREAD * max(backend.effective_n_jobs(-1), 1)))
    batches = [indices[start : start + size] for start in range(0, len(indices), size)]
    for _ in range(_ATTEMPTS):
        [sent] = client.scatter([parcel], broadcast=True, hash=False)
        options = {"pure": False, **backend.submit_kwargs}
        tasks = {client.submit(Parcel.perform, sent, batch, **options): batch for batch in batches}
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
    raise WorkerError
