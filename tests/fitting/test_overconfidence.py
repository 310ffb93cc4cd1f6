"""Steps after which a model's own standard errors are too small."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc

X = np.random.default_rng(0).normal(size=(2, 90))
DATA = pl.DataFrame({"x": X[0], "z": X[1], "g": list("aabbc") * 18, "y": ["yes", "no", "no"] * 30})
NUMBERS = tc.recipe("y ~ x + z", DATA)


@pytest.mark.parametrize(
    "steps",
    [
        NUMBERS.step_upsample("y"),
        NUMBERS.step_smote("y"),
        NUMBERS.step_select_best("x", "z", k=1),
        tc.recipe("y ~ g", DATA).step_target_encode("g"),
    ],
)
def test_tidy_and_summary_name_the_step(steps):
    fit = tc.workflow(steps, tc.logistic_reg()).fit(DATA)
    with pytest.warns(tc.TidycvWarning, match=f"overconfident.*{steps.steps[0].title}"):
        fit.tidy()
    assert "Note [overconfident]" in str(fit.summary())


def test_nothing_is_said_of_fewer_rows_or_of_a_table_with_no_errors():
    fewer = tc.workflow(NUMBERS.step_downsample("y"), tc.logistic_reg()).fit(DATA)
    assert "std.error" in fewer.tidy().columns
    lasso = tc.workflow(NUMBERS.step_upsample("y"), tc.logistic_reg(penalty=0.1)).fit(DATA)
    assert "std.error" not in lasso.tidy().columns
    assert "overconfident" not in str(lasso.summary())
    tree = tc.workflow(NUMBERS.step_upsample("y"), tc.decision_tree()).fit(DATA)
    assert "overconfident" not in str(tree.summary())
