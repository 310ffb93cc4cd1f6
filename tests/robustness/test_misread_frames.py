"""Frames as `pl.read_csv` returns them from files that people really save."""

import io

import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.robustness.samples import DATA, folds_of, means, with_text
from tests.support import quietly

LM = tc.linear_reg()
MISREADS = [
    *[("x", marker, "missing-value marker") for marker in ("NA", "N/A", ".", "#N/A", " ")],
    *[("x", text, "numbers that were read as text") for text in ("1,5", "1,200", " 3.5", "12%")],
    *[("g", label, "case or spaces") for label in ("Male", "male ", "male.")],
    ("g", "NA", "missing-value marker"),
]


def recipe(formula="y ~ x + g", data=DATA):
    return tc.recipe(formula, data)


def assert_refused(action, column, value, cause):
    with pytest.raises(tc.DataError, match=cause) as caught:
        action()
    for part in (repr(column), repr(value), "pl."):
        assert part in str(caught.value)


@pytest.mark.parametrize(("column", "value", "cause"), MISREADS)
def test_a_misread_predictor_is_refused_everywhere(column, value, cause):
    data = with_text(column, value)
    pooled = recipe().step_other(tc.all_nominal_predictors())
    for steps in ("y ~ x + g", recipe(), pooled, pooled.step_dummy(tc.all_nominal_predictors())):
        workflow = tc.workflow(steps, LM)
        assert_refused(lambda w=workflow: w.fit(data), column, value, cause)
        assert_refused(lambda w=workflow: w.fit_resamples(folds_of(data)), column, value, cause)
        assert_refused(lambda w=workflow: w.fit(DATA).predict(data), column, value, cause)


@pytest.mark.parametrize(("column", "value", "cause"), MISREADS)
def test_a_misread_outcome_is_refused(column, value, cause):
    data = with_text(column, value)
    for steps in (f"{column} ~ z", recipe(f"{column} ~ z")):
        workflow = tc.workflow(steps, tc.decision_tree())
        assert_refused(lambda w=workflow: w.fit(data), column, value, cause)


@pytest.mark.parametrize("value", ["NA", "male "])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ I(g == 'male')",
        "y ~ I(g %in% c('male', 'female'))",
        "y ~ relevel(g, 'male')",
        "y ~ ifelse(g != 'male', x, 0)",
        "I(g == 'male') ~ x",
    ],
)
def test_labels_are_checked_inside_a_formula_s_functions(formula, value):
    data = with_text("g", value)
    assert_refused(lambda: LM.fit(formula, data), "g", value, "marker|spaces")
    assert_refused(lambda: LM.fit(formula, DATA).augment(data), "g", value, "marker|spaces")


@pytest.mark.parametrize("value", ["NA", "male ", "MALE"])
@pytest.mark.parametrize("step", ["other", "novel", "integer", "target_encode"])
def test_a_misread_label_does_not_pass_for_a_new_level(step, value):
    fit = tc.workflow(getattr(recipe(), f"step_{step}")("g"), LM).fit(DATA)
    assert_refused(lambda: fit.predict(with_text("g", value)[:1]), "g", value, "new data")
    assert fit.predict(with_text("g", "really new")[:1])[".pred"].null_count() == 0


def test_retyped_categories_do_not_pass_for_new_levels():
    fit = tc.workflow(recipe("y ~ k").step_factor("k").step_other("k"), LM).fit(DATA)
    assert_refused(lambda: fit.predict(with_text("k", "1,5")), "k", "1,5", "read as text")
    assert fit.predict(with_text("k", "0")).equals(fit.predict(DATA))
    flags = DATA.with_columns(b=pl.col("z") > 0)
    fit = tc.workflow(recipe("y ~ b", flags).step_novel("b"), LM).fit(flags)
    assert fit.predict(flags.cast({"b": pl.Int8})).equals(fit.predict(flags))


def test_declared_labels_are_meant():
    data = DATA.with_columns(pl.col("g").replace("unsure", "NA"))
    enum = data.cast({"g": pl.Enum(["NA", "female", "male"])})
    expected = LM.fit("y ~ g", DATA).predict(DATA)[".pred"].to_numpy()
    for steps, frame in [
        ("y ~ g", enum),
        ("y ~ factor(g)", data),
        (recipe("y ~ g").step_factor("g").step_dummy("g"), data),
    ]:
        assert tc.workflow(steps, LM).fit(frame).predict(data)[".pred"].to_numpy() == approx(
            expected
        )


