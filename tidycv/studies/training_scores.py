"""Each fold scored on its own training rows, to show overfitting."""

from attrs import evolve

from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.run import run_job
from tidycv.folds import Folds
from tidycv.limits import RESAMPLE_BYTES, check_limit
from tidycv.notes import collecting


def on_analysis_rows(job: Job) -> Job:
    """The same fits, with the same seeds, predicting the rows that they were given."""
    size = 16 * int(job.folds.analysis_sizes.sum())
    check_limit("The bytes of all training rows", size, RESAMPLE_BYTES, "Use fewer folds.")
    rows = [job.folds.analysis(fold) for fold in range(len(job.folds))]
    return evolve(
        job,
        folds=Folds.from_rows(job.folds.n_rows, rows, rows),
        pooled=False,
        control=evolve(job.control, save_pred=False, extract=None),
    )


def score_analysis_rows(job: Job) -> tuple[Job, Ledger]:
    """Run `on_analysis_rows`. The first run has already reported what these fits have to say."""
    job = on_analysis_rows(job)
    with collecting():
        return job, run_job(job)
