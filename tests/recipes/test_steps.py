"""Levels, sampling and the steps that R's recipes does not have, against arithmetic."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.support import quietly
from tidycv.errors import DataError, LimitError, TidycvWarning

LEVELS = pl.DataFrame({"g": list("aaabbc"), "h": list("uvuvuu"), "y": [1.0, 2, 3, 4, 5, 6]})
NEW = pl.DataFrame({"g": ["b", "z", None, "c"], "h": list("vvuv")})
r = tc.recipe("y ~ .", LEVELS)


@pytest.mark.parametrize(
    "before",
    [r, r.step_factor("g"), r.step_relevel("g", ref_level="a"), r.step_unknown("h")],
)
def test_a_novel_level_gives_null_indicators_and_is_withheld(before):
    with pytest.warns(TidycvWarning, match=r"novel-level.*'g'.*'z' \(1 row\)"):
        table = before.step_dummy("g").prep().process(NEW)
    assert table.series("g_b").to_list() == [1, None, None, 0]
    assert table.unpredictable.tolist() == [False, True, False, False]


def test_imputing_does_not_hide_a_novel_level():
    recipe = r.step_impute_mode("g").step_dummy("g").step_impute_mean(tc.starts_with("g_"))
    with quietly():
        assert recipe.prep().process(NEW).unpredictable.tolist() == [False, True, False, False]


def test_a_declared_level_with_no_rows_is_novel():
    declared = LEVELS.with_columns(pl.col("g").cast(pl.Enum(["z", "c", "b", "a"])))
    prepped = r.step_dummy("g").prep(declared)
    assert prepped.predictors == ("h", "g_b", "g_a")
    with quietly():
        assert prepped.process(NEW).unpredictable.tolist() == [False, True, False, False]


@pytest.mark.parametrize("opened", [r.step_novel("g"), r.step_other("g", threshold=0)])
def test_open_levels_are_predicted(opened):
    assert len(opened.prep().open_levels["g"]) == 1
    prepped = opened.step_dummy("g", "h").step_interact(tc.starts_with("g_"), "h_v").prep()
    table = prepped.process(NEW[:2])
    assert table.unpredictable is None
    assert table.series("g_b").to_list() == [1, 0]
    assert prepped.indicator_groups == (("h", ("h_v",)),)


def test_indicator_groups_survive_rescaling_only():
    coded = r.step_dummy("g")
    assert coded.step_normalize("g_b").prep().indicator_groups == (("g", ("g_b", "g_c")),)
    assert coded.step_rm("g_b").prep().indicator_groups == ()
    assert coded.step_mutate(-pl.col("g_b")).prep().indicator_groups == ()


def test_an_empty_interaction_cell_is_withheld():
    prepped = r.step_dummy("g", "h").step_interact(tc.starts_with("g_"), "h_v").prep()
    with pytest.warns(TidycvWarning, match="combination of levels"):
        assert prepped.process(NEW[[0, 2, 3]]).unpredictable.tolist() == [False, False, True]


def test_levels_that_are_spelled_alike_get_their_own_columns():
    data = LEVELS.with_columns(g=pl.Series(["<5", ">5", "<5", ">5", "<5", "<5"]))
    assert r.step_dummy("g", one_hot=True).prep(data).predictors[1:] == ("g_X.5", "g_X.5.1")


def test_a_new_column_may_not_replace_another():
    data = LEVELS.with_columns(g_b=1.0)
    with pytest.raises(DataError, match="'g_b', which the data already has"):
        tc.recipe("y ~ .", data).step_dummy("g").prep()


def test_too_many_indicators_are_refused():
    data = pl.DataFrame({"g": range(10_001), "y": 1.0})
    with pytest.raises(LimitError, match="step_dummy.*step_other"):
        tc.recipe("y ~ g", data).step_factor("g").step_dummy("g").prep()


def test_values_with_no_log():
    data = pl.DataFrame({"x": [0.0, 1, -1], "y": 1.0})
    logged = tc.recipe("y ~ x", data).step_log("x")
    with pytest.raises(DataError, match="'x' is 0 in 1 row.*offset=1"):
        logged.prep()
    with pytest.warns(TidycvWarning, match="outside-range"):
        assert logged.prep(data[1]).bake(data)["x"].to_list() == [None, 0, None]


def test_knn_measures_by_the_training_range_and_skips_missing_helpers():
    data = pl.DataFrame({"t": [1.0, 2, 3], "a": [0.0, 50, 100], "b": [1.0, 0, 1], "y": 0.0})
    new = pl.DataFrame({"t": None, "a": [60, 60, None], "b": [1, None, None]})
    with pytest.warns(TidycvWarning, match="not-imputed"):
        baked = tc.recipe("y ~ .", data).step_impute_knn("t", neighbors=1).prep().bake(new)
    assert baked["t"].to_list() == [3, 2, None]


rng = np.random.default_rng(3)
UNEVEN = pl.DataFrame({"x": rng.normal(size=70), "y": ["a"] * 48 + ["b"] * 10 + ["c"] * 12})
UNEVEN = UNEVEN.with_columns(z=2 * pl.col("x") + 1)
uneven = tc.recipe("y ~ .", UNEVEN)


@pytest.mark.parametrize(
    ("recipe", "counts"),
    [
        (uneven.step_downsample("y"), [10, 10, 10]),
        (uneven.step_downsample("y", under_ratio=2.5), [25, 10, 12]),
        (uneven.step_upsample("y"), [48, 48, 48]),
        (uneven.step_upsample("y", over_ratio=0.25), [48, 12, 12]),
        (uneven.step_smote("y", over_ratio=0.5), [48, 24, 24]),
    ],
)
def test_balancing_gives_these_counts_and_depends_only_on_the_seed(recipe, counts):
    baked = recipe.prep(seed=1).bake(None)
    assert [(baked["y"] == level).sum() for level in "abc"] == counts
    assert baked.equals(recipe.prep(seed=1).bake(None))
    assert not baked.equals(recipe.prep(seed=2).bake(None))


def test_smote_draws_between_neighbours_of_one_class():
    prepped = uneven.step_smote("y", neighbors=1).prep()
    made = prepped.training.filter(prepped.training_rows < 0)
    assert made.height == 38 + 36
    np.testing.assert_allclose(made["z"], 2 * made["x"] + 1)
    for level in "bc":
        real = UNEVEN.filter(y=level)["x"].to_numpy()
        nearest = real[np.abs(real - real[:, None]).argsort(axis=1)[:, 1]]
        x = made.filter(y=level)["x"].to_numpy()[:, None]
        assert ((x - real) * (x - nearest) < 0).any(axis=1).all()


def test_target_encoding_shrinks_each_mean():
    encode = r.step_target_encode("g", smoothing=2)
    # The overall mean is 3.5, so b is (4 + 5 + 2 * 3.5) / 4 and c is (6 + 2 * 3.5) / 3.
    np.testing.assert_allclose(encode.prep().bake(NEW)["g"], [4, 3.5, 3.5, 13 / 3])
    three = tc.recipe("g ~ h", LEVELS).step_target_encode("h", smoothing=0).prep()
    assert three.bake(NEW[0]).drop("g").row(0, named=True) == pytest.approx(
        {"h_a": 0.5, "h_b": 0.5, "h_c": 0}
    )


def test_target_encoding_estimates_its_smoothing():
    data = pl.DataFrame({"g": list("aabb"), "y": [1.0, 3, 5, 7]})
    # Variance 2 within and (16 - 2) / 2 between, so the overall mean counts for 2 / 7 of a row.
    baked = tc.recipe("y ~ g", data).step_target_encode("g").prep().bake(data[0])
    assert baked["g"][0] == pytest.approx(4 - 2 * 2 / (2 + 2 / 7))


NOISE = pl.DataFrame({"g": rng.integers(0, 300, 600), "y": rng.normal(size=600)})
encoded = tc.recipe("y ~ g", NOISE).step_factor("g").step_target_encode("g", smoothing=0)
SAMPLE = rng.integers(0, 600, 600)


@pytest.mark.parametrize(
    ("rows", "units"), [(np.arange(600), None), (SAMPLE, None), (SAMPLE, SAMPLE)]
)
def test_target_encoding_keeps_a_row_and_its_copies_out_of_its_own_value(rows, units):
    def values(data):
        return encoded.learn(data[rows], seed=0, check=False, units=units).training["g"]

    moved = np.bincount(rows).argmax()
    changed = NOISE.with_columns(NOISE["y"].clone().scatter(int(moved), 1000.0))
    assert values(changed).filter(rows == moved).equals(values(NOISE).filter(rows == moved))
    assert not values(changed).equals(values(NOISE))


def test_rows_that_are_equal_by_chance_are_not_held_out_together():
    data = pl.DataFrame({"g": rng.choice(list("abcdefgh"), 800), "y": rng.integers(0, 2, 800)})
    baked = tc.recipe("y ~ g", data).step_target_encode("g", smoothing=0).prep().bake(None)
    assert baked["g"].is_between(0.25, 0.75).all()


@pytest.mark.parametrize("outcome", ["number", "class"])
def test_select_best_ranks_as_the_f_test_does(outcome):
    from sklearn.feature_selection import f_classif, f_regression

    x = np.random.default_rng(5).normal(size=(60, 8))
    y = x[:, 2] - x[:, 5] + x[:, 0] / 2
    y, test = (y, f_regression) if outcome == "number" else (np.digitize(y, [-1, 1]), f_classif)
    data = pl.DataFrame(x).with_columns(y=y, flat=1.0)
    recipe = (
        tc.recipe("y ~ .", data)
        if outcome == "number"
        else tc.recipe("y ~ .", data).step_factor("y")
    )
    prepped = recipe.step_select_best(tc.all_predictors(), k=3).prep()
    order = [f"column_{index}" for index in np.argsort(-test(x, y)[0])]
    assert prepped.tidy(len(recipe.steps) + 1)["terms"].to_list() == [*order, "flat"]
    assert prepped.predictors == tuple(sorted(order[:3]))


def test_select_best_among_many_columns_with_odd_names_a_constant_and_an_infinity():
    rng = np.random.default_rng(0)
    names = ["", "^a$", "*", *(f"x{j}" for j in range(37))]
    values = rng.normal(size=(40, 30))
    values[5] = 0.1
    columns = dict(zip(names, values, strict=True)) | {"y": values[1] + values[2] + 0.1 * values[0]}
    steps = tc.recipe("y ~ .", pl.DataFrame(columns)).step_select_best(tc.all_predictors(), k=2)
    assert steps.prep().bake(None).columns == ["^a$", "*", "y"]
    assert steps.prep().tidy(1).row(-1)[:2] == ("x2", 0)
    values[7, 3] = np.inf
    with pytest.raises(tc.DataError, match="'x4' is infinite"):
        steps.prep(pl.DataFrame(columns))
