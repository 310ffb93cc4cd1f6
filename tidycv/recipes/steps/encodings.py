"""Steps that replace a category with numbers."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from attrs import frozen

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
from tidycv.recipes.shrinkage import level_means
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


@frozen(eq=False, repr=False)
class TargetEncode(Step):
    name = "target_encode"
    flatters = True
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
                found = level_means(keys, target, (count, size + 1), self.smoothing)
                means[index], fitted[index] = found[-1], found.take(keys)
            columns = indicator_names(name, classes) if len(classes) > 1 else (name,)
            yield TargetMeans((name,), factor.levels, columns, means, fitted)

    def _inner_folds(self, table: Table, names: list[str], context: Context) -> Ints:
        origin = table.origin
        units: Ints | None
        if context.units is not None:
            units = context.units if origin is None else context.units[origin]
        elif origin is None:
            units = _copies(table, names)
        else:
            _, first, source = np.unique(origin, return_index=True, return_inverse=True)
            copies = _copies(table, names)
            units = (first if copies is None else copies[first])[source]
        count = table.height
        if units is not None:
            distinct, units = _ranks(units)
            count = len(distinct)
        if count < 2:
            raise DataError(
                "It needs two or more training rows or groups, since each is encoded from the "
                "others. Use more data, or step_dummy()."
            )
        folds = np.tile(np.arange(min(self.folds, count)), count // self.folds + 1)[:count]
        context.generator().shuffle(folds)
        return folds if units is None else folds[units]


def _ranks(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys and each one's place among them, found without sorting."""
    used = np.bincount(keys) > 0
    return np.flatnonzero(used), (used.cumsum() - 1)[keys]


def _copies(table: Table, encoded: list[str]) -> Ints | None:
    """For each row, the first row that it is a copy of, as after a bootstrap, if any is."""

    def first_equal(names: list[str]) -> tuple[Ints, int]:
        hashes = table.frame(names).hash_rows().to_numpy()
        _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
        return first[group], len(first)

    names = [name for name in table.columns if table.kind(name) != "other"]
    # One measured column usually shows that there are none.
    for name in [name for name in names if table.dtype(name).is_float()][:3]:
        ordered = np.sort(np.asarray(table.columns[name]))
        if (ordered[1:] > ordered[:-1]).all():
            return None
    first, distinct = first_equal(names)
    others = [name for name in names if name not in encoded]
    # Unless the other columns tell rows apart, equal rows are chance. Holding those out together
    # would take one outcome out of a level, and its encoding would then give that outcome away.
    if distinct < table.height and others and first_equal(others)[1] >= 0.9 * distinct:
        return first
    return None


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
