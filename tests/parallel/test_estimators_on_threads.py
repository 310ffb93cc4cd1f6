"""scikit-learn's estimators share threads only where that changes no result and loses no note."""

import threading
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVR

import tidycv as tc
from tests.support import quietly
from tidycv.engines.estimator import SklearnEngine
from tidycv.engines.overhearing import overhearing


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (SVR(), True),
        (SVC(), True),
        (make_pipeline(StandardScaler(), RandomForestRegressor()), True),
        (SVC(probability=True), False),
        (SVR(kernel=np.inner), False),
        (LinearSVR(), False),
        (RandomForestRegressor(n_jobs=2), False),
        (make_pipeline(FunctionTransformer(), SVR()), False),
        (type("SVR", (SVR,), {"__module__": "mine"})(), False),
    ],
)
def test_only_known_estimators_get_threads(estimator, expected):
    assert SklearnEngine(estimator).releases_gil == expected


def test_each_fold_keeps_its_own_warning():
    rng = np.random.default_rng(0)
    data = pl.DataFrame(rng.normal(size=(400, 3)), schema=["x", "z", "y"])
    workflow = tc.workflow("y ~ .", tc.sklearn_model(SVR(), max_iter=tc.tune()))
    folds, grid = tc.vfold_cv(data, 8, seed=1), {"max_iter": [5, 10**6]}
    with quietly():
        before = list(warnings.filters), warnings.showwarning
        serial, threaded = (
            workflow.tune_grid(folds, grid=grid, control=tc.control_resamples(n_jobs=n_jobs))
            for n_jobs in (1, 3)
        )
        assert (warnings.filters, warnings.showwarning) == before
    assert threaded.collect_predictions().equals(serial.collect_predictions())
    notes = threaded.collect_notes()
    assert notes["id"].n_unique() == notes.height == 8
    assert set(notes[".config"]) == {"Preprocessor1_Model1"}
    assert notes["message"].str.contains("terminated early").all()


def test_a_listener_outlasts_the_one_that_came_first():
    entered, left, found = threading.Event(), threading.Event(), []

    def second():
        with overhearing(alone=False) as heard:
            entered.set()
            left.wait(10)
            warnings.warn("second", stacklevel=1)
        found.extend(heard)

    thread = threading.Thread(target=second)
    with overhearing(alone=False) as heard:
        thread.start()
        entered.wait(10)
        warnings.warn("first", stacklevel=1)
    left.set()
    thread.join()
    assert (heard, found) == (["first"], ["second"])


def test_one_that_runs_alone_hears_its_own_helpers():
    with overhearing(alone=True) as heard:
        thread = threading.Thread(target=warnings.warn, args=["helper"])
        thread.start()
        thread.join()
    assert heard == ["helper"]


@pytest.mark.parametrize(("action", "shown"), [("ignore", 0), ("default", 1), ("always", 2)])
def test_other_threads_keep_the_users_filters(action, shown):
    def bystander():
        for _ in range(2):
            warnings.warn("shown", stacklevel=1)
        try:
            warnings.warn("fatal", stacklevel=1)
        except UserWarning as error:
            raised.append(str(error))

    raised = []
    with warnings.catch_warnings(record=True, action=action) as seen:
        warnings.filterwarnings("error", "fatal")
        with overhearing(alone=False) as heard:
            thread = threading.Thread(target=bystander)
            thread.start()
            thread.join()
    assert (len(seen), raised, heard) == (shown, ["fatal"], [])
