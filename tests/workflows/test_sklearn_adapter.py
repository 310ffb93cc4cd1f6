import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline

import tidycv as tc

BIRDS = tc.datasets.penguins().drop_nulls()
FOLDS = tc.vfold_cv(BIRDS, v=4, seed=1)
CV = FOLDS.to_sklearn()
MASS = tc.workflow("body_mass_g ~ flipper_length_mm * species", tc.linear_reg())
SEX = tc.workflow("sex ~ body_mass_g + species", tc.logistic_reg().set_event("female"))


def apart(outcome, library="polars", data=BIRDS):
    if library == "polars":
        return data.drop(outcome), data[outcome]
    frame = pd.DataFrame(data.to_dict(as_series=False), index=np.arange(data.height)[::-1])
    y = frame[outcome]
    return frame.drop(columns=outcome), y.to_numpy() if library == "numpy" else y


def fold_scores(workflow, metric):
    results = workflow.fit_resamples(FOLDS, metrics=metric)
    return results.collect_metrics(summarize=False)[".estimate"].to_numpy()


@pytest.mark.parametrize("library", ["polars", "pandas", "numpy"])
@pytest.mark.parametrize(
    ("workflow", "outcome", "scorer", "metric"),
    [
        (MASS, "body_mass_g", "r2", "rsq_trad"),
        (SEX, "sex", "roc_auc", "roc_auc"),
        (SEX.update_model(SEX.spec.set_threshold(0.8)), "sex", "accuracy", "accuracy"),
        (tc.workflow("island ~ body_mass_g", tc.multinom_reg()), "island", "accuracy", "accuracy"),
    ],
)
def test_scores_equal_fit_resamples(workflow, outcome, scorer, metric, library):
    found = cross_validate(
        workflow.to_sklearn(), *apart(outcome, library), cv=CV, scoring=scorer, error_score="raise"
    )
    assert_allclose(found["test_score"], fold_scores(workflow, metric), rtol=1e-8)


def test_held_out_probabilities_survive_the_encoding_of_y():
    found = cross_val_predict(SEX.to_sklearn(), *apart("sex"), cv=CV, method="predict_proba")
    expected = SEX.fit_resamples(FOLDS).collect_predictions().sort(".row")
    assert_allclose(found, expected.select(".pred_female", ".pred_male"), atol=1e-6)


def test_an_event_that_y_does_not_hold_cannot_steer_a_threshold_or_a_link():
    X, y = BIRDS.drop("sex"), (BIRDS["sex"] == "male").cast(pl.Int64)
    cut = SEX.update_model(SEX.spec.set_threshold(0.8)).to_sklearn().fit(X, y)
    with pytest.raises(tc.UsageError, match="threshold is for the event 'female'"):
        cut.predict(X)
    skewed = SEX.update_model(SEX.spec.set_engine("glm", link="cloglog")).to_sklearn()
    with pytest.raises(tc.UsageError, match="cloglog link depends on the event"):
        skewed.fit(X, y)


@pytest.mark.parametrize(
    "y",
    [
        BIRDS["sex"].cast(pl.Enum(["male", "female"])),
        BIRDS["sex"].replace({"male": "Z", "female": "a"}),
        BIRDS["sex"] == "female",
        pd.Series(pd.Categorical(np.where(BIRDS["sex"] == "male", 2, 10), categories=[10, 2])),
        BIRDS["sex"].to_list(),
    ],
)
def test_columns_of_probabilities_follow_sorted_classes(y):
    model = SEX.update_model(tc.logistic_reg()).to_sklearn().fit(BIRDS.drop("sex"), y)
    expected = SEX.fit(BIRDS).augment(BIRDS)
    values, female = np.array(list(y)), (BIRDS["sex"] == "female").to_numpy()
    assert model.classes_.tolist() == sorted(set(values.tolist()))
    column = model.classes_.tolist().index(values[female][0])
    assert_allclose(model.predict_proba(BIRDS)[:, column], expected[".pred_female"], atol=1e-8)
    called_female = model.predict(BIRDS) == values[female][0]
    assert called_female.tolist() == (expected[".pred_female"] > 0.5).to_list()


def test_grid_search_sets_tuned_ids_and_model_arguments():
    steps = tc.recipe("body_mass_g ~ bill_depth_mm", BIRDS)
    steps = steps.step_poly("bill_depth_mm", degree=tc.tune("bend"))
    grid = {"bend": np.array([1, 3]), "neighbors": [3, 30]}
    search = GridSearchCV(
        tc.workflow(steps, tc.nearest_neighbor()).to_sklearn(),
        grid,
        cv=CV,
        scoring="neg_root_mean_squared_error",
        error_score="raise",
    ).fit(*apart("body_mass_g"))
    tuned = tc.workflow(steps, tc.nearest_neighbor(neighbors=tc.tune()))
    expected = tuned.tune_grid(FOLDS, grid=grid, metrics="rmse").collect_metrics()
    assert_allclose(
        -search.cv_results_["mean_test_score"], expected.sort("bend", "neighbors")["mean"]
    )
    assert "WorkflowRegressor" in search._repr_html_()
    assert " at 0x" not in repr(search) + search._repr_html_()


