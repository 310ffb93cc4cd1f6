"""What an engine is given: arrays, and the names needed to report on them."""

from __future__ import annotations

from typing import Literal

from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.lines import Lines, Matrix, written_out

Mode = Literal["regression", "classification"]
WeightKind = Literal["frequency", "precision", "sampling"]


def gather_rows(x: Floats, rows: Ints) -> Floats:
    """These rows of a matrix, read in its own memory order."""
    return x.T.take(rows, axis=1).T if x.flags.f_contiguous else x.take(rows, axis=0)


@frozen(eq=False, kw_only=True)
class ModelData:
    """Encoded rows. Engines never write to these arrays, and take `x` in either memory order.

    `x` has no intercept column, and may have no columns at all. It holds NaN only for an engine
    that `keeps_missing`. `terms` names the formula term behind each column.

    `y` is numeric, or holds positions in `classes` (as floats). A class may have no rows.
    `event` is the class whose log-odds a binary model gives. With `cbind(successes, failures)`,
    `y` is the share of successes, `trials` their total, and `classes` is empty.
    New data has an empty `y`.
    """

    _x: Matrix
    names: tuple[str, ...]
    terms: tuple[str, ...]
    intercept: bool = True
    offset: Floats | None = None
    y: Floats
    outcome: str = "y"
    classes: tuple[str, ...] = ()
    event: int = 1
    trials: Floats | None = None
    weights: Floats | None = None
    weight_kind: WeightKind | None = None

    @property
    def x(self) -> Floats:
        return written_out(self._x)

    @property
    def design(self) -> Matrix:
        """`x` as it is held: the indicators of large factors may not have been written out."""
        return self._x

    @property
    def mode(self) -> Mode:
        return "classification" if self.classes else "regression"

    def __len__(self) -> int:
        return self._x.shape[0]

    def take(self, rows: Ints) -> ModelData:
        """These rows, in this order."""

        def pick(values: Floats | None) -> Floats | None:
            return None if values is None else values[rows]

        return evolve(
            self,
            x=x.take(rows) if isinstance(x := self._x, Lines) else gather_rows(x, rows),
            y=self.y[rows] if len(self.y) else self.y,
            offset=pick(self.offset),
            trials=pick(self.trials),
            weights=pick(self.weights),
        )

    def select(self, columns: Ints | None) -> ModelData:
        """These columns, in this order; None keeps them all."""
        if columns is None:
            return self
        return evolve(
            self,
            x=x.select(columns) if isinstance(x := self._x, Lines) else x[:, columns],
            names=tuple(self.names[column] for column in columns),
            terms=tuple(self.terms[column] for column in columns),
        )
