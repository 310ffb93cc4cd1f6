"""Roles, selectors, tuning marks, the outcome and steps of one's own."""

import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import tidycv as tc
from tidycv.errors import DataError, TidycvWarning, UsageError
from tidycv.parameters import Tunable

DATA = pl.DataFrame(
    {
        "id": ["p", "q", "r", "s", "t", "u"],
        "x1": [1.0, 2.0, 3.0, 4.0, 5.0, 9.0],
        "X2": [2, 4, 4, 8, 2, 4],
        "g": ["a", "b", "a", "b", "a", "a"],
        "flag": [True, False, True, True, False, None],
        "y": [1.0, 4.0, None, 9.0, 25.0, 100.0],
    }
)
r = tc.recipe("y ~ .", DATA).update_role("id", new_role="id")
Y = DATA["y"].to_numpy()


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (tc.all_predictors(), ["x1", "X2", "g", "flag"]),
        (tc.all_numeric(), ["x1", "X2", "y"]),
        (tc.all_nominal(), ["id", "g"]),
        (tc.all_nominal_predictors() | tc.all_outcomes(), ["g", "y"]),
        (tc.all_numeric_predictors() - "x1", ["X2"]),
        (tc.has_role("id") | tc.has_type("logical"), ["id", "flag"]),
        (tc.has_type("integer"), ["X2"]),
        (tc.starts_with("x"), ["x1", "X2"]),
        (tc.starts_with("x", ignore_case=False), ["x1"]),
        (tc.ends_with("g") & tc.contains("l"), ["flag"]),
        (tc.contains("."), []),
        (tc.matches(r"\d$"), ["x1", "X2"]),
        (~tc.all_predictors(), ["id", "y"]),
        (["y", "g"] - tc.all_outcomes(), ["g"]),
        (["g", ["x1", tc.all_outcomes()], "g"], ["g", "x1", "y"]),
        (cs.float(), ["x1", "y"]),
        (tc.all_predictors() & (cs.numeric() - cs.float()), ["X2"]),
        (pl.col("g"), ["g"]),
    ],
)
def test_selections(selection, expected):
    assert r.columns(selection) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tc.recipe("log(y) ~ x1", DATA), "step_log"),
        (lambda: tc.recipe("y ~ x1 * g", DATA), "step_interact"),
        (lambda: r.update_role("x1", new_role="outcome"), "one outcome"),
        (lambda: r.step_normalize(), "step_normalize.*Name its columns"),
        (lambda: r.step_normalize(tc.all_numeric), r"Call it: all_numeric\(\)"),
        (lambda: r.step_poly("x1", 3), "by keyword"),
        (lambda: r.step_poly("x1", degree=0), "step_poly.*`degree`.*0"),
        (lambda: r.step_range("x1", min=2), "`min` must be below"),
        (lambda: r.step_interact("y ~ x1:X2"), "no outcome"),
        (lambda: r.step_interact("x1:starts_with('g')"), "two selections"),
        (lambda: r.step_interact("x1 + X2").prep(), "no interaction"),
        (lambda: r.step_rm(cs.first()).prep(), "by position"),
        (lambda: r.step_rm("y").prep(), "remove the outcome"),
        (lambda: r.step_filter(pl.col("x1") + 1).prep(), "not true or false"),
        (lambda: r.step_relevel("g", ref_level="c").prep(), "not a level"),
        (lambda: r.prep().tidy(1), "0 steps"),
        (lambda: tc.matches("("), "regular expression"),
        (lambda: tc.recipe("~ .", DATA).truth(DATA), "no outcome"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_a_misspelt_exclusion_is_refused():
    with pytest.raises(DataError, match="no column 'x11'. Did you mean 'x1'"):
        r.step_center(tc.all_numeric_predictors() - "x11").prep()


def test_other_roles_are_kept_but_needed_only_if_a_predictor_uses_them():
    assert r.prep().bake(None).columns[0] == "id"
    assert r.prep().bake(DATA.drop("id", "y")).columns == ["x1", "X2", "g", "flag"]
    with pytest.raises(DataError, match="needs the column 'id'"):
        r.step_mutate(first=pl.col("id") == "p").prep().bake(DATA.drop("id"))
    brought_in = tc.recipe("y ~ x1", DATA).update_role("id", new_role="id")
    assert brought_in.summary()["role"].to_list() == ["predictor", "outcome", "id"]


def test_marks_are_listed_refused_in_prep_and_checked_when_filled():
    marked = r.step_poly("x1", degree=tc.tune("d")).step_other("g", threshold=tc.tune())
    assert marked.tunables() == (
        Tunable("d", "degree", "step_poly"),
        Tunable("threshold", "threshold", "step_other"),
    )
    with pytest.raises(UsageError, match="tune.*'threshold'"):
        marked.finalize({"d": 2}).prep()
    with pytest.raises(UsageError, match="step_poly.*`degree`.*1.5"):
        marked.finalize({"d": 1.5})
    assert "x1_poly_3" in marked.finalize({"d": 3.0, "threshold": 0.1}).prep().predictors


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (r.step_sqrt("y"), np.sqrt(Y)),
        (r.step_log(tc.all_numeric()).step_normalize(tc.all_numeric()), np.log(Y)),
        (r.step_impute_mean("y").step_log("y", base=10), np.log10(Y)),
        (r.step_naomit().step_boxcox("y").step_poly("x1", degree=tc.tune()), Y),
        (r.step_sqrt("X2").step_mutate(q=pl.col("X2") ** 2, y=pl.col("y") / pl.col("q")),
         Y / DATA["X2"].to_numpy()),
    ],
)  # fmt: skip
def test_truth_has_the_fixed_transforms_only(recipe, expected):
    np.testing.assert_allclose(recipe.truth(DATA).to_numpy(), expected)


