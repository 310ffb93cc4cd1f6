"""`last_fit` is `fit` on the training set, then `predict` on the test set."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import tidycv as tc

RNG = np.random.default_rng(4)
DATA = pl.DataFrame({"x": RNG.normal(size=40), "kind": ["a", "b"] * 20, "y": RNG.normal(size=40)})
IS_TEST = pl.int_range(40) >= 30


def last_fit(data, spec=None):
    steps = tc.recipe("y ~ x + kind", data).step_normalize("x").step_novel("kind")
    flow = tc.workflow(steps, spec or tc.linear_reg())
    return flow.last_fit(tc.manual_split(data, training=range(30)), metrics="mae")


def test_nothing_is_learned_from_the_test_rows():
    moved = DATA.with_columns(
        pl.when(IS_TEST).then(pl.col(c) + 99).otherwise(c).alias(c) for c in "xy"
    )
    fits = [last_fit(data).extract_workflow() for data in (DATA, moved)]
    assert_frame_equal(fits[0].predict(DATA), fits[1].predict(DATA), check_exact=True)


def test_training_scores_come_from_the_fit_that_is_held():
    fits = []

    class Counting(LinearRegression):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    results = last_fit(DATA, tc.sklearn_model(Counting()))
    errors = results.extract_workflow().augment(DATA)[".resid"].abs()
    found = results.shrinkage().select("training", "testing").row(0)
    assert found == pytest.approx((errors[:30].mean(), errors[30:].mean()))
    assert fits == [30]


@pytest.mark.parametrize(("column", "value"), [("kind", "A "), ("x", np.inf)])
def test_bad_values_in_the_test_rows_alone_are_refused(column, value):
    data = DATA.with_columns(pl.when(IS_TEST).then(pl.lit(value)).otherwise(column).alias(column))
    with pytest.raises(tc.DataError, match=repr(column)):
        last_fit(data)
