"""Every ordinary table, type and column name gives the same answer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.plots.drawing import drawn_text
from tests.robustness.samples import DATA, folds_of, least_squares, means

LM = tc.linear_reg()
WHOLE = DATA.with_columns(pl.col("y").round())
NUMBER_TYPES = [
    pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64,
    pl.Float32, pl.Decimal(10, 2),
]  # fmt: skip


class ArrowTable:
    def __init__(self, frame):
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema=None):
        return self.frame.__arrow_c_stream__(requested_schema)


def workflows(data):
    steps = tc.recipe("y ~ x + g", data).step_normalize("x").step_dummy("g")
    return [tc.workflow(s, LM).add_case_weights("w", "precision") for s in ("y ~ x + g", steps)]


def everything(data):
    """Numbers that depend on a predictor, the outcome, the weights, the strata and the groups."""
    folds = tc.vfold_cv(data, 3, strata="w", group="k", seed=1)
    found = []
    for workflow in workflows(data):
        augmented = workflow.fit(data).augment(data)
        found += [*means(workflow, folds), tc.mae(augmented, "y", ".pred")[".estimate"][0]]
    return found


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        ArrowTable,
        lambda frame: pd.DataFrame(frame.to_dict(as_series=False)),
        lambda frame: pd.DataFrame(frame.to_dict(as_series=False)).convert_dtypes(),
        lambda frame: frame.cast({"g": pl.Categorical}),
        lambda frame: frame.cast({"g": pl.Enum(["unused", "male", "unsure", "female"])}),
        *[lambda frame, t=t: frame.cast(dict.fromkeys("xywk", t)) for t in NUMBER_TYPES],
    ],
)
def test_tables_and_types_give_the_same_numbers(convert):
    assert everything(convert(WHOLE)) == approx(everything(WHOLE))


def test_pandas_categories_keep_their_order():
    frame = pd.DataFrame(DATA.to_dict(as_series=False))
    frame["g"] = pd.Categorical(frame["g"], ["unsure", "male", "female"])
    assert LM.fit("y ~ g", frame).tidy()["term"].to_list() == ["(Intercept)", "gmale", "gfemale"]


def test_narrow_integers_do_not_overflow():
    fit = LM.fit("y ~ I(x * x * x) + x:w", DATA.cast({"x": pl.Int8, "w": pl.Int8}))
    expected = least_squares(DATA["y"], DATA["x"] ** 3, DATA["x"] * DATA["w"])
    assert fit.tidy()["estimate"].to_numpy() == approx(expected)


@pytest.mark.parametrize("column", ["x", "y", "w"])
def test_nan_is_missing(column):
    def spoiled(gap):
        return DATA.with_columns(pl.Series(column, [gap, *DATA[column][1:].cast(float)]))

    for workflow in workflows(DATA):
        with_nan = means(workflow, folds_of(spoiled(float("nan"))))
        assert with_nan == approx(means(workflow, folds_of(spoiled(None))))


@pytest.mark.parametrize("spec", [LM, tc.linear_reg(penalty=0.1), tc.nearest_neighbor()])
def test_a_predictor_that_is_all_nan_is_named(spec):
    with pytest.raises(tc.DataError, match="missing in 'x'"):
        spec.fit("y ~ x + z", DATA.with_columns(x=float("nan")))


def test_new_data_may_be_reordered_widened_retyped_or_empty():
    new = DATA.select("g", "x", extra=pl.lit([1])).cast({"x": pl.UInt8, "g": pl.Categorical})
    for workflow in workflows(DATA):
        fit = workflow.fit(DATA)
        assert fit.predict(new).equals(fit.predict(DATA))
        assert fit.predict(new.clear()).shape == (0, 1)
        assert fit.predict(new.with_columns(x=None))[".pred"].null_count() == 60


@pytest.mark.parametrize("column", ["x", "y", "w"])
@pytest.mark.parametrize(
    ("values", "fix"),
    [
        (DATA["k"].cast(pl.Date), "step_date"),
        (DATA["k"].cast(pl.Datetime), "step_date"),
        (DATA["k"].cast(pl.Duration), "step_mutate"),
        (pl.Series([[1, 2]] * 60), "step_mutate"),
        (pl.Series([{"a": 1}] * 60), "step_mutate"),
        (pl.Series([np.inf] + [1.0] * 59), "infinite"),
    ],
)
def test_unusable_columns_name_their_fix(column, values, fix):
    data = DATA.with_columns(values.alias(column))
    for workflow in workflows(data):
        with pytest.raises(tc.DataError, match=f"'{column}'.*{fix}"):
            workflow.fit_resamples(folds_of(data))


NAMES = ["^a$", "*", "", "hair Hg", "1B", "a.b", "größe", "id", ".row", "mean", "n", "(Intercept)"]


def tables(data, names):
    x, g, y, c, w, k = (names.get(column, column) for column in "xgycwk")
    folds, found = tc.vfold_cv(data, 3, strata=c, group=k, seed=1), []
    for outcome, spec in ((y, LM), (c, tc.logistic_reg())):
        formula = f"`{outcome}` ~ `{x}` + `{g}`"
        steps = tc.recipe(formula, data).step_impute_mean(x).step_dummy(g)
        for preprocessor in (formula, steps):
            workflow = tc.workflow(preprocessor, spec).add_case_weights(w, "frequency")
            fit, results = workflow.fit(data), workflow.fit_resamples(folds)
            metric, estimate = (tc.mae, ".pred") if spec is LM else (tc.roc_auc, ".pred_yes")
            for table in (fit.augment(data), results.collect_predictions()):
                found += metric(table, outcome, estimate, case_weights=w)[".estimate"].to_list()
            found += [*fit.tidy(cluster=k)["std.error"], *results.collect_metrics()["mean"]]
    return found


@pytest.fixture(scope="module")
def plain_tables():
    return tables(DATA, {})


@pytest.mark.parametrize("shift", range(len(NAMES)))
def test_any_string_is_a_column_name_in_any_role(shift, plain_tables):
    names = dict(zip("xgycwk", (NAMES * 2)[shift:], strict=False))
    data = pl.DataFrame({names.get(series.name, series.name): series for series in DATA})
    assert tables(data, names) == approx(plain_tables)


def test_a_column_named_like_a_prediction_is_kept_if_the_model_uses_it():
    stacked = DATA.rename({"x": ".pred"})
    with pytest.warns(tc.TidycvWarning, match="renamed-column"):
        augmented = LM.fit("y ~ .pred", stacked).augment(stacked)
    assert augmented["..pred"].equals(DATA["x"], check_names=False)
    assert augmented[".pred"].equals(LM.fit("y ~ x", DATA).predict(DATA)[".pred"])


def test_an_outcome_named_like_a_parameter_keeps_its_name():
    data = DATA.rename({"y": "min_n"})
    workflow = tc.workflow("min_n ~ x", tc.decision_tree(min_n=tc.tune()))
    table = workflow.tune_grid(folds_of(data), grid={"min_n": [9]}).collect_predictions()
    assert table.sort(".row")["min_n"].equals(data["min_n"])
    assert set(table[".min_n"]) == {9}


@pytest.mark.parametrize("name", ["n", "mean", "id", ".config"])
def test_a_parameter_cannot_take_the_name_of_a_result_column(name):
    with pytest.raises(tc.UsageError, match="another name"):
        tc.tune(name)


def test_a_narrow_float_is_the_same_level_as_a_wide_one():
    doses = DATA.with_columns(w=pl.Series([0.1, 0.2, 0.3] * 20))
    fit = LM.fit("y ~ factor(w)", doses.cast({"w": pl.Float32}))
    assert fit.predict(doses)[".pred"][0] == approx(DATA["y"][::3].mean())


def test_a_column_named_like_a_pattern_can_be_plotted():
    data = DATA.rename({"x": "^a$", "g": ""})
    fit = LM.fit("y ~ `^a$` + ``", data)
    assert [fit.plot_fit(name).labels.x for name in ("^a$", "")] == [r"^a\$", ""]
    assert "^a$" in " ".join(drawn_text(fit.plot_diagnostics("^a$")))


def test_steps_take_columns_named_like_patterns():
    def baked(label, day, weights):
        columns = {label: DATA["g"], day: DATA["k"].cast(pl.Date), weights: DATA["w"]}
        data = pl.DataFrame({"c": DATA["c"], **columns})
        steps = tc.recipe("c ~ .", data).step_downsample("c").step_nzv(label)
        steps = steps.step_date(day, features=["doy"], keep_original_cols=False)
        workflow = tc.workflow(steps, tc.logistic_reg()).add_case_weights(weights, "precision")
        return workflow.fit(data).predict(data, "prob")

    assert baked("^a$", "^b$", "^c$").equals(baked("g", "day", "w"))
