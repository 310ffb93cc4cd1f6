"""Logit and log-linear fits for every fold, by steps from one warm start."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.cholesky import Factors
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.fills import fold_factors, with_indicators
from tidycv.engines.linear.newton import Block, Counts
from tidycv.engines.linear.outcome import (
    as_prediction,
    check_outcome,
    fractional_counts,
    response_of,
)
from tidycv.engines.linear.products import typical_basis
from tidycv.engines.linear.secants import Corrected
from tidycv.engines.linear.sparse import sparse_design
from tidycv.engines.linear.starts import first_step, pooled_start, warm_start
from tidycv.errors import DataError
from tidycv.folds import Folds

_MOST_PASSES = 30
_GROUP_CELLS, _GROUP_FOLDS = 2**25, 32
# Of a bound on the error in any linear predictor, which is several times the error itself.
_TOLERANCE = 3e-7


def is_plain(data: ModelData, family: Family) -> bool:
    """Whether `fit` would take this outcome with no error and no note."""
    try:
        check_outcome(data, family)
    except DataError:
        return False
    return len(data) > 0 and fractional_counts(data, family) is None


@np.errstate(all="ignore")
def predict_glm(train: ModelData, new: ModelData, family: Family) -> Floats | None:
    """One fit's predictions, or None if they cannot be vouched for."""
    counts, weights = _counts(train, family)
    coefficients = counts.maximise(weights, warm_start(counts, weights))
    if coefficients is None:
        return None
    eta = counts.basis.combine(new.x, coefficients, new.offset)
    return as_prediction(family.link.mean(eta), train.classes, train.event)


@np.errstate(all="ignore")
def cross_glm(
    data: ModelData, folds: Folds, family: Family, fills: Fills | None = None
) -> tuple[Floats, Bools]:
    """The held-out predictions, and the folds that they hold for."""
    counts, weights = _counts(data, family)
    eta, vouched = np.zeros((1, len(folds.held_out))), np.zeros(len(folds), dtype=bool)
    start = pooled_start(counts, weights, folds)
    if start is not None:
        if fills is not None:
            counts, _ = _counts(with_indicators(data, fills), family)
            start = np.pad(start, (0, len(fills.columns)))
        fits = _FoldFits(counts, weights, start, fills)
        regression = first_step(counts, weights, start)
        for batch, products in regression.fold_products(folds):
            coefficients, vouched[batch] = fits.solve(folds, batch, products)
            regression.predict_held_out(folds, batch, coefficients[:, :, None], eta)
    if data.offset is not None:
        eta += data.offset[folds.held_out]
    return as_prediction(family.link.mean(eta[0]), data.classes, data.event), vouched


@frozen(eq=False)
class _FoldFits:
    """What the fits of all folds have in common."""

    counts: Counts
    weights: Floats
    start: Floats
    fills: Fills | None

    def solve(self, folds: Folds, batch: slice, products: Floats) -> tuple[Floats, Bools]:
        """A batch of folds' coefficients, from their first step's products, and which arrived."""
        curvature = products[:, :-1, :-1]
        factors = fold_factors(self.counts.basis, curvature, self.fills, batch)
        coefficients = factors.solve(curvature @ self.start + products[:, :-1, -1])
        arrived = np.zeros(len(products), dtype=bool)
        sound = np.flatnonzero(factors.strain[:, -1] < 1)
        length = min(max(_GROUP_CELLS // folds.n_rows, 1), _GROUP_FOLDS)
        for group in np.split(sound, range(length, len(sound), length)):
            copies = _copies(folds, (group + batch.start).tolist())
            coefficients[group], arrived[group] = self._finish(
                copies, coefficients[group], factors[group]
            )
            # Slow folds get full Newton steps, which know nothing of tied coefficients.
            for line in np.flatnonzero(~arrived[group]) if self.fills is None else ():
                found = self.counts.maximise(self.weights * copies[line], self.start)
                if found is not None:
                    coefficients[group[line]], arrived[group[line]] = found, True
        return coefficients, arrived

    def _finish(
        self, copies: Floats, coefficients: Floats, factors: Factors
    ) -> tuple[Floats, Bools]:
        """Step on exact scores and each fold's first curvature."""
        reach, wide = self.counts.reach, self.counts.favours_secants
        sizes = np.abs(coefficients - self.start) @ reach
        done, active = np.zeros(len(copies), dtype=bool), np.arange(len(copies))
        corrected = [Corrected(partial(factors.solve_one, fit=at)) for at in range(len(copies))]
        # Secants speed the steps up, but one short step then says less about the next.
        least_rate = 0.25 if wide else 0.02
        for _ in range(_MOST_PASSES):
            if not len(active):
                break
            used = copies if len(active) == len(copies) else copies[active]
            scores = self._scores(used, coefficients[active])
            if wide:
                pairs = zip(active, scores, strict=True)
                change = np.array([corrected[at].step(score) for at, score in pairs])
            else:
                change = factors[active].solve(scores)
            coefficients[active] += change
            size = np.abs(change) @ reach
            rate = size / np.maximum(sizes[active], _TOLERANCE)
            sizes[active] = size
            left = size * np.maximum(rate, least_rate)
            done[active] = (rate < 0.7) & (left < _TOLERANCE * (1 - rate))
            active = active[(rate < 0.7) & ~done[active]]
        return coefficients, done

    def _scores(self, copies: Floats, coefficients: Floats) -> Floats:
        counts, weights = self.counts, self.weights

        def of_block(block: Block) -> Floats:
            rows, eta = block.rows, block.along(coefficients)
            if counts.offset is not None:
                eta += counts.offset[rows]
            residuals = np.subtract(counts.y[rows], counts.to_mean(eta), out=eta)
            residuals *= copies[:, rows]
            if not (weights[rows] == 1).all():
                residuals *= weights[rows]
            return block.against(residuals)

        return reduce(np.add, counts.over_blocks(of_block))


def _counts(data: ModelData, family: Family) -> tuple[Counts, Floats]:
    weights = np.ones(len(data)) if data.weights is None else data.weights
    if data.trials is not None:
        weights = weights * data.trials
    basis = typical_basis(data.x, data.intercept, weights)
    sparse, is_logit = sparse_design(basis, data.x), family.kind == "binomial"
    return Counts(basis, data.x, response_of(data), data.offset, is_logit, sparse), weights


def _copies(folds: Folds, members: list[int]) -> Floats:
    """How often each fold fits each row, in the smallest type that holds the counts."""
    copies = np.ones((len(members), folds.n_rows), dtype=np.uint8)
    for line, fold in enumerate(members):
        if folds.kept is None:
            copies[line, folds.assessment(fold)] = 0
            continue
        times = np.bincount(folds.kept[fold], minlength=folds.n_rows)
        wide_enough = np.promote_types(copies.dtype, np.min_scalar_type(times.max()))
        copies = copies.astype(wide_enough, copy=False)
        copies[line] = times
    return copies  # type: ignore[return-value]
