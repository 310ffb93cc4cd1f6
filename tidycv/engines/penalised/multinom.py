"""The nnet engine: multinomial regression by maximum likelihood."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.engines.contract import (
    SOLVED_ROUNDING,
    Args,
    CrossPredictions,
    Engine,
    Fills,
    Model,
    Setting,
)
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.guards import check_names
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.least_squares import LM_TOLERANCE, drop_aliased, quick_triangle
from tidycv.engines.penalised.gaps import Gaps
from tidycv.engines.penalised.likelihoods import Multinomial
from tidycv.engines.penalised.moments import require_finite, row_shares
from tidycv.engines.penalised.multinom_model import MultinomModel
from tidycv.engines.penalised.newton import Descent
from tidycv.engines.penalised.predictions import Response
from tidycv.engines.penalised.problems import classes_present, multinomial_of
from tidycv.engines.penalised.together import FoldGroup, shares_in_groups
from tidycv.errors import FitError, UsageError, listing
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.notes import note

# A column is named if it does this share of what the leading one does to separate the classes.
_BLAMED_SHARE = 0.25
# A column that comes this far towards the tolerance for aliasing may pass it in some fold.
_NEARLY_ALIASED = 1e-2
# In a linear predictor. Only a fraction of either reaches a probability.
_NEGLIGIBLE, _TOLERANCE = 1e-5, 2e-7
_SAMPLED_ROWS = 16


@frozen
class MultinomEngine(Engine):
    """Log-odds of each class against the first, as R's `nnet::multinom`."""

    name: ClassVar[str] = "nnet"
    modes: ClassVar[tuple[Mode, ...]] = ("classification",)
    span_invariant: ClassVar[bool] = True

    def check(self, args: Args, mode: Mode) -> None:
        if "penalty" in args or "mixture" in args:
            raise UsageError(
                "The nnet engine has no penalty. For a penalised fit, use set_engine('glmnet')."
            )
        check_names("The nnet engine", args, ())

    def rounding(self, args: Args, mode: Mode) -> float:
        return SOLVED_ROUNDING

    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        likelihood, basis, unwinding, design = _start(data)
        descent = Descent(likelihood, design, data.intercept, None)
        converged = descent.solve(0, 0)
        if aliased := np.setdiff1d(np.arange(len(data.names)), basis.columns).tolist():
            note(
                "aliased",
                f"The coefficients of {listing(data.names[column] for column in aliased)} are "
                "null: each is constant or a combination of earlier columns. Predictions leave "
                "those columns out. Remove them from the model.",
            )
        if descent.separates():
            note("separation", _separation_message(data, basis, descent.runaway() @ unwinding.T))
        elif not converged:
            note(
                "not-converged",
                "The multinomial fit did not converge, so its numbers are not final. "
                "Simplify the model, or give it a `penalty`.",
            )
        response = Response.of("multinomial", data)
        return MultinomModel(data, response, basis, unwinding, descent.coef)

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        return self.cross_predict_filled(data, folds, settings, None)

    @np.errstate(all="ignore")
    def cross_predict_filled(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting], fills: Fills | None
    ) -> CrossPredictions | None:
        values = np.full((len(settings), len(folds.held_out), len(data.classes)), np.nan)
        vouched = np.zeros((len(settings), len(folds)), dtype=bool)
        try:
            for position, setting in enumerate(settings):
                for fold, shares in _fold_predictions(data.select(setting.columns), folds, fills):
                    values[position, folds.span(fold)], vouched[position, fold] = shares, True
        except FitError:
            return None
        return CrossPredictions(values, vouched)


