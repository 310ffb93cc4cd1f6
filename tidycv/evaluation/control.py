"""How a run is carried out. None of it changes the results."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from tidycv.arguments import check_count, check_type
from tidycv.errors import UsageError
from tidycv.fitting.fit import Fit


@frozen
class Control:
    """Settings for a run. Made by `control_resamples`."""

    shortcuts: bool = True
    n_jobs: int | None = None
    progress: bool | None = None
    save_pred: bool = True
    extract: Callable[[Fit], Any] | None = None


def control_resamples(
    shortcuts: bool = True,
    n_jobs: int | None = None,
    progress: bool | None = None,
    save_pred: bool = True,
    extract: Callable[[Fit], Any] | None = None,
) -> Control:
    """Settings for `fit_resamples`, `tune_grid` and the other runs.

    Parameters
    ----------
    shortcuts
        Share work between folds and candidates. False preps and fits each from scratch, for the
        same answers.
    n_jobs
        The number of workers; -1 is one for each core. None decides from the size of the job.
    progress
        Whether to show a progress bar. None shows one for long runs in terminals and notebooks.
    save_pred
        Keep the held-out predictions. Curves, comparisons and confusion matrices need them.
    extract
        A function that is given each fold's fit. `collect_extracts()` lists what it returned.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.control_resamples(n_jobs=2).n_jobs
    2
    """
    if extract is not None and not callable(extract):
        raise UsageError(
            f"`extract` must be a function of a fit, such as tc.tidy, not {extract!r}."
        )
    check_type("shortcuts", shortcuts, bool, "True or False")
    check_type("save_pred", save_pred, bool, "True or False")
    workers = n_jobs if n_jobs in (None, -1) else check_count("n_jobs", n_jobs)
    return Control(shortcuts, workers, progress, save_pred, extract)
