"""How much worse held-out predictions get when one input column is shuffled."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import Model
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.job import Job
from tidycv.evaluation.scoring import score_rows
from tidycv.fitting.encoding import Encoding
from tidycv.fitting.plan import Plan
from tidycv.fitting.predicting import threshold_of
from tidycv.fitting.training import fit_engine, learn_encoding
from tidycv.frames import float_series, frame_of, gather, take_rows
from tidycv.inference.spread import known_mean, known_moments
from tidycv.notes import collecting
from tidycv.seeds import derive_seed
from tidycv.studies.inputs import declared_inputs, used_inputs

_SHUFFLE_KEY = 0x1A9027
# Shuffled copies of a fold are stacked, and predicted together, up to about this many values.
_STACKED_VALUES = 2**21


@frozen(eq=False)
class _Study:
    """`donors[t]`, in a pooled job, is the row that lends each row its value in shuffle `t`."""

    job: Job
    plans: Mapping[int, Plan]
    terms: tuple[str, ...]
    times: int
    donors: Ints | None


@frozen(eq=False)
class _Refit:
    """A fold's model, and the columns of the data that it reads."""

    encoding: Encoding
    model: Model
    inputs: Sequence[pl.Series]

    def predict(self, frame: pl.DataFrame) -> Floats:
        return self.encoding.predict(self.model.predict, self.encoding.encode(frame))

    def predict_shuffled(self, rows: Ints, pairs: Sequence[tuple[str, Ints]]) -> Floats:
        """Predictions of `rows` for each pair of a column and the rows to take it from."""
        plain, columns = np.tile(rows, (len(pairs), 1)), []
        for column in self.inputs:
            changed = [at for at, (name, _) in enumerate(pairs) if name == column.name]
            plain[changed] = np.array([pairs[at][1] for at in changed]).reshape(-1, len(rows))
            columns.append(gather(column, plain.ravel()))
            plain[changed] = rows
        values = self.predict(frame_of(columns))
        return values.reshape(len(pairs), len(rows), *values.shape[1:])


def importance_table(job: Job, plans: Mapping[int, Plan], times: int) -> pl.DataFrame:
    """Each input's importance by the job's one metric. `plans` has the folds to refit."""
    terms = declared_inputs(job.task, job.task.plan.preprocessor)
    study = _Study(job, plans, terms, times, _pooled_donors(job, times) if job.pooled else None)
    threads = job.suits_threads(plain=True)
    work = _pooled_part if job.pooled else _fold_rises
    found = dict(
        dispatch(work, study, list(plans), job.control, releases_gil=threads, label="Folds")
    )
    parts = [found[fold] for fold in plans]
    rises = _pooled_rises(study, parts) if job.pooled else np.array(parts)
    # The replicates are the folds or, where there is only one score, the shuffles.
    mean, variance, count = known_moments(rises[0] if len(rises) == 1 else known_mean(rises).T)
    std_err = np.sqrt(variance / np.maximum(count, 1))
    order = np.argsort(-mean, kind="stable")
    return pl.DataFrame(
        [
            pl.Series("term", [terms[at] for at in order], dtype=pl.String),
            float_series("importance", mean[order]),
            float_series("std_err", std_err[order]),
        ]
    )


def _fold_rises(study: _Study, fold: int) -> tuple[int, Floats]:
    """The rise in loss for each term and shuffle."""
    job, plan = study.job, study.plans[fold]
    rises = np.zeros((len(study.terms), study.times))
    with collecting():
        refit, rows = _refit(job, plan, fold), job.folds.assessment(fold)
        baseline = refit.predict(take_rows(job.task.frame, rows))
        keep = job.task.outcome.is_predicted(baseline) & job.task.usable[rows]
        if not keep.any():
            return fold, rises * np.nan
        rows, baseline = rows[keep], baseline[keep]
        generator = np.random.default_rng(derive_seed(job.seed, _SHUFFLE_KEY, fold))
        donors = generator.permuted(np.tile(rows, (study.times, 1)), axis=1)
        threshold = np.full((1, len(rows)), threshold_of(plan.spec))
        for cells, values in _shuffles(study, refit, rows, donors):
            rises.flat[cells] = _rises(job, baseline, values, rows, threshold)
    return fold, rises


