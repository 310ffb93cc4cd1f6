"""The spellings that a tidymodels user types give what the methods give."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tidycv as tc

SWISS = tc.datasets.swiss()
FORMULA = "Fertility ~ Education"
FOLDS = tc.vfold_cv(SWISS, v=5, seed=1)


def test_a_run_can_start_from_a_model_and_its_preprocessor():
    expected = tc.workflow(FORMULA, tc.linear_reg()).fit_resamples(FOLDS).collect_metrics()
    for results in (
        tc.fit_resamples(tc.linear_reg(), FORMULA, FOLDS, control=tc.control_grid()),
        tc.fit_resamples(tc.linear_reg(), preprocessor=FORMULA, resamples=FOLDS),
    ):
        assert_frame_equal(results.collect_metrics(), expected)


def test_a_model_and_a_recipe_are_finalized_from_one_row():
    chosen = pl.DataFrame({"penalty": [0.5], "degree": [3]})
    assert tc.finalize_model(tc.linear_reg(penalty=tc.tune()), chosen).args == {"penalty": 0.5}
    recipe = tc.recipe(FORMULA, SWISS).step_poly("Education", degree=tc.tune())
    assert len(tc.finalize_recipe(recipe, chosen).prep().predictors) == 3


def test_last_fit_can_add_the_validation_set():
    split = tc.initial_validation_split(SWISS, seed=1)
    both = pl.concat([split.training(), tc.validation(split)])
    last = tc.workflow(FORMULA, tc.linear_reg()).last_fit(split, add_validation_set=True)
    slope, intercept = np.polyfit(both["Education"], both["Fertility"], 1)
    assert last.extract_workflow().tidy()["estimate"].to_list() == pytest.approx([intercept, slope])
    assert last.collect_predictions().height == split.testing().height


def test_the_engine_and_the_recipe_come_out_of_a_last_fit():
    split = tc.initial_split(SWISS, seed=1)
    last = tc.last_fit(tc.linear_reg(), tc.recipe(FORMULA, SWISS), split)
    assert tc.extract_fit_engine(last).nobs == split.training().height
    assert tc.extract_recipe(last).predictors == ("Education",)
