"""Products of columns."""

import itertools
import math
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any, Self

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Ints
from tidycv.errors import DataError, UsageError, counted, listing
from tidycv.formula import parse_formula
from tidycv.frames import MISSING
from tidycv.limits import DESIGN_BYTES, FORMULA_TERMS, check_limit
from tidycv.notes import note
from tidycv.recipes.contract import (
    NUMBERS,
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    checked,
    flag,
    text,
)
from tidycv.recipes.selection import Names, Selection, Selector, as_selector
from tidycv.recipes.table import PREDICTOR, Columns, Table

_OUTCOME_OR_SELECTOR = re.compile(r"^\s*[^\s`~][^`~]*~|(_with|contains|matches|_predictors)\(")
_FIX = "Interact fewer columns, or pool rare levels first with step_other()."


@frozen(eq=False)
class Cells:
    """The combinations of levels that some products of indicators tell apart."""

    # For each dummy-coded column, its key in `Table.codes` and the levels that are multiplied.
    sources: tuple[tuple[tuple[str, ...], tuple[int, ...]], ...]

    def of(self, table: Table) -> Ints:
        """Each row's cell, or `MISSING`."""
        cells, known = np.zeros(table.height, dtype=np.int64), np.ones(table.height, dtype=bool)
        for key, levels in self.sources:
            codes = table.codes[key]
            places = np.zeros(max(codes.max(initial=0), *levels) + 1, dtype=np.int64)
            places[list(levels)] = np.arange(1, len(levels) + 1)
            cells = cells * (len(levels) + 1) + places[codes]
            known &= codes >= 0
        return np.where(known, cells, MISSING)


@frozen(eq=False)
class Products(Transform):
    terms: tuple[tuple[str, ...], ...]
    sep: str
    filled: tuple[tuple[Cells, Ints], ...]

    guards = True

    def apply(self, table: Table) -> Columns:
        for cells, seen in self.filled:
            found = cells.of(table)
            empty = (found >= 0) & ~np.isin(found, seen)
            table.codes[(repr(cells.sources),)] = np.where(
                empty | (found < 0), MISSING, np.searchsorted(seen, found)
            )
            if empty.any():
                table.withhold(empty)
                note(
                    "novel-level",
                    f"Columns {listing(key[0] for key, _ in cells.sources)} have a combination of "
                    f"levels with no training rows, in {counted(int(empty.sum()), 'row')}. Those "
                    "rows predict null. To predict them, pool rare levels or drop the interaction.",
                )
        values = {name: table.floats(name) for name in self.inputs}
        return {
            self.sep.join(term): reduce(np.multiply, (values[name] for name in term))
            for term in self.terms
        }

    def variation(self) -> Variation:
        return "fixed"

    def facts(self) -> Facts:
        return [{"terms": ":".join(term)} for term in self.terms]


@frozen(eq=False, repr=False)
class Interact(Step):
    name = "interact"
    shareable = True
    local = False
    # A formula, or the selections to cross.
    crossing: str | tuple[Selector, ...]
    sep: Any = text()
    keep_original_cols: Any = flag()

    def terms(self) -> str:
        if isinstance(self.crossing, str):
            return self.crossing
        return " : ".join(f"({selector!r})" for selector in self.crossing)

    def arguments(self) -> dict[str, Any]:
        return {"sep": self.sep, "keep_original_cols": self.keep_original_cols}

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        if isinstance(self.crossing, str):
            terms = _formula_terms(self.crossing, table)
        else:
            terms = _crossed_terms([checked(part, table, NUMBERS) for part in self.crossing])
        size = 8 * len(terms) * table.height
        check_limit("The bytes of the interactions", size, DESIGN_BYTES, _FIX)
        if len({self.sep.join(term) for term in terms}) < len(terms):
            raise DataError("Two of its products would have the same name. Give another `sep`.")
        if terms:
            inputs = tuple(dict.fromkeys(name for term in terms for name in term))
            yield Products(inputs, tuple(terms), self.sep, _filled_cells(terms, table))


def _formula_terms(formula: str, table: Table) -> list[tuple[str, ...]]:
    parsed = parse_formula(formula)
    try:
        terms = parsed.expand(dict.fromkeys(table.with_role(PREDICTOR), pl.Float64()))
    except DataError:
        # It names something besides a predictor, which the checks below explain better.
        terms = parsed.expand(dict.fromkeys([*table.columns, *table.removed], pl.Float64()))
    products = [tuple(terms.variables_of(label)) for label in terms.labels]
    products = [term for term in products if len(term) > 1]
    if not products:
        raise UsageError(f"{formula!r} has no interaction. Join columns with a colon: 'a:b'.")
    checked(Names(tuple(name for term in products for name in term)), table, NUMBERS)
    return products


def _crossed_terms(selections: list[list[str]]) -> list[tuple[str, ...]]:
    count = math.prod(map(len, selections))
    check_limit("The number of interactions", count, FORMULA_TERMS, _FIX)
    terms: dict[frozenset[str], tuple[str, ...]] = {}
    for term in itertools.product(*selections):
        if len(set(term)) == len(term):
            terms.setdefault(frozenset(term), term)
    return list(terms.values())


def _filled_cells(terms: list[tuple[str, ...]], table: Table) -> tuple[tuple[Cells, Ints], ...]:
    groups: dict[frozenset[tuple[str, ...]], dict[tuple[str, ...], set[int]]] = {}
    for term in terms:
        parts = [table.indicators[name] for name in term if name in table.indicators]
        keys = frozenset(key for key, _ in parts)
        if len(keys) > 1:
            for key, level in parts:
                groups.setdefault(keys, {}).setdefault(key, set()).add(level)
    filled = []
    for group in groups.values():
        cells = Cells(tuple((key, tuple(sorted(levels))) for key, levels in group.items()))
        found = np.unique(cells.of(table))
        filled.append((cells, found[found >= 0]))
    return tuple(filled)


class InteractionSteps(TakesSteps):
    """Interactions."""

    __slots__ = ()

    def step_interact(
        self,
        terms: Selection,
        *others: Selection,
        sep: str = "_x_",
        keep_original_cols: bool = True,
    ) -> Self:
        """Add products of numeric columns, named like `age_x_sex_male`. Dummy-code first.

        A row whose combination of interacted levels had no training rows predicts null.

        Parameters
        ----------
        terms, others
            A formula such as `"a:b + a:c"` or `"~ (a + b + c)^2"`, or two or more selections to
            cross, as in `step_interact("age", starts_with("sex_"))`.
        sep
            What joins the names.
        keep_original_cols
            Keep the columns that were multiplied.
        """
        crossing: str | tuple[Selector, ...]
        if others:
            crossing = tuple(as_selector(part) for part in (terms, *others))
        elif isinstance(terms, str) and not _OUTCOME_OR_SELECTOR.search(terms):
            crossing = f"~ {terms.strip().removeprefix('~').strip()}"
            parse_formula(crossing)
        else:
            raise UsageError(
                "step_interact() takes a formula of column names with no outcome, such as 'a:b', "
                "or two selections to cross, such as step_interact('a', starts_with('b_'))."
            )
        return self._add(Interact, [], crossing, sep, keep_original_cols)
