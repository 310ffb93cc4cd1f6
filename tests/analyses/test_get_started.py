"""Five everyday tidymodels projects, ported from tests/reference/get_started.R."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tidycv as tc
from tests.plots.drawing import drawn_text
from tests.support import r_answers

R = r_answers("get_started")
PENGUINS = tc.datasets.penguins()
AFFAIRS = tc.datasets.affairs().select(
    pl.exclude("nbaffairs"),
    affair=pl.when(pl.col("nbaffairs") > 0)
    .then(pl.lit("some"))
    .otherwise(pl.lit("none"))
    .cast(pl.Enum(["some", "none"])),
)
OCCUPATION = pl.col("occupation").cast(pl.String).cast(pl.Enum(list("1234567")))


def assert_table(found, stored, *keys, tolerance=1e-6):
    """R's table, but for `.config`, which tune 2 words differently. `keys` sort both first."""
    expected = pl.DataFrame(stored, strict=False).drop(".config", strict=False)
    found = found.drop(".config", strict=False)
    if keys:
        found, expected = found.sort(keys), expected.sort(keys)
    assert_frame_equal(found, expected.cast(found.schema), rel_tol=tolerance, abs_tol=1e-12)


def test_build_a_model():
    lm_fit = (
        tc.linear_reg()
        .set_engine("lm")
        .fit("body_mass_g ~ flipper_length_mm * species", data=PENGUINS)
    )
    new_points = pl.DataFrame(
        {"flipper_length_mm": 200, "species": ["Adelie", "Chinstrap", "Gentoo"]}
    )
    assert_table(tc.tidy(lm_fit, conf_int=True), R["model"]["tidy"])
    assert_table(tc.predict(lm_fit, new_data=new_points), R["model"]["mean"])
    assert_table(tc.predict(lm_fit, new_data=new_points, type="conf_int"), R["model"]["conf_int"])
    assert "speciesGentoo" in drawn_text(lm_fit.plot_coefficients())


def test_preprocess_with_a_recipe():
    dated = AFFAIRS.with_columns(person=pl.int_range(1, pl.len() + 1)).with_columns(
        OCCUPATION,
        asked=date(1969, 1, 1) + pl.duration(days=pl.col("person") * 37 % 120),
        survey=pl.lit("magazine"),
    )
    split = tc.initial_split(dated, prop=3 / 4, seed=tc.r_seed(222))
    steps = (
        tc.recipe("affair ~ .", data=tc.training(split))
        .update_role("person", "survey", new_role="ID")
        .step_date("asked", features=["dow", "month"], keep_original_cols=False)
        .step_dummy(tc.all_nominal_predictors())
        .step_zv(tc.all_predictors())
    )
    glm_fit = (
        tc.workflow()
        .add_model(tc.logistic_reg().set_engine("glm"))
        .add_recipe(steps)
        .fit(data=tc.training(split))
    )
    augmented, stored = tc.augment(glm_fit, tc.testing(split)), R["recipe"]
    assert_table(steps.summary().select("variable", "role"), stored["roles"])
    assert_table(glm_fit.tidy(), stored["tidy"])
    shown = augmented.select("person", ".pred_class", ".pred_some").head(20)
    assert_table(shown, stored["predictions"])
    curve = tc.roc_curve(augmented, truth="affair", estimate=".pred_some")
    assert_table(curve.select("specificity", "sensitivity"), stored["curve"])
    auc = tc.roc_auc(augmented, truth="affair", estimate=".pred_some")
    assert auc[".estimate"].item() == pytest.approx(stored["auc"])


