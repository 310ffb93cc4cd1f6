"""Least squares for every fold and column subset, from shared cross-products."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.contract import CrossPredictions, Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import LARGEST_SQUARES, Factors, Solver
from tidycv.engines.linear.fills import fold_factors, with_indicators
from tidycv.engines.linear.indicators import centre_design
from tidycv.engines.linear.products import Regression
from tidycv.folds import Folds
from tidycv.medians import typical

_MOST_CANCELLED = 1e5


@frozen(eq=False)
class _Chain:
    """Settings that each use the first `sizes` of the same coefficients, and share one factor."""

    positions: Ints
    settings: list[int]
    sizes: list[int]

    def factor(self, basis: Basis, products: Floats) -> tuple[Factors, Floats]:
        """The factors, and the response's coordinate along each orthonormal column."""
        centre = basis.shifts()
        factors = Factors.of(
            products[:, self.index][:, :, self.index],
            None if centre is None else centre[self.index],
        )
        return factors, factors.inverse @ products[:, self.index, -1:]

    @cached_property
    def index(self) -> slice | Ints:
        """The positions, as a slice where that can spare a copy."""
        count = len(self.positions)
        return slice(count) if self.positions.tolist() == list(range(count)) else self.positions

    @property
    def uses(self) -> Floats:
        """1 where a column (down) is in a setting (across)."""
        return (np.arange(len(self.positions))[:, None] < self.sizes).astype(float)


def regression_of(data: ModelData, *, absorb: bool = False) -> tuple[Regression, float]:
    """The regression of the outcome less its offset and a typical level, and that level."""
    response = data.y if data.offset is None else data.y - data.offset
    level = float(typical(response, data.weights)) if data.intercept else 0.0
    basis, x = centre_design(data.design, data.intercept, data.weights)
    return regression_on(basis, x, data.weights, response - level, absorb=absorb), level


@np.errstate(all="ignore")
def predict_lm(train: ModelData, new: ModelData) -> Floats | None:
    """One fit's predictions, or None if they cannot be vouched for."""
    if not len(train):
        return None
    regression, level = regression_of(train, absorb=True)
    products = regression.products()[None]
    (coefficients,), (sound,) = _solve(regression, products, regression.factor(products))
    return regression.basis.combine(new.x, coefficients, new.offset) + level if sound else None


@np.errstate(all="ignore")
def cross_lm(
    data: ModelData, folds: Folds, subsets: Sequence[Ints | None], fills: Fills | None = None
) -> CrossPredictions:
    """With `fills`, there is one subset, of all the columns."""
    whole = len(subsets) == 1 and subsets[0] is None
    single_rows = folds.kept is None and len(folds) > 20 and (folds.assessment_sizes == 1).all()
    absorb = whole and fills is None and not single_rows
    regression, level = regression_of(with_indicators(data, fills), absorb=absorb)
    if single_rows and fills is None:
        values, vouched = _leave_one_out(regression, data.x, subsets)
        values, vouched = values.take(folds.held_out, axis=1), vouched.take(folds.held_out, axis=1)
    else:
        chains = [] if whole else _chains(regression.basis, subsets)
        values = np.zeros((len(subsets), len(folds.held_out)))
        vouched = np.empty((len(subsets), len(folds)), dtype=bool)
        for batch, products, dealt in regression.fold_products(folds):
            if whole:
                factors = fold_factors(regression, products, fills, batch)
                coefficients, vouched[0, batch] = _solve(regression, products, factors)
                coefficients = coefficients[:, :, None]
            else:
                coefficients = _solve_chains(regression.basis, products, chains, vouched[:, batch])
            if vouched[:, batch].any():
                dealt.predict_held_out(folds, batch, coefficients, values)
    values += level if data.offset is None else level + data.offset[folds.held_out]
    return CrossPredictions(values, vouched)


def _solve(regression: Regression, products: Floats, factors: Solver) -> tuple[Floats, Bools]:
    """Each fit's coefficients, and whether they can be trusted."""
    coefficients = regression.solution(factors, products)
    sound = (factors.whole_strain < 1) & (regression.response_squares(products) < LARGEST_SQUARES)
    return coefficients, sound & np.isfinite(coefficients).all(axis=1)


def _solve_chains(
    basis: Basis, products: Floats, chains: Sequence[_Chain], vouched: Bools
) -> Floats:
    """Coefficients by fold, term and setting. It fills in `vouched`, by setting and fold."""
    coefficients = np.zeros((len(products), basis.size, len(vouched)))
    for chain in chains:
        factors, effects = chain.factor(basis, products)
        solved = factors.inverse.transpose(0, 2, 1) @ (effects * chain.uses)
        coefficients[:, chain.positions[:, None], chain.settings] = solved
        vouched[chain.settings] = factors.strain[:, chain.sizes].T < 1
    vouched &= np.isfinite(coefficients).all(axis=1).T & (products[:, -1, -1] < LARGEST_SQUARES)
    return coefficients


def _chains(basis: Basis, subsets: Sequence[Ints | None]) -> list[_Chain]:
    first = int(basis.intercept)
    wanted = [
        [*range(first), *((basis.columns if columns is None else columns) + first).tolist()]
        for columns in subsets
    ]
    chains: list[_Chain] = []
    for setting in sorted(range(len(wanted)), key=lambda setting: -len(wanted[setting])):
        own = wanted[setting]
        chain = next((c for c in chains if wanted[c.settings[0]][: len(own)] == own), None)
        if chain is None:
            chains.append(chain := _Chain(np.array(own, dtype=np.intp), [], []))
        chain.settings.append(setting)
        chain.sizes.append(len(own))
    return chains


def _leave_one_out(
    regression: Regression, x: Floats, subsets: Sequence[Ints | None]
) -> tuple[Floats, Bools]:
    """For every row, from its leverage in the fit to all the rows."""
    basis, response, count = regression.basis, regression.response, len(subsets)
    products = regression.products()[None]
    values, vouched = np.empty((count, len(x))), np.empty((count, len(x)), dtype=bool)
    usual = typical(np.abs(response), regression.weights)
    for chain in _chains(basis, subsets):
        factors, effects = chain.factor(basis, products)
        uses, strain = chain.uses.T, factors.strain[0, chain.sizes, None]
        settings = slice(None) if count == 1 else chain.settings
        for rows, block in basis.blocks(x):
            rotated = factors.inverse[0] @ block[chain.index]
            fitted = (uses * effects[0].T) @ rotated
            hat = uses @ np.square(rotated, out=rotated)
            if regression.weights is not None:
                hat *= regression.weights[rows]
            room = 1 - hat
            own = hat * response[rows] / room
            values[settings, rows] = left_out = fitted / room - own
            # Dropping a row strains the factor by 1 / room, and an extreme outcome cancels digits.
            sound = strain < room
            if not np.abs(own, out=own).max() <= _MOST_CANCELLED * usual:
                sound &= own <= _MOST_CANCELLED * (np.abs(left_out) + usual)
            vouched[settings, rows] = sound
    return values, vouched
