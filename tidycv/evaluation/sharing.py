"""Rows encoded once for all folds, where that gives each fold what it would have learned."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.errors import TidycvError
from tidycv.evaluation.imputed import Imputed, find_imputed
from tidycv.evaluation.job import Job
from tidycv.fitting.encoding import Encoding, NewRows
from tidycv.fitting.plan import Preprocessor
from tidycv.fitting.task import Task
from tidycv.fitting.training import Training, learn_encoding
from tidycv.folds import Folds
from tidycv.frames import NOVEL
from tidycv.lines import Lines
from tidycv.notes import collecting
from tidycv.recipes import Recipe
from tidycv.recipes.sharing import without_scaling

# Of the gaps between a sample's values, against their size. It leaves eight digits or more.
_LEAST_GAP = 1e-7
# A column may go unscaled if its size is within a factor of 1, and its range is a share of that.
_WIDEST_SIZE, _LEAST_WIDTH = 1e20, 1e-4


@frozen(eq=False)
class Shared:
    """Every row of the task, encoded.

    `sharing` is how the columns would differ in a fold that has all the `cells`, once it has put
    its own values in the gaps of those `imputed`. `rescaled` columns serve as they are, unless a
    fold would find one constant and make a note.
    `sampler` is the recipe, if it down- or up-samples last.
    """

    encoding: Encoding
    data: ModelData
    fitted: Bools
    predictable: Bools
    cells: tuple[Ints, ...]
    sharing: str
    rescaled: bool
    sampler: Recipe | None
    imputed: tuple[Imputed, ...]

    def training_folds(self, job: Job, numbers: range) -> Folds:
        """These folds of the job, each training on the rows that its recipe would keep."""
        folds = job.folds
        if len(numbers) < len(folds):
            folds = folds.select(np.arange(numbers.start, numbers.stop))
        if self.sampler is None:
            return folds
        return evolve(folds, kept=tuple(self._analysis_rows(job, fold) for fold in numbers))

    def with_zero_weights(self) -> ModelData:
        """The data as `Engine.cross_predict` takes it."""
        if self.fitted.all():
            return self.data
        weights = np.where(
            self.fitted, 1.0 if self.data.weights is None else self.data.weights, 0.0
        )
        trials = self.data.trials
        return evolve(
            self.data,
            y=np.where(self.fitted, self.data.y, 0.0),
            trials=None if trials is None else np.where(self.fitted, trials, 1.0),
            weights=weights,
        )

    def fitted_counts(self, folds: Folds) -> Ints:
        """How many rows each fold fits."""
        if self.fitted.all():
            return folds.analysis_sizes
        return folds.analysis_sums(self.fitted).astype(np.intp)

    def have_all_cells(self, folds: Folds) -> Bools:
        """The folds whose fitted rows hold every level, interaction cell and class."""
        if (folds.kept is not None and self.cells) or self.rescaled:
            return np.array([self._has_all_cells(folds.analysis(at)) for at in range(len(folds))])
        complete = np.ones(len(folds), dtype=bool)
        for codes in self.cells:
            totals = np.bincount(codes)
            # Only a cell that fits inside one assessment set can be held out whole.
            small = totals <= folds.assessment_sizes.max()
            small[0] = False
            if not small.any():
                continue
            keys = folds.fold_of_held_out * len(totals) + codes.take(folds.held_out)
            if len(folds) * len(totals) <= len(keys):
                counts = np.bincount(keys, minlength=len(folds) * len(totals))
                complete &= (counts.reshape(len(folds), -1) < totals)[:, 1:].all(axis=1)
            else:
                keys, counts = np.unique(keys[small[keys % len(totals)]], return_counts=True)
                complete[keys[counts == totals[keys % len(totals)]] // len(totals)] = False
        return complete

    def split(self, job: Job, fold: int) -> tuple[ModelData, NewRows] | None:
        """A fold's training data and held-out rows, or None if it would learn other columns."""
        if self.sharing != "fixed" and not (self.sharing == "scaled" and self.rescaled):
            return None
        rows = self._fitted_among(self._analysis_rows(job, fold))
        if not len(rows) or not self._has_all_cells(rows):
            return None
        held_out = job.folds.assessment(fold)
        predictable = self.predictable[held_out]
        without_outcome = self.encoding.model_data(self.data.design, self.data.offset)
        new = NewRows(without_outcome.take(held_out[predictable]), predictable)
        return self.data.take(rows), new

    def _analysis_rows(self, job: Job, fold: int) -> Ints:
        rows = job.folds.analysis(fold)
        if self.sampler is None:
            return rows
        classes = np.fmax(job.task.y.take(rows), -1).astype(np.int64)
        return rows.take(self.sampler.sample_rows(classes, job.fold_seed(fold)))

    def _fitted_among(self, rows: Ints) -> Ints:
        return rows if self.fitted.all() else rows[self.fitted[rows]]

    @cached_property
    def _cell_counts(self) -> list[int]:
        return [int(codes.max()) for codes in self.cells]

    def _has_all_cells(self, rows: Ints) -> bool:
        def shows(codes: Ints, count: int) -> bool:
            # The first rows are usually enough.
            seen = (np.bincount(codes[some])[1:] for some in (rows[: 16 * count], rows))
            return any(np.count_nonzero(sizes) == count for sizes in seen)

        return all(map(shows, self.cells, self._cell_counts)) and (
            not self.rescaled or _all_vary(self.data.x, self._fitted_among(rows))
        )


