"""New data that is long enough to be predicted in runs."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tidycv as tc
from tidycv.errors import DataError, TidycvWarning

ROWS = 200_000
EFFECTS = {"a": 0.0, "b": 1.0, "c": -2.0}


def drawn(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({name: rng.normal(size=rows) for name in ("x", "z", "w")})
    return frame.with_columns(f=pl.Series(list(EFFECTS)).gather(rng.integers(3, size=rows)))


def test_gaps_and_new_levels_keep_their_places_and_are_counted_once():
    truth = 1 + 2 * pl.col("x") * pl.col("z") + pl.col("w")
    truth += pl.col("f").replace_strict(EFFECTS, default=None)
    fit = tc.linear_reg().fit("y ~ x * z + f + offset(w)", drawn(50, 0).with_columns(y=truth))
    row = pl.int_range(pl.len())
    new = drawn(ROWS, 1).with_columns(
        x=pl.when(~row.is_between(40_000, 160_000)).then("x"),
        f=pl.when(row % 1000 == 0).then(pl.lit("d")).otherwise("f"),
    )
    with pytest.warns(TidycvWarning, match=r"'d' \(200 rows\).*reference level\.$"):
        predicted = fit.predict(new)[".pred"]
    assert_allclose(predicted.to_numpy(), new.select(truth).to_series().to_numpy(), atol=1e-10)


@pytest.mark.parametrize("formula", ["w ~ x + z + f", "w ~ x:z + f"])
def test_infinity_is_placed_among_all_the_rows(formula):
    fit, new = tc.linear_reg().fit(formula, drawn(50, 0)), drawn(ROWS, 1)
    new[150_000, "z"] = np.inf
    with pytest.raises(DataError, match="'z' is infinite in 1 row, first at row 150000"):
        fit.predict(new)


@pytest.mark.parametrize(
    ("spec", "formula", "kind"),
    [
        (tc.linear_reg(), "w ~ x + z + f", None),
        (tc.linear_reg(penalty=0.01), "w ~ x + z + f", None),
        (tc.logistic_reg(), "I(w > 0) ~ x + z + f", "prob"),
        (tc.multinom_reg(), "f ~ x + z + w", "prob"),
        (tc.multinom_reg(), "f ~ x + z + w", "class"),
        (tc.null_model(), "f ~ x + z + w", "prob"),
    ],
)
def test_copies_of_a_row_are_predicted_as_it_is_alone(spec, formula, kind):
    fit, few = spec.fit(formula, drawn(100, 0)), drawn(7, 1)
    copies = np.random.default_rng(2).integers(7, size=ROWS)
    alone = pl.concat([fit.predict(few[row], kind) for row in range(7)])
    assert_array_equal(fit.predict(few[copies], kind).to_numpy(), alone[copies].to_numpy())