def test_a_wrapped_estimator_keeps_its_parameters():
    X, y = BIRDS.select("bill_depth_mm"), BIRDS["body_mass_g"]
    model = tc.workflow("body_mass_g ~ .", tc.sklearn_model(Ridge())).to_sklearn()
    found = model.set_params(alpha=500.0).fit(X, y).predict(X)
    assert_allclose(found, Ridge(500).fit(X, y).predict(X))
    hard = SEX.update_model(tc.sklearn_model(RidgeClassifier())).to_sklearn()
    assert not hasattr(hard, "predict_proba")


def test_clones_are_unfitted_and_apart_and_pickles_predict_the_same():
    model = MASS.to_sklearn().set_params(penalty=10.0).fit(*apart("body_mass_g"))
    twin = clone(model)
    assert twin.get_params() == model.get_params()
    assert twin.set_params(penalty=1.0).get_params()["penalty"] != model.get_params()["penalty"]
    with pytest.raises(NotFittedError):
        twin.predict(BIRDS)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(BIRDS), model.predict(BIRDS))
    rebuilt = type(model)(**model.get_params()).fit(*apart("body_mass_g"))
    assert_allclose(rebuilt.predict(BIRDS), model.predict(BIRDS))
    assert is_regressor(make_pipeline(model))
    assert is_classifier(SEX.to_sklearn())


def test_y_replaces_the_outcome_in_x():
    model = MASS.to_sklearn().fit(BIRDS, 2 * BIRDS["body_mass_g"])
    assert_allclose(model.predict(BIRDS), 2 * MASS.fit(BIRDS).predict(BIRDS)[".pred"])


@pytest.mark.parametrize(
    "preprocessor",
    [
        "log(body_mass_g) ~ species",
        "scale(log(body_mass_g)) ~ species",
        "cbind(year, body_mass_g) ~ species",
        tc.recipe("body_mass_g ~ species", BIRDS).step_log("body_mass_g"),
    ],
)
def test_a_fixed_transform_of_the_outcome_is_refused(preprocessor):
    with pytest.raises(tc.UsageError, match="TransformedTargetRegressor"):
        tc.workflow(preprocessor, tc.linear_reg()).to_sklearn()


def test_the_suggested_wrapper_transforms_once():
    wrapped = TransformedTargetRegressor(MASS.to_sklearn(), func=np.log, inverse_func=np.exp)
    logged = MASS.update_formula("log(body_mass_g) ~ flipper_length_mm * species").fit(BIRDS)
    found = wrapped.fit(*apart("body_mass_g")).predict(BIRDS)
    assert_allclose(found, logged.predict(BIRDS)[".pred"].exp())


@pytest.mark.parametrize(
    "preprocessor",
    [
        "scale(body_mass_g) ~ species",
        tc.recipe("body_mass_g ~ species", BIRDS).step_normalize("body_mass_g"),
    ],
)
def test_a_learned_transform_is_undone(preprocessor):
    model = tc.workflow(preprocessor, tc.linear_reg()).to_sklearn().fit(*apart("body_mass_g"))
    means = BIRDS.select(pl.col("body_mass_g").mean().over("species")).to_series()
    assert_allclose(model.predict(BIRDS), means)


def test_rows_that_cannot_be_predicted():
    gaps = tc.datasets.penguins()
    found = MASS.to_sklearn().fit(*apart("body_mass_g", data=gaps)).predict(gaps)
    assert np.isnan(found).tolist() == gaps["flipper_length_mm"].is_null().to_list()
    model = SEX.to_sklearn().fit(*apart("sex", data=gaps))
    assert model.classes_.tolist() == ["female", "male"]
    with pytest.raises(tc.DataError, match="2 rows cannot be predicted"):
        model.predict(gaps)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MASS.update_model(tc.decision_tree()).to_sklearn(), "set_mode"),
        (lambda: MASS.remove_model().to_sklearn(), "needs a model"),
        (lambda: MASS.to_sklearn().set_params(penalti=1), "Did you mean 'penalty'"),
        (lambda: MASS.to_sklearn().fit(np.ones((3, 2)), [1, 2, 3]), "`X` must be a polars"),
        (lambda: MASS.to_sklearn().fit(BIRDS, [1, 2]), "333 rows, but `y` has 2"),
        (lambda: MASS.to_sklearn().fit(BIRDS, None), "`y` must be one column"),
        (lambda: MASS.to_sklearn().fit(BIRDS, BIRDS), "`y` must be one column"),
        (
            lambda: (
                MASS.update_model(tc.linear_reg(penalty=tc.tune()))
                .to_sklearn()
                .fit(*apart("body_mass_g"))
            ),
            r"set_params\(penalty=",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tc.TidycvError, match=message):
        call()


def test_importing_tidycv_does_not_load_scikit_learn():
    code = "import sys, tidycv; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
