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
        The number of workers; -1 is one for each core. None decides from the time that the first
        folds take: see the notes.
    progress
        Whether to show a progress bar. None shows one for long runs in terminals and notebooks,
        after two seconds, and never in a rendered document or a pipe.
    save_pred
        Keep the held-out predictions. Curves, comparisons and confusion matrices need them.
    extract
        A function that is given each fold's fit. `collect_extracts()` lists what it returned.
        It may run in another process, so it should return its findings and not store them.

    Notes
    -----
    Results and notes are the same, to the bit, for any number and kind of workers. For that, and
    so that workers do not compete, each fold has one BLAS thread, even in a serial run.

    Trees and neighbours run on threads, by default once a fold takes 3 ms. So do scikit-learn's
    support vector machines, tree models and `GaussianNB` in `sklearn_model`, forests on all but
    small data, and boosting on large data. Linear and penalised models share a large design among
    threads.

    For other models the caller works on while helper processes start, never forked ones. They start
    once such work, in this run and earlier ones, comes to about 3 s. For the next five minutes they
    join any run of over 0.03 s. With `extract` or other code of your own, those limits are 8 s in
    one run, and 1 s. A script needs no `if __name__ == "__main__"` guard, and lambdas work.

    Inside `joblib.parallel_config(backend=...)`, folds go to that backend whatever their size,
    unless `n_jobs` is 1. With `backend="dask"` (install `tidycv[dask]`, and open a `Client`) they
    spread over the cluster, which needs tidycv on each worker. The data goes to each worker once,
    and a worker's death costs only time. Two kinds of work always stay in the calling process:
    a lone fold, and folds that a shortcut answers all at once, as for a plain linear model.

    Ctrl-C keeps the finished folds: see `interrupted_results`.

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
    if progress is not None:
        check_type("progress", progress, bool, "True, False or None")
    workers = n_jobs if n_jobs in (None, -1) else check_count("n_jobs", n_jobs)
    return Control(shortcuts, workers, progress, save_pred, extract)


# tidymodels has a second name for the same settings.
control_grid = control_resamples