def _fold_predictions(
    data: ModelData, folds: Folds, fills: Fills | None
) -> Iterator[tuple[int, Floats]]:
    """Each untroubled fold's probabilities, a few steps on from the fit to all the rows."""
    if data.weights is not None and not data.weights.any():
        return
    if fills is None and _a_level_lacks_a_class(data):
        return
    likelihood, basis, unwinding, design = _start(data)
    # The length of each raw column, in units of what earlier columns leave unexplained.
    lengths = np.linalg.norm(np.linalg.inv(basis.uncentring() @ unwinding), axis=0)
    nearly_aliased = lengths * unwinding.diagonal() * LM_TOLERANCE > _NEARLY_ALIASED
    if len(basis.columns) < len(data.names) or nearly_aliased.any():
        return
    response = Response.of("multinomial", data)
    gaps = None if fills is None else Gaps.of(fills, unwinding[fills.columns + data.intercept])
    for members, shares in shares_in_groups(folds, likelihood.shares):
        own = gaps and gaps.of_folds(members)
        group = FoldGroup(likelihood, design, data.intercept, None, shares, own)
        pooled = group.pooled()
        if not pooled.solve(0, 0):
            return
        # A fold's own fit puts the ridge floor on other axes, so the floor must not matter.
        if not likelihood.distance(pooled.design.along(pooled.runaway())) < _NEGLIGIBLE:
            return
        coef = np.tile(pooled.coef.ravel(), (len(members), 1))
        arrived, everything = group.settle(
            pooled.whole_hessian(), np.ones((len(members), basis.size)), 0, 0, coef, _TOLERANCE
        )
        if not arrived.any():
            continue
        for line in np.flatnonzero(arrived & group.keep_rank(everything)):
            model = MultinomModel(
                data, response, basis, unwinding, coef[line].reshape(pooled.coef.shape)
            )
            fold = members[line]
            rows = folds.assessment(fold)
            new = data.take(rows) if fills is None else fills.apply(data, fold, rows)
            yield fold, model.predict(new)


def _a_level_lacks_a_class(data: ModelData) -> bool:
    """The commonest separation, which every fold shares and a pooled fit is slow to find."""
    sparse = np.flatnonzero((data.x[:: len(data) // _SAMPLED_ROWS + 1] == 0).any(axis=0))
    if not len(sparse):
        return False
    lines, marks = data.x.T[sparse], data.y[:, None] == classes_present(data)
    return bool((lines @ marks == 0)[lines.min(axis=1) >= 0].any())


def _start(data: ModelData) -> tuple[Multinomial, Basis, Floats, Lines]:
    """The likelihood, the columns that are kept, their rotation, and the rotated lines."""
    shares = row_shares(data)
    likelihood = multinomial_of(data, shares, reference=True)
    basis, unwinding = _orthonormal(data, shares)
    return likelihood, basis, unwinding, Lines(unwinding.T @ basis.block(data.x, slice(None)))


def _orthonormal(data: ModelData, shares: Floats) -> tuple[Basis, Floats]:
    """The columns that are not aliased, and the matrix that makes them orthonormal."""
    require_finite(np.einsum("ij,ij->j", data.x, data.x), data.names)
    basis = Basis.centred(data.x, data.intercept, shares)
    kept, triangle = drop_aliased(
        basis, quick_triangle(basis, data.x, shares, data.y), LM_TOLERANCE
    )
    triangle = triangle[:, : len(kept)]
    return basis.keep(kept), np.linalg.inv(triangle) * np.sign(triangle.diagonal())


def _separation_message(data: ModelData, basis: Basis, runaway: Floats) -> str:
    reach = np.ptp(data.x[:, basis.columns], axis=0)
    strength = np.abs(runaway[:, int(basis.intercept) :]).max(axis=0) * reach
    order = np.argsort(-strength)
    blamed = basis.columns[order[strength[order] >= _BLAMED_SHARE * strength.max(initial=0)]]
    terms = dict.fromkeys(data.terms[column] for column in blamed)
    return (
        f"Separation: classes of {data.outcome!r} are told apart perfectly, chiefly by "
        f"{listing(terms, 12)}. The coefficients have no finite value, so they and their errors "
        "mean nothing. Remove any term that gives the outcome away, merge rare levels, or give "
        "the model a `penalty`."
    )
