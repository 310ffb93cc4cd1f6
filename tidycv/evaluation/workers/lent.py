"""The threads for work that the caller does on all the rows at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from tidycv.evaluation.control import Control
from tidycv.evaluation.workers.choice import choose
from tidycv.evaluation.workers.native_threads import one_blas_thread
from tidycv.evaluation.workers.pace import cores
from tidycv.pieces import lending

# In multiplications. A narrow design costs as much as this many columns, in copying.
_SMALL_WORK, _LARGE_WORK, _NARROW = 2**20, 2**24, 32
# More would mostly wait for Python's lock or for memory.
_MOST_THREADS = 8
# numpy copies whatever it broadcasts over lines shorter than its buffer.
_BUFFER = 512


@contextmanager
def cores_for(
    control: Control, rows: int, columns: int, draws: int = 0, *, multiplies: bool = True
) -> Iterator[None]:
    """One BLAS thread, as in the fold loop, and for a large design threads of tidycv's own.

    BLAS's threads gain little on these shapes, and stall whenever another process has a core.
    `draws` counts samples of the rows whose sums are formed together, as bootstraps' are. Unless
    the work `multiplies` matrices, the settings of BLAS and numpy are left as they are.
    """
    work = rows * columns * max(columns, _NARROW)
    with ExitStack() as stack:
        if multiplies and max(work, rows * columns * draws) >= _SMALL_WORK:
            stack.enter_context(one_blas_thread)
            stack.enter_context(np.errstate())  # This restores the buffer too.
            np.setbufsize(_BUFFER)
        if work >= _LARGE_WORK:
            choice = choose(control.n_jobs, releases_gil=True)
            threads = cores() if choice.place == "measured" else max(choice.workers, 1)
            stack.enter_context(lending(min(threads, _MOST_THREADS)))
        yield
