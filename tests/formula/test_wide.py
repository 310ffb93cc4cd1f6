"""Many numeric columns are read together, with the results and errors of reading each."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tidycv.formula import parse_formula

TYPES = [pl.Float64, pl.Float32, pl.Int64, pl.Int8, pl.UInt8]
VALUES = np.random.default_rng(0).integers(0, 9, size=(50, 40)).astype(float)
FRAME = pl.DataFrame(VALUES, schema=[f"x{at}" for at in range(40)])


def learn(frame, formula="~ ."):
    return parse_formula(formula).expand(frame.schema).learn(frame)


@pytest.mark.parametrize("types", [TYPES, TYPES[2:], [pl.Decimal(4, 1), pl.UInt64]])
def test_any_numeric_types_give_the_same_design(types):
    frame = FRAME.cast({name: types[at % len(types)] for at, name in enumerate(FRAME.columns)})
    encoder, design = learn(frame)
    np.testing.assert_array_equal(design.x, VALUES)
    np.testing.assert_array_equal(encoder.evaluate(FRAME[:, ::-1]).design().x, VALUES)


@pytest.mark.parametrize("gap", [None, float("nan")])
def test_a_gap_makes_its_row_incomplete(gap):
    frame = FRAME.with_columns(FRAME["x7"].clone().scatter(3, gap))
    assert np.flatnonzero(~learn(frame)[1].complete).tolist() == [3]


def test_terms_keep_their_order_around_a_category():
    frame = FRAME.with_columns(x20=pl.Series(["a", "b"] * 25))
    encoder, design = learn(frame, "~ . + x1:x2")
    assert encoder.names[19:22] == ("x19", "x20b", "x21")
    expected = np.column_stack([VALUES, VALUES[:, 1] * VALUES[:, 2]])
    expected[:, 20] = np.arange(50) % 2
    np.testing.assert_array_equal(design.x, expected)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (FRAME.with_columns(x9=float("inf")), "'x9' is infinite"),
        (FRAME.with_columns(x9=pl.lit("high")), "'x9' held numbers"),
        (FRAME.with_columns(x9=pl.date(2020, 1, 1)), "'x9' has type Date"),
        (FRAME.drop("x9", "x30"), "'x9' and 'x30'|'x9', 'x30'"),
    ],
)
def test_bad_new_data_is_named(new, message):
    with pytest.raises(tc.DataError, match=message):
        learn(FRAME)[0].evaluate(new).design()


def test_a_step_on_many_columns_needs_only_those_that_the_model_uses():
    steps = tc.recipe("~ .", FRAME).step_normalize(tc.all_predictors()).step_select("x5")
    expected = (VALUES[:, 5] - VALUES[:, 5].mean()) / VALUES[:, 5].std(ddof=1)
    np.testing.assert_allclose(steps.prep().bake(FRAME[["x5"]])["x5"], expected)
