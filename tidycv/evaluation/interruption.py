"""Keeping what a run had finished when Ctrl-C, or the death of a worker, stopped it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tidycv.errors import FitError, UsageError
from tidycv.evaluation.workers.items import current_seat
from tidycv.notes import Note, collecting

_WORKER_DIED = (
    "A worker process died, perhaps for lack of memory. Use fewer workers, or "
    "control_resamples(n_jobs=1)."
)
_latest: Any = None


class WorkerError(FitError):
    """A worker process died. `results` holds what had finished, or None."""

    results: Any = None

    def __init__(self, message: str = _WORKER_DIED) -> None:
        super().__init__(message)


def interrupted_results() -> Any:
    """The finished part of the last run that was stopped.

    Ctrl-C, or a notebook's stop button, raises KeyboardInterrupt as usual. The folds that had
    finished are scored and kept, with an `interrupted` note. Get them here, or as `error.results`
    in an `except KeyboardInterrupt as error` block. The same goes for a run whose worker died.

    Examples
    --------
    >>> import tidycv as tc
    >>> def press_ctrl_c(fit, calls=iter(range(5))):
    ...     if next(calls) == 3:
    ...         raise KeyboardInterrupt
    >>> folds = tc.vfold_cv(tc.datasets.swiss(), v=5, seed=1)
    >>> flow = tc.workflow("Fertility ~ Education", tc.linear_reg())
    >>> control = tc.control_resamples(n_jobs=1, extract=press_ctrl_c)
    >>> try:
    ...     flow.fit_resamples(folds, control=control)
    ... except KeyboardInterrupt:
    ...     print(tc.interrupted_results().collect_metrics()["n"].to_list())
    [3, 3]
    """
    if _latest is None:
        raise UsageError(
            "There are no interrupted results: no run was stopped, or the last one that was "
            "had finished nothing."
        )
    return _latest


@contextmanager
def keeping(finished_part: Callable[[], object]) -> Iterator[None]:
    """If the block is stopped, put `finished_part()` within reach. It gives None for nothing."""
    global _latest
    try:
        yield
    except (KeyboardInterrupt, WorkerError) as error:
        # Within an item of a larger run, it is that run's results that the user wants.
        if current_seat() is None:
            with collecting():
                _latest = error.results = finished_part()  # type: ignore[union-attr]
            cause = _WORKER_DIED if isinstance(error, WorkerError) else "The run was stopped."
            kept = "What had finished is in tc.interrupted_results(), and this error's `results`."
            error.args = (f"{cause} {'Nothing had finished.' if _latest is None else kept}",)
        raise


def kept_by(stop: BaseException) -> Any:
    """The results that a `keeping` block put on this error, or None."""
    return vars(stop).get("results")


def interrupted_note(done: int, total: int, things: str = "folds") -> Note:
    """The note that the results of a stopped run carry."""
    return Note(
        "interrupted",
        f"The run was stopped after {done:,} of {total:,} {things}. The results cover only those.",
    )
