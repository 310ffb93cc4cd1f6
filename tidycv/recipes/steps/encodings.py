"""Steps that replace a category with numbers."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from attrs import astuple, frozen

from tidycv.arguments import check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError, UsageError
from tidycv.frames import MISSING, NOVEL, to_factor
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    LABELS,
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    argument,
    flag,
    nothing_to_learn,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.steps.dummies import indicator_names
from tidycv.recipes.table import OUTCOME, Columns, Table


@frozen(eq=False)
class Numbered(Transform):
    levels: tuple[str, ...]
    first: int

    def apply(self, table: Table) -> Columns:
        codes = table.coded(self.name, self.levels)
        novel = 0 if self.first else len(self.levels)
        values = np.where(codes == NOVEL, novel, codes + self.first)
        return {self.name: np.where(codes == MISSING, np.nan, values)}

    def facts(self) -> Facts:
        return [
            {"terms": self.name, "level": level, "value": value}
            for value, level in enumerate(self.levels, self.first)
        ]


@frozen(eq=False, repr=False)
class Integer(Step):
    name = "integer"
    accepts = (*LABELS, "numeric")
    zero_based: Any = flag()

    def learn_column(self, table: Table, name: str) -> Transform:
        return Numbered((name,), table.factor(name).levels, 0 if self.zero_based else 1)


@frozen(eq=False)
class TargetMeans(Transform):
    """`means` has a row for each column made: a value for each level, then the overall mean."""

    levels: tuple[str, ...]
    columns: tuple[str, ...]
    means: Floats
    cross_fitted: Floats

    def apply(self, table: Table) -> Columns:
        # MISSING, as an index, is the overall mean's place.
        codes = np.maximum(table.coded(self.name, self.levels), MISSING)
        return {name: means[codes] for name, means in zip(self.columns, self.means, strict=True)}

    def train(self, table: Table) -> Columns:
        return dict(zip(self.columns, self.cross_fitted, strict=True))

    def removes(self) -> tuple[str, ...]:
        return self.inputs

    def facts(self) -> Facts:
        return [
            {"terms": name, "level": level, "value": value}
            for name, means in zip(self.columns, self.means.tolist(), strict=True)
            for level, value in zip((*self.levels, "..new"), means, strict=True)
        ]


@frozen(eq=False)
class _Cells:
    """The outcome's count, mean and sum of squares in each pair of inner fold and level."""

    folds: Ints
    levels: Ints
    counts: Ints
    means: Floats
    squares: Floats

    @classmethod
    def of(cls, keys: Ints, target: Floats, size: int) -> "_Cells":
        """A row's key is its fold times `size + 1`, plus its level, or `size` if it has none."""
        if not (known := ~np.isnan(target)).all():
            keys, target = keys[known], target[known]
        keys, cell = _ranks(keys)
        counts = np.bincount(cell)
        means = np.bincount(cell, target) / counts
        squares = np.asarray(np.bincount(cell, (target - means[cell]) ** 2), dtype=np.float64)
        return cls(keys // (size + 1), keys % (size + 1), counts, means, squares)

    def without(self, fold: int) -> "_Cells":
        kept = self.folds != fold
        return _Cells(*(values[kept] for values in astuple(self, recurse=False)))


@frozen(eq=False, repr=False)
class TargetEncode(Step):
    name = "target_encode"
    accepts = LABELS
    local = False
    smoothing: Any = argument(check_number, 0, optional=True)
    folds: Any = argument(check_count, 2)

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        classes, targets = _targets(table)
        folds = self._inner_folds(table, names, context)
        count = int(folds.max()) + 1
        for name in names:
            if table.roles[name] == OUTCOME:
                raise UsageError(f"It cannot encode the outcome {name!r}. Select predictors only.")
            factor = table.factor(name)
            size = len(factor.levels)
            keys = folds * (size + 1) + np.where(factor.codes < 0, size, factor.codes)
            means = np.empty((len(targets), size + 1))
            fitted = np.empty((len(targets), table.height))
            for index, target in enumerate(targets):
                cells = _Cells.of(keys, target, size)
                means[index] = self._means(cells, size)
                by_fold = np.array([self._means(cells.without(f), size) for f in range(count)])
                fitted[index] = by_fold.take(keys)
            columns = indicator_names(name, classes) if len(classes) > 1 else (name,)
            yield TargetMeans((name,), factor.levels, columns, means, fitted)

    def _inner_folds(self, table: Table, names: list[str], context: Context) -> Ints:
        origin = table.origin
        if context.units is not None:
            units = context.units if origin is None else context.units[origin]
        elif origin is None:
            units = _copies(table, names)
        else:
            _, first, source = np.unique(origin, return_index=True, return_inverse=True)
            units = _copies(table, names)[first][source]
        distinct, unit = _ranks(units)
        if len(distinct) < 2:
            raise DataError(
                "It needs two or more training rows or groups, since each is encoded from the "
                "others. Use more data, or step_dummy()."
            )
        return context.generator().permutation(len(distinct))[unit] % self.folds

    def _means(self, cells: _Cells, size: int) -> Floats:
        rows = cells.counts.sum()
        if not rows:
            return np.full(size + 1, np.nan)
        overall = cells.counts @ cells.means / rows
        centred = cells.means - overall
        counts = np.bincount(cells.levels, cells.counts, size + 1)
        shifts = np.bincount(cells.levels, cells.counts * centred, size + 1) / np.maximum(counts, 1)
        counts[size] = 0
        prior = self.smoothing
        if prior is None:
            spread = (cells.squares.sum() + cells.counts @ centred**2) / rows
            residuals = cells.squares + cells.counts * (centred - shifts[cells.levels]) ** 2
            prior = _prior_rows(counts, shifts, spread, residuals[cells.levels < size].sum())
        return overall + shifts * counts / np.maximum(counts + prior, 1e-300)


def _ranks(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys and each one's place among them, found without sorting."""
    used = np.bincount(keys) > 0
    return np.flatnonzero(used), (used.cumsum() - 1)[keys]


def _copies(table: Table, encoded: list[str]) -> Ints:
    """For each row, the first row that it is a copy of, as after a bootstrap."""

    def first_equal(names: list[str]) -> tuple[Ints, int]:
        hashes = table.frame(names).hash_rows().to_numpy()
        _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
        return first[group], len(first)

    names = [name for name in table.columns if table.kind(name) != "other"]
    # One measured column usually shows that there are none.
    for name in [name for name in names if table.dtype(name).is_float()][:3]:
        ordered = np.sort(table.series(name).to_numpy())
        if (ordered[1:] > ordered[:-1]).all():
            return np.arange(table.height)
    first, distinct = first_equal(names)
    others = [name for name in names if name not in encoded]
    # Unless the other columns tell rows apart, equal rows are chance. Holding those out together
    # would take one outcome out of a level, and its encoding would then give that outcome away.
    if distinct < table.height and others and first_equal(others)[1] >= 0.9 * distinct:
        return first
    return np.arange(table.height)


def _prior_rows(counts: Ints, shifts: Floats, spread: float, residual: float) -> float:
    """Variance within levels over variance between them, by one-way analysis of variance."""
    rows, levels = counts.sum(), np.count_nonzero(counts)
    if levels < 2:
        return np.inf
    within = residual / (rows - levels) if rows > levels else spread
    explained = counts @ (shifts - counts @ shifts / rows) ** 2
    between = (explained - (levels - 1) * within) / (rows - counts @ counts / rows)
    return within / between if between > 0 else np.inf


def _targets(table: Table) -> tuple[tuple[str, ...], list[Floats]]:
    outcome = table.outcome()
    if table.missing(outcome).all():
        raise nothing_to_learn(outcome)
    if table.kind(outcome) == "numeric":
        return (), [table.floats(outcome)]
    factor = to_factor(table.series(outcome))
    first = 1 if len(factor.levels) == 2 else 0
    shares = [
        np.where(factor.codes < 0, np.nan, factor.codes == code)
        for code in range(first, len(factor.levels))
    ]
    return factor.levels[first:], shares


class EncodingSteps(TakesSteps):
    """Numbers for categories."""

    __slots__ = ()

    def step_integer(self, *columns: Selection, zero_based: bool = False) -> Self:
        """Number the levels from 1, with 0 for a new level.

        With `zero_based`, they run from 0, and a new level comes after the last.
        """
        return self._add(Integer, columns, zero_based)

    def step_target_encode(
        self, *columns: Selection, smoothing: float | Tune | None = None, folds: int | Tune = 5
    ) -> Self:
        """Replace each level with its mean outcome, shrunk towards the overall mean.

        Training rows are cross-fitted: each gets the means of the other inner folds, so its own
        outcome never reaches its predictors. New and missing levels get the overall mean. Two
        classes give the share of the second; more give one column for each class.

        Parameters
        ----------
        smoothing
            How many rows the overall mean counts for in each level. By default it is estimated,
            as the variance within levels over the variance between them.
        folds
            The number of inner folds.
        """
        return self._add(TargetEncode, columns, smoothing, folds)
