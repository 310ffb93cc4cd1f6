"""What an engine is given: arrays, and the names needed to report on them."""

from __future__ import annotations

from typing import Literal

from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints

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

    x: Floats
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
    def mode(self) -> Mode:
        return "classification" if self.classes else "regression"

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Ints) -> ModelData:
        """These rows, in this order."""

        def pick(values: Floats | None) -> Floats | None:
            return None if values is None else values[rows]

        return evolve(
            self,
            x=gather_rows(self.x, rows),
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
            x=self.x[:, columns],
            names=tuple(self.names[column] for column in columns),
            terms=tuple(self.terms[column] for column in columns),
        )
