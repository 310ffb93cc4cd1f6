"""One BLAS and one OpenMP thread for each item of work, wherever it runs.

That stops workers from competing for cores. It holds in serial runs too, because the number of
BLAS threads changes the order of a sum, and so its last bits.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from tidycv.overlap import Overlapping

# SciPy brings its own OpenBLAS, which reads this if a fold is the first to import it.
_VARIABLE = "OPENBLAS_NUM_THREADS"


@contextmanager
def _limiting_blas() -> Iterator[None]:
    libraries = _libraries("blas")
    counts = {library.filepath: library.num_threads for library in libraries}
    variable = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = "1"
    for library in libraries:
        library.set_num_threads(1)
    try:
        yield
    finally:
        if variable is None:
            os.environ.pop(_VARIABLE, None)
        else:
            os.environ[_VARIABLE] = variable
        usual = max(counts.values(), default=1)
        for library in _libraries("blas"):
            library.set_num_threads(counts.get(library.filepath, usual))


# BLAS has one setting for the whole process.
one_blas_thread = Overlapping(_limiting_blas)


@contextmanager
def one_native_thread() -> Iterator[None]:
    """Limit BLAS in this process, and OpenMP in this thread."""
    counts = [(library, library.num_threads) for library in _libraries("openmp")]
    try:
        for library, _ in counts:
            library.set_num_threads(1)
        with one_blas_thread:
            yield
    finally:
        for library, count in counts:
            library.set_num_threads(count)


def _libraries(api: str) -> list[Any]:
    return [library for library in _loaded(len(sys.modules)) if library.user_api == api]


@lru_cache(maxsize=1)
def _loaded(modules: int) -> list[Any]:
    """The search takes milliseconds, so it is repeated only when the count of modules changes."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().lib_controllers
