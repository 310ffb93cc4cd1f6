"""Cross-products and predictions for many folds, in one pass over the rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import Solver, solver_of
from tidycv.engines.linear.dealing import Hand, count_copies, deal, fold_batches, one_by_one
from tidycv.folds import Folds
from tidycv.lines import line_sums, squared
from tidycv.pieces import BLOCK_CELLS, cached_slices, each_piece, even_slices, runs

_FEW_FOLDS = 50
# A run of so many columns has too few rows for each fold's product, so folds gather their own.
_WIDE = 128
_NARROW = 16
_HELD_CELLS = 2**21
# To gather a held-out row costs as much as to predict this many where they lie.
_GATHERING_COST = 7
_DEALT_CELLS, _DEALT_WIDE_CELLS = 2**18, 3 * 2**20
_DOTTED_CELLS, _FEWEST_ROWS = 3 * 2**16, 128


@frozen(eq=False)
class Regression:
    """A weighted regression, whose products hold the response in their last row and column."""

    basis: Basis
    x: Floats
    weights: Floats | None
    response: Floats

    @property
    def shape(self) -> tuple[int, int]:
        """That of one fit's products."""
        return self.basis.size + 1, self.basis.size + 1

    def factor(self, products: Floats) -> Solver:
        return solver_of(products[:, :-1, :-1], self.basis.shifts())

    def solution(self, factors: Solver, products: Floats, start: Floats | None = None) -> Floats:
        """Each fit's coefficients. The response is what `start` leaves unexplained."""
        right = products[:, :-1, -1]
        return factors.solve(right if start is None else products[:, :-1, :-1] @ start + right)

    def response_squares(self, products: Floats) -> Floats:
        return products[:, -1, -1]

    def block(self, rows: slice | Ints) -> Floats:
        block = self.basis.block(self.x, rows, spare=1)
        block[-1] = self.response[rows]
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows], dtype=block.dtype)
        return block

    def products(self) -> Floats:
        total = np.zeros(self.shape)
        pieces = runs(len(self.x), self.basis.size)
        for part in each_piece(lambda rows: squared(self.block(rows)), pieces):
            total += part
        return total

    def fold_products(self, folds: Folds) -> Iterator[tuple[slice, Floats, Regression]]:
        """For each batch of folds: their analysis rows' products, and what best predicts them."""
        for batch, others in fold_batches(folds, math.prod(self.shape)):
            dealt = self.for_batch(folds, batch, others)
            yield batch, dealt.products_of_batch(folds, batch, others), dealt

    def for_batch(self, folds: Folds, batch: slice, others: Ints | None) -> Regression:
        """What best serves one item of `fold_batches`: a copy in its order, if that is small."""
        # Fresh memory is slow to get, which a large copy repays only if the design is wide.
        most = _DEALT_WIDE_CELLS if self.basis.size > _WIDE else _DEALT_CELLS
        if others is None or self.x.size > most:
            return self
        rows = np.concatenate([folds.held_out[folds.span_of(batch)], others])
        lines = np.empty((self.basis.size + 1, len(rows)), self.x.dtype)
        self.basis.gather(self.x, rows, lines[:-1])
        lines[-1] = self.response.take(rows)
        weights = None if self.weights is None else self.weights.take(rows)
        return _Dealt(self.basis, self.x, weights, self.response, lines)

    def products_of_batch(self, folds: Folds, batch: slice, others: Ints | None) -> Floats:
        """One item of `fold_batches`."""
        members = range(batch.start, batch.stop)
        if others is None:
            groups = [folds.analysis(fold) for fold in members]
            return self._overlapping_products(groups)
        groups = [folds.assessment(fold) for fold in members]
        own = self._products_of([*groups, others] if len(others) else groups)
        # Taking a block from the total would lose whatever an extreme row in it outweighs.
        return _sums_of_others(own)[: len(groups)]

    def predict_held_out(
        self, folds: Folds, batch: slice, coefficients: Floats, out: Floats
    ) -> None:
        """Fill `out[setting]` for a batch of folds, from coefficients by fold, term and setting."""
        span = folds.span_of(batch)
        rows, sizes = folds.held_out[span], folds.assessment_sizes[batch]
        fits = np.arange(len(sizes)).repeat(sizes)
        by_setting = np.ascontiguousarray(coefficients.transpose(2, 0, 1))
        uses = len(rows) / len(self.x)
        if uses > max(1, len(sizes) / _GATHERING_COST) and self.x.size <= _HELD_CELLS:
            out[:, span] = self._among_all(by_setting, fits, rows)
            return
        if 0.5 < uses <= 1:
            owners = np.full(len(self.x), -1)
            owners[rows] = fits
            # Where no row is wanted twice, each fetches its coefficients and none has to move.
            if np.count_nonzero(owners >= 0) == len(rows):
                everywhere = self._dots(
                    lambda run: self.basis.block(self.x, run).T, by_setting, owners
                )
                out[:, span] = everywhere.take(rows, axis=1)
                return
        out[:, span] = self._dots(
            lambda run: self.basis.block(self.x, rows[run]).T, by_setting, fits
        )

    def _among_all(self, by_setting: Floats, fits: Ints, rows: Ints) -> Floats:
        """`_dots`, picked from each fit's predictions of all the rows."""
        settings, count, size = by_setting.shape
        lines, values = self.basis.block(self.x, slice(None)), np.empty((settings, len(rows)))

        def of_fits(some: slice) -> None:
            own = slice(*fits.searchsorted([some.start, some.stop]))
            flat = by_setting[:, some].reshape(-1, size)
            line_sums(flat, lines, everywhere := np.empty((len(flat), len(self.x))))
            cells = (fits[own] - some.start) * len(self.x) + rows[own]
            values[:, own] = everywhere.reshape(settings, -1).take(cells, axis=1)

        list(each_piece(of_fits, cached_slices(count, settings * len(self.x))))
        return values

    @staticmethod
    def _dots(rows_of: Callable[[slice], Floats], by_setting: Floats, fits: Ints) -> Floats:
        """Each row times its own fit's coefficients: a matrix product could part equal rows."""
        settings, _, size = by_setting.shape
        values = np.empty((settings, len(fits)))

        def of_run(run: slice) -> None:
            np.vecdot(rows_of(run), by_setting.take(fits[run], axis=1), out=values[:, run])

        length = max(_DOTTED_CELLS // (settings * size + 1), _FEWEST_ROWS)
        list(each_piece(of_run, even_slices(len(fits), length)))
        return values

    def _overlapping_products(self, groups: Sequence[Ints]) -> Floats:
        """`_products_of`, for groups that may use a row many times between them."""
        uses, size = sum(map(len, groups)) / len(self.x), self.basis.size
        if uses > 2 and all(map(_is_window, groups)):
            return self._window_products(groups)
        # Each row's products are worth forming once if there are few, and many folds use them.
        if size < min(_NARROW, uses) and 4 * uses >= len(groups):
            return self._counted_products(groups)
        if size < 2 * _NARROW or uses < 2 or self.x.size > _HELD_CELLS:
            return self._products_of(groups)
        whole = np.ascontiguousarray(self.block(slice(None)).T)
        totals = np.empty((len(groups), *self.shape))

        def multiply(at: int) -> None:
            copies = np.bincount(groups[at])
            part = whole.take(used := np.flatnonzero(copies), axis=0)
            if len(used) < len(groups[at]):
                part *= np.sqrt(copies[used], dtype=part.dtype)[:, None]
            totals[at] = squared(part.T)

        list(each_piece(multiply, range(len(groups))))
        return totals

    def _window_products(self, groups: Sequence[Ints]) -> Floats:
        """`_products_of` for runs of consecutive rows, from the stretches between their ends."""
        starts, stops = np.array([(rows[0], rows[-1] + 1) for rows in groups]).T
        edges = np.union1d(starts, stops)
        covers = (starts[:, None] <= edges[:-1]) & (edges[1:] <= stops[:, None])
        stretches = [np.arange(*ends) for ends in pairwise(edges.tolist())]
        own = self._products_of(stretches).reshape(len(stretches), -1)
        return (covers @ own).reshape(len(groups), *self.shape)

    def _counted_products(self, groups: Sequence[Ints]) -> Floats:
        """`_products_of`, as each row's products times how often each group has the row."""
        size, count = self.basis.size + 1, len(self.x)
        copies = count_copies(groups, count, self.x.dtype)
        upper, lower = np.triu_indices(size)

        def multiply(rows: slice) -> Floats:
            block = self.block(rows)
            pairs = np.empty((len(upper), block.shape[1]), block.dtype)
            for at, start in enumerate(np.flatnonzero(upper == lower).tolist()):
                np.multiply(block[at], block[at:], out=pairs[start : start + size - at])
            return copies[:, rows] @ pairs.T

        pieces = cached_slices(count, len(upper), 256)
        totals = np.empty((len(groups), size, size))
        totals[:, upper, lower] = totals[:, lower, upper] = sum(each_piece(multiply, pieces))
        return totals

    def _products_of(self, groups: Sequence[Ints]) -> Floats:
        totals = np.zeros((len(groups), *self.shape))

        def multiply(hand: Hand) -> list[tuple[int, Floats]]:
            return [(group, squared(part)) for group, part in hand.parts(self.block(hand.rows))]

        width = self.basis.size
        hands = one_by_one(groups, width) if width > _WIDE else deal(groups, len(self.x), width)
        for found in each_piece(multiply, hands):
            for group, part in found:
                totals[group] += part
        return totals


@frozen(eq=False)
class _Dealt(Regression):
    """For one batch. `lines` and `weights` have each fold's held-out rows, then the rest."""

    lines: Floats

    def predict_held_out(
        self, folds: Folds, batch: slice, coefficients: Floats, out: Floats
    ) -> None:
        first, lines = int(folds.offsets[batch.start]), self.lines[:-1]

        def predict(at: int) -> None:
            span = folds.span(batch.start + at)
            line_sums(
                coefficients[at].T, lines[:, span.start - first : span.stop - first], out[:, span]
            )

        list(each_piece(predict, range(len(coefficients))))

    def _products_of(self, groups: Sequence[Ints]) -> Floats:
        totals, edges = np.empty((len(groups), *self.shape)), [0, *accumulate(map(len, groups))]
        roots = None if self.weights is None else np.sqrt(self.weights, dtype=self.lines.dtype)

        def multiply(at: int) -> None:
            part = self.lines[:, (rows := slice(edges[at], edges[at + 1]))]
            # `squared` would copy a part of an array.
            totals[at] = part @ part.T if roots is None else squared(part * roots[rows])

        list(each_piece(multiply, range(len(groups))))
        return totals


def _is_window(rows: Ints) -> bool:
    return 0 < len(rows) == rows[-1] - rows[0] + 1 and bool((rows[1:] > rows[:-1]).all())


def _sums_of_others(own: Floats) -> Floats:
    if len(own) <= _FEW_FOLDS and own[0].size <= BLOCK_CELLS // 16:
        return ((1 - np.eye(len(own))) @ own.reshape(len(own), -1)).reshape(own.shape)
    others = np.empty_like(own)

    def add_up(rows: slice) -> None:
        # Each becomes the sum of those after it, and then gains the sum of those before.
        parts, totals = own[:, rows], others[:, rows]
        totals[-1], before = 0, np.zeros_like(parts[0])
        for at in range(len(own) - 1, 0, -1):
            np.add(totals[at], parts[at], out=totals[at - 1])
        for part, total in zip(parts, totals, strict=True):
            total += before
            before += part

    list(each_piece(add_up, cached_slices(own.shape[1], 2 * own.shape[2])))
    return others
