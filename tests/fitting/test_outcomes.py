"""Modes, events, thresholds and the scale of the outcome."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.robustness.samples import DATA, folds_of, least_squares

LM, LOGIT, TREE = tc.linear_reg(), tc.logistic_reg(), tc.decision_tree()
# The share of "ill" is 1/4 where x is 0 and 3/4 where it is 1, so the log odds ratio is log 9.
TWO_BY_TWO = pl.DataFrame(
    {"x": [0] * 4 + [1] * 4, "y": ["ill"] + ["well"] * 3 + ["ill"] * 3 + ["well"]}
)
ENDS = pl.DataFrame({"x": [0, 1]})


@pytest.mark.parametrize(
    ("event", "sign", "heading"),
    [("ill", 1, "event: ill"), ("well", -1, "event: well"), (None, -1, "no event named")],
)
def test_coefficients_are_of_the_event_or_else_the_second_level(event, sign, heading):
    fit = (LOGIT if event is None else LOGIT.set_event(event)).fit("y ~ x", TWO_BY_TWO)
    assert fit.tidy()["estimate"][1] == approx(sign * np.log(9))
    assert fit.predict(ENDS, "prob")[".pred_ill"].to_list() == approx([0.25, 0.75])
    assert heading in repr(fit)


def test_yes_is_the_event_whatever_the_order_of_the_levels():
    labels = pl.col("y").replace({"ill": "yes", "well": "no"}).cast(pl.Enum(["yes", "no"]))
    fit = LOGIT.fit("y ~ x", TWO_BY_TWO.with_columns(labels))
    assert fit.tidy()["estimate"][1] == approx(np.log(9))


@pytest.mark.parametrize(
    ("event", "threshold", "classes"),
    [
        ("ill", 0.2, ["ill", "ill"]),
        ("ill", 0.75, ["well", "ill"]),
        ("ill", 0.8, ["well", "well"]),
        ("well", 0.2, ["well", "well"]),
        ("well", 0.8, ["ill", "ill"]),
    ],
)
def test_the_event_is_predicted_from_its_threshold_up(event, threshold, classes):
    fit = LOGIT.set_event(event).set_threshold(threshold).fit("y ~ x", TWO_BY_TWO)
    assert fit.predict(ENDS)[".pred_class"].to_list() == classes


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Int8, pl.Float64])
def test_predicted_classes_have_the_outcome_s_type(dtype):
    data = TWO_BY_TWO.with_columns((pl.col("y") == "ill").cast(dtype))
    predicted = LOGIT.fit("y ~ x", data).predict(pl.DataFrame({"x": [0, None, 1]}))[".pred_class"]
    assert (predicted.dtype, predicted.to_list()) == (dtype, [0, None, 1])


def test_the_mode_follows_the_outcome():
    assert TREE.fit("y ~ x", DATA).predict(DATA).columns == [".pred"]
    assert TREE.fit("c ~ x", DATA).predict(DATA).columns == [".pred_class"]
    binary = DATA.with_columns(y=(pl.col("c") == "yes").cast(int))
    with pytest.raises(tc.UsageError, match="set_mode"):
        TREE.fit("y ~ x", binary)
    assert TREE.set_event(1).fit("y ~ x", binary).predict(DATA).columns == [".pred_class"]
    assert TREE.set_mode("regression").fit("y ~ x", binary).predict(DATA).columns == [".pred"]


@pytest.mark.parametrize("steps", ["log(y) ~ x", tc.recipe("y ~ x", DATA).step_log("y")])
def test_a_fixed_transform_replaces_the_raw_outcome(steps):
    workflow, logged = tc.workflow(steps, LM), np.log(DATA["y"].to_numpy())
    name = "log(y)" if isinstance(steps, str) else "y"
    augmented = workflow.fit(DATA).augment(DATA)
    held_out = workflow.fit_resamples(folds_of(DATA)).collect_predictions().sort(".row")
    for table in (augmented, held_out):
        assert table[name].to_numpy() == approx(logged)
        assert name == "y" or "y" not in table.columns
    assert augmented[".resid"].to_numpy() == approx(logged - augmented[".pred"].to_numpy())


@pytest.mark.parametrize("steps", ["scale(y) ~ x", tc.recipe("y ~ x", DATA).step_normalize("y")])
def test_a_learned_transform_is_undone(steps):
    fit = tc.workflow(steps, LM).fit(DATA)
    intercept, slope = least_squares(DATA["y"], DATA["x"])
    assert fit.predict(ENDS)[".pred"].to_list() == approx([intercept, intercept + slope])
    assert fit.tidy()["estimate"][1] == approx(slope / DATA["y"].std())
    plain = LM.fit("y ~ x", DATA).predict(ENDS, "pred_int")
    assert fit.predict(ENDS, "pred_int").to_numpy() == approx(plain.to_numpy())


def test_truth_is_never_imputed():
    data = DATA.with_columns(pl.when(pl.col("k") > 0).then("y"))
    workflow = tc.workflow(tc.recipe("y ~ x", data).step_impute_mean(tc.all_numeric()), LM)
    assert workflow.fit(data).augment(data)["y"].null_count() == 5
    assert workflow.fit_resamples(folds_of(data)).collect_rows()["scored"].sum() == 55


def test_augmenting_twice_replaces_the_first_predictions():
    second = LM.fit("y ~ z", DATA)
    assert second.augment(LM.fit("y ~ x", DATA).augment(DATA)).equals(second.augment(DATA))


@pytest.mark.parametrize(
    ("outcome", "truth"), [("relevel(y, 'ill')", "well"), ("factor(y, labels = c('a', 'b'))", "b")]
)
def test_new_truth_has_the_training_levels(outcome, truth):
    augmented = LOGIT.fit(f"{outcome} ~ x", TWO_BY_TWO).augment(TWO_BY_TWO.filter(y="well"))
    assert augmented.to_series(-1).to_list() == [truth] * 4


def test_counts_of_successes_predict_their_probability():
    data = pl.DataFrame({"s": [1, 2], "f": [4, 3]})
    fit = tc.logistic_reg().fit("cbind(s, f) ~ 1", data)
    assert fit.predict(data)[".pred"].to_list() == pytest.approx([0.3, 0.3])
    with pytest.raises(tc.UsageError, match="probability of a success"):
        fit.predict(data, "prob")


def test_as_integer_drops_the_fraction():
    data = pl.DataFrame({"y": [-1.9, 0.5, 2.7]})
    scored = tc.null_model().fit("as.integer(y) ~ 1", data).augment(data)
    assert scored["as.integer(y)"].to_list() == [-1, 0, 2]
