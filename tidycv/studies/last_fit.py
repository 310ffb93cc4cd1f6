"""One fit to the training set, kept whole and scored on any rows."""

from __future__ import annotations

from tidycv.evaluation.branches import check_data
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import FoldResult, Ledger, RunNote
from tidycv.evaluation.run import close
from tidycv.evaluation.scoring import score_folds
from tidycv.fitting.fit import Fit, assemble_fit
from tidycv.fitting.training import fit_engine, learn_encoding
from tidycv.frames import gather, kind_of, take_rows, unnamed
from tidycv.notes import collecting, report


def run_last_fit(job: Job) -> Ledger:
    """Fit the job's one candidate to its one fold. The fit is the ledger's extract."""
    task, rows, seed = job.task, job.folds.analysis(0), job.fold_seed(0)
    if _has_labels_outside_training(job):
        check_data(job)
    with collecting() as notes:
        training = learn_encoding(task, task.plan.preprocessor, rows, seed, check=True)
        model = fit_engine(task, training.fitted_data(), task.plan.spec.args, seed)
    return score_fit(job, assemble_fit(task.plan, task, training, model, notes, len(rows)))


def score_fit(job: Job, fit: Fit) -> Ledger:
    """The ledger of a job with one fold, to whose analysis rows `fit` was fitted."""
    with collecting() as notes:
        report(item for item in fit.notes if item.code != "missing-rows")
        new = fit.encoding.encode(take_rows(job.task.frame, job.folds.assessment(0)))
        values = fit.encoding.predict(fit.model.predict, new)
    placed = [RunNote(item, 0, (0,)) for item in dict.fromkeys(notes)]
    ledger = Ledger.open(job.with_control(save_pred=True))
    ledger.record(
        job, FoldResult(0, (0,), {0: values}, {0: len(fit.fitted_rows)}, {0: fit}, placed)
    )
    score_folds(job, ledger, [0])
    close(job, ledger)
    return ledger


def _has_labels_outside_training(job: Job) -> bool:
    """A recipe looks for misread labels as it learns, so it would miss those of the test set."""
    recipe, rows = job.task.plan.recipe, job.folds.analysis(0)
    names = () if recipe is None else recipe.columns_with_role("predictor")
    columns = (unnamed(column) for column in job.task.frame if column.name in names)
    return any(
        kind_of(column.dtype) == "categorical"
        and gather(column, rows).n_unique() < column.n_unique()
        for column in columns
    )