def _pooled_part(study: _Study, fold: int) -> tuple[int, Floats]:
    """A fold's predictions: unshuffled first, then for each term and shuffle."""
    assert study.donors is not None
    job, rows = study.job, study.job.folds.assessment(fold)
    with collecting():
        refit = _refit(job, study.plans[fold], fold)
        baseline = refit.predict(take_rows(job.task.frame, rows))
        found = np.repeat(baseline[None], 1 + len(study.terms) * study.times, axis=0)
        for cells, values in _shuffles(study, refit, rows, study.donors[:, rows]):
            found[1 + cells] = values
    return fold, found


def _pooled_rises(study: _Study, parts: Sequence[Floats]) -> Floats:
    job, values = study.job, np.concatenate(parts, axis=1)
    held_out = [job.folds.assessment(fold) for fold in study.plans]
    rows, sizes = np.concatenate(held_out), [len(each) for each in held_out]
    thresholds = np.repeat([threshold_of(plan.spec) for plan in study.plans.values()], sizes)
    keep = job.task.outcome.is_predicted(values[0]) & job.task.usable[rows]
    rises = _rises(job, values[0, keep], values[1:, keep], rows[keep], thresholds[None, keep])
    return rises.reshape(1, len(study.terms), study.times)


def _pooled_donors(job: Job, times: int) -> Ints:
    """A fold of one row has nothing to shuffle, so the held-out rows lend to each other."""
    rows = np.unique(job.folds.held_out[job.task.usable[job.folds.held_out]])
    donors = np.tile(np.arange(job.folds.n_rows), (times, 1))
    generator = np.random.default_rng(derive_seed(job.seed, _SHUFFLE_KEY))
    donors[:, rows] = generator.permuted(donors[:, rows], axis=1)
    return donors


def _refit(job: Job, plan: Plan, fold: int) -> _Refit:
    task, seed = job.task, job.fold_seed(fold)
    training = learn_encoding(task, plan.preprocessor, job.folds.analysis(fold), seed)
    model = fit_engine(task, training.fitted_data(), plan.spec.args, seed)
    inputs = [task.frame.get_column(name) for name in used_inputs(task, training.encoding)]
    return _Refit(training.encoding, model, inputs)


def _shuffles(
    study: _Study, refit: _Refit, rows: Ints, donors: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """Batches of predictions, with their flat positions by term and shuffle."""
    used, times = {column.name for column in refit.inputs}, study.times
    cells = np.flatnonzero(np.repeat([name in used for name in study.terms], times))
    width = max(len(used), len(refit.encoding.encoder.names), 1)
    step = max(1, _STACKED_VALUES // (len(rows) * width))
    for start in range(0, len(cells), step):
        batch = cells[start : start + step]
        pairs = [(study.terms[cell // times], donors[cell % times]) for cell in batch.tolist()]
        yield batch, refit.predict_shuffled(rows, pairs)


def _rises(job: Job, baseline: Floats, shuffled: Floats, rows: Ints, thresholds: Floats) -> Floats:
    """Each shuffle's loss less the baseline's, both on the rows that the shuffle can predict."""
    predicted = job.task.outcome.is_predicted(shuffled)

    def rise(values: Floats, keep: slice | Ints) -> Floats:
        stacked = np.concatenate([baseline[None, keep], values[:, keep]])
        scores = score_rows(job.task, job.metrics, stacked, rows[keep], thresholds[:, keep])
        losses = job.metrics[0].loss_of(scores[:, 0])
        with np.errstate(invalid="ignore"):
            return losses[1:] - losses[0]

    if predicted.all():
        return rise(shuffled, slice(None))
    pairs = zip(shuffled, predicted, strict=True)
    return np.concatenate([rise(values[None], np.flatnonzero(keep)) for values, keep in pairs])
