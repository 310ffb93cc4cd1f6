"""The ways to spell a job in scikit-learn. Each is tried, and the fastest that agrees is kept."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from attrs import frozen
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
)

import tidycv as tc
from tests.benchmarks.data import Arrays
from tests.benchmarks.job import Job
from tests.benchmarks.scorers import default_scorer, regression_scores, with_prefix

RIDGE = Ridge(1e-10, solver="cholesky")
LEAST_SQUARES = (RIDGE, LinearRegression())
# liblinear and the stochastic solvers are several times slower than these on large data.
SOLVERS = ("newton-cholesky", "lbfgs", "newton-cg")


def logistic(solvers=SOLVERS, C=np.inf, **options):
    # liblinear cannot go without a penalty.
    strengths = {"liblinear": min(C, 1e10)}
    return [LogisticRegression(C=strengths.get(s, C), solver=s, **options) for s in solvers]


@frozen
class Given:
    """What a peer is handed outside its time: the arrays, and tidycv's own folds."""

    job: Job
    frame: pl.DataFrame
    arrays: Arrays
    splits: list

    @classmethod
    def of(cls, job, frame, peers):
        folds = job.folds(frame) if any(peer.uses_splits for peer in peers) else ()
        splits = [(split.analysis_rows, split.assessment_rows) for split in folds]
        return cls(job, frame, Arrays.of(frame), splits)


@frozen
class Peer:
    """`run` takes a `Given` and returns each metric's mean for each candidate."""

    label: str
    run: Callable
    uses_splits: bool = True


def at_each_n_jobs(label, run):
    return [Peer(f"{label}, n_jobs={n}", partial(run, n_jobs=n)) for n in (1, -1)]


def spellings(tool, run, models):
    return [
        peer
        for model in models
        for peer in at_each_n_jobs(f"{tool}, {describe(model)}", partial(run, model))
    ]


def describe(model):
    model = model.steps[-1][1] if hasattr(model, "steps") else model
    detail = getattr(model, "solver", None) or getattr(model, "algorithm", None)
    detail = "precompute" if getattr(model, "precompute", False) else detail
    return type(model).__name__ + (f"({detail})" if detail else "")


def validate(*models, encode=Arrays.dense):
    def run(model, given, n_jobs):
        return _validated(model, encode(given.arrays), given, n_jobs)

    return spellings("cross_validate", run, models)


def search(grid, *models):
    """`grid` is a dict, or a function that makes one from what the peer is given."""

    def run(model, given, n_jobs):
        values = grid(given) if callable(grid) else grid
        tuner = GridSearchCV(
            model, values, cv=given.splits, scoring=default_scorer, refit=False, n_jobs=n_jobs
        )
        tuner.fit(given.arrays.dense(), given.arrays.y)
        return with_prefix(tuner.cv_results_, "mean_test_")

    return spellings("GridSearchCV", run, models)


def pooled(*models):
    def run(model, given, n_jobs):
        x, y = given.arrays.dense(), given.arrays.y
        return regression_scores(y, cross_val_predict(model, x, y, cv=given.splits, n_jobs=n_jobs))

    return spellings("cross_val_predict", run, models)


def lasso_path(penalties):
    def run(given, n_jobs):
        model = LassoCV(alphas=penalties, cv=given.splits, n_jobs=n_jobs)
        model.fit(given.arrays.dense(), given.arrays.y)
        return {"rmse": np.sqrt(model.mse_path_).mean(axis=1)[::-1]}

    return at_each_n_jobs("LassoCV", run)


def closed_form_loo():
    def run(given):
        model = RidgeCV([1e-6]).fit(given.arrays.dense(), given.arrays.y)
        return {"rmse": np.sqrt(-model.best_score_)}

    return [Peer("RidgeCV", run, uses_splits=False)]


def one_fit():
    def run(given):
        RIDGE.fit(given.arrays.dense(), given.arrays.y)
        return {}

    return [Peer(f"one fit of {describe(RIDGE)}", run, uses_splits=False)]


def one_worker():
    def run(given):
        table = given.job.ours(given.frame, control=tc.control_resamples(n_jobs=1))
        return given.job.scores(table)

    return [Peer("tidycv, n_jobs=1", run, uses_splits=False)]


def on_complete_rows(*models):
    def run(model, given, n_jobs):
        x, y = given.arrays.dense(), given.arrays.y
        whole = ~np.isnan(x).any(axis=1)
        splits = [(a[whole[a]], b[whole[b]]) for a, b in given.splits]
        return _means(cross_validate(model, x, y, cv=splits, scoring=default_scorer, n_jobs=n_jobs))

    return spellings("cross_validate", run, models)


def weighted(*models):
    def run(model, given, n_jobs):
        x, y, weights = given.arrays.dense(), given.arrays.y, given.arrays.weights
        # Scoring afterwards is faster than routing the weights to a scorer.
        options = {"params": {"sample_weight": weights}, "scoring": _no_score, "n_jobs": n_jobs}
        fits = cross_validate(model, x, y, cv=given.splits, return_estimator=True, **options)
        scores = [
            regression_scores(y[held], fit.predict(x[held]), weights[held])
            for fit, (_, held) in zip(fits["estimator"], given.splits, strict=True)
        ]
        return {name: np.mean([fold[name] for fold in scores]) for name in scores[0]}

    return spellings("cross_validate", run, models)


def ridge_grid(penalties):
    # glmnet's penalty is for each row, and its ridge part is in units of the outcome's spread.
    return search(
        lambda given: {"alpha": penalties * len(given.splits[0][0]) / given.arrays.y.std()}, RIDGE
    )


def lasso_logistic(penalties):
    models = logistic(("liblinear", "saga"), C=1, l1_ratio=1, intercept_scaling=10)
    return search(lambda given: {"C": 1 / (penalties * len(given.splits[0][0]))}, *models)


def penalised_logistic(penalty, solvers, encode=Arrays.dense, **options):
    def run(model, given, n_jobs):
        # glmnet's penalty is for each row.
        model.set_params(C=1 / (penalty * len(given.splits[0][0])))
        return _validated(model, encode(given.arrays), given, n_jobs)

    return spellings("cross_validate", run, logistic(solvers, C=1, **options))


def thresholds(cuts, *models):
    def run(model, given, n_jobs):
        options = {"scoring": "accuracy", "thresholds": cuts, "cv": given.splits, "n_jobs": n_jobs}
        tuner = TunedThresholdClassifierCV(model, store_cv_results=True, **options)
        return {"accuracy": tuner.fit(given.arrays.dense(), given.arrays.y).cv_results_["scores"]}

    return spellings("TunedThresholdClassifierCV", run, models)


def _validated(model, x, given, n_jobs):
    options = {"cv": given.splits, "scoring": default_scorer, "n_jobs": n_jobs}
    return _means(cross_validate(model, x, given.arrays.y, **options))


def _means(results):
    return {name: values.mean() for name, values in with_prefix(results, "test_").items()}


def _no_score(model, x, y):
    return 0
