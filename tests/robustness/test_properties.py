"""What a fold learns does not depend on its held-out rows, nor a fit on any order."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.robustness.samples import folds_of, sample
from tests.support import quietly

NUMBERS = tc.all_numeric_predictors()


def recipe(outcome="y"):
    return tc.recipe(f"{outcome} ~ x + z + g", sample())


WORKFLOWS = {
    "formula": ("scale(y) ~ ns(x, 3) + poly(z, 2) * g", tc.linear_reg()),
    "cut": ("c ~ cut(x, 3) + I(z > median(z))", tc.logistic_reg()),
    "normalised": (recipe().step_impute_mean("x").step_normalize(NUMBERS), tc.linear_reg()),
    "lasso": (recipe().step_dummy("g").step_poly("z", degree=3), tc.linear_reg(penalty=0.1)),
    "pca": (recipe().step_impute_knn("x").step_pca(NUMBERS, num_comp=1), tc.linear_reg()),
    "best": (recipe().step_dummy("g").step_select_best(NUMBERS, k=2), tc.linear_reg()),
    "neighbours": (recipe().step_range(NUMBERS), tc.nearest_neighbor()),
    "logit": ("c ~ x + z + g", tc.logistic_reg()),
    "multinomial": ("g ~ x + z", tc.multinom_reg()),
    "tree": ("y ~ x + z + g", tc.decision_tree()),
}
RANDOM = {
    "encoded": (recipe().step_target_encode("g"), tc.linear_reg()),
    "sampled": (recipe("c").step_downsample("c"), tc.logistic_reg()),
    "forest": ("y ~ x + z + g", tc.rand_forest(trees=3)),
}


def gappy(seed):
    return sample(90, seed).with_columns(pl.when(pl.col("k") > 0).then("x"))


def predictions(table):
    return table.select(pl.selectors.starts_with(".pred") & pl.selectors.float()).to_numpy()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", WORKFLOWS | RANDOM)
def test_changing_held_out_rows_changes_no_other_prediction_of_their_fold(name, seed):
    workflow, data = tc.workflow(*(WORKFLOWS | RANDOM)[name]), gappy(seed)
    changed = folds_of(data)[0].assessment_rows[:4].tolist()
    wild = {"x": 5_000.0, "z": -40.0, "y": 900.0, "g": "male", "c": "yes"}
    there = pl.int_range(pl.len()).is_in(changed)
    other = data.with_columns(
        pl.when(there).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in wild.items()
    )
    found = []
    for frame in (data, other):
        with quietly():
            table = workflow.fit_resamples(folds_of(frame)).collect_predictions()
        found.append(predictions(table.filter(~pl.col(".row").is_in(changed), id="Fold1")))
    assert np.isfinite(found[0]).mean() > 0.5
    assert found[1] == approx(found[0], rel=1e-6, abs=1e-7, nan_ok=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", WORKFLOWS)
def test_row_and_column_order_do_not_change_a_fit(name, seed):
    workflow, data = tc.workflow(*WORKFLOWS[name]), gappy(seed)
    shuffled = data[np.random.default_rng(seed).permutation(90)].select(data.columns[::-1])
    with quietly():
        first, second = (workflow.fit(frame) for frame in (data, shuffled))
        expected = predictions(first.augment(data))
        assert predictions(second.augment(data)) == approx(expected, rel=1e-6, nan_ok=True)
    if name in ("formula", "normalised", "logit"):
        assert second.tidy()["term"].equals(first.tidy()["term"])
        assert second.tidy()["estimate"].to_numpy() == approx(first.tidy()["estimate"].to_numpy())
