"""One fold's work: learn from its analysis rows, fit each candidate, predict its held-out rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import Engine
from tidycv.engines.data import ModelData
from tidycv.errors import TidycvError
from tidycv.evaluation.branches import Branch, nested_columns, plain_branches, sharing_a_fit
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import FoldResult, RunNote
from tidycv.fitting.encoding import Encoding, NewRows
from tidycv.fitting.fit import assemble_fit
from tidycv.fitting.plan import Preprocessor
from tidycv.fitting.training import Training, engine_seed, fit_engine, learn_encoding
from tidycv.notes import Note, collecting

# Among so many columns a note could name PC01, where a smaller setting has PC1.
_PADDED_FROM = 10


@frozen(eq=False)
class _Stage:
    """A fold's encoded rows. `training` is None where they were cut from shared ones."""

    encoding: Encoding
    train: ModelData
    new: NewRows
    training: Training | None = None
    engine: Engine | None = None

    def select(self, columns: Ints) -> _Stage:
        new = evolve(self.new, data=self.new.data.select(columns))
        return _Stage(self.encoding, self.train.select(columns), new, engine=self.engine)


def evaluate_fold(
    job: Job, branches: Sequence[Branch], fold: int, candidates: Collection[int]
) -> FoldResult:
    """Predict one fold with each of `candidates`. One that fails leaves only a note."""
    result, wanted = FoldResult(fold, tuple(candidates)), set(candidates)
    for branch in branches:
        members = [index for index in branch.members if index in wanted]
        if members and branch.refusal is not None:
            result.notes.append(RunNote(Note("fold-failed", branch.refusal), fold, tuple(members)))
            continue
        if not members or _take_shortcut(job, branch, members, result):
            continue
        for plain in plain_branches(job, members):
            with recording(result, plain.members):
                stage = _learn(job, plain.preprocessor, fold)
                _predict(job, stage, plain.members, result)
    return result


@contextmanager
def recording(
    result: FoldResult, members: Sequence[int], code: str = "fold-failed"
) -> Iterator[None]:
    """Put the block's notes, and its error if it fails, down to these candidates."""
    with collecting() as notes:
        try:
            yield
        except Exception as error:
            kind = "" if isinstance(error, TidycvError) else f"{type(error).__name__}: "
            notes.append(Note(code, f"{kind}{error}"))
    where = tuple(members)
    result.notes.extend(RunNote(note, result.fold, where) for note in dict.fromkeys(notes))


def _learn(job: Job, preprocessor: Preprocessor, fold: int) -> _Stage:
    task = job.task
    training = learn_encoding(task, preprocessor, job.folds.analysis(fold), job.fold_seed(fold))
    train = training.fitted_data()
    new = training.encoding.encode(*task.inputs_of(job.folds.assessment(fold)))
    return _Stage(training.encoding, train, new, training)


def _take_shortcut(job: Job, branch: Branch, members: list[int], result: FoldResult) -> bool:
    """Predict from rows encoded once, for all folds or for nested settings, if that is safe."""
    stage, gaps = None, True
    if branch.shared is not None and (parts := branch.shared.split(job, result.fold)):
        stage = _Stage(branch.shared.encoding, *parts, engine=branch.engine)
        gaps = not branch.shared.fitted.all()
    elif branch.nested:
        with collecting() as notes, suppress(TidycvError):
            learned = _learn(job, branch.preprocessor, result.fold)
            assert learned.training is not None
            gaps = not (learned.training.complete.all() and learned.new.predictable.all())
            stage = None if notes else learned
    if stage is None:
        return False
    if not branch.nested:
        _predict(job, stage, members, result)
        return True
    groups = [plain.members for plain in plain_branches(job, members)]
    subsets = [nested_columns(job, stage.encoding, group[0], gaps=gaps) for group in groups]
    if any(columns is None for columns in subsets):
        return False
    noted = len(result.notes)
    for group, columns in zip(groups, subsets, strict=True):
        assert columns is not None
        _predict(job, stage.select(columns), group, result)
    if len(result.notes) > noted and len(stage.train.names) >= _PADDED_FROM:
        del result.notes[noted:]
        return False
    return True


def _predict(job: Job, stage: _Stage, members: Sequence[int], result: FoldResult) -> None:
    groups = sharing_a_fit(job, members)
    for group, values in zip(groups, _predict_together(job, stage, groups, result), strict=True):
        if values is None:
            with recording(result, group):
                values = _fit_and_predict(job, stage, group, result)
        if values is not None:
            for index in group:
                result.predictions[index], result.fitted[index] = values, len(stage.train)


def _predict_together(
    job: Job, stage: _Stage, groups: list[list[int]], result: FoldResult
) -> list[Floats | None]:
    """The engine's own shortcut, with None for each candidate that it leaves to a plain fit."""
    if job.takes_shortcuts and len(stage.new.data):
        settings = [job.candidates[group[0]].plan.spec.args for group in groups]
        seed = engine_seed(job.fold_seed(result.fold))
        # If one candidate is at fault, plain fits will show which.
        with collecting() as notes, suppress(Exception):
            engine = stage.engine or job.engine
            found = engine.predict_many(stage.train, stage.new.data, settings, seed)
            pairs = zip(groups, found, strict=True)
            answered = tuple(i for group, values in pairs if values is not None for i in group)
            result.notes.extend(RunNote(note, result.fold, answered) for note in notes if answered)
            restore, spread = stage.encoding.restore, stage.new.spread
            return [None if values is None else spread(restore(values)) for values in found]
    return [None] * len(groups)


def _fit_and_predict(job: Job, stage: _Stage, group: list[int], result: FoldResult) -> Floats:
    args = job.candidates[group[0]].plan.spec.args
    with collecting() as notes:
        model = fit_engine(job.task, stage.train, args, job.fold_seed(result.fold))
        values = stage.encoding.predict(model.predict, stage.new)
    result.notes.extend(RunNote(note, result.fold, tuple(group)) for note in dict.fromkeys(notes))
    if job.control.extract is not None:
        assert stage.training is not None
        given = len(job.folds.analysis(result.fold))
        for index in group:
            plan = job.candidates[index].plan
            with recording(result, [index], "extract-failed"):
                fit = assemble_fit(plan, job.task, stage.training, model, notes, given)
                result.extracts[index] = job.control.extract(fit)
    return values
