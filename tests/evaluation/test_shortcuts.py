"""Every shortcut gives what the literal loop gives: predictions, nulls, counts and notes."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import tidycv as tc
from tests.evaluation.designs import (
    FORMULAS,
    HARDSHIPS,
    MODELS,
    RECIPES,
    RESAMPLERS,
    hard_frame,
)
from tests.support import quietly
from tidycv.engines.linear import GlmEngine, LmEngine, dealing
from tidycv.evaluation import across_folds

seeds = st.integers(0, 10_000)
hardships = st.sets(st.sampled_from(HARDSHIPS), max_size=3)
resamplers = st.sampled_from(list(RESAMPLERS))
weight_kinds = st.sampled_from([None, None, None, "frequency", "precision", "sampling"])


def run(workflow, folds, grid, **settings):
    control = tc.control_resamples(n_jobs=1, **settings)
    try:
        with quietly():
            if grid is None:
                return workflow.fit_resamples(folds, control=control)
            return workflow.tune_grid(folds, grid=grid, control=control)
    except tc.TidycvError as error:
        return str(error)


def assert_same_as_loop(workflow, folds, grid, tolerance):
    quick, literal = (run(workflow, folds, grid, shortcuts=on) for on in (True, False))
    if isinstance(quick, str) or isinstance(literal, str):
        assert quick == literal
        return
    found, expected = quick.collect_predictions(), literal.collect_predictions()
    assert_frame_equal(found, expected, rel_tol=tolerance, abs_tol=tolerance)
    # Predictions that agree can still order their ties differently.
    found, expected = (each.collect_metrics(summarize=False) for each in (quick, literal))
    is_auc = pl.col(".metric") == "roc_auc"
    assert_frame_equal(found.filter(is_auc), expected.filter(is_auc))
    assert_frame_equal(quick.collect_rows(), literal.collect_rows())
    assert notes_by_candidate(quick) == notes_by_candidate(literal)


def notes_by_candidate(results):
    everyone = range(len(results.job.candidates))
    return {
        (item.fold, candidate, item.note)
        for item in results.ledger.notes
        for candidate in item.candidates or everyone
    }


def weighted(workflow, kind):
    return workflow if kind is None else workflow.add_case_weights("w", kind)


def check_formula(model, seed, hardships, resampler, formula, kind, **size):
    outcome, spec, grid, tolerance = MODELS[model]
    folds = RESAMPLERS[resampler](hard_frame(seed, hardships, **size), seed)
    workflow = weighted(tc.workflow(f"{outcome} ~ {formula}", spec), kind)
    assert_same_as_loop(workflow, folds, grid, tolerance)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=15)
@given(seeds, hardships, resamplers, st.sampled_from(FORMULAS), weight_kinds)
def test_formulas(model, seed, hardships, resampler, formula, kind):
    check_formula(model, seed, hardships, resampler, formula, kind)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=15)
@given(seeds, hardships, resamplers, st.sampled_from(list(RECIPES)), weight_kinds, st.data())
def test_recipes(model, seed, hardships, resampler, steps, kind, draws):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(seed, hardships)
    recipe = RECIPES[steps](tc.recipe(f"{outcome} ~ a + b + c + g + h", data))
    if outcome in ("event", "kind"):
        sampling = draws.draw(st.sampled_from([None, "step_downsample", "step_upsample"]))
        recipe = recipe if sampling is None else getattr(recipe, sampling)(outcome)
    workflow = weighted(tc.workflow(recipe, spec), kind)
    assert_same_as_loop(workflow, RESAMPLERS[resampler](data, seed), grid, tolerance)


@pytest.mark.parametrize("model", ["lm", "logit", "poisson", "lasso", "ridge logit", "multinomial"])
@settings(max_examples=25)
@given(seeds, hardships, resamplers, weight_kinds, st.data())
def test_imputed_columns(model, seed, hardships, resampler, kind, draws):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(seed, {*hardships, "missing x"}, n=120)
    if draws.draw(st.booleans()):
        data = data.with_columns(pl.col("a").fill_nan(None).mul(3).cast(pl.Int64))
    recipe = tc.recipe(f"{outcome} ~ a + b + c + g + h", data)
    sampling = draws.draw(st.sampled_from([None, "first", "last"])) if model == "logit" else None
    recipe = recipe.step_downsample(outcome) if sampling == "first" else recipe
    recipe = RECIPES[draws.draw(st.sampled_from([n for n in RECIPES if "filled" in n]))](recipe)
    recipe = recipe.step_downsample(outcome) if sampling == "last" else recipe
    workflow = weighted(tc.workflow(recipe, spec), kind)
    assert_same_as_loop(workflow, RESAMPLERS[resampler](data, seed), grid, tolerance)


@pytest.mark.parametrize("model", ["lm", "logit", "lasso", "ridge logit", "multinomial"])
@pytest.mark.parametrize("steps", ["filled", "filled, unscaled", "filled and filtered"])
def test_a_fold_that_knows_one_value_of_an_imputed_column(model, steps):
    outcome, spec, grid, tolerance = MODELS[model]
    for seed in range(12):
        known = [seed / 7 + 0.1, *[None] * 12, *[0.0] * 47]
        data = hard_frame(seed, ()).with_columns(a=pl.Series(known))
        workflow = tc.workflow(RECIPES[steps](tc.recipe(f"{outcome} ~ a + b + h", data)), spec)
        assert_same_as_loop(workflow, tc.vfold_cv(data, v=3, seed=seed), grid, tolerance)


@pytest.mark.parametrize("model", ["lm", "logit", "null"])
@settings(max_examples=8)
@given(seeds, hardships, st.sampled_from(FORMULAS), weight_kinds)
def test_leave_one_out(model, seed, hardships, formula, kind):
    outcome, spec, grid, tolerance = MODELS[model]
    workflow = weighted(tc.workflow(f"{outcome} ~ {formula}", spec), kind)
    assert_same_as_loop(workflow, tc.loo_cv(hard_frame(seed, hardships, n=24)), grid, tolerance)


NESTED = {
    "degree": (lambda r: r.step_poly("b", degree=tc.tune()), [1, 2, 4]),
    "num_comp": (lambda r: r.step_pca("a", "b", "c", num_comp=tc.tune()), [1, 2, 3]),
    "k": (lambda r: r.step_select_best("a", "b", "c", k=tc.tune()), [1, 2, 3]),
}


@pytest.mark.parametrize("argument", NESTED)
@settings(max_examples=20)
@given(seeds, hardships, resamplers, st.sampled_from(["lm", "logit", "tree", "lasso"]))
def test_nested_settings(argument, seed, hardships, resampler, model):
    outcome, spec, grid, tolerance = MODELS[model]
    data, (step, values) = hard_frame(seed, hardships), NESTED[argument]
    workflow = tc.workflow(step(tc.recipe(f"{outcome} ~ a + b + c + g", data)), spec)
    folds = RESAMPLERS[resampler](data, seed)
    assert_same_as_loop(workflow, folds, {**(grid or {}), argument: values}, tolerance)


def test_a_degree_that_cannot_be_learned_loses_no_other():
    data = pl.DataFrame({"x": np.tile([1.0, 2, 3, 4], 6), "y": np.sin(np.arange(24))})
    recipe = tc.recipe("y ~ x", data).step_poly("x", degree=tc.tune())
    workflow, folds = tc.workflow(recipe, tc.linear_reg()), tc.vfold_cv(data, v=3, seed=1)
    assert_same_as_loop(workflow, folds, {"degree": [1, 2, 9]}, 1e-8)
    counts = run(workflow, folds, {"degree": [1, 2, 9]}).collect_metrics()
    assert counts.filter(pl.col(".metric") == "rmse")["n"].to_list() == [3, 3, 0]


@pytest.mark.parametrize("resampler", RESAMPLERS)
@pytest.mark.parametrize("model", ["lm", "logit", "poisson"])
def test_ordinary_jobs_need_no_plain_fit(model, resampler, monkeypatch):
    outcome, spec, _, _ = MODELS[model]
    data = hard_frame(1, {"missing x", "missing y"}, n=400)
    folds = RESAMPLERS[resampler](data, 1)
    if resampler == "rolling":
        folds = tc.rolling_origin(data, initial=200, assess=50, skip=49)
    for engine in (LmEngine, GlmEngine):
        monkeypatch.setattr(engine, "fit", None)
        monkeypatch.setattr(engine, "predict_many", None)
    recipe = RECIPES["normalised"](tc.recipe(f"{outcome} ~ a + b + g + h", data))
    filled = RECIPES["filled"](tc.recipe(f"{outcome} ~ a + b + g + h", data))
    for preprocessor in (f"{outcome} ~ poly(b, 2) + a + g", recipe, filled):
        results = run(tc.workflow(preprocessor, spec), folds, None)
        assert set(results.collect_notes()["code"]) == {"missing-rows"}


@pytest.mark.parametrize("model", ["lm", "tree"])
def test_scores_are_the_same_when_predictions_are_not_saved(model, monkeypatch):
    monkeypatch.setattr("tidycv.evaluation.run._BATCH_BYTES", 400)
    outcome, spec, grid, _ = MODELS[model]
    folds = tc.vfold_cv(hard_frame(2, {"rare level", "missing y"}), v=5, seed=1)
    workflow = tc.workflow(f"{outcome} ~ a + g", spec)
    saved, unsaved = (run(workflow, folds, grid, save_pred=keep) for keep in (True, False))
    assert_frame_equal(saved.collect_metrics(False), unsaved.collect_metrics(False), rel_tol=1e-10)


@pytest.mark.parametrize(
    ("model", "resampler", "kind"),
    [("lm", "vfold", "precision"), ("lm", "bootstrap", None), ("logit", "vfold", "precision")],
)
def test_a_factor_of_many_levels(model, resampler, kind):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(3, {"offset", "missing y"}, n=6_000)
    data = data.with_columns(site=pl.format("s{}", pl.int_range(pl.len()) % 70))
    imputed = tc.recipe(f"{outcome} ~ a + site", data).step_range("a").step_impute_mean("a")
    for preprocessor in (f"{outcome} ~ a + site", imputed.step_dummy("site").step_zv("a")):
        workflow = weighted(tc.workflow(preprocessor, spec), kind)
        assert_same_as_loop(workflow, RESAMPLERS[resampler](data, 1), grid, tolerance)


def test_one_class_among_the_fitted_rows_fails_either_way():
    data = pl.DataFrame({"x": [*range(19), None], "y": ["no"] * 19 + ["yes"]})
    workflow, folds = tc.workflow("y ~ x", tc.logistic_reg()), tc.vfold_cv(data, v=2, seed=1)
    for shortcuts in (True, False):
        assert "only the class 'no'" in run(workflow, folds, None, shortcuts=shortcuts)


@pytest.mark.parametrize("resampler", RESAMPLERS)
@pytest.mark.parametrize("model", ["lasso", "ridge logit", "neighbours"])
def test_a_fold_that_finds_a_normalised_column_constant_still_says_so(model, resampler):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(1, {"offset"}).with_columns(rare=pl.Series(np.arange(60) == 50) * 2.0)
    steps = tc.recipe(f"{outcome} ~ a + b + rare", data).step_normalize(tc.all_predictors())
    workflow, folds = tc.workflow(steps, spec), RESAMPLERS[resampler](data, 2)
    assert_same_as_loop(workflow, folds, grid, tolerance)
    assert "constant-column" in run(workflow, folds, grid).collect_notes()["code"]


@pytest.mark.parametrize("model", ["lm", "logit", "lasso"])
def test_more_folds_than_fit_in_one_batch(model, monkeypatch):
    monkeypatch.setattr(dealing, "_BATCH_CELLS", 80)
    outcome, spec, grid, tolerance = MODELS[model]
    folds = tc.vfold_cv(hard_frame(3, {"missing y"}), v=7, repeats=2, seed=1)
    assert_same_as_loop(tc.workflow(f"{outcome} ~ a + b + c", spec), folds, grid, tolerance)


@pytest.mark.parametrize("size", [1e9, 1e13, 1e15, 9e18])
@pytest.mark.parametrize("model", ["lm", "lasso", "neighbours"])
def test_one_huge_value_costs_the_other_rows_no_digits(model, size):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(1, set())
    data[7, "a"], data[7, outcome] = size, None
    steps = tc.recipe(f"{outcome} ~ a + b", data).step_normalize(tc.all_predictors())
    folds = tc.manual_rset(data, assessment=[np.arange(20), np.arange(5, 30)])
    assert_same_as_loop(tc.workflow(steps, spec), folds, grid, tolerance)


def test_a_level_that_only_an_incomplete_row_has_is_noted():
    data = hard_frame(0, ())
    data = data.with_columns(
        data["g"].clone().scatter(4, "lone"), data["a"].clone().scatter(4, None)
    )
    workflow = tc.workflow("y ~ a + g", tc.linear_reg())
    assert_same_as_loop(workflow, tc.vfold_cv(data, v=3, seed=0), None, 1e-8)


@pytest.mark.parametrize("model", ["lm", "logit"])
@settings(max_examples=20)
@given(seeds, hardships, resamplers, st.sampled_from(FORMULAS), weight_kinds)
def test_factors_that_are_not_inverted(model, seed, hardships, resampler, formula, kind):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tidycv.engines.linear.cholesky._LARGE", 1)
        check_formula(model, seed, hardships, resampler, formula, kind)


@pytest.mark.parametrize("resampler", ["bootstrap", "monte carlo", "vfold"])
@pytest.mark.parametrize("gap", [1, 1e-2, 1e-4, 1e-6, 1e-8, 0])
def test_twins_among_many_columns(resampler, gap):
    x = np.random.default_rng(3).normal(size=(600, 141))
    x[:, 90] = x[:, 17] + gap * x[:, 90]
    data = pl.DataFrame(x, schema=["y", *(f"x{at}" for at in range(140))])
    workflow = tc.workflow("y ~ .", tc.linear_reg())
    assert_same_as_loop(workflow, RESAMPLERS[resampler](data, 1), None, 1e-8)


@pytest.mark.parametrize("model", ["logit", "poisson", "multinomial", "ridge logit"])
@settings(max_examples=25)
@given(seeds, hardships, resamplers, st.sampled_from(FORMULAS), weight_kinds)
def test_first_steps_in_single_precision(model, seed, hardships, resampler, formula, kind):
    with pytest.MonkeyPatch.context() as patch:
        for module in ("linear.newton", "penalised.together"):
            patch.setattr(f"tidycv.engines.{module}.SINGLE_CELLS", range(1, 10**6))
        check_formula(model, seed, hardships, resampler, formula, kind, n=150)


@pytest.mark.parametrize("model", ["logit", "poisson"])
def test_aliased_columns_in_single_precision(model):
    outcome, spec, grid, tolerance = MODELS[model]
    workflow = tc.workflow(f"{outcome} ~ a + b + I(a + b) + c + g", spec)
    for seed in range(8):
        folds = tc.vfold_cv(hard_frame(seed, (), n=1000), v=2, seed=seed)
        assert_same_as_loop(workflow, folds, grid, tolerance)


@pytest.mark.parametrize("model", ["lm", "logit", "lasso"])
@pytest.mark.parametrize("step", ["step_normalize", "step_center", "step_scale"])
@pytest.mark.parametrize(
    "column",
    [
        pl.col("a") + 1e3,
        pl.col("a") + 1e9,
        pl.col("a") * 1e-145,
        pl.col("a") * 1e145,
        pl.col("a") * 0,
        pl.col("a") > 0,
        (pl.col("a") > 1.5).cast(pl.Int8),
        1 / pl.col("a").round(),
    ],
)
def test_scaling_that_the_model_would_undo(model, step, column):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(3, set()).with_columns(a=column)
    recipe = getattr(tc.recipe(f"{outcome} ~ a + b + h", data), step)("a", "b").step_dummy("h")
    assert_same_as_loop(tc.workflow(recipe, spec), tc.vfold_cv(data, v=3, seed=1), grid, tolerance)


@pytest.mark.parametrize("model", ["lm", "logit", "poisson"])
@pytest.mark.parametrize("formula", ["a + c + total", "a + one + c", "0 + a + total + c + zero"])
@pytest.mark.parametrize("kind", [None, "frequency"])
def test_columns_aliased_in_all_rows_need_no_plain_fit(model, formula, kind, monkeypatch):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(1, [], 200).with_columns(total=pl.col("a") + pl.col("c"), one=0.1, zero=0.0)
    workflow = weighted(tc.workflow(f"{outcome} ~ {formula}", spec), kind)
    for folds in (tc.vfold_cv(data, seed=1), tc.bootstraps(data, 5, seed=1)):
        assert_same_as_loop(workflow, folds, grid, tolerance)
    monkeypatch.setattr(type(spec.engine), "fit", None)
    notes = run(workflow, folds, grid).collect_notes()
    assert notes.filter(code="aliased").height == 5


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("model", ["lm", "logit"])
def test_aliases_are_told_from_columns_that_differ_in_few_rows(model, first, monkeypatch):
    if first:
        monkeypatch.setattr(across_folds, "_LONG_CELLS", 0)
    outcome, spec, grid, tolerance = MODELS[model]
    rare = pl.int_range(pl.len()) % 100 == 1
    data = hard_frame(1, [], 2000).with_columns(
        rare=rare * 1.0, near=pl.col("a") + rare * pl.col("b"), total=pl.col("a") + rare
    )
    workflow = tc.workflow(f"{outcome} ~ a + near + rare + total + c", spec)
    folds = tc.vfold_cv(data, v=4, seed=1)
    assert_same_as_loop(workflow, folds, grid, tolerance)
    monkeypatch.setattr(type(spec.engine), "fit", None)
    messages = run(workflow, folds, grid).collect_notes()["message"]
    assert messages.str.starts_with("The coefficients of 'total' are null").to_list() == [True] * 4


@pytest.mark.parametrize("row", [0, 199])
def test_a_recipe_of_numbers_still_refuses_bad_data_outright(row):
    data = hard_frame(1, [], 200)
    recipe = tc.recipe("y ~ a + c", data).step_ns("a", deg_free=3)
    data = data.with_columns(data["c"].scatter(row, np.inf))
    with pytest.raises(tc.DataError, match="infinite"):
        tc.workflow(recipe, tc.linear_reg()).fit_resamples(tc.vfold_cv(data, seed=1))


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_mistyped_reference_level_is_refused_in_data_with_no_text(shortcuts):
    data = hard_frame(1, [], 200).with_columns(k=pl.int_range(200) % 3)
    recipe = tc.recipe("y ~ a + k", data).step_ns("a", deg_free=3).step_factor("k")
    workflow = tc.workflow(recipe.step_relevel("k", ref_level="7"), tc.linear_reg())
    assert "not a level" in run(workflow, tc.vfold_cv(data, seed=1), None, shortcuts=shortcuts)


def test_a_copy_with_one_overflowing_value_is_no_alias():
    data = hard_frame(1, [], 600)
    data = data.with_columns(data["a"].alias("copy").scatter(101, 1e200))
    workflow = tc.workflow("y ~ a + copy", tc.linear_reg())
    assert_same_as_loop(workflow, tc.vfold_cv(data, v=4, seed=1), None, 1e-8)


def test_a_column_aliased_only_beside_a_huge_row_is_kept_by_the_fold_without_it():
    data = hard_frame(1, [], 200)
    huge = pl.when(pl.int_range(pl.len()) == 0).then(1e18)
    data = data.with_columns(a=huge.otherwise("a"), c=huge.otherwise("c"))
    assert_same_as_loop(
        tc.workflow("y ~ a + c", tc.linear_reg()), tc.vfold_cv(data, seed=1), None, 1e-8
    )


def test_a_prediction_that_overflows_is_named_as_the_cause():
    x = np.append(np.linspace(0, 3, 40), 1e4)
    data = pl.DataFrame({"x": x, "y": np.exp(x.clip(max=3)).round()})
    folds = tc.manual_rset(data, assessment=[np.array([3, 20, 40])])
    notes = run(tc.workflow("y ~ x", tc.poisson_reg()), folds, None).collect_notes()
    assert "a prediction is too large" in notes.filter(code="undefined-metric")["message"].item()
