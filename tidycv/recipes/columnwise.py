"""Steps that treat each numeric column alone, and work on many of them in one array."""

from collections.abc import Container, Iterator
from typing import Self

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Floats
from tidycv.recipes.contract import Context, Step, Transform, nothing_to_learn
from tidycv.recipes.table import Columns, Stack, Table


@frozen(eq=False)
class Columnwise(Transform):
    """It replaces each input from that column alone. `learned` has a row for each input."""

    learned: Floats

    def change(self, lines: Floats) -> Floats:
        """New values, from a line for each input. Do not write to `lines`."""
        raise NotImplementedError

    def idle(self) -> tuple[str, ...]:
        """The inputs whose training rows it leaves as they are."""
        return ()

    def apply(self, table: Table) -> Columns:
        return Stack(self.inputs, self.change(table.lines(self.inputs)))

    def among(self, names: Container[str]) -> Self:
        """The part that changes these columns."""
        kept = [at for at, name in enumerate(self.inputs) if name in names]
        if len(kept) == len(self.inputs):
            return self
        inputs = tuple([self.inputs[at] for at in kept])
        return evolve(self, inputs=inputs, learned=self.learned[kept])


@frozen(eq=False, repr=False)
class ColumnwiseStep(Step):
    """It learns a few statistics from each column's known values."""

    def statistics(self, lines: Floats) -> list[Floats]:
        """Each statistic, for lines that have no gaps."""
        raise NotImplementedError

    def transform(self, table: Table, names: tuple[str, ...], learned: Floats) -> Columnwise:
        """`learned` has a column for each statistic, and last the number of known values."""
        raise NotImplementedError

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        for some in table.in_blocks(names):
            if not table.height:
                raise nothing_to_learn(some[0])
            lines = table.lines(some)
            missing = np.isnan(lines)
            if not missing.any():
                yield self.transform(table, some, self._learned(lines))
                continue
            gappy = np.asarray(missing.any(axis=1))
            parts = [self._learned(lines[~gappy])]
            for at in np.flatnonzero(gappy):
                if not len(known := lines[at].compress(~missing[at])):
                    raise nothing_to_learn(some[at])
                parts.append(self._learned(known[None]))
            places = np.argsort(np.argsort(gappy, kind="stable"))
            yield self.transform(table, some, np.concatenate(parts)[places])

    def _learned(self, lines: Floats) -> Floats:
        return np.array([*self.statistics(lines), np.full(len(lines), lines.shape[1])]).T
