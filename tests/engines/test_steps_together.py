"""The solvers that move many folds at once, on problems whose answers follow from arithmetic."""

import numpy as np
import pytest

from tidycv.engines.linear.settling import settle
from tidycv.engines.penalised.quadratic import Quadratics


@pytest.mark.parametrize("mix", [False, True])
@pytest.mark.parametrize("noise", [0, 1e-6, 1e-4])
def test_fits_arrive_however_blurred_single_precision_is(noise, mix):
    rng = np.random.default_rng(0)
    x, goal = rng.normal(size=(200, 12)), rng.normal(size=(3, 12))
    shares, coefficients = rng.uniform(0.8, 1.2, 12), np.zeros((3, 12))

    def stepper(fits, points, single):
        step = shares * (goal[fits] - points) + single * noise * rng.normal(size=points.shape)
        return step, step

    arrived = settle(
        stepper,
        coefficients,
        lambda changes: np.abs(changes) @ np.abs(x).max(axis=0),
        1e-7,
        measure=lambda changes: np.abs(changes @ x.T).max(axis=1),
        mix=mix,
        single=True,
    )
    assert arrived.all()
    assert np.abs((coefficients - goal) @ x.T).max() < 1e-7


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("correlation", [0, 0.9, 0.999])
def test_guessed_lasso_solutions_meet_the_optimality_conditions(correlation, shared):
    rng = np.random.default_rng(1)
    x = correlation * rng.normal(size=(5, 60, 1)) + rng.normal(size=(5, 60, 40)) * (1 - correlation)
    x = x[[0] * 5] if shared else x
    grams, linear = x.mT @ x / 60, np.vecmat(x[:, :, 0] + rng.normal(size=(5, 60)), x) / 60
    scales, members = rng.uniform(0.5, 2, (5, 40)), np.array([0, 2, 3])
    quadratics = Quadratics(grams[0] if shared else grams, scales)
    coef, scales, linear = np.zeros((3, 40)), scales[members], linear[members]
    for l1 in [2, 0.5, 0.4, 0.3, 0.01, 0.009, 0.1]:
        coef = quadratics.minimise(members, linear, l1, [0.01] * 3, coef)
        slope = linear - np.matvec(grams[members], coef) - 0.01 * scales**2 * coef
        assert (np.abs(slope) <= l1 * scales + 1e-8).all()
        active = coef != 0
        np.testing.assert_allclose(slope[active], (l1 * scales * np.sign(coef))[active], atol=1e-8)
    assert active.any()