def test_ids_and_columns_that_are_removed_or_converted_are_exempt():
    data = with_text("g", "Male ").with_columns(name=pl.format("person {}", pl.int_range(60)))
    cleaned = pl.col("g").str.strip_chars().str.to_lowercase()
    base = recipe("y ~ g + name", data).step_mutate(g=cleaned)
    expected = means(tc.workflow("y ~ g", LM), folds_of(with_text("g", "male")))
    for steps in (base.step_rm("name"), base.update_role("name", new_role="id")):
        assert means(tc.workflow(steps, LM), folds_of(data)) == approx(expected)
        assert tc.workflow(steps, LM).fit(data[1:]).predict(data)[".pred"].null_count() == 0
    with pytest.raises(tc.DataError, match="'name'.*identifier"):
        tc.workflow(base, LM).fit(data)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("y;x\n1;2\n3;5\n", "separator=';'"),
        ("My survey,\ny,x\n1,2\n3,5\n", "skip_rows=1"),
        ("Y,x\n1,2\n3,5\n", "Did you mean 'Y'"),
        ("y,x\r1,2\r3,5\r", "eol_char"),
    ],
)
def test_a_misread_header_gets_its_fix(text, fix):
    with pytest.raises(tc.DataError, match=fix):
        LM.fit("y ~ x", pl.read_csv(io.StringIO(text, newline="")))


def test_a_file_s_row_numbers_are_noted():
    data = pl.read_csv(io.StringIO('"",x,y\n1,2,3\n2,5,4\n3,1,9\n4,4,4\n'))
    for steps in ("y ~ .", recipe("y ~ .", data)):
        with pytest.warns(tc.TidycvWarning, match="row-numbers"):
            tc.workflow(steps, LM).fit(data)
    assert tc.workflow(recipe("y ~ .", data).step_rm(""), LM).fit(data).tidy().height == 2


BLANK = DATA.clear(1)
WITH_BLANKS = pl.concat([BLANK, DATA[:20], BLANK, BLANK, DATA[20:], BLANK])
RESAMPLERS = {
    "vfold": lambda data: tc.vfold_cv(data, 3, 2, strata="c", seed=1),
    "group": lambda data: tc.group_vfold_cv(data, "k", 3, seed=1),
    "loo": tc.loo_cv,
    "mc": lambda data: tc.mc_cv(data, times=3, seed=1),
    "bootstrap": lambda data: tc.bootstraps(data, 3, apparent=True, seed=1),
    "rolling": lambda data: tc.rolling_origin(data, initial=30, assess=10, skip=9),
    "sliding": lambda data: tc.sliding_window(data, lookback=30, assess_stop=10, step=9),
    "validation": lambda data: tc.validation_set(tc.initial_validation_split(data, seed=1)),
}
SENSITIVE = recipe().step_filter_missing("x", threshold=0.01).step_target_encode("g")


@pytest.mark.parametrize("resampler", RESAMPLERS.values(), ids=RESAMPLERS)
def test_blank_rows_change_no_score(resampler):
    for workflow in (tc.workflow("y ~ ns(x, 2) + g", LM), tc.workflow(SENSITIVE, LM)):
        with quietly():
            expected = means(workflow, resampler(DATA))
            assert means(workflow, resampler(WITH_BLANKS)) == approx(expected)


@pytest.mark.parametrize("steps", ["y ~ x + g", SENSITIVE])
def test_blank_rows_are_dropped_and_counted_by_a_fit(steps):
    workflow = tc.workflow(steps, LM)
    fit = workflow.fit(WITH_BLANKS)
    with quietly():
        assert fit.tidy()["estimate"].to_numpy() == approx(workflow.fit(DATA).tidy()["estimate"])
    assert "60 used of 64; 4 dropped" in repr(fit)
    assert fit.diagnostics()[".row"].to_list() == [*range(1, 21), *range(23, 63)]


@pytest.mark.parametrize(("column", "value", "cause"), MISREADS[::3])
def test_a_recipe_alone_refuses_misread_columns(column, value, cause):
    steps, data = recipe().step_normalize(tc.all_numeric_predictors()), with_text(column, value)
    assert_refused(lambda: steps.prep(data), column, value, cause)
    assert_refused(lambda: steps.step_other("g").prep().bake(data), column, value, cause)


def test_a_column_that_a_later_step_removes_is_exempt_unless_it_lives_on():
    steps = recipe(data=with_text("g", "NA")).step_unknown(tc.all_nominal_predictors())
    assert steps.step_rm("g").prep().bake(None).columns == ["x", "y"]
    coded = steps.step_dummy("g", keep_original_cols=True).step_rm("g")
    assert_refused(coded.prep, "g", "NA", "marker")
