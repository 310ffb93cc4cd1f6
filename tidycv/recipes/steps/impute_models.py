"""Steps that fill missing values from a row's other columns."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from attrs import evolve, field, frozen

from tidycv.arguments import check_count
from tidycv.arrays import Bools, Floats
from tidycv.errors import DataError, counted, listing
from tidycv.frames import MISSING, Factor
from tidycv.limits import DESIGN_BYTES, check_limit
from tidycv.nearest.gower import gower_nearest
from tidycv.notes import note
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    NUMBERS,
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    argument,
    checked,
    nothing_to_learn,
)
from tidycv.recipes.regression import Design
from tidycv.recipes.selection import Selection, Selector, as_selector
from tidycv.recipes.selectors import all_predictors
from tidycv.recipes.table import PREDICTOR, Columns, Table

_USABLE = (*NUMBERS, "categorical")


@frozen(eq=False)
class Imputed(Transform):
    """The base of both imputers. All `targets` are filled from the values as they came in."""

    targets: tuple[str, ...]
    helpers: tuple[str, ...]
    # The levels of the categorical inputs, and the targets that were integers.
    levels: dict[str, tuple[str, ...]]
    whole: frozenset[str]
    # The training rows, with categories as codes.
    reference: dict[str, Floats]

    def estimate(self, name: str, helpers: dict[str, Floats], count: int) -> Floats:
        """Values of `name` for `count` rows, from their helpers; NaN where there is none."""
        raise NotImplementedError

    def apply(self, table: Table) -> Columns:
        values = _as_numbers(table, self.inputs, self.levels)
        made: Columns = {}
        for name in self.targets:
            rows, filled = np.flatnonzero(np.isnan(values[name])), values[name].copy()
            if len(rows):
                helpers = {other: values[other][rows] for other in self.helpers if other != name}
                estimates = self.estimate(name, helpers, len(rows))
                filled[rows] = np.round(estimates) if name in self.whole else estimates
                if left := int(np.isnan(estimates).sum()):
                    note(
                        "not-imputed",
                        f"Column {name!r} is still missing in {counted(left, 'row')}, where the "
                        "columns to impute with are missing or new. Impute those first.",
                    )
            made[name] = filled
            if name in self.levels:
                factor = table.extended(name, self.levels[name])
                codes = factor.codes.copy()
                codes[rows] = np.nan_to_num(filled[rows], nan=MISSING)
                made[name] = Factor(codes, factor.levels)
        return made


@frozen(eq=False)
class Neighbours(Imputed):
    count: int

    def estimate(self, name: str, helpers: dict[str, Floats], count: int) -> Floats:
        known = np.flatnonzero(~np.isnan(self.reference[name]))
        spans = {other: span for other in helpers if (span := self._spans[other]) > 0}
        if not spans:
            return np.full(count, np.nan)
        ours = np.array([helpers[other] / span for other, span in spans.items()])
        theirs = np.array([self.reference[other][known] / span for other, span in spans.items()])
        distances, donors = gower_nearest(ours, theirs, min(self.count, len(known)))
        return self._vote(name, self.reference[name][known[donors]], np.isfinite(distances))

    def facts(self) -> Facts:
        return [
            {"terms": name, "predictors": other, "neighbors": self.count}
            for name in self.targets
            for other in self.helpers
            if other != name
        ]

    @cached_property
    def _spans(self) -> dict[str, float]:
        return {
            name: 1.0 if name in self.levels else np.fmax.reduce(values) - np.fmin.reduce(values)
            for name, values in self.reference.items()
        }

    def _vote(self, name: str, values: Floats, voting: Bools) -> Floats:
        """Each row's mean or commonest level, over the neighbours that share a column with it."""
        if name in self.levels:
            votes = (
                np.bincount(row[has].astype(np.int64), minlength=1)
                for row, has in zip(values, voting, strict=True)
            )
            result = np.array([counts.argmax() for counts in votes])
        else:
            result = (values * voting).sum(axis=1) / np.maximum(voting.sum(axis=1), 1)
        return np.where(voting.any(axis=1), result, np.nan)


