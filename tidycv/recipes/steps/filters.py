"""Steps that remove columns."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_choice, check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.frames import Factor, unnamed
from tidycv.parameters import Tune
from tidycv.recipes.associations import correlations, dependent_columns, explained_shares
from tidycv.recipes.contract import (
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    argument,
    complete_rows,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import CARRIED, OUTCOME, Columns, Table


@frozen(eq=False)
class Removal(Transform):
    columns: tuple[str, ...]
    fixed: bool = False

    def apply(self, table: Table) -> Columns:
        return {}

    def removes(self) -> tuple[str, ...]:
        return self.columns

    def variation(self) -> Variation:
        return "fixed" if self.fixed else "learned"

    def facts(self) -> Facts:
        return [{"terms": name} for name in self.columns]


@frozen(eq=False, repr=False)
class Remove(Step):
    name = "rm"
    accepts = None
    on_outcome = "ignored"
    shareable = True

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        yield Removal((), tuple(names), fixed=True)


@frozen(eq=False, repr=False)
class Select(Remove):
    name = "select"
    local = False

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        kept = {*names, *table.with_role(OUTCOME), *table.with_role(CARRIED)}
        yield Removal((), tuple(name for name in table.columns if name not in kept), fixed=True)


@frozen(eq=False, repr=False)
class ColumnFilter(Step):
    """The base of the steps that learn which columns to remove. They pass over the outcome."""

    on_outcome = "ignored"

    def unwanted(self, table: Table, names: list[str]) -> list[str]:
        raise NotImplementedError

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        names = [name for name in names if table.roles[name] != OUTCOME]
        yield Removal((), tuple(self.unwanted(table, names)) if names else ())


@frozen(eq=False)
class Constants(Removal):
    """It would be the same for any of its rows in which the `varying` columns still vary."""

    varying: tuple[str, ...] = ()


@frozen(eq=False, repr=False)
class ZeroVariance(Step):
    name = "zv"
    accepts = None
    on_outcome = "ignored"
    shareable = True

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        names = [name for name in names if table.roles[name] != OUTCOME]
        others = [name for name in names if table.kind(name) != "numeric"]
        varies = {name: len(_value_counts(table, name)) > 1 for name in others}
        for some in table.in_blocks([name for name in names if name not in varies]):
            lines = table.lines(some)
            ends = (end.reduce(lines, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
            varies.update(zip(some, np.less(*ends).tolist(), strict=True))
        constant = tuple(name for name in names if not varies[name])
        yield Constants((), constant, True, tuple(name for name in names if varies[name]))


@frozen(eq=False, repr=False)
class NearZeroVariance(ColumnFilter):
    name = "nzv"
    accepts = None
    freq_cut: Any = argument(check_number, 0)
    unique_cut: Any = argument(check_number, 0, 100)

    def unwanted(self, table: Table, names: list[str]) -> list[str]:
        return [name for name in names if self._sparse(_value_counts(table, name), table.height)]

    def _sparse(self, counts: Ints, rows: int) -> bool:
        if len(counts) < 2:
            return True
        second, first = np.partition(counts, -2)[-2:]
        return first / second > self.freq_cut and 100 * len(counts) / rows <= self.unique_cut


@frozen(eq=False, repr=False)
class FilterMissing(ColumnFilter):
    name = "filter_missing"
    accepts = None
    threshold: Any = argument(check_number, 0, 1)

    def unwanted(self, table: Table, names: list[str]) -> list[str]:
        return [name for name in names if table.missing(name).mean() > self.threshold]


@frozen(eq=False, repr=False)
class Correlated(ColumnFilter):
    name = "corr"
    threshold: Any = argument(check_number, 0, 1)
    method: Any = argument(check_choice, ("pearson", "spearman"))

    def unwanted(self, table: Table, names: list[str]) -> list[str]:
        strength = np.abs(correlations(table.matrix(names), ranks=self.method == "spearman"))
        # Rounded, so that rounding error does not break a tie.
        average = strength.mean(axis=0).round(12)
        first, second = np.nonzero(np.triu(strength > self.threshold, 1))
        worse = np.where(average[second] > average[first], second, first)
        return [names[index] for index in np.unique(worse)]


@frozen(eq=False, repr=False)
class LinearCombinations(ColumnFilter):
    name = "lincomb"

    def unwanted(self, table: Table, names: list[str]) -> list[str]:
        return [names[index] for index in dependent_columns(complete_rows(table, names))]


@frozen(eq=False)
class Ranking(Transform):
    """Columns from best to worst, of which the first `k` are kept."""

    ranked: tuple[str, ...]
    scores: Floats
    k: int

    def apply(self, table: Table) -> Columns:
        return {}

    def removes(self) -> tuple[str, ...]:
        return self.beyond(self.k)

    def beyond(self, size: int) -> tuple[str, ...]:
        return self.ranked[size:]

    def facts(self) -> Facts:
        pairs = enumerate(zip(self.ranked, self.scores.tolist(), strict=True))
        return [{"terms": name, "score": score, "kept": i < self.k} for i, (name, score) in pairs]


@frozen(eq=False, repr=False)
class SelectBest(Step):
    name = "select_best"
    flatters = True
    on_outcome = "ignored"
    local = False
    nested = "k"
    k: Any = argument(check_count)

    def target(self, table: Table) -> Floats | Factor:
        """The outcome, as columns are scored against it."""
        outcome = table.outcome()
        return table.floats(outcome) if table.kind(outcome) == "numeric" else table.factor(outcome)

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        outcome, target = table.outcome(), self.target(table)
        names = [name for name in names if name != outcome]
        blocks = (table.lines(some).T for some in table.in_blocks(names))
        scores = np.concatenate([np.empty(0), *explained_shares(blocks, target)])
        order = np.argsort(-scores.round(12), kind="stable")
        yield Ranking((), tuple(names[index] for index in order), scores[order], self.k)


def _value_counts(table: Table, name: str) -> Ints:
    if table.kind(name) == "numeric":
        return np.unique(table.floats(name)[~table.missing(name)], return_counts=True)[1]
    return unnamed(table.series(name)).drop_nulls().value_counts()["count"].to_numpy()


class FilterSteps(TakesSteps):
    """Removing columns. The filters that learn never remove the outcome."""

    __slots__ = ()

    def step_rm(self, *columns: Selection) -> Self:
        """Remove these columns."""
        return self._add(Remove, columns)

    def step_select(self, *columns: Selection) -> Self:
        """Keep these columns and the outcome, and remove the rest."""
        return self._add(Select, columns)

    def step_zv(self, *columns: Selection) -> Self:
        """Remove columns that have only one value in the training rows."""
        return self._add(ZeroVariance, columns)

    def step_nzv(
        self, *columns: Selection, freq_cut: float | Tune = 95 / 5, unique_cut: float | Tune = 10
    ) -> Self:
        """Remove columns that are nearly constant, which takes both of these.

        Parameters
        ----------
        freq_cut
            The commonest value is more than this many times as common as the next.
        unique_cut
            The number of different values is at most this percentage of the rows.
        """
        return self._add(NearZeroVariance, columns, freq_cut, unique_cut)

    def step_filter_missing(self, *columns: Selection, threshold: float | Tune = 0.1) -> Self:
        """Remove columns that are missing in more than `threshold` of the training rows."""
        return self._add(FilterMissing, columns, threshold)

    def step_corr(
        self, *columns: Selection, threshold: float | Tune = 0.9, method: str = "pearson"
    ) -> Self:
        """Of each pair correlated beyond `threshold`, remove the one more correlated with all.

        `method` is pearson or spearman. Each pair uses the rows that have both values.
        """
        return self._add(Correlated, columns, threshold, method)

    def step_lincomb(self, *columns: Selection) -> Self:
        """Remove columns that are exact linear combinations of earlier ones."""
        return self._add(LinearCombinations, columns)

    def step_select_best(self, *columns: Selection, k: int | Tune) -> Self:
        """Of these numeric columns, keep the `k` that are most related to the outcome.

        Each is scored alone: by its squared correlation with a numeric outcome, or by the share
        of its variance that lies between the classes. With no missing values that is the order of
        the F test. In resampling the choice is made again in each fold, so scores stay honest.
        """
        return self._add(SelectBest, columns, k)
