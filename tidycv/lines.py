"""A design with a line for each column, in which a factor's indicators stay codes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.pieces import cached_slices, each_piece, runs

# A narrower set, or fewer cells in all the sets, is as quick to multiply written out.
FEWEST_IN_SET, _FEWEST_CELLS = 8, 2**16
# numpy's `@` keeps Python's lock unless its answer has more cells than this.
_LOCKED_CELLS = 500
_TILE, _WIDE = 8, 32
# A dot product of fewer terms costs more to call than to work out.
_FEWEST_IN_DOT = 24


def sets_pay(rows: int, in_sets: int, columns: int) -> bool:
    """Whether a design with so many of its columns in sets is better held as `Lines`."""
    return 2 * in_sets >= columns > 0 and rows * in_sets >= _FEWEST_CELLS


def squared(block: Floats) -> Floats:
    """The cross-products of a block's lines."""
    # Unlike `@`, this lets go of Python's lock however small the answer is.
    return np.dot(block, block.T)


def row_dots(coefficients: Floats, x: Floats) -> Floats:
    """`coefficients @ x.T`, a row at a time: a matrix product gives equal rows unequal digits."""
    coefficients, out = np.ascontiguousarray(coefficients), np.empty((len(coefficients), len(x)))
    for rows in cached_slices(len(x), x.shape[1], 256):
        if x.shape[1] < _FEWEST_IN_DOT or len(coefficients) == 1:
            line_sums(coefficients, x[rows].T, out[:, rows])
        else:
            out[:, rows] = np.matvec(coefficients, np.ascontiguousarray(x[rows])).T
    return out


def line_sums(coefficients: Floats, lines: Floats, out: Floats) -> None:
    """Put `coefficients @ lines` in `out`, a line at a time, so that equal columns stay equal."""
    # einsum adds in another order unless it runs along the lines.
    if lines.shape[1] == 1:
        out[:] = np.einsum("jk,ki->ji", coefficients, lines.repeat(2, axis=1))[:, :1]
    else:
        along = lines if lines.strides[1] == lines.itemsize else np.ascontiguousarray(lines)
        np.einsum("jk,ki->ji", coefficients, along, out=out)


class Exclusive(NamedTuple):
    """A set of columns, of which each row has at most one that is not zero.

    `places` counts the columns from 1, with 0 for none. The row's entry is in `values`, or else
    is 1. A value of NaN makes the row unknown throughout the set.
    """

    places: Ints
    width: int
    values: Floats | None = None

    def take(self, rows: slice | Ints) -> Exclusive:
        values = None if self.values is None else self.values[rows]
        return Exclusive(self.places[rows], self.width, values)

    def times(self, weights: Floats | None) -> Floats | None:
        """Each row's entry times its weight. None stands for ones."""
        if self.values is None or weights is None:
            return weights if self.values is None else self.values
        return self.values * weights

    def totals(self, values: Floats | None) -> Floats:
        """The sum of `values` over each column's rows."""
        return np.bincount(self.places, values, self.width + 1)[1:]  # type: ignore[return-value]

    def squares(self, weights: Floats | None) -> Floats:
        """Each column's weighted sum of squares."""
        return self.totals(self.times(self.times(weights)))