def test_a_cut_outcome_has_the_same_classes_in_any_rows():
    cut = r.step_cut("y", breaks=5).step_relevel("y", ref_level="(5,max]")
    assert cut.truth(DATA).to_list() == ["[min,5]"] * 2 + [None] + ["(5,max]"] * 3
    assert cut.truth(DATA[0]).dtype == cut.prep(DATA[3:]).bake(None)["y"].dtype


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (r.step_discretize("y"), "step_discretize.*differ by fold"),
        (tc.recipe("g ~ x1", DATA).step_other(tc.all_nominal()), "all_nominal_predictors"),
        (r.step_log("y", offset=tc.tune()), "different scales"),
        (r.step_center("y").step_sqrt("y"), r"Put step_sqrt\(\) first"),
        (r.step_center("y").step_mutate(y=pl.col("y") * 2), "cannot be undone"),
        (r.step_center("x1").step_mutate(y=pl.col("y") - pl.col("x1")), "from 'x1'"),
        (r.step_impute_mean("x1").step_mutate(y=pl.col("y") - pl.col("x1")), "from 'x1'"),
    ],
)
def test_an_outcome_that_would_differ_by_fold_is_refused(recipe, message):
    with pytest.raises(UsageError, match=message):
        recipe.truth(DATA)


@pytest.mark.parametrize("step", ["normalize", "center", "scale", "range", "boxcox", "yeojohnson"])
def test_learned_transforms_of_the_outcome_are_undone(step):
    shifted = r.step_mutate(y=pl.col("y") - (5 if step == "yeojohnson" else 0))
    recipe = getattr(shifted, f"step_{step}")("y").step_normalize(tc.all_numeric())
    prepped = recipe.prep()
    restored = prepped.restore_outcome(prepped.training["y"].to_numpy())
    np.testing.assert_allclose(restored, Y - (5 if step == "yeojohnson" else 0))


@pytest.mark.parametrize(
    "recipe",
    [
        r.step_mutate(q=pl.col("y") > 3),
        r.step_mutate(id=pl.col("y") * 2).step_mutate(q=pl.col("id") + 1),
        r.step_interact("x1:y"),
        r.step_pca("x1", "y", keep_original_cols=True),
        r.step_indicate_na(tc.everything()),
        r.step_impute_knn("x1", impute_with=["X2", "y"]),
    ],
)
def test_no_predictor_may_come_from_the_outcome(recipe):
    with pytest.raises(UsageError, match="computed from the outcome 'y'"):
        recipe.prep()


x = pl.col("x1")


