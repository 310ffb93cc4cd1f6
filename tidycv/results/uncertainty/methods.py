"""Which runs suit the methods that a user may ask for."""

from __future__ import annotations

from tidycv.errors import UsageError
from tidycv.evaluation.job import Job
from tidycv.results.uncertainty.evidence import is_holdout, is_ordered
from tidycv.results.uncertainty.sample import is_binary_auc


def check_method(verb: str, job: Job, method: str) -> None:
    """Refuse a method that does not suit the run, before any work."""
    need = None
    if method == "bootstrap":
        need = None if is_holdout(job) else "one test set, as from last_fit() or validation_set()"
    elif is_ordered(job):
        need = "rows in no time order"
    elif method == "ledell":
        if not any(is_binary_auc(metric, job.task.outcome) for metric in job.metrics):
            need = "roc_auc among the metrics, and an outcome with two classes"
        elif job.pooled:
            need = "folds of more than one row, as from vfold_cv()"
    elif is_holdout(job):
        need = "the results of fit_resamples() or tune_grid() on several folds"
    elif job.task.plan.tunables() and not job.tuned:
        need = "one model to refit, but each outer fold tuned its own"
    elif method == "conservative":
        need = "folds of more than one row, as from vfold_cv()" if job.pooled else None
    elif all(metric.losses is None for metric in job.metrics):
        need = "a metric that is a mean of row losses, such as rmse, accuracy or brier_class"
    if need is not None:
        raise UsageError(
            f"{verb}(method={method!r}) needs {need}. Leave `method` out for the interval that "
            "suits this run."
        )
