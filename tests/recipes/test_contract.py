"""What every step must do, whatever it computes."""

import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tidycv as tc
from tidycv.errors import DataError, TidycvError
from tidycv.recipes import Recipe

pytestmark = pytest.mark.filterwarnings("ignore::tidycv.errors.TidycvWarning")


def make(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.gamma(3, size=rows)
    return pl.DataFrame(
        {
            "x": x,
            "z": x + rng.normal(0, 0.2, rows),
            "w": rng.normal(size=rows),
            "g": rng.choice(["a", "b", "c"], rows, p=[0.55, 0.35, 0.1]),
            "day": [date(2020, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 700, rows)],
            "y": rng.choice(["no", "yes"], rows, p=[0.7, 0.3]),
        }
    )


TRAIN, NEW = make(80, 1), make(12, 2)
BASE = tc.recipe("y ~ .", TRAIN)

# Each step: the column that it is tried on, and how to add it for a column `c`.
NUMERIC = {
    name: lambda r, c, name=name: getattr(r, f"step_{name}")(c)
    for name in [
        "normalize",
        "center",
        "scale",
        "range",
        "log",
        "sqrt",
        "boxcox",
        "yeojohnson",
        "poly",
        "ns",
        "bs",
        "discretize",
        "impute_mean",
        "impute_median",
    ]
} | {
    "cut": lambda r, c: r.step_cut(c, breaks=[2, 4]),
    "pca": lambda r, c: r.step_pca(c, "w"),
    "interact": lambda r, c: r.step_interact(f"{c}:w"),
    "impute_linear": lambda r, c: r.step_impute_linear(c, impute_with=["z", "w"]),
    "corr": lambda r, c: r.step_corr(c, "z", "w", threshold=0.999),
    "lincomb": lambda r, c: r.step_lincomb(c, "z"),
    "select_best": lambda r, c: r.step_select_best(c, "z", k=2),
}
NOMINAL = {
    name: lambda r, c, name=name: getattr(r, f"step_{name}")(c)
    for name in ("dummy", "other", "novel", "unknown", "impute_mode", "target_encode")
} | {"relevel": lambda r, c: r.step_relevel(c, ref_level="b")}
ANY_TYPE = {
    name: lambda r, c, name=name: getattr(r, f"step_{name}")(c)
    for name in ("indicate_na", "naomit", "zv", "nzv", "filter_missing", "select")
} | {
    "rm": lambda r, c: r.step_rm("z", tc.everything() & c & "z"),
    "mutate": lambda r, c: r.step_mutate(twice=pl.col(c) * 2),
    "filter": lambda r, c: r.step_filter(pl.col(c).is_not_null(), pl.col("w") > -1),
}
STEPS = {
    **{name: ("x", add) for name, add in (NUMERIC | ANY_TYPE).items()},
    **{name: ("g", add) for name, add in NOMINAL.items()},
    "factor": ("g", lambda r, c: r.step_factor(c)),
    "integer": ("g", lambda r, c: r.step_integer(c)),
    "impute_knn": ("x", lambda r, c: r.step_impute_knn(c, impute_with=["z", "g"])),
    "date": ("day", lambda r, c: r.step_date(c)),
    "downsample": ("g", lambda r, c: r.step_downsample(c)),
    "upsample": ("g", lambda r, c: r.step_upsample(c)),
    "smote": ("x", lambda r, c: r.step_rm("g", "day").step_smote([c, "y"] & tc.all_outcomes())),
}
WRONG_TYPE = {
    **dict.fromkeys(NUMERIC, "g"),
    **dict.fromkeys(NOMINAL, "x"),
    **dict.fromkeys(["factor", "integer", "impute_knn", "mutate"], "day"),
    "date": "x",
    "downsample": "x",
    "upsample": "x",
}

every_step = pytest.mark.parametrize("name", STEPS)


def built(name, base=BASE, column=None):
    default, add = STEPS[name]
    return add(base, column or default)


def with_gaps(frame, column, rows, value=None):
    gap = pl.int_range(pl.len()).is_in(rows)
    return frame.with_columns(pl.when(gap).then(value).otherwise(pl.col(column)).alias(column))


def as_text(frame):
    return frame.with_columns(pl.selectors.enum().cast(pl.String))


def test_the_suite_covers_every_step():
    assert set(STEPS) == {name[5:] for name in dir(Recipe) if name.startswith("step_")}


@every_step
def test_a_row_is_baked_the_same_alone_as_among_others(name):
    new = with_gaps(NEW, STEPS[name][0], [1])
    prepped = built(name).prep()
    together = prepped.bake(new)
    alone = pl.concat(as_text(prepped.bake(new[row])) for row in range(4))
    assert together.height == new.height
    assert_frame_equal(alone, as_text(together.head(4)))


@every_step
def test_only_the_rows_given_to_prep_are_learned_from(name):
    other = tc.recipe("y ~ .", make(30, 3))
    assert_frame_equal(built(name, other).prep(TRAIN).bake(NEW), built(name).prep().bake(NEW))


@every_step
def test_the_new_outcome_is_not_needed_and_not_used(name):
    prepped = built(name).prep()
    assert_frame_equal(prepped.bake(NEW.drop("y")), prepped.bake(NEW).drop("y"))
    processed = prepped.process(NEW.drop("y")).frame(prepped.predictors)
    assert_frame_equal(processed, prepped.bake(NEW).drop("y"))


@every_step
def test_zero_rows_keep_the_training_schema(name):
    prepped = built(name).prep()
    baked = prepped.bake(NEW.clear())
    assert baked.height == 0
    assert baked.columns == prepped.bake(None).columns
    assert baked.schema == prepped.bake(TRAIN).schema


@every_step
@pytest.mark.parametrize("kind", ["one row", "all missing"])
def test_too_little_to_learn_from_gives_a_result_or_a_clear_error(name, kind):
    data = TRAIN.head(1) if kind == "one row" else with_gaps(TRAIN, STEPS[name][0], range(80))
    try:
        baked = built(name).prep(data).bake(NEW)
    except TidycvError as error:
        assert f"step_{name}()" in str(error)
    else:
        assert baked.height == NEW.height


@every_step
def test_new_data_that_lacks_a_needed_column_is_refused(name):
    column = "w" if name == "smote" else STEPS[name][0]
    with pytest.raises(DataError, match=f"needs the column '{column}'"):
        built(name).prep().bake(NEW.drop(column))


@every_step
def test_an_unknown_column_is_named(name):
    with pytest.raises(DataError, match=f"step_{name}.*'absent'"):
        built(name, column="absent").prep()


@pytest.mark.parametrize("name", [name for name in STEPS if name != "smote"])
def test_a_removed_column_names_both_steps(name):
    column = STEPS[name][0]
    with pytest.raises(DataError, match=rf"step_{name}.*'{column}' is gone.*step_rm.*Move this"):
        built(name, BASE.step_rm(column)).prep()


@pytest.mark.parametrize("name", WRONG_TYPE)
def test_a_column_of_the_wrong_type_is_named(name):
    with pytest.raises(DataError, match=f"step_{name}.*{WRONG_TYPE[name]}"):
        built(name, column=WRONG_TYPE[name]).prep()


@every_step
def test_null_and_nan_both_mean_missing(name):
    column = STEPS[name][0]
    nulls = [with_gaps(frame, column, [0, 5]) for frame in (TRAIN, NEW)]
    expected = built(name).prep(nulls[0]).bake(nulls[1])
    assert expected.height == NEW.height
    if column == "x":
        nans = [with_gaps(frame, column, [0, 5], float("nan")) for frame in (TRAIN, NEW)]
        assert_frame_equal(built(name).prep(nans[0]).bake(nans[1]).fill_nan(None), expected)


@every_step
def test_a_new_column_of_nulls_is_missing_whatever_its_type(name):
    column, prepped = STEPS[name][0], built(name).prep()
    typed = prepped.bake(with_gaps(NEW, column, range(12)))
    untyped = prepped.bake(NEW.with_columns(pl.lit(None).alias(column)))
    assert untyped.rows() == typed.rows()


@every_step
def test_it_prints_and_tidies(name):
    recipe = built(name)
    prepped = recipe.prep()
    for shown in (recipe, prepped):
        assert f"step_{name}" in repr(shown)
        assert "0x" not in repr(shown) + shown._repr_html_()
        assert shown.tidy()["type"][-1] == name
    assert prepped.tidy(len(recipe.steps)).columns[0] == "terms"


@every_step
def test_it_pickles(name):
    recipe = built(name)
    prepped = recipe.prep()
    assert_frame_equal(pickle.loads(pickle.dumps(recipe)).prep().bake(None), prepped.bake(None))
    assert_frame_equal(pickle.loads(pickle.dumps(prepped)).bake(NEW), prepped.bake(NEW))


@every_step
def test_carried_columns_follow_their_rows_untouched(name):
    data = TRAIN.with_columns(weight=pl.int_range(80))
    prepped = built(name, tc.recipe("y ~ .", data)).learn(
        data, seed=1, check=False, carry=["weight"]
    )
    rows = np.arange(80) if prepped.training_rows is None else prepped.training_rows
    assert "weight" not in prepped.predictors
    assert (prepped.training["weight"].to_numpy() == rows)[rows >= 0].all()


@pytest.mark.parametrize("odd", ["*", "^x$", "hair Hg", ""])
@pytest.mark.parametrize("name", ["normalize", "poly", "pca", "dummy", "nzv", "target_encode"])
def test_any_text_is_a_column_name(name, odd):
    column = STEPS[name][0]
    data = TRAIN.rename({column: odd})
    baked = built(name, tc.recipe("y ~ .", data), [odd]).prep().bake(data)
    expected = built(name).prep().bake(TRAIN)
    assert baked.rows() == expected.rows()
    assert (odd in baked.columns) == (column in expected.columns)
