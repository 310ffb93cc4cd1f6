"""Regressions on `Lines`. A large factor's products are diagonal, so it can be solved out first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.basis import Basis, sum_terms
from tidycv.engines.linear.cholesky import ALIASED, MOST_INFLATION, Solver, solver_of
from tidycv.engines.linear.products import Regression
from tidycv.folds import Folds
from tidycv.lines import Exclusive, Lines, Matrix, squared
from tidycv.pieces import each_piece

_FEWEST_ABSORBED = 24


def regression_on(
    basis: Basis, x: Matrix, weights: Floats | None, response: Floats, *, absorb: bool
) -> Regression:
    """The kind that suits the design. With `absorb`, only it can read its own products."""
    if not isinstance(x, Lines):
        return Regression(basis, x, weights, response)
    absorbs = absorb and _FEWEST_ABSORBED <= max(own.width for own in x.sets) < x.width
    return (_Absorbing if absorbs else _OnLines)(basis, x.dense.T, weights, response, x)


def _dealt(lines: Lines, groups: Sequence[Ints]) -> Callable[[int], Lines]:
    """What gives each group's rows. Taken all together, each line is read from the cache."""
    edges = np.cumsum([0, *map(len, groups)]).tolist()
    if edges[-1] > lines.rows:
        return lambda at: lines.take(groups[at])
    taken = lines.take(np.concatenate(groups))
    return lambda at: taken.take(slice(edges[at], edges[at + 1]))


@frozen(eq=False)
class _OnLines(Regression):
    """`lines` are already on the basis, and take the place of `x`.

    `dealt` gives each fold's held-out rows in one batch, and then the rest, with their response.
    """

    lines: Lines
    dealt: Callable[[int], Lines] | None = None

    def products(self) -> Floats:
        total = np.empty(self.shape)
        self._multiply(self._with_response, self.weights, total)
        return total

    def for_batch(self, folds: Folds, batch: slice, others: Ints | None) -> Regression:
        if others is None:
            return self
        groups = [*map(folds.assessment, range(batch.start, batch.stop)), others]
        return evolve(self, dealt=_dealt(self._with_response, groups))

    def predict_held_out(
        self, folds: Folds, batch: slice, coefficients: Floats, out: Floats
    ) -> None:
        members = range(batch.start, batch.stop)
        part_of = self.dealt or _dealt(self._with_response, list(map(folds.assessment, members)))
        for fold, own in zip(members, self.lines.held(coefficients.swapaxes(1, 2)), strict=True):
            part = part_of(fold - batch.start)
            part = Lines(part.dense[1:], part.sets)
            eta = [sum_terms(part.dense * each[: len(part.dense), None]) for each in own]
            out[:, folds.span(fold)] = part.add_sets(own, np.array(eta))

    def _overlapping_products(self, groups: Sequence[Ints]) -> Floats:
        return self._products_of(groups)

    def _products_of(self, groups: Sequence[Ints]) -> Floats:
        totals = np.empty((len(groups), *self.shape))
        part_of = self.dealt or _dealt(self._with_response, groups)

        def multiply(at: int) -> None:
            weights = None if self.weights is None else self.weights[groups[at]]
            self._multiply(part_of(at), weights, totals[at])

        list(each_piece(multiply, range(len(groups))))
        return totals

    def _multiply(self, part: Lines, weights: Floats | None, out: Floats) -> None:
        out[:] = part.products(weights)

    @cached_property
    def _with_response(self) -> Lines:
        """It is held first, and stands last."""
        lines = self.lines
        assert lines.order is not None
        dense = np.vstack([self.response, lines.dense])
        return Lines(dense, lines.sets, np.append(lines.width, lines.order))


@frozen(eq=False)
class _Absorbing(_OnLines):
    """Its products have a row for the response and each other column, as held, and a last one.

    The first rows hold their products with each other and then with the absorbed columns. The last
    holds the absorbed columns' squares.
    """

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._parts[2]) + 2, self.lines.width + 1

    def factor(self, products: Floats) -> Solver:
        _, absorbed, others = self._parts
        count, centre = len(others) + 1, self.basis.shifts()
        whole, across = products[:, 1:count, 1:count], products[:, 1:count, count:]
        sizes = products[:, -1, count:]
        filled = (sizes > 0) & np.isfinite(sizes)
        sizes, reduced = np.where(filled, sizes, np.inf), np.empty(whole.shape)

        def reduce(fit: int) -> None:
            np.subtract(whole[fit], squared(across[fit] / np.sqrt(sizes[fit])), out=reduced[fit])

        list(each_piece(reduce, range(len(products))))
        rest = solver_of(reduced, None if centre is None else centre[others], whole)
        # An absorbed column's inflation is at most the sum of the others' times their number.
        nearness = ALIASED * (1 + count * MOST_INFLATION * rest.whole_strain)
        if centre is not None:
            nearness *= 2 + 2 * (centre[absorbed] ** 2 * whole[:, :1, 0] / sizes).max(axis=1)
        strain = np.where(filled.all(axis=1), np.maximum(rest.whole_strain, nearness), np.inf)
        return _Absorbed(rest, across, sizes, absorbed, others, strain)

    def solution(self, factors: Solver, products: Floats, start: Floats | None = None) -> Floats:
        _, absorbed, others = self._parts
        right = np.empty((len(products), self.basis.size))
        right[:, np.append(others, absorbed)] = products[:, 0, 1:]
        return factors.solve(right) + (0 if start is None else start)

    def response_squares(self, products: Floats) -> Floats:
        return products[:, 0, 0]

    def _multiply(self, part: Lines, weights: Floats | None, out: Floats) -> None:
        widest, count = self._parts[0], len(out) - 1
        own: Exclusive = part.sets[widest]
        rest = Lines(part.dense, part.sets[:widest] + part.sets[widest + 1 :], np.arange(count))
        out[:count, :count], out[-1, :count] = rest.held_products(weights), 0
        rest.across(own, weights, out[:count, count:])
        out[-1, count:] = own.squares(weights)

    @cached_property
    def _parts(self) -> tuple[int, Ints, Ints]:
        """Which set is absorbed, its columns, and the other columns as held."""
        order, spans = self.lines.order, [span for _, span in self.lines.spans()]
        assert order is not None
        widest = int(np.argmax([own.width for own in self.lines.sets]))
        return widest, order[spans[widest]], np.delete(order, spans[widest])


@frozen(eq=False)
class _Absorbed(Solver):
    """`rest` factors what the absorbed columns leave of the `others`."""

    rest: Solver
    across: Floats
    sizes: Floats
    absorbed: Ints
    others: Ints
    whole_strain: Floats

    def solve(self, right: Floats, fits: Ints | None = None) -> Floats:
        chosen = slice(None) if fits is None or len(fits) == len(self.sizes) else fits
        across, sizes = self.across[chosen], self.sizes[chosen]
        alone, solved = right[:, self.absorbed] / sizes, np.empty(right.shape)
        rest = self.rest.solve(right[:, self.others] - np.matvec(across, alone), fits)
        solved[:, self.others] = rest
        solved[:, self.absorbed] = alone - np.vecmat(rest, across) / sizes
        return solved
