"""Shortcut for the commonest separation: levels whose rows all have the outcome at one bound.

Their coefficients have no maximum, and end wherever R's rule stops. So the steps are R's, from its
start. Once the other rows have settled, only those of the pure levels are worked on.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from attrs import evolve

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.maximum import SLOW
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.outcome import Outcome
from tidycv.engines.linear.products import Regression
from tidycv.engines.linear.scoring import DEFAULT_ITERATIONS, LAST_LOGIT, slack
from tidycv.engines.linear.separation import separation_message
from tidycv.lines import Lines
from tidycv.notes import note
from tidycv.pieces import grouped

# In a linear predictor. After so small a move, the next is about its square.
_SETTLED = 1e-4
_CLOSE_CALL = 1e-3


class PureLevels(NamedTuple):
    """The columns that are zero outside such levels, and the rows of all such levels.

    `references` has the columns of each factor whose reference level is one, a mixed level's first.
    """

    columns: Ints
    rows: Bools
    references: list[Ints]


def find_pure_levels(data: ModelData, counts: Counts, weights: Floats) -> PureLevels | None:
    """None if there are none, or if some other column has a part in the separation."""
    basis, y, used = counts.basis, counts.y, weights > 0
    if not basis.intercept:
        return None
    if not isinstance(counts.x, Lines):
        sample = counts.x[:: len(y) // 16 + 1] == basis.centre
        if not (2 * sample.sum(axis=0) > len(sample)).any():
            return None
    # No column's values cancel against these.
    uneven = np.sqrt(np.arange(2.0, len(y) + 2)) * used
    off_bounds = np.array([counts.score(uneven * (y != at)) for at in range(1 + counts.is_logit)])
    pure = (off_bounds[:, 1:] == 0).any(axis=0)
    references, claims = _pure_references(data, off_bounds, basis.centre, pure)
    if not len(columns := np.flatnonzero(pure)) and not references:
        return None
    values = (data.select(columns).x - basis.centre[columns]) * used[:, None]
    claims = claims * used + values.any(axis=1)
    # Where two terms explain the same rows, only a search can tell whether both are needed.
    if claims.max() > 1:
        return None
    rows = claims > 0
    values = values[rows]
    sizes = np.abs(values.sum(axis=0)) / np.maximum(np.count_nonzero(values, axis=0), 1)
    marks = np.allclose(np.abs(values), (values != 0) * sizes, rtol=1e-9, atol=0) and sizes.all()
    alone = marks and ((counts.score(uneven * ~rows)[1:] == 0) == pure).all()
    return PureLevels(columns, rows, references) if alone else None


def _pure_references(
    data: ModelData, off_bounds: Floats, centre: Floats, pure: Bools
) -> tuple[list[Ints], Floats]:
    """The factors whose indicators cover every row off a bound, and how many leave out each row."""
    found, claims = [], np.zeros(len(data))
    totals = off_bounds[:, 0]
    raw = off_bounds[:, 1:] + totals[:, None] * centre
    for term in grouped(range(len(pure)), data.terms.__getitem__):
        if len(term) > 1 and (np.abs(totals - raw[:, term].sum(axis=1)) < 1).any():
            x = data.select(np.array(term)).x
            left = 1 - x.sum(axis=1)
            if (x == (x == 1)).all() and left.min() == 0 < left.max() and not pure[term].all():
                found.append(np.roll(term, -pure[term].argmin()))
                claims += left
    return found, claims


def predict_with_pure_levels(
    train: ModelData, new: ModelData, family: Family, counts: Counts, pure: PureLevels
) -> Floats | None:
    """The means of `new`, with the note that `fit` would make."""
    if pure.references:
        new = _with_other_references(new, pure.references)
        counts, _ = Counts.of(_with_other_references(train, pure.references), family)
    if (coefficients := _follow_r(counts, Outcome.of(train), family, pure.rows)) is None:
        return None
    blamed = np.unique(np.concatenate([pure.columns, *pure.references]))
    note("separation", separation_message(train, blamed, int(pure.rows.sum())))
    return family.link.mean(counts.basis.combine(new.x, coefficients, new.offset))


def _with_other_references(data: ModelData, references: list[Ints]) -> ModelData:
    """The same model, in which each reference level has a column, so that only one runs away."""
    x = data.x.copy(order="F")
    for columns in references:
        x[:, columns[0]] = 1 - x[:, columns].sum(axis=1)
    return evolve(data, x=x)


def _follow_r(counts: Counts, outcome: Outcome, family: Family, pure: Bools) -> Floats | None:
    """The coefficients where R stops, if only the `pure` rows are then still moving."""
    apart, weights = np.flatnonzero(pure), outcome.weights * ~pure
    few, few_weights, fitted = counts.take(apart), outcome.weights[apart], weights > 0

    def regression(part: Counts, own: Floats, eta: Floats, mean: Floats) -> Regression:
        variance = part.variance(mean)
        response = eta + (part.y - mean) / variance - (0 if part.offset is None else part.offset)
        return regression_on(part.basis, part.x, own * variance, response, absorb=True)

    def at(part: Counts, own: Floats, eta: Floats) -> tuple[Floats, float]:
        """The means and the deviance."""
        mean, inside = part.to_mean(eta.copy()), np.abs(eta).max() < LAST_LOGIT
        return mean, float(own @ family.unit_deviance(part.y, mean)) if inside else np.nan

    eta = family.link.apply(mean := family.first_mean(outcome.y, outcome.per_copy(outcome.weights)))
    few_eta, few_mean, before, settled = eta[apart], mean[apart], np.inf, False
    for iteration in range(1, DEFAULT_ITERATIONS + 1):
        if not settled:
            if iteration > SLOW:  # Other rows are running away too.
                return None
            rest = regression(counts, weights, eta, mean)
            rest_products = rest.products()
        products = (rest_products + regression(few, few_weights, few_eta, few_mean).products())[
            None
        ]
        factors = rest.factor(products)
        if not factors.whole_strain[0] < 1:
            return None
        (coefficients,) = rest.solution(factors, products)
        if not settled:
            eta, earlier = counts.predictors(coefficients) * fitted, eta
            settled = np.abs(eta - earlier).max() < _SETTLED
            mean, rest_deviance = at(counts, weights, eta)
        few_mean, few_deviance = at(few, few_weights, few_eta := few.predictors(coefficients))
        now = rest_deviance + few_deviance
        fall, before = (before - now) / slack(now), now
        if not fall > 1 + _CLOSE_CALL:
            drift = np.abs(counts.predictors(coefficients) * fitted - eta).max()
            stops = settled and 0 < fall < 1 - _CLOSE_CALL and drift < _SETTLED
            return coefficients if stops else None
    return None