@pytest.mark.parametrize(
    "expression",
    [x - x.mean(), x.rank(), x.shift(), x.sum().over("g"), x.fill_null(x.median()), x.max(),
     x.forward_fill(), x.drop_nulls(), pl.len(), x / pl.len(), x + pl.lit(DATA["x1"]),
     pl.lit(DATA["x1"]),
     x.map_batches(lambda s: s - s.mean(), pl.Float64)],
)  # fmt: skip
def test_mutate_refuses_values_that_depend_on_other_rows(expression):
    with pytest.raises(UsageError, match="depends on other rows"):
        r.step_mutate(q=expression).prep()


def test_mutate_takes_lookups_and_conditions():
    swapped = pl.when(x.is_in([1.0, 2.0])).then(x.replace({1.0: 7.0})).otherwise(x.clip(0, 4))
    assert r.step_mutate(q=swapped).prep().bake(None)["q"].to_list() == [7, 2, 3, 4, 4, 4]


def test_mutate_refuses_columns_that_it_cannot_trace():
    with pytest.raises(UsageError, match="Name each one"):
        r.step_mutate(q=pl.sum_horizontal(cs.numeric()))


def test_mutate_does_not_overflow_and_takes_constants():
    small = DATA.with_columns(pl.col("X2").cast(pl.Int8))
    baked = r.step_mutate(pl.col("X2") * 100, one=pl.lit(1)).prep(small).bake(None)
    assert baked["X2"].to_list() == [200, 400, 400, 800, 200, 400]
    assert baked["one"].to_list() == [1] * 6


@pytest.mark.parametrize(
    "recipe", [r.step_mutate(q=x.exp()), r.step_filter(x > 1), r.step_rm(cs.string())]
)
def test_expressions_refuse_to_load_under_another_polars(recipe, monkeypatch):
    saved = pickle.dumps(recipe)
    monkeypatch.setattr(pl, "__version__", "99.0")
    with pytest.raises(UsageError, match="pickled under polars"):
        pickle.loads(saved)


def test_misread_text_is_checked_only_on_request_and_not_when_declared():
    data = DATA.with_columns(g=pl.Series(["a", "b", "NA", "b", "a", "a"]))
    with pytest.raises(DataError, match="step_dummy.*'g'.*marker"):
        r.step_dummy("g").prep(data)
    assert "g_NA." in r.step_dummy("g").learn(data, seed=0, check=False).predictors
    assert "g_NA." in r.step_factor("g").step_dummy("g").prep(data).predictors


def test_a_constant_column_is_centred_but_not_scaled():
    with pytest.warns(TidycvWarning, match="constant-column"):
        prepped = r.step_normalize("x1").prep(DATA.with_columns(x1=0.1))
    np.testing.assert_allclose(prepped.bake(DATA)["x1"], DATA["x1"] - 0.1)


@pytest.mark.parametrize("unit", [1e-160, 1e-250])
def test_a_column_too_small_to_square_is_normalised(unit):
    data = DATA[:3].with_columns(x1=pl.Series([1.0, 2.0, 3.0]) * unit)
    baked = r.step_normalize("x1").prep(data).bake(None)
    np.testing.assert_allclose(baked["x1"], [-1, 0, 1], atol=1e-14)


@dataclass(frozen=True)
class Shifted:
    lows: dict

    def apply(self, data):
        return pl.DataFrame([(data[n] - low).alias(f"{n}_up") for n, low in self.lows.items()])

    def tidy(self):
        return pl.DataFrame({"terms": list(self.lows), "value": list(self.lows.values())})


@dataclass(frozen=True)
class Shift:
    columns: object
    extra: object = 0

    def learn(self, data, outcome):
        assert outcome.name == "y"
        return Shifted({column.name: column.min() + self.extra for column in data})


def test_a_step_of_ones_own_is_learned_tuned_tidied_and_pickled():
    marked = r.add_step(Shift(tc.starts_with("x1"), tc.tune()))
    assert marked.tunables() == (Tunable("extra", "extra", "Shift"),)
    prepped = pickle.loads(pickle.dumps(marked.finalize({"extra": 1}).prep(DATA[1:])))
    assert prepped.bake(DATA)["x1_up"].to_list() == [-2, -1, 0, 1, 2, 6]
    assert "x1" not in prepped.predictors
    assert prepped.tidy(1).rows() == [("x1", 3.0)]
    assert marked.finalize({"extra": 1}).sharing(DATA) == "learned"
    with pytest.raises(UsageError, match="CustomStep"):
        r.add_step(Shift)
