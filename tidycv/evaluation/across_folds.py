"""The shortcut that answers many folds at once, from rows that were encoded once."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
from attrs import evolve

from tidycv.engines.contract import CrossPredictions, Engine, Setting
from tidycv.engines.data import ModelData
from tidycv.errors import TidycvError
from tidycv.evaluation.branches import Branch, nested_columns, sharing_a_fit
from tidycv.evaluation.imputed import fills_of
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger, RunNote
from tidycv.evaluation.workers.lent import cores_for
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.notes import Note

# To search a pair of rows takes about as long as least squares spends on so many cells.
_COST_OF_PAIR = 4
# In so long a design, a look for columns to drop costs next to nothing beside a failed fit.
_LONG_CELLS, _LONG_ROWS_A_COLUMN = 2**18, 200


def predict_across_folds(
    job: Job, branch: Branch, ledger: Ledger, numbers: range, candidates: Collection[int]
) -> Branch:
    """Record what the engine vouches for, and give the branch that the other folds should run."""
    reduction, engine = branch.reduction, job.engine
    shared = branch.shared if reduction is None else reduction.shared
    if shared is None or not job.crosses_folds:
        return branch
    wanted = set(candidates)
    settings, served = [], []
    for group in sharing_a_fit(job, (index for index in branch.members if index in wanted)):
        columns = None
        if branch.nested and reduction is not None:
            columns = reduction.columns_of(job.candidates[group[0]].plan.preprocessor)
        elif branch.nested:
            columns = nested_columns(job, shared.encoding, group[0], gaps=not shared.fitted.all())
        if columns is not None or not branch.nested:
            settings.append(Setting(job.candidates[group[0]].plan.spec.args, columns))
            served.append(group)
    if not settings or (shared.imputed and branch.nested and reduction is None):
        return branch
    try:
        folds = shared.training_folds(job, numbers)
    except TidycvError:
        return branch
    data, learnable = shared.with_zero_weights(), shared.have_all_cells(folds)
    found: CrossPredictions | None
    note = None
    rows, width = data.design.shape
    if engine.searches_each_fold:
        pairs = int(folds.analysis_sizes @ folds.assessment_sizes) // len(folds)
        rows = _COST_OF_PAIR * pairs // max(width, 1)
    elif reduction is not None and shared.imputed:
        rows *= len(folds)  # Each fills and multiplies all the rows.
    with cores_for(job.control, rows, width, len(folds.kept or ())):
        if reduction is not None:
            found = reduction.cross_predict(engine, folds, settings)
        elif shared.imputed:
            fills, learned = fills_of(shared.imputed, job.folds, numbers)
            found = engine.cross_predict_filled(data, folds, settings, fills)
            learnable &= learned
        elif shared.sharing == "fixed" and not branch.nested:
            found, note = _without_droppable(engine, data, folds, settings)
        else:
            found = engine.cross_predict(data, folds, settings)
    if found is None:
        return branch

    counts = shared.fitted_counts(folds)
    noted = found.noted or [{}] * len(served)
    unpredictable = None if shared.predictable.all() else ~shared.predictable[folds.held_out]
    window, span = ledger.window(job, numbers), slice(numbers.start, numbers.stop)
    for group, values, vouched, own in zip(served, found.values, found.vouched, noted, strict=True):
        answered = vouched.copy()
        answered[list(own)] = True
        answered &= learnable & (counts > 0)
        if note is not None:
            where = (numbers.start + answered.nonzero()[0]).tolist()
            ledger.notes += [RunNote(note, fold, tuple(group)) for fold in where]
        ledger.notes += [RunNote(own[at], numbers[at], tuple(group)) for at in own if answered[at]]
        for index in group:
            window[index] = values
            if unpredictable is not None:
                window[index, unpredictable] = np.nan
            if not answered.all():
                window[index, ~np.repeat(answered, folds.assessment_sizes)] = np.nan
            ledger.fitted[index, span] = counts * answered
            ledger.status[index, span] = DONE * answered
    return branch if found.successor is None else evolve(branch, engine=found.successor)


def _without_droppable(
    engine: Engine, data: ModelData, folds: Folds, settings: Sequence[Setting]
) -> tuple[CrossPredictions | None, Note | None]:
    """The engine's answer, from fewer columns and with a note if every fold would drop some."""
    rows, width = data.design.shape
    is_long = rows * width >= _LONG_CELLS and rows >= _LONG_ROWS_A_COLUMN * width
    asks_first = is_long and not isinstance(data.design, Lines)
    others = engine.droppable(data, folds) if asks_first else None
    if others is None:
        found = engine.cross_predict(data, folds, settings)
        declined = found is not None and not (found.vouched.any() or any(found.noted))
        if declined and not asks_first:
            others = engine.droppable(data, folds)
        if others is None:
            return found, None
    kept, note = others
    return engine.cross_predict(data.select(kept), folds, settings), note