@frozen(eq=False)
class Lines:
    """The `dense` lines are held first, then the `sets`. `order` has each one's own column.

    Methods take and give columns in their own order, along the last axis.
    """

    dense: Floats
    sets: tuple[Exclusive, ...] = ()
    order: Ints | None = None

    @property
    def rows(self) -> int:
        return self.dense.shape[1]

    @property
    def width(self) -> int:
        return len(self.dense) if self.order is None else len(self.order)

    @property
    def shape(self) -> tuple[int, int]:
        """That of the matrix."""
        return self.rows, self.width

    @cached_property
    def matrix(self) -> Floats:
        """The columns written out, side by side."""
        if self.order is None:
            return self.dense.T
        x = np.zeros(self.shape, order="F")
        x.T[self.order[: len(self.dense)]] = self.dense
        for own, span in self.spans():
            rows, columns = np.flatnonzero(own.places), self.order[span]
            x[rows, columns[own.places[rows] - 1]] = 1 if own.values is None else own.values[rows]
            if own.values is not None:
                x[np.ix_(np.isnan(own.values), columns)] = np.nan
        return x

    @cached_property
    def in_single(self) -> Lines:
        """With the dense lines in single precision."""
        return evolve(self, dense=self.dense.astype(np.float32, copy=False))

    def spans(self) -> Iterator[tuple[Exclusive, slice]]:
        """Each set, and where it is held."""
        start = len(self.dense)
        for own in self.sets:
            yield own, slice(start, start := start + own.width)

    def held(self, values: Floats) -> Floats:
        """A value for each column, in the order in which they are held."""
        return values if self.order is None else values.take(self.order, axis=-1)

    def placed(self, values: Floats) -> Floats:
        """The reverse of `held`."""
        return values if self.order is None else values.take(self._holders, axis=-1)

    @cached_property
    def _holders(self) -> Ints:
        return np.argsort(self.order)  # type: ignore[arg-type]

    def take(self, rows: slice | Ints) -> Lines:
        """These rows. A slice is not copied."""
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, axis=1)
        return Lines(dense, tuple([own.take(rows) for own in self.sets]), self.order)

    def select(self, columns: slice | Ints) -> Lines:
        """These columns, none of them twice."""
        if self.order is None:
            return Lines(self.dense[columns])
        chosen, order = np.arange(self.width)[columns], np.full(self.width, -1)
        order[chosen] = np.arange(len(chosen))
        order = order[self.order]
        kept, sets = order >= 0, []
        for own, span in self.spans():
            places = np.append(0, kept[span].cumsum() * kept[span])
            sets.append(Exclusive(places[own.places], int(kept[span].sum()), own.values))
        return Lines(self.dense[kept[: len(self.dense)]], tuple(sets), order[kept])

    def scaled(self, factors: Floats) -> Lines:
        """Each column times its factor."""
        factors = self.held(factors)
        sets = [
            own._replace(values=own.times(np.append(0, factors[span])[own.places]))
            for own, span in self.spans()
        ]
        return evolve(self, dense=self.dense * factors[: len(self.dense), None], sets=tuple(sets))

    def along(self, coefficients: Floats) -> Floats:
        """The linear predictors of these coefficients."""
        held = self.held(coefficients)
        slopes = held[..., : len(self.dense)].astype(self.dense.dtype, copy=False)
        if slopes.ndim == 2 and len(self.dense) >= _WIDE:
            eta = (_in_tiles(slopes) @ self.dense)[: len(slopes)]
        else:
            eta = slopes @ self.dense
        return self.add_sets(held, eta.astype(held.dtype, copy=False))

    def add_sets(self, held: Floats, eta: Floats) -> Floats:
        """Add the sets' part of the linear predictors to `eta`, for coefficients as `held`."""
        for own, span in self.spans():
            effects = np.zeros((*held.shape[:-1], own.width + 1))
            effects[..., 1:] = held[..., span]
            # The places are all in range, and to clip is quicker than to check.
            eta += own.times(effects.take(own.places, axis=-1, mode="clip"))  # type: ignore[arg-type]
        return eta

    def against(self, residuals: Floats) -> Floats:
        """Each column's product with residuals that lie along the last axis."""
        right = residuals.astype(self.dense.dtype, copy=False)
        if right.ndim == 1:
            products = self.dense @ right
        else:
            products = _against(self.dense, _in_tiles(right))[: len(right)]
        if self.order is None:
            return products
        flat, shape = residuals.reshape(-1, self.rows), residuals.shape[:-1]
        sums = [
            np.reshape([own.totals(own.times(line)) for line in flat], (*shape, own.width))
            for own in self.sets
        ]
        return self.placed(np.concatenate([products, *sums], axis=-1))

    def products(self, weights: Floats | None) -> Floats:
        """The weighted cross-products of the columns."""
        total = self.held_products(weights)
        return total if self.order is None else self.placed(total).take(self._holders, axis=0)

    def held_products(self, weights: Floats | None) -> Floats:
        """`products`, in the order in which the columns are held."""
        dense, count = self.dense, len(self.dense)
        roots = None if weights is None else np.sqrt(weights, dtype=dense.dtype)

        def of_run(rows: slice) -> Floats:
            return squared(dense[:, rows] if roots is None else dense[:, rows] * roots[rows])

        total = np.zeros((self.width, self.width))
        for part in each_piece(of_run, runs(self.rows, count)):
            total[:count, :count] += part
        for before, (own, span) in enumerate(self.spans()):
            earlier = total[: span.start, span]
            Lines(dense, self.sets[:before]).across(own, weights, earlier)
            total[span, : span.start] = earlier.T
            np.fill_diagonal(total[span, span], own.squares(weights))
        return total

    def across(self, other: Exclusive, weights: Floats | None, out: Floats) -> None:
        """Put in each line of `out` a held column's weighted products with those of `other`."""
        weights = other.times(weights)
        for line, target in zip(self.dense, out, strict=False):
            target[:] = other.totals(line if weights is None else line * weights)
        for own, span in self.spans():
            shape = own.width + 1, other.width + 1
            cells = own.places * shape[1] + other.places
            sums = np.bincount(cells, own.times(weights), shape[0] * shape[1])
            out[span] = sums.reshape(shape)[1:, 1:]

    def reach(self, changes: Floats) -> Floats:
        """The most that each of these changes in the coefficients can move a linear predictor."""
        moves = np.abs(self.held(changes)) * self._extremes
        total = moves[..., : len(self.dense)].sum(axis=-1)
        for _, span in self.spans():
            total += moves[..., span].max(axis=-1, initial=0)
        return total

    @cached_property
    def _extremes(self) -> Floats:
        extremes = np.ones(self.width)
        extremes[: len(self.dense)] = np.maximum(self.dense.max(axis=1), -self.dense.min(axis=1))
        for own, span in self.spans():
            if own.values is not None:
                largest = np.zeros(own.width + 1)
                np.maximum.at(largest, own.places, np.abs(own.values))
                extremes[span] = largest[1:]
        return extremes


# A design as the encoder made it.
Matrix: TypeAlias = Floats | Lines


def written_out(x: Matrix) -> Floats:
    return x.matrix if isinstance(x, Lines) else x


def _in_tiles(lines: Floats) -> Floats:
    """With lines of zeros to fill a nearly whole last tile, which BLAS then multiplies sooner."""
    spare = -len(lines) % _TILE
    if not 0 < spare < _TILE // 2:
        return lines
    return np.concatenate([lines, np.zeros((spare, lines.shape[1]), lines.dtype)])


def _against(lines: Floats, residuals: Floats) -> Floats:
    cells = len(lines) * len(residuals)
    if not 0 < cells <= _LOCKED_CELLS or lines.size < _FEWEST_CELLS:
        return (lines @ residuals.T).T
    # As a stack of shorter products, the answer is large enough for other threads to run.
    count = _LOCKED_CELLS // cells + 1
    even = lines.shape[1] // count * count
    left = lines[:, :even].reshape(len(lines), count, -1).swapaxes(0, 1)
    right = residuals[:, :even].reshape(len(residuals), count, -1).transpose(1, 2, 0)
    return ((left @ right).sum(axis=0) + lines[:, even:] @ residuals[:, even:].T).T
