import polars as pl
import pytest

import tidycv as tc

DATA = pl.DataFrame({"y": [1.0, 3, 2, 5], "x": [1, 2, 3, 4], "w": [1, 1, 2, 2]})
RECIPE = tc.recipe("y ~ x", DATA)
LINE = tc.workflow("y ~ x", tc.linear_reg())
TUNED = LINE.update_model(tc.linear_reg(penalty=tc.tune()))


def test_verbs_return_new_workflows():
    empty = tc.workflow()
    assert repr(empty.add_formula("y ~ x").add_model(tc.linear_reg())) == repr(LINE)
    assert repr(LINE.remove_formula().remove_model()) == repr(empty)
    assert LINE.remove_recipe().preprocessor == "y ~ x"
    assert LINE.update_recipe(RECIPE).remove_formula().preprocessor is RECIPE
    assert LINE.add_case_weights("w", "frequency").remove_case_weights().weights is None
    assert (empty.spec, empty.preprocessor, LINE.weights) == (None, None, None)


def test_finalize_takes_a_dict_or_a_row():
    row = pl.DataFrame({"penalty": 0.5, ".config": "Preprocessor1_Model1"})
    for params in (row, row.row(0, named=True)):
        assert TUNED.finalize(params).spec.args == {"penalty": 0.5}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LINE.add_model(tc.null_model()), "update_model"),
        (lambda: LINE.add_recipe(RECIPE), "already has a formula"),
        (lambda: tc.workflow().add_formula(RECIPE), "add_recipe"),
        (lambda: tc.workflow().add_recipe(RECIPE.prep()), "not yet prepped"),
        (lambda: tc.workflow().add_model(tc.linear_reg), "must be a model"),
        (lambda: LINE.remove_model().fit(DATA), "needs a model"),
        (lambda: LINE.remove_formula().fit(DATA), "needs a formula or a recipe"),
        (lambda: LINE.add_case_weights("w", "importance"), "`kind` must be one of"),
        (lambda: TUNED.finalize({"mixture": 1}), "needs a value for 'penalty'"),
        (lambda: TUNED.finalize({"penalty": 1, "mixture": 1}), "'mixture' is not marked"),
        (lambda: TUNED.finalize(pl.DataFrame({"penalty": [1, 2]})), "one row"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tc.UsageError, match=message):
        call()
