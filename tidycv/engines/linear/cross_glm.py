"""Logit and log-linear fits for every fold, by steps from one warm start."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.cholesky import Factors
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.fills import fold_factors, with_indicators
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.outcome import (
    as_prediction,
    check_outcome,
    fractional_counts,
    response_of,
)
from tidycv.engines.linear.products import Regression, typical_basis
from tidycv.engines.linear.sparse import sparse_design
from tidycv.errors import DataError
from tidycv.folds import Folds

_WARM_ROWS = 50_000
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
    coefficients = counts.maximise(weights, _warm_start(counts, weights))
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
    start = _pooled_start(counts, weights, folds)
    if start is not None:
        if fills is not None:
            counts, _ = _counts(with_indicators(data, fills), family)
            start = np.pad(start, (0, len(fills.columns)))
        basis, reach = counts.basis, counts.reach()
        first_step = _first_step(counts, weights, start)
        for batch, products in first_step.fold_products(folds):
            curvature = products[:, :-1, :-1]
            factors = fold_factors(basis, curvature, fills, batch)
            coefficients = factors.solve(curvature @ start + products[:, :-1, -1])
            sizes = np.abs(coefficients - start) @ reach
            sound = np.flatnonzero(factors.strain[:, -1] < 1)
            length = min(max(_GROUP_CELLS // len(data), 1), _GROUP_FOLDS)
            for group in np.split(sound, range(length, len(sound), length)):
                members = group + batch.start
                copies = _copies(folds, members.tolist())
                coefficients[group], vouched[members] = _finish(
                    counts,
                    weights,
                    copies,
                    coefficients[group],
                    factors.inverse[group],
                    sizes[group],
                    reach,
                )
                # Slow folds get full Newton steps, which know nothing of tied coefficients.
                for line in np.flatnonzero(~vouched[members]) if fills is None else ():
                    found = counts.maximise(weights * copies[line], start)
                    if found is not None:
                        coefficients[group[line]], vouched[members[line]] = found, True
            first_step.predict_held_out(folds, batch, coefficients[:, :, None], eta)
    if data.offset is not None:
        eta += data.offset[folds.held_out]
    return as_prediction(family.link.mean(eta[0]), data.classes, data.event), vouched


def _counts(data: ModelData, family: Family) -> tuple[Counts, Floats]:
    weights = np.ones(len(data)) if data.weights is None else data.weights
    if data.trials is not None:
        weights = weights * data.trials
    basis = typical_basis(data.x, data.intercept, weights)
    sparse, is_logit = sparse_design(basis, data.x), family.kind == "binomial"
    return Counts(basis, data.x, response_of(data), data.offset, is_logit, sparse), weights


def _rough_fit(counts: Counts, weights: Floats) -> Floats | None:
    """A fit to a sample of the rows, if there are many and the sample has a maximum."""
    stride = len(weights) // max(min(len(weights) // 8, _WARM_ROWS), 100 * counts.basis.size)
    if stride < 8:
        return None
    sample, weights = counts.take(slice(None, None, stride)), weights[::stride]
    return sample.maximise(weights, sample.null_start(weights), tolerance=1e-2)


def _warm_start(counts: Counts, weights: Floats) -> Floats:
    rough = _rough_fit(counts, weights)
    return counts.null_start(weights) if rough is None else rough


def _pooled_start(counts: Counts, weights: Floats, folds: Folds) -> Floats | None:
    """A rough fit to the rows as the folds use them. If it has no maximum, nor have they."""
    if folds.kept is not None:
        uses = np.zeros(len(weights))
        for rows in folds.kept:
            uses += np.bincount(rows, minlength=len(weights))
        weights = weights * uses
    stride = len(weights) // max(_WARM_ROWS, 200 * counts.basis.size)
    rough = _rough_fit(counts, weights)
    if rough is None or stride < 8:
        start = counts.null_start(weights) if rough is None else rough
        return counts.maximise(weights, start, tolerance=1e-3)
    # One step on the exact score and a sample's curvature saves the folds several of their own.
    sample = _first_step(counts.take(slice(None, None, stride)), weights[::stride], rough)
    factors = Factors.of(stride * sample.products()[None, :-1, :-1], counts.basis.shifts())
    if not factors.strain[0, -1] < 1:
        return rough
    residuals = weights * (counts.y - _means(counts, weights, rough))
    raw = np.concatenate([[residuals.sum()] * counts.basis.intercept, residuals @ counts.x])
    return rough + factors.solve((raw @ counts.basis.uncentring())[None])[0]


def _means(counts: Counts, weights: Floats, coefficients: Floats) -> Floats:
    """Fitted means, straight from the raw columns, which is exact enough for a start."""
    eta = counts.x @ coefficients[int(counts.basis.intercept) :]
    eta += counts.basis.uncentring()[0] @ coefficients if counts.basis.intercept else 0
    if counts.offset is not None:
        eta += counts.offset
    return counts.to_mean(np.where(weights > 0, eta, 0.0))


def _first_step(counts: Counts, weights: Floats, start: Floats) -> Regression:
    """The regression that gives any fold's curvature at the start, and its Newton step."""
    mean = _means(counts, weights, start)
    variance = np.maximum(counts.variance(mean), 1e-100)
    response = (counts.y - mean) / variance
    return Regression(counts.basis, counts.x, weights * variance, response, counts.sparse)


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


def _finish(
    counts: Counts,
    weights: Floats,
    copies: Floats,
    coefficients: Floats,
    inverses: Floats,
    sizes: Floats,
    reach: Floats,
) -> tuple[Floats, Bools]:
    """Step on exact scores and each fold's first curvature, and say which folds arrived."""
    done = np.zeros(len(copies), dtype=bool)
    active = np.arange(len(copies))
    for _ in range(_MOST_PASSES):
        if not len(active):
            break
        used = copies if len(active) == len(copies) else copies[active]
        scores, inverse = _scores(counts, weights, used, coefficients[active]), inverses[active]
        change = ((inverse @ scores[:, :, None]).transpose(0, 2, 1) @ inverse)[:, 0]
        coefficients[active] += change
        size = np.abs(change) @ reach
        rate = size / np.maximum(sizes[active], _TOLERANCE)
        sizes[active] = size
        done[active] = (rate < 0.7) & (size * np.maximum(rate, 0.02) < _TOLERANCE * (1 - rate))
        active = active[(rate < 0.7) & ~done[active]]
    return coefficients, done


def _scores(counts: Counts, weights: Floats, copies: Floats, coefficients: Floats) -> Floats:
    scores = np.zeros(coefficients.shape)
    for rows, block in counts.blocks():
        eta = coefficients @ block
        if counts.offset is not None:
            eta += counts.offset[rows]
        residuals = np.subtract(counts.y[rows], counts.to_mean(eta), out=eta)
        residuals *= copies[:, rows]
        if not (weights[rows] == 1).all():
            residuals *= weights[rows]
        scores += residuals @ block.T
    return scores
