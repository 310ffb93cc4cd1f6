"""statsmodels does the fitting, and none of its warnings escape."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.genmod.generalized_linear_model import GLM

from tests.engines.test_linear_behaviour import LM, LOGIT, POISSON, fit, make, noise
from tests.engines.test_linear_reference import CASES, data_of
from tidycv.engines.contract import TidyOptions
from tidycv.engines.linear import GlmEngine
from tidycv.engines.linear.scoring import Problem
from tidycv.notes import collecting


@pytest.mark.parametrize("name", [name for name in CASES if "family" in CASES[name]])
def test_only_the_first_step_is_not_statsmodels(name):
    case = CASES[name]
    with (
        patch.object(GLM, "fit", autospec=True, side_effect=GLM.fit) as theirs,
        patch.object(Problem, "advance", autospec=True, side_effect=Problem.advance) as ours,
    ):
        fit(GlmEngine(), data_of(case), family=case["family"], link=case["link"])
    assert (theirs.call_count, ours.call_count) == (1, 1)


def test_a_step_out_of_range_is_halved():
    # The maximum is on the boundary: a mean of 0 at x = 0, so the slope is sum(y) / sum(x).
    data = make([0, 0, 0, 1, 4, 9], {"x": range(6)})
    model, _ = fit(POISSON, data, link="identity", maxit=200)
    assert (model.predict(data) > 0).all()
    assert_allclose(model.predict(data), np.arange(6) * 14 / 15, atol=1e-3)


def test_perfect_fits_on_threads_give_no_foreign_warning():
    def codes(job):
        engine, y = job
        model, notes = fit(engine, make(y, {"x": range(4)}))
        assert list(pickle.loads(pickle.dumps(model.native)).params.index) == ["(Intercept)", "x"]
        return [item.code for item in notes]

    jobs = [(LOGIT, [0, 0, 1, 1]), (POISSON, [1, 2, 4, 8]), (GlmEngine(), [1, 2, 3, 4])]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(codes, jobs * 4)) == [["separation"], [], []] * 4


def test_raw_columns_that_defeat_statsmodels_are_a_note():
    x = noise(30, 1)["n0"]
    model, _ = fit(LM, make(np.cos(x) + x, {"x": 1e10 + 1e4 * x, "z": 1e-9 * x**2}))
    with collecting() as notes:
        assert len(model.native.params) == 3
    assert [item.code for item in notes] == ["engine-differs"]


@pytest.mark.parametrize(("robust", "error"), [("HC2", np.sqrt(7 / 9)), ("HC3", np.sqrt(7 / 6))])
def test_a_row_of_leverage_one_is_left_out_of_the_sandwich_with_a_note(robust, error):
    # The other rows have leverage 1/3 and squared residuals that sum to 14/3.
    model, _ = fit(LM, make([1, 2, 4, 9], {"alone": [0, 0, 0, 1]}))
    with collecting() as notes:
        table = model.tidy(TidyOptions(robust=robust))
    assert [item.code for item in notes] == ["leverage-one"]
    assert_allclose(table["std.error"], [error, error])