@frozen(eq=False)
class Regressions(Imputed):
    # For each target: its intercept and slopes.
    models: dict[str, tuple[float, Floats]] = field(factory=dict)

    def fit(self, name: str) -> tuple[float, Floats]:
        """Least squares of one target on its helpers, over the complete training rows."""
        helpers = {other: self.reference[other] for other in self.helpers if other != name}
        complete = self._usable(helpers) & ~np.isnan(self.reference[name])
        if not complete.any():
            raise DataError(
                f"No training row has {name!r} and all of {listing(helpers)}. "
                "Give `impute_with` columns that are missing less often."
            )
        target = self.reference[name][complete]
        return self._design(helpers, complete).regress(target)

    def estimate(self, name: str, helpers: dict[str, Floats], count: int) -> Floats:
        intercept, slopes = self.models[name]
        usable, estimates = self._usable(helpers), np.full(count, np.nan)
        if usable.any():
            estimates[usable] = self._design(helpers, usable).times(slopes) + intercept
        return estimates

    def facts(self) -> Facts:
        rows = []
        for name, (intercept, slopes) in self.models.items():
            labels = [
                other + level
                for other in self.helpers
                if other != name
                for level in self.levels.get(other, ("", ""))[1:]
            ]
            pairs = zip(["(Intercept)", *labels], [intercept, *slopes], strict=True)
            rows += [{"terms": name, "term": term, "value": float(value)} for term, value in pairs]
        return rows

    def _usable(self, helpers: dict[str, Floats]) -> Bools:
        return np.logical_and.reduce(
            [v >= 0 if name in self.levels else ~np.isnan(v) for name, v in helpers.items()]
        )

    def _design(self, helpers: dict[str, Floats], rows: Bools) -> Design:
        sizes = {name: len(self.levels[name]) for name in helpers if name in self.levels}
        for name, size in sizes.items():
            fix = f"Leave {name!r} out of `impute_with`."
            check_limit("The bytes of its design", 8 * size * len(rows), DESIGN_BYTES, fix)
        return Design.of({name: values[rows] for name, values in helpers.items()}, sizes)


def _as_numbers(
    table: Table, names: tuple[str, ...], levels: dict[str, tuple[str, ...]]
) -> dict[str, Floats]:
    values = {}
    for name in names:
        if name in levels:
            codes = table.coded(name, levels[name])
            values[name] = np.where(codes == MISSING, np.nan, codes)
        else:
            values[name] = table.floats(name)
    return values


@frozen(eq=False, repr=False)
class ImputeFrom(Step):
    """The base of the steps that impute from other columns."""

    on_outcome = "ignored"
    local = False
    impute_with: Selector = field(converter=as_selector)

    def imputer(self, *parts: Any) -> Imputed:
        raise NotImplementedError

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        helpers = tuple(checked(self.impute_with, table, _USABLE, labels=context.check))
        # New data may lack the other roles, so the predictors are imputed on their own.
        groups: list[tuple[str, ...]] = [
            (name,) for name in names if table.roles[name] != PREDICTOR
        ]
        groups.append(tuple(name for name in names if table.roles[name] == PREDICTOR))
        for targets in filter(None, groups):
            for name in targets:
                if table.missing(name).all():
                    raise nothing_to_learn(name)
                if set(helpers) <= {name}:
                    raise DataError(
                        f"There is no other column to impute {name!r} with. Name some in "
                        "`impute_with`, or use step_impute_median() or step_impute_mode()."
                    )
            inputs = tuple(dict.fromkeys(targets + helpers))
            levels = {
                name: table.factor(name).levels
                for name in inputs
                if table.kind(name) in ("categorical", "boolean")
            }
            whole = frozenset(name for name in targets if table.dtype(name).is_integer())
            reference = _as_numbers(table, inputs, levels)
            yield self.imputer(inputs, targets, helpers, levels, whole, reference)


@frozen(eq=False, repr=False)
class ImputeKnn(ImputeFrom):
    name = "impute_knn"
    accepts = _USABLE
    neighbors: Any = argument(check_count)

    def imputer(self, *parts: Any) -> Imputed:
        return Neighbours(*(*parts, self.neighbors))


@frozen(eq=False, repr=False)
class ImputeLinear(ImputeFrom):
    name = "impute_linear"
    accepts = ("numeric", "empty")

    def imputer(self, *parts: Any) -> Imputed:
        unfitted = Regressions(*parts)
        models = {name: unfitted.fit(name) for name in unfitted.targets}
        return evolve(unfitted, models=models, reference={})


class ModelImputeSteps(TakesSteps):
    """Imputation from other columns. An integer column gets rounded values, as in R."""

    __slots__ = ()

    def step_impute_knn(
        self, *columns: Selection, neighbors: int | Tune = 5, impute_with: "Selection | None" = None
    ) -> Self:
        """Fill each gap with the mean, or the commonest level, of the nearest training rows.

        Nearness is Gower's distance over `impute_with` (by default, all predictors), with each
        number scaled by its training range. Ties go to the earlier row.
        """
        helpers = all_predictors() if impute_with is None else impute_with
        return self._add(ImputeKnn, columns, helpers, neighbors)

    def step_impute_linear(
        self, *columns: Selection, impute_with: "Selection | None" = None
    ) -> Self:
        """Fill missing numbers from a regression on `impute_with` (by default, all predictors).

        A row that lacks one of those columns too stays missing, with a note.
        """
        helpers = all_predictors() if impute_with is None else impute_with
        return self._add(ImputeLinear, columns, helpers)
