"""The claims that let folds and candidates share one prep."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import zscore

import tidycv as tc
from tidycv.frames import to_factor

rng = np.random.default_rng(4)
DATA = pl.DataFrame(
    {
        "x": rng.gamma(3, size=120),
        "z": rng.normal(5, size=120),
        "w": rng.normal(size=120),
        "gap": np.where(rng.random(120) < 0.1, np.nan, rng.normal(size=120)),
        "g": rng.choice(["a", "b", "c"], 120),
        "h": rng.choice(["u", "v"], 120),
        "y": rng.normal(size=120),
        "label": rng.choice(["no", "yes", None], 120, p=[0.7, 0.25, 0.05]).tolist(),
    }
)
r = tc.recipe("y ~ . - label", DATA)
classes = tc.recipe("label ~ x + g", DATA)
numeric = tc.all_numeric_predictors()
coded = r.step_dummy("g", "h")

SHARING = [
    ("fixed", r),
    ("fixed", coded.step_interact(tc.starts_with("g_"), ["h_v", "x"])),
    ("fixed", r.step_log("x").step_mutate(q=pl.col("x") * pl.col("z")).step_rm("z")),
    ("fixed", r.step_impute_mean("x").step_impute_mode("g").step_indicate_na("gap")),
    ("fixed", r.step_poly("x", raw=True)),
    ("learned", r.step_normalize("x").step_rm("x")),
    ("scaled", coded.step_normalize(numeric)),
    ("scaled", r.step_center("x").step_scale("z").step_impute_median("x")),
    ("span", r.step_normalize("x").step_poly("x", degree=3).step_normalize(numeric)),
    ("scaled", r.step_interact("x:z").step_normalize(numeric)),
    ("learned", r.step_impute_mean("gap").step_poly("gap")),
    ("learned", r.step_center("gap").step_impute_mean("gap")),
    ("learned", r.step_center("x").step_interact("x:z")),
    ("learned", r.step_center("x").step_mutate(q=pl.col("x").abs())),
    ("learned", r.step_center("x").step_poly("x", raw=True)),
    ("learned", r.step_poly("x").step_rm("x_poly_1")),
    ("learned", r.step_poly("x").step_poly("x_poly_2")),
    ("learned", r.step_normalize("y")),
    ("learned", r.step_range("x")),
    ("scaled", r.step_range("x", clipping=False)),
    ("learned", r.step_ns("x")),
    ("scaled", coded.step_zv(numeric).step_normalize(numeric)),
    ("scaled", r.step_zv("g").step_dummy("g")),
    ("fixed", r.step_impute_mean("x", "z").step_log("x")),
    ("learned", r.step_zv(numeric).step_log("x")),
    ("learned", r.step_zv(numeric).step_rm("x")),
    ("learned", r.step_nzv(numeric)),
    ("learned", r.step_naomit("gap")),
    ("learned", r.step_sqrt("w")),
    ("learned", r.step_downsample("g")),
    ("learned", r.step_poly("x", degree=tc.tune())),
    ("learned", classes.step_downsample("label").step_mutate(label=pl.col("label") == "no")),
]


def design(prepped):
    frame = prepped.process(DATA).frame(prepped.predictors).select(pl.selectors.numeric())
    matrix = np.column_stack([np.ones(DATA.height), frame.to_numpy()])
    return matrix[~np.isnan(matrix).any(axis=1)]


@pytest.mark.parametrize(("expected", "recipe"), SHARING)
def test_sharing_is_claimed_only_where_it_holds(expected, recipe):
    assert recipe.sharing(DATA) == expected
    if expected == "learned":
        return
    whole, part = design(recipe.prep()), design(recipe.prep(DATA[20:90]))
    if expected == "scaled":
        whole, part = (zscore(each[:, 1:]) for each in (whole, part))
    if expected == "span":
        assert np.linalg.matrix_rank(part) == whole.shape[1]
        part = part @ np.linalg.lstsq(part, whole)[0]
    np.testing.assert_allclose(part, whole, atol=1e-10)


def test_an_imputed_column_is_shared_with_its_rule():
    recipe = r.step_impute_median("gap").step_normalize(numeric)
    assert recipe.sharing(DATA) == "filled"
    learn, value = recipe.prep().fills["gap"]
    assert value == pytest.approx(np.nanmedian(DATA["gap"]))
    assert learn(np.array([1.0, 2, 9])) == 2


@pytest.mark.parametrize("step", ["step_downsample", "step_upsample"])
@pytest.mark.parametrize("seed", [0, 7])
def test_sample_rows_are_those_that_learn_keeps(step, seed):
    recipe = getattr(classes.step_dummy("g"), step)("label").step_normalize("x")
    assert recipe.resamples_rows
    assert not recipe.without_sampling().resamples_rows
    assert recipe.sharing(DATA) == "scaled"
    kept, codes = recipe.learn(DATA, seed=seed, check=False).training_rows, to_factor(DATA["label"])
    for numbering in (codes.codes, np.where(codes.codes < 0, -1, 1 - codes.codes)):
        np.testing.assert_array_equal(recipe.sample_rows(numbering, seed), kept)


def test_category_sources_give_each_level_and_cell():
    g, h, cells = coded.step_interact(tc.starts_with("g_"), "h_v").prep().category_sources
    assert g.tolist() == ["abc".index(level) for level in DATA["g"]]
    assert h.tolist() == ["uv".index(level) for level in DATA["h"]]
    assert len(set(zip(g, h, cells, strict=True))) == len(set(cells)) == 6


size = tc.tune("size")
FOUR = ["x", "z", "w", "gap"]
NESTED = [
    r.step_poly("x", "z", degree=size),
    r.step_poly("x", degree=size).step_dummy("g").step_normalize(numeric).step_ns("z"),
    r.step_pca(FOUR, num_comp=size).step_scale(tc.starts_with("PC")),
    coded.update_role("label", new_role="id")
    .step_select_best(numeric, k=size)
    .step_center(numeric)
    .step_downsample("label"),
]
NOT_NESTED = [
    r.step_poly("x", degree=size).step_pca(numeric),
    r.step_poly("x", degree=size).step_interact(tc.starts_with("x_"), "z"),
    r.step_poly("x", degree=size).step_normalize("x_poly_3"),
    r.step_poly("x", degree=size).step_corr(numeric),
    r.step_poly("x", degree=size).step_naomit(),
    r.step_poly("x", degree=size).step_ns("z", deg_free=size),
    r.step_pca(FOUR, num_comp=size, threshold=0.5),
    r.step_select_best(FOUR, k=size).step_log("x"),
    r.step_ns("x", deg_free=size),
]


@pytest.mark.parametrize("recipe", NESTED)
@pytest.mark.parametrize("value", [1, 2, 4])
def test_the_largest_value_holds_the_smaller_ones(recipe, value):
    assert recipe.nested_ids() == ("size",)
    largest = recipe.finalize({"size": 4, "cost_complexity": 0.1}).prep()
    own = recipe.finalize({"size": value}).prep()
    assert largest.predictors_at({"size": value, "cost_complexity": 0.2}) == own.predictors
    assert_frame_equal(largest.bake(DATA)[own.training.columns], own.bake(DATA))


@pytest.mark.parametrize("recipe", NOT_NESTED)
def test_nesting_is_not_claimed_where_later_steps_mix_the_columns(recipe):
    assert recipe.nested_ids() == ()
    assert recipe.finalize({"size": 4}).prep().predictors_at({"size": 2}) is None


def test_values_that_need_their_own_prep_give_none():
    recipe = r.step_ns("gap", deg_free=tc.tune()).step_pca("x", "z", "w", num_comp=size)
    prepped = recipe.finalize({"deg_free": 2}).finalize({"size": 2}).prep()
    assert prepped.predictors_at({"size": 1, "deg_free": 2})[-1] == "PC1"
    for params in ({"size": 3}, {"size": 0}, {"size": 1, "deg_free": 1}):
        assert prepped.predictors_at(params) is None
