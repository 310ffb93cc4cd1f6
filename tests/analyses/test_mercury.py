"""Hair mercury in Peru: a split, a linear model and five folds. The figures are R's."""

import polars as pl
import pytest

import tidycv as tc
from tests.analyses.figures import assert_shown, score
from tests.support import shared_csv

LARGE = "lhairHg ~ assets_sc + native_cat + form_min_sc + sex_cat + age + urban + an_int"
SMALL = "lhairHg ~ assets_sc + native_cat + age"


@pytest.fixture(scope="module")
def mercury():
    def scaled(name):
        return (pl.col(name) - pl.col(name).mean()) / pl.col(name).std()

    def labelled(name, one, other):
        return pl.col(name).replace_strict({1: one, 0: other})

    return (
        shared_csv("mercury.csv")
        .with_columns(
            assets_sc=scaled("SESassets"),
            form_min_sc=scaled("FM_buffer"),
            sex_cat=labelled("sex", "Male", "Female"),
            native_cat=labelled("native", "Native", "Non-native"),
        )
        .filter(pl.col("withinid") == 1)
        .with_columns(an_int=pl.col("assets_sc") * pl.col("native"))
    )


@pytest.fixture(scope="module")
def split(mercury):
    return tc.initial_split(mercury, seed=tc.r_seed(99999))


@pytest.fixture(scope="module")
def fit(split):
    formula = "lhairHg ~ assets_sc * native_cat + form_min_sc + sex_cat + age + urban"
    return tc.linear_reg().set_engine("lm").fit(formula, data=tc.training(split))


@pytest.fixture(scope="module")
def folds(split):
    return tc.vfold_cv(tc.training(split), v=5, seed=tc.r_seed(345))


def resample(formula, folds):
    return (
        tc.workflow()
        .add_model(tc.linear_reg().set_engine("lm"))
        .add_recipe(tc.recipe(formula, data=folds.data))
        .fit_resamples(folds)
    )


def test_the_split_and_the_folds(mercury, split, folds):
    assert (mercury.height, split.training().height, split.testing().height) == (1126, 844, 282)
    assert [line.split() for line in repr(folds).splitlines() if line.startswith("Fold")] == [
        *([f"Fold{number}", "675/169"] for number in range(1, 5)),
        ["Fold5", "676/168"],
    ]


def test_coefficients(fit):
    table = tc.tidy(fit)
    assert table["term"].to_list() == [
        *("(Intercept)", "assets_sc", "native_catNon-native", "form_min_sc", "sex_catMale"),
        *("age", "urban", "assets_sc:native_catNon-native"),
    ]
    assert_shown(
        table["estimate"], "0.5094 -0.3311 -0.7886 0.02271 -0.08554 0.01202 -0.04464 0.2533"
    )
    assert_shown(table.select("std.error", "statistic", "p.value").row(-1), "0.1285 1.971 0.04928")


def test_predictions_and_scores(fit, split):
    predicted = tc.predict(fit, split.testing())[".pred"]
    assert len(predicted) == 282
    assert_shown(predicted[:6], "0.13978 -0.11122 0.20088 -0.01720 null null")
    for data, figures, rows in [
        (split.training(), "1.0045594 0.2085031", 505),
        (split.testing(), "1.0123168 0.1115705", 175),
    ]:
        augmented = tc.augment(fit, data)
        assert_shown([score(metric, augmented, "lhairHg") for metric in (tc.rmse, tc.rsq)], figures)
        assert augmented[".resid"].count() == rows


def test_the_large_model_resampled(folds):
    results = resample(LARGE, folds)
    table = tc.collect_metrics(results)
    assert_shown([*table["mean"], *table["std_err"]], "1.012 0.1962 0.06702 0.03736")
    assert table.drop("mean", "std_err").rows() == [
        (name, "standard", 5, "Preprocessor1_Model1") for name in ("rmse", "rsq")
    ]
    each = tc.collect_metrics(results, summarize=False)
    assert each.select("id", ".metric").rows() == [
        (f"Fold{number}", name) for number in range(1, 6) for name in ("rmse", "rsq")
    ]
    assert_shown(each[".estimate"][::2], "1.000 1.046 1.238 0.8312 0.9430")
    assert_shown(each[".estimate"][1::2], "0.1981 0.1171 0.1996 0.3304 0.1359")


def test_the_small_model_resampled_and_refitted(folds, mercury):
    table = resample(SMALL, folds).collect_metrics()
    assert_shown([*table["mean"], *table["std_err"]], "1.003 0.2048 0.06445 0.03634")
    final = tc.linear_reg().fit(SMALL, data=mercury).tidy(conf_int=True)
    assert_shown(final["estimate"], "0.718469 -0.108647 -0.941823 0.009656")
    last = final.select("std.error", "conf.low", "conf.high").row(-1)
    assert_shown(last, "0.002396 0.004952 0.01436")


def test_lost_rows_are_reported(fit, folds):
    assert "505 used of 844; 339 dropped" in repr(fit)
    results = resample(LARGE, folds)
    assert "scored 505 of 844" in repr(results)
    assert "lost-rows" in results.audit()["code"]


def test_the_two_models_are_compared_on_the_same_rows(folds):
    models = tc.workflow_set({"large": LARGE, "small": SMALL}, {"lm": tc.linear_reg()})
    with pytest.warns(tc.TidycvWarning, match="common-rows.* 7 held-out rows"):
        results = models.workflow_map(resamples=folds)
    assert [run.collect_rows()["scored"].sum() for run in results.values()] == [505, 512]
    assert "on the 505 of 844 held-out rows" in repr(results)
    comparison = tc.compare(results, "rmse")
    assert comparison["rows"].item() == 505
    large, small = results.rank_results().sort(".metric", "wflow_id")["mean"][:2]
    assert comparison["difference"].item() == pytest.approx(large - small)


def test_communities_can_be_kept_together(mercury):
    folds = tc.group_vfold_cv(mercury, "cid")
    assert len(folds) == 23
    assert all(set(s.analysis()["cid"]).isdisjoint(s.assessment()["cid"]) for s in folds)
