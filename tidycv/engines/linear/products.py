"""Cross-products and predictions for many folds, in one pass over the rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.basis import Basis, sum_terms
from tidycv.engines.linear.sparse import Sparse, sparse_products
from tidycv.folds import Folds

# A run of rows is centred once, then dealt out to the folds while it is still in the cache.
_RUN_CELLS = 2**18
_BATCH_CELLS = 2**23
_CENTRE_SAMPLE = 64
_FEW_FOLDS = 50


def typical(values: Floats, weights: Floats | None) -> Floats:
    """The median of a few fitted rows: a centre that one extreme row cannot drag away."""
    rows = slice(None, None, len(values) // _CENTRE_SAMPLE + 1)
    if weights is None:
        sample = values[rows]
    else:
        fitted = np.flatnonzero(weights)
        sample = values[fitted[:: len(fitted) // _CENTRE_SAMPLE + 1] if len(fitted) else rows]
    return np.sort(sample, axis=0)[len(sample) // 2]


def typical_basis(x: Floats, intercept: bool, weights: Floats | None) -> Basis:
    centre = typical(x, weights) if intercept else np.zeros(x.shape[1])
    return Basis(np.arange(x.shape[1]), centre, intercept)


@frozen(eq=False)
class Regression:
    """A weighted regression, whose products hold the response in their last row and column."""

    basis: Basis
    x: Floats
    weights: Floats | None
    response: Floats
    sparse: Sparse | None

    def block(self, rows: slice) -> Floats:
        block = self.basis.block(self.x, rows, spare=1)
        block[-1] = self.response[rows]
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows])
        return block

    def products(self) -> Floats:
        if self.sparse is not None:
            return sparse_products(self.sparse, self.weights, self.response, slice(None))
        total = np.zeros((self.basis.size + 1,) * 2)
        for rows in _runs(len(self.x), self.basis.size):
            block = self.block(rows)
            total += block @ block.T
        return total

    def fold_products(self, folds: Folds) -> Iterator[tuple[slice, Floats]]:
        """The products of each fold's analysis rows, for a batch of folds at a time."""
        cells = (self.basis.size + 1) ** 2
        for batch, is_partition in _batches(folds, cells):
            members = range(batch.start, batch.stop)
            if not is_partition:
                yield batch, self._products_of([folds.analysis(fold) for fold in members])
                continue
            own = self._products_of([folds.assessment(fold) for fold in members])
            # Taking a block from the total would lose whatever an extreme row in it outweighs.
            yield batch, _sums_of_others(own)

    def _products_of(self, groups: Sequence[Ints]) -> Floats:
        if self.sparse is not None:
            parts = self.sparse, self.weights, self.response
            return np.stack([sparse_products(*parts, rows) for rows in groups])
        totals = np.zeros((len(groups), self.basis.size + 1, self.basis.size + 1))
        for rows, shares in _deal(groups, len(self.x), self.basis.size):
            block = self.block(rows)
            for group, _, members in shares:
                part = block.take(members, axis=1)
                totals[group] += part @ part.T
        return totals

    def predict_held_out(
        self, folds: Folds, batch: slice, coefficients: Floats, out: Floats
    ) -> None:
        """Fill `out[setting]` for a batch of folds, from coefficients by fold, term and setting."""
        basis, x, members = self.basis, self.x, range(batch.start, batch.stop)
        targets = [out[:, folds.span(fold)] for fold in members]
        if self.sparse is not None:
            for fold, target, own in zip(members, targets, coefficients, strict=True):
                target[:] = (self.sparse[folds.assessment(fold)] @ own).T
            return
        for rows, shares in _deal([folds.assessment(fold) for fold in members], len(x), basis.size):
            block = basis.block(x, rows)
            for group, places, held in shares:
                part = block.take(held, axis=1)
                if len(out) == 1:
                    part *= coefficients[group]
                    targets[group][0, places] = sum_terms(part)
                else:
                    terms = coefficients[group][:, :, None] * part[:, None]
                    targets[group][:, places] = np.add.reduce(terms, axis=0)


def _sums_of_others(own: Floats) -> Floats:
    if len(own) <= _FEW_FOLDS:
        return ((1 - np.eye(len(own))) @ own.reshape(len(own), -1)).reshape(own.shape)
    others = np.zeros_like(own)
    np.cumsum(own[:-1], axis=0, out=others[1:])
    others[:-1] += np.cumsum(own[:0:-1], axis=0)[::-1]
    return others


def _runs(count: int, width: int) -> list[slice]:
    length = max(_RUN_CELLS // (width + 1), 4096)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def _deal(
    groups: Sequence[Ints], count: int, width: int
) -> Iterator[tuple[slice, list[tuple[int, slice | Ints, Ints]]]]:
    """For each run of rows: each group in it, with its rows' places in the group and the run."""
    runs = _runs(count, width)
    if len(runs) == 1:
        yield runs[0], [(group, slice(None), rows) for group, rows in enumerate(groups)]
        return
    orders = [None if (rows[1:] >= rows[:-1]).all() else np.argsort(rows) for rows in groups]
    ascending = [
        rows if order is None else rows[order] for rows, order in zip(groups, orders, strict=True)
    ]
    edges = [0, *(run.stop for run in runs)]
    cuts = np.array([np.searchsorted(rows, edges) for rows in ascending])
    for number, run in enumerate(runs):
        shares: list[tuple[int, slice | Ints, Ints]] = []
        for group in np.flatnonzero(cuts[:, number + 1] > cuts[:, number]).tolist():
            part, order = slice(*cuts[group, number : number + 2]), orders[group]
            places = part if order is None else order[part]
            shares.append((group, places, ascending[group][part] - run.start))
        if shares:
            yield run, shares


def _batches(folds: Folds, cells: int) -> Iterator[tuple[slice, bool]]:
    """Runs of folds that fit in memory, and whether each run holds out every row exactly once."""
    count = folds.n_rows
    if folds.kept is None and len(folds.held_out) % count == 0:
        ends = np.arange(0, len(folds.held_out) + 1, count)
        edges = np.searchsorted(folds.offsets, ends).tolist()
        if (
            edges[-1] == len(folds)
            and (folds.offsets[edges] == ends).all()
            and all((stop - start) * cells <= _BATCH_CELLS for start, stop in pairwise(edges))
            and all(_covers(rows) for rows in folds.held_out.reshape(-1, count))
        ):
            yield from ((slice(start, stop), True) for start, stop in pairwise(edges))
            return
    length = max(_BATCH_CELLS // (cells + count), 1)
    for start in range(0, len(folds), length):
        yield slice(start, min(start + length, len(folds))), False


def _covers(rows: Ints) -> bool:
    seen = np.zeros(len(rows), dtype=bool)
    seen[rows] = True
    return bool(seen.all())
