"""The design matrix as the solvers see it: centred, with its intercept, a block at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import gather_rows
from tidycv.pieces import cached_slices, each_piece

INTERCEPT = "(Intercept)"


def spans(count: int, width: int) -> list[slice]:
    """Cut `count` rows of `width` cells into even, cache-sized runs."""
    # Wide blocks need many rows for a matrix product to reach full speed.
    return cached_slices(count, width, min(8 * width, 4096))


def sum_terms(terms: Floats) -> Floats:
    """Sum down each column in order. BLAS would give equal rows unequal last digits."""
    if terms.shape[1] == 1 and len(terms):
        return np.add.accumulate(terms)[-1]  # numpy sums a lone column in another order
    return np.add.reduce(terms, axis=0)


@frozen(eq=False)
class Basis:
    """Some columns of `x`, less their `centre`, after a column of ones if there is an intercept.

    Coefficients are held on this basis, where a column such as 1e6 + noise costs no accuracy.
    """

    columns: Ints
    centre: Floats
    intercept: bool

    @classmethod
    def centred(cls, x: Floats, intercept: bool, weights: Floats | None = None) -> Basis:
        """Every column. Without an intercept, centring would change the model."""
        if not intercept:
            centre = np.zeros(x.shape[1])
        elif weights is None:
            centre = np.add.reduce(x, axis=0) / len(x)
        else:
            centre = weights @ x / weights.sum()
        return cls(np.arange(x.shape[1]), centre, intercept)

    @property
    def size(self) -> int:
        return len(self.columns) + self.intercept

    def keep(self, positions: Ints) -> Basis:
        """The basis of these coefficients, which ascend and include any intercept."""
        chosen = positions[int(self.intercept) :] - self.intercept
        return Basis(self.columns[chosen], self.centre[chosen], self.intercept)

    def block(self, x: Floats, rows: slice | Ints, spare: int = 0) -> Floats:
        """A new array with a line for each coefficient, then `spare` lines left unset."""
        source = (x[rows] if isinstance(rows, slice) else gather_rows(x, rows)).T
        if len(self.columns) < len(source):
            source = source[self.columns]
        block = np.empty((self.size + spare, source.shape[1]), x.dtype)
        first = int(self.intercept)
        block[:first] = 1.0
        np.subtract(source, self.centre.astype(x.dtype)[:, None], out=block[first : self.size])
        return block

    def gather(self, x: Floats, rows: Ints, out: Floats) -> None:
        """Put `block` in `out`, for many rows of a basis that has every column."""
        if not x.flags.f_contiguous:
            for some in spans(len(rows), self.size):
                out[:, some] = self.block(x, rows[some])
            return
        lines, centre = out[int(self.intercept) :], self.centre.astype(x.dtype)[:, None]
        out[: int(self.intercept)] = 1

        def fill(some: slice) -> None:
            # In its default mode, `take` would fill a buffer first.
            own = x.T[some].take(rows, axis=1, out=lines[some], mode="wrap")
            own -= centre[some]

        list(each_piece(fill, cached_slices(len(lines), len(rows))))

    def blocks(self, x: Floats, spare: int = 0) -> Iterator[tuple[slice, Floats]]:
        """All the rows, a block at a time."""
        for rows in spans(len(x), self.size + spare):
            yield rows, self.block(x, rows, spare)

    def combine(self, x: Floats, coefficients: Floats, offset: Floats | None = None) -> Floats:
        """The linear predictor. Identical rows get identical values, wherever they stand."""
        values = np.empty(len(x))
        for rows, block in self.blocks(x):
            block *= coefficients[:, None]
            values[rows] = sum_terms(block)
        return values if offset is None else values + offset

    def shifts(self) -> Floats | None:
        """What was taken from each coefficient's column; None if nothing was centred."""
        return np.concatenate([[0.0], self.centre]) if self.intercept else None

    def uncentring(self) -> Floats:
        """The matrix that turns coefficients on this basis into those of the raw columns."""
        matrix = np.eye(self.size)
        if self.intercept:
            matrix[0, 1:] = -self.centre
        return matrix
