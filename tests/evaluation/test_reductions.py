"""Components and best columns that come from shared sums give what each fold would learn."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidycv as tc
from tests.evaluation.designs import HARDSHIPS, MODELS, RESAMPLERS, hard_frame
from tests.evaluation.test_shortcuts import assert_same_as_loop, resamplers, run, seeds
from tidycv.recipes import Recipe

NUMBERS = tc.all_numeric_predictors()
TUNE = tc.tune("size")
ENDINGS = {
    "components": lambda r, size: r.step_normalize(NUMBERS).step_pca(NUMBERS, num_comp=size),
    "of dummies": lambda r, size: (
        r.step_dummy("g", "h")
        .step_zv(NUMBERS)
        .step_normalize(NUMBERS)
        .step_pca(NUMBERS, num_comp=size)
    ),
    "of some": lambda r, size: r.step_normalize(NUMBERS).step_pca("c", "a", num_comp=size),
    "not scaled": lambda r, size: r.step_center(NUMBERS).step_pca(NUMBERS, num_comp=size),
    "scaled again": lambda r, size: (
        r.step_normalize(NUMBERS).step_scale("a", factor=2).step_pca(NUMBERS, num_comp=size)
    ),
    "by share": lambda r, size: r.step_normalize(NUMBERS).step_pca(
        NUMBERS, num_comp=size, threshold=0.7
    ),
    "imputed": lambda r, size: ENDINGS["components"](r.step_impute_mean("a"), size),
    "beside imputed": lambda r, size: (
        r.step_impute_median("a").step_normalize(NUMBERS).step_pca("b", "c", num_comp=size)
    ),
    "best imputed": lambda r, size: r.step_impute_median(NUMBERS).step_select_best(NUMBERS, k=size),
    "best": lambda r, size: r.step_select_best(NUMBERS, k=size),
    "best dummies": lambda r, size: (
        r.step_dummy("g").step_normalize("b", "c").step_select_best(NUMBERS, k=size)
    ),
    "best of twins": lambda r, size: r.step_mutate(d=-pl.col("a")).step_select_best(
        NUMBERS, k=size
    ),
}
hardships = st.sets(st.sampled_from(HARDSHIPS), max_size=2)


def with_noise(data, count, seed=0):
    noise = np.random.default_rng(seed).normal(size=(data.height, count))
    return data.hstack(pl.DataFrame(noise, schema=[f"x{at}" for at in range(count)]))


def count_preps(workflow, folds, grid):
    preps, learn = [], Recipe.learn
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recipe, "learn", lambda *a, **k: preps.append(1) or learn(*a, **k))
        run(workflow, folds, grid)
    return len(preps)


def workflow_of(model, data, ending, size):
    outcome, spec, grid, _ = MODELS[model]
    terms = " + ".join(["a + b + c + g + h", *data.select("^x.*$").columns])
    recipe = tc.recipe(f"{outcome} ~ {terms}", data)
    if isinstance(size, list):
        return tc.workflow(ENDINGS[ending](recipe, TUNE), spec), {**(grid or {}), "size": size}
    return tc.workflow(ENDINGS[ending](recipe, size), spec), grid


@pytest.mark.parametrize("model", ["lm", "logit", "poisson", "lasso", "multinomial"])
@settings(max_examples=30)
@given(
    seeds,
    hardships,
    resamplers,
    st.sampled_from(list(ENDINGS)),
    st.sampled_from([1, 2, 9, [1, 2, 3], [2, 200]]),
    st.sampled_from([0, 4, 70]),
)
def test_the_loop_agrees(model, seed, hardships, resampler, ending, size, noise):
    data = with_noise(hard_frame(seed, hardships), noise, seed)
    workflow, grid = workflow_of(model, data, ending, size)
    assert_same_as_loop(workflow, RESAMPLERS[resampler](data, seed), grid, MODELS[model][3])


def test_a_recipe_that_folds_cannot_share_is_prepped_only_for_them():
    data = hard_frame(1, (), n=200)
    workflow = tc.workflow(tc.recipe("y ~ a + c", data).step_ns("a", deg_free=3), tc.linear_reg())
    assert count_preps(workflow, tc.vfold_cv(data, v=4, seed=1), None) == 4


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_leading_components_of_many_columns(tied, seed):
    rng = np.random.default_rng(seed)
    x = np.tile(np.eye(150)[:, 1:], (4, 1)) if tied else rng.normal(size=(600, 149))
    data = pl.DataFrame(x).with_columns(y=rng.normal(size=600))
    workflow = tc.workflow(ENDINGS["components"](tc.recipe("y ~ .", data), 1), tc.linear_reg())
    assert_same_as_loop(workflow, tc.vfold_cv(data, seed=seed), None, 1e-8)


def test_a_note_names_the_components_of_its_own_candidate():
    data = with_noise(hard_frame(3982, {"offset", "missing x", "extreme row"}), 70, 3982)
    workflow, grid = workflow_of("multinomial", data, "not scaled", [2, 200])
    assert_same_as_loop(workflow, RESAMPLERS["rolling"](data, 3982), grid, 1e-6)


@pytest.mark.parametrize("model", ["lm", "logit"])
@pytest.mark.parametrize("ending", ["components", "of dummies", "best", "best dummies"])
@pytest.mark.parametrize("noise", [4, 250])
def test_one_prep_serves_every_fold(model, ending, noise):
    data = with_noise(hard_frame(1, (), n=200), noise)
    workflow, grid = workflow_of(model, data, ending, [1, 3])
    folds = tc.vfold_cv(data, v=4, seed=1)
    assert_same_as_loop(workflow, folds, grid, MODELS[model][3])
    assert count_preps(workflow, folds, grid) == 1


@pytest.mark.parametrize("model", ["lm", "logit"])
@pytest.mark.parametrize("ending", ["imputed", "beside imputed", "best imputed"])
@pytest.mark.parametrize("noise", [4, 250])
def test_one_prep_serves_folds_that_impute(model, ending, noise):
    data = with_noise(hard_frame(1, (), n=200), 4 if ending == "beside imputed" else noise)
    data = data.with_columns(pl.when(pl.int_range(200) % 7 > 0).then("a"))
    workflow, grid = workflow_of(model, data, ending, [1, 2])
    folds = tc.vfold_cv(data, v=4, seed=1)
    assert_same_as_loop(workflow, folds, grid, MODELS[model][3])
    assert count_preps(workflow, folds, grid) == 1


@pytest.mark.parametrize("ending", ["imputed", "beside imputed", "best imputed"])
def test_a_fold_that_knows_one_value_of_an_imputed_column(ending):
    data = hard_frame(2, ()).with_columns(a=pl.Series([0.3, *[None] * 12, *[0.1] * 47]))
    workflow, grid = workflow_of("lasso", data, ending, 1)
    assert_same_as_loop(workflow, tc.vfold_cv(data, v=3, seed=1), grid, 1e-5)


@pytest.mark.parametrize("ending", ["components", "best dummies"])
def test_a_column_that_one_fold_finds_constant(ending):
    data = hard_frame(2, ()).with_columns(c=pl.Series([0.3] + [0.1] * 59))
    workflow, _ = workflow_of("lm", data, ending, 1)
    folds = tc.vfold_cv(data, v=3, seed=1)
    assert_same_as_loop(workflow, folds, None, 1e-8)
    assert "constant-column" in run(workflow, folds, None).collect_notes()["code"]


def test_every_threshold_shares_one_prep():
    data = with_noise(hard_frame(1, (), n=200), 6)
    recipe = tc.recipe("y ~ .", data.select("y", "^x.*$")).step_normalize(NUMBERS)
    workflow = tc.workflow(recipe.step_pca(NUMBERS, threshold=TUNE), tc.linear_reg())
    folds, grid = tc.vfold_cv(data, v=3, seed=1), {"size": [0.3, 0.6, 0.9]}
    assert_same_as_loop(workflow, folds, grid, 1e-8)
    assert count_preps(workflow, folds, grid) == 1


def test_columns_that_all_explain_nothing_keep_their_order():
    cube = np.array(list(product([0.1, 0.7], repeat=3)) * 6)
    data = pl.DataFrame(cube, schema=["a", "b", "c"]).with_columns(
        y=(pl.col("a") == pl.col("b")) * 0.3 + pl.int_range(48) // 8 * 0.7
    )
    splits = {"analysis": [list(range(40)), list(range(8, 48))], "assessment": [[40, 47], [0, 3]]}
    recipe = tc.recipe("y ~ .", data).step_select_best(NUMBERS, k=1)
    workflow = tc.workflow(recipe, tc.linear_reg(penalty=0.01))
    assert_same_as_loop(workflow, tc.manual_rset(data, **splits), None, 1e-8)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("size", [1, 5])
def test_equal_rows_get_equal_predictions(shortcuts, size):
    rng = np.random.default_rng(size)
    patterns, kinds = rng.normal(size=(8, 7)), rng.integers(0, 8, 203)
    data = pl.DataFrame(patterns[kinds]).with_columns(y=rng.normal(size=203))
    recipe = ENDINGS["components"](tc.recipe("y ~ .", data), size)
    folds = tc.vfold_cv(data, v=5, repeats=4, seed=1)
    results = run(tc.workflow(recipe, tc.linear_reg()), folds, None, shortcuts=shortcuts)
    found = results.collect_predictions()[".pred"].n_unique()
    assert found == sum(len(set(kinds[split.assessment_rows])) for split in folds)


@pytest.mark.parametrize("ending", ["components", "by share", "imputed"])
@pytest.mark.parametrize("size", [2, 9, [1, 3, 4]])
@pytest.mark.parametrize("width", [5, 70])
@pytest.mark.parametrize("resampler", [tc.vfold_cv, tc.bootstraps])
def test_least_squares_on_components_alone(ending, size, width, resampler):
    rng = np.random.default_rng(width)
    x = rng.normal(size=(60, width)) + rng.normal(size=(60, 1)) + rng.choice([0, 2000], width)
    data = pl.DataFrame(x, schema=["a", *(f"x{at}" for at in range(1, width))])
    data = data.with_columns(y=1e4 + x[:, :3].sum(axis=1) + rng.normal(size=60))
    if ending == "imputed":
        data = data.with_columns(pl.when(pl.int_range(60) % 7 > 0).then("a"))
    grid = {"size": size} if isinstance(size, list) else None
    recipe = ENDINGS[ending](tc.recipe("y ~ .", data), TUNE if grid else size)
    folds = resampler(data, 4, seed=1)
    assert_same_as_loop(tc.workflow(recipe, tc.linear_reg()), folds, grid, 1e-8)