def test_evaluate_by_resampling():
    split = tc.initial_split(AFFAIRS, strata="affair", seed=tc.r_seed(123))
    folds = tc.vfold_cv(tc.training(split), v=10, seed=tc.r_seed(345))
    logistic = tc.workflow().add_model(tc.logistic_reg()).add_formula("affair ~ .")
    stored = R["resampling"]
    assert dict(tc.training(split)["affair"].value_counts().rows()) == stored["training"]
    assert_table(logistic.fit_resamples(folds).collect_metrics(), stored["metrics"])
    assert_table(logistic.last_fit(split).collect_metrics(), stored["testing"], ".metric")

    # A forest all but memorises its training rows; the folds foretell the test set far better.
    forest = logistic.update_model(
        tc.rand_forest(trees=30).set_engine("ranger").set_mode("classification")
    )
    scores = forest.last_fit(split, metrics=tc.roc_auc).shrinkage().row(0, named=True)
    resampled = forest.fit_resamples(folds, metrics=tc.roc_auc).collect_metrics()["mean"].item()
    assert abs(resampled - scores["testing"]) < (scores["training"] - scores["testing"]) / 2


def test_tune_a_tree():
    birds = PENGUINS.drop_nulls().select("sex", "bill_length_mm", "bill_depth_mm", "body_mass_g")
    split = tc.initial_split(birds, strata="sex", seed=tc.r_seed(123))
    folds = tc.vfold_cv(tc.training(split), v=5, seed=tc.r_seed(234))
    tree = (
        tc.workflow()
        .add_model(
            tc.decision_tree(cost_complexity=tc.tune(), tree_depth=tc.tune())
            .set_engine("rpart")
            .set_mode("classification")
        )
        .add_formula("sex ~ .")
    )
    grid = tc.grid_regular(tc.cost_complexity((-3, -1)), tc.tree_depth((1, 3)), levels=3)
    tuned = tree.tune_grid(resamples=folds, grid=grid)
    best, stored = tc.select_best(tuned, metric="accuracy"), R["tuning"]
    final = tc.finalize_workflow(tree, best).last_fit(split)
    assert_table(grid, stored["grid"])
    assert_table(tuned.collect_metrics(), stored["metrics"], *grid.columns, ".metric")
    assert_table(best, stored["best"])
    assert_table(final.collect_metrics(), stored["testing"], ".metric")
    assert set(final.extract_workflow().importance()["term"]) <= set(birds.columns[1:])


def test_a_case_study():
    split = tc.initial_validation_split(
        AFFAIRS.with_columns(OCCUPATION), strata="affair", seed=tc.r_seed(123)
    )
    steps = (
        tc.recipe("affair ~ .", data=tc.training(split))
        .step_dummy(tc.all_nominal_predictors())
        .step_zv(tc.all_predictors())
        .step_normalize(tc.all_predictors())
    )
    lasso = (
        tc.workflow()
        .add_model(tc.logistic_reg(penalty=tc.tune(), mixture=1).set_engine("glmnet"))
        .add_recipe(steps)
    )
    tuned = lasso.tune_grid(
        tc.validation_set(split),
        grid=pl.DataFrame({"penalty": np.logspace(-3, -1.3, 8)}),
        control=tc.control_resamples(save_pred=True),
        metrics=tc.metric_set(tc.roc_auc, tc.mn_log_loss),
    )
    best, stored = tc.select_best(tuned, metric="roc_auc"), R["case_study"]
    parts = split.training(), split.validation(), split.testing()
    assert [part.height for part in parts] == stored["sizes"]
    assert_table(tuned.collect_metrics(), stored["metrics"], "penalty", ".metric")
    assert_table(best, stored["best"])
    final = tc.finalize_workflow(lasso, best)
    assert_table(final.last_fit(split).collect_metrics(), stored["testing"], ".metric")
    both = tc.manual_split(split.data, testing=split.testing_rows)
    assert_table(
        final.last_fit(both).collect_metrics(), stored["testing_with_validation"], ".metric"
    )
    chosen = tuned.collect_predictions(parameters=best)
    auc = tc.roc_auc(chosen, truth="affair", estimate=".pred_some")[".estimate"].item()
    assert auc == pytest.approx(tuned.show_best("roc_auc")["mean"][0])
