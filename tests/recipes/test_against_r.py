"""Each step's columns, levels and values, against R's recipes."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.support import quietly, r_answers

R = r_answers("recipes")


def frame(columns):
    data = pl.DataFrame(columns, strict=False)
    return data.with_columns(pl.col("day").str.to_date(), pl.col("rare").cast(pl.Float64))


TRAIN, NEW = frame(R["train"]), frame(R["new"])
r = tc.recipe("y ~ .", TRAIN)
FOUR = ["a", "b", "c", "skew"]
DATE_PARTS = ["year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month"]

CASES = {
    "normalize": r.step_normalize("a", "gap"),
    "center": r.step_center("a", "count"),
    "scale": r.step_scale("a", "gap", factor=2),
    "range": r.step_range("a", "gap", min=-1, max=2),
    "range_unclipped": r.step_range("a", clipping=False),
    "log": r.step_log("b", base=10, offset=1),
    "log_signed": r.step_log("skew", signed=True),
    "sqrt": r.step_sqrt("b"),
    "boxcox": r.step_boxcox("a", "b"),
    "yeojohnson": r.step_yeojohnson("skew", "gap"),
    "poly": r.step_poly("a", "b", degree=3),
    "poly_wide": r.step_poly("c", degree=10),
    "poly_raw": r.step_poly("b", raw=True),
    "ns": r.step_ns("a", "b"),
    "ns_wide": r.step_ns("a", deg_free=10),
    "bs": r.step_bs("a"),
    "bs_knots": r.step_bs("b", deg_free=5, degree=2),
    "pca": r.step_pca(FOUR, num_comp=3),
    "pca_threshold": r.step_normalize(FOUR).step_pca(FOUR, threshold=0.9),
    "dummy": r.step_dummy("g", "h"),
    "one_hot": r.step_dummy("g", one_hot=True),
    "interact": r.step_interact("~ (a + b + gap)^2"),
    "interact_dummies": r.step_dummy("g").step_interact(["a", "b"], tc.starts_with("g_")),
    "cut": r.step_cut("a", breaks=[8, 12.5]),
    "cut_outside": r.step_cut("a", breaks=[8, 12.5], include_outside_range=True),
    "cut_covering": r.step_cut("b", breaks=[0, 2, 100]),
    "cut_dummy": r.step_cut("a", breaks=10).step_dummy("a"),
    "discretize": r.step_discretize("a"),
    "discretize_gaps": r.step_discretize("gap", num_breaks=3, min_unique=5),
    "impute_mean": r.step_impute_mean("gap", "count"),
    "impute_trimmed": r.step_impute_mean("gap", trim=0.2),
    "impute_median": r.step_impute_median("gap", "count"),
    "impute_mode": r.step_impute_mode("h"),
    "impute_knn": r.step_impute_knn("gap", "count", "h", impute_with=["c", "skew", "gap", "h"]),
    "impute_linear": r.step_impute_linear("gap", "count", impute_with=["a", "b", "g"]),
    "indicate_na": r.step_indicate_na("gap", "h"),
    "naomit": r.step_naomit("gap", "h"),
    "filter": r.step_filter(pl.col("gap") > 8, pl.col("b") < 3),
    "mutate": r.step_mutate(ratio=pl.col("a") / pl.col("b"), twice=pl.col("ratio") * 2),
    "date": r.step_date("day"),
    "date_numbers": r.step_date("day", label=False, features=DATE_PARTS),
    "other": r.step_other("g", threshold=0.2),
    "other_count": r.step_other("g", "h", threshold=15),
    "novel": r.step_novel("g"),
    "novel_dummy": r.step_novel("g").step_dummy("g"),
    "unknown": r.step_unknown("h"),
    "relevel": r.step_relevel("h", ref_level="v"),
    "factor": r.step_factor("h", levels=["v", "u"]),
    "integer": r.step_integer("g", "h"),
    "integer_zero": r.step_integer("g", zero_based=True),
    "zv": r.step_zv(tc.all_predictors()),
    "nzv": r.step_nzv(tc.all_predictors()),
    "corr": r.step_corr(FOUR, "total", "gap", threshold=0.7),
    "corr_spearman": r.step_corr(
        "a", "b", "c", "total", "gap", "count", threshold=0.6, method="spearman"
    ),
    "lincomb": r.step_lincomb("a", "total", "c", "b", "flat"),
    "filter_missing": r.step_filter_missing(tc.all_predictors(), threshold=0.15),
    "rm": r.step_rm("a", tc.starts_with("g")),
    "select": r.step_select("a", "g", "y"),
}


def assert_values(baked, source, expected):
    for column in baked:
        if column.name not in expected:
            assert (
                baked.height != source.height or column.to_list() == source[column.name].to_list()
            )
        elif column.dtype.is_numeric():
            wanted = np.array(expected[column.name], dtype=float)
            np.testing.assert_allclose(column.to_numpy(), wanted, rtol=1e-9, atol=1e-10)
        else:
            # R makes a new level missing. Here it keeps its label until a model meets it.
            labels = [None if label == "zz" else label for label in column]
            assert labels == expected[column.name]


def test_every_stored_answer_is_used():
    assert CASES.keys() == R["cases"].keys()


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name):
    expected, prepped = R["cases"][name], CASES[name].prep()
    baked = prepped.bake(None)
    assert baked.columns == expected["columns"]
    for column in baked:
        if isinstance(column.dtype, pl.Enum):
            assert column.dtype.categories.to_list() == expected["levels"][column.name]
    assert_values(baked, TRAIN, expected["train"])
    with quietly():
        assert_values(prepped.bake(NEW), NEW, expected["new"])