def _all_vary(x: Floats, rows: Ints) -> bool:
    if not len(rows):
        return False
    sample = x[rows[:: len(rows) // 16 + 1]]
    doubtful = np.flatnonzero((sample == sample[0]).all(axis=0))
    return all((x[:, column].take(rows) != sample[0, column]).any() for column in doubtful)


def may_share(task: Task, preprocessor: Preprocessor) -> bool:
    """Whether it is worth encoding every row, to see if the folds can share them."""
    if not isinstance(preprocessor, Recipe):
        return task.terms is not None and _serves(task, task.terms.sharing)
    if preprocessor.resamples_rows and (task.weights is not None or not task.outcome.classes):
        return False
    return preprocessor.may_share


def _serves(task: Task, sharing: str) -> bool:
    same_span = sharing in ("scaled", "filled", "span") and task.plan.spec.engine.span_invariant
    return sharing == "fixed" or same_span or _rescales(task, sharing)


def _rescales(task: Task, sharing: str) -> bool:
    """Whether the folds' columns differ only in what the engine undoes, and in their fills."""
    return sharing in ("scaled", "filled") and task.plan.spec.engine.scale_invariant


def share(job: Job, preprocessor: Preprocessor, *, check: bool) -> Shared | None:
    """Every row encoded with no sampling, if all folds can share them."""

    def attempt(learned: Preprocessor, *, unscaled: bool = False) -> Shared | None:
        with collecting() as notes:
            training = learn_encoding(job.task, learned, None, job.seed, check=check)
            shared = None if notes else _shared(job.task, preprocessor, training)
        return None if shared and unscaled and _needs_scaling(shared.data.x) else shared

    if not isinstance(preprocessor, Recipe):
        return attempt(preprocessor)
    recipe = preprocessor.without_sampling()
    if _serves(job.task, "scaled") and (steps := without_scaling(recipe.steps)) != recipe.steps:
        # An error must come from the real steps, which word it.
        with suppress(TidycvError):
            if shared := attempt(evolve(recipe, steps=steps), unscaled=True):
                return shared
    return attempt(recipe)


@np.errstate(all="ignore")
def _needs_scaling(x: Floats) -> bool:
    """Whether a column is constant, or so far off that a model might not read it as if scaled."""
    sizes = np.sqrt(np.vecdot(x.T, x.T) / len(x))
    # Neither is more than the range. The second serves a column that is mostly one value.
    widths = np.maximum(np.ptp(x[:: len(x) // 16 + 1], axis=0), np.abs(sizes - np.abs(x[0])))
    usual = (sizes < _WIDEST_SIZE) & (sizes > 1 / _WIDEST_SIZE)
    return not (usual & (widths > _LEAST_WIDTH * sizes)).all()


def _shared(task: Task, preprocessor: Preprocessor, training: Training) -> Shared | None:
    sampler = None
    if isinstance(preprocessor, Recipe):
        assert training.encoding.recipe is not None
        sharing: str = preprocessor.sharing_given(training.encoding.recipe)
        sampler = preprocessor if preprocessor.resamples_rows else None
    else:
        assert task.terms is not None
        sharing = task.terms.sharing
    if not _serves(task, sharing):
        return None
    data, fitted, encoding = training.encoded, training.complete, training.encoding
    same_rows = np.array_equal(training.rows, np.arange(task.frame.height))
    if not same_rows or not (data.y is task.y or np.array_equal(data.y, task.y, equal_nan=True)):
        return None
    if sharing != "fixed" and _is_squashed(data, fitted):
        return None
    predictable = _predictable_rows(task, training)
    if predictable is None:
        return None
    sources = encoding.encoder.cells(training.design)
    if encoding.recipe is not None:
        sources += encoding.recipe.category_sources
    if task.outcome.classes:
        # Folds of one class must fail as plain fits do.
        if np.ptp(task.y[fitted]) == 0:
            return None
        sources.append(np.where(fitted, task.y, -1).astype(np.int64))
    known = [cells for codes in sources if (cells := _fitted_cells(codes, fitted)) is not None]
    imputed = find_imputed(task, training)
    if len(known) < len(sources) or imputed is None:
        return None
    if not predictable.all():
        data = _with_stand_ins(data, predictable, fitted)
    rescaled = _rescales(task, sharing)
    return Shared(
        encoding, data, fitted, predictable, tuple(known), sharing, rescaled, sampler, imputed
    )


def _is_squashed(data: ModelData, fitted: Bools) -> bool:
    """Whether centring on an extreme row has cost the others digits that their own fold keeps."""
    rows = np.flatnonzero(fitted)
    sample = np.sort(data.take(rows[:: len(rows) // 64 + 1]).x, axis=0)
    gaps = sample[1:] - sample[:-1]
    tiny = (gaps > 0) & (gaps < _LEAST_GAP * np.abs(sample[1:]))
    return bool((2 * tiny.sum(axis=0) >= np.maximum((gaps > 0).sum(axis=0), 1)).any())


def _predictable_rows(task: Task, training: Training) -> Bools | None:
    """None where a row that is not fitted would get a note, which only its own fold can word."""
    others = np.flatnonzero(~task.usable)
    if not len(others):
        return training.complete
    predictable = training.complete.copy()
    with collecting() as notes:
        predictable[others] = training.encoding.encode(task.rows_of(others)).predictable
    return None if notes else predictable


def _fitted_cells(codes: Ints, fitted: Bools) -> Ints | None:
    """Cells numbered from 1, with 0 for rows that are not fitted; None if a cell has only those."""
    if codes.min(initial=0) == NOVEL:
        return None
    shifted = codes + 1
    occurring = np.bincount(shifted) > 0
    if fitted.all() and occurring[1:].all():
        return shifted
    in_fit = np.bincount(shifted[fitted], minlength=len(occurring)) > 0
    if (occurring != in_fit)[1:].any():
        return None
    in_fit[0] = False
    return np.where(fitted, np.cumsum(in_fit)[shifted], 0)


def _with_stand_ins(data: ModelData, predictable: Bools, fitted: Bools) -> ModelData:
    """Give unpredictable rows real rows' values, so that sums over all rows stay finite."""
    x, sources, lacking = data.design, np.arange(len(data)), np.flatnonzero(~predictable)
    sources[lacking] = np.resize(np.flatnonzero(fitted), len(lacking))
    if isinstance(x, Lines):
        x = x.take(sources)
    else:
        x = x if x.flags.writeable else x.copy()
        x[lacking] = x[sources[lacking]]
    return evolve(data, x=x, offset=None if data.offset is None else data.offset[sources])
