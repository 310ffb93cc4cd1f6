"""The jobs that tidycv has a stated target for."""

from functools import partial

import numpy as np
from attrs import evolve
from imblearn.pipeline import make_pipeline as sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import tidycv as tc
from tests.benchmarks import peers
from tests.benchmarks.data import Data
from tests.benchmarks.job import Job, formula, recipe, vfold
from tests.benchmarks.peers import LEAST_SQUARES, RIDGE, SOLVERS, logistic, search, validate

LM = formula(tc.linear_reg())
LOO = partial(tc.loo_cv)
RPART = {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30, "random_state": 0}
CP = np.geomspace(1e-4, 1e-1, 20)
DEGREES = list(range(1, 21))
TREES = [25, 50, 100, 200]
PENALTIES = np.geomspace(1e-3, 0.5, 50)


def downsampled(model):
    return sampling_pipeline(RandomUnderSampler(random_state=0), model)


def downsample(steps):
    return steps.step_downsample("y")


def impute_normalise_dummy(steps):
    numbers = tc.all_numeric_predictors()
    steps = steps.step_impute_mean(numbers).step_normalize(numbers)
    return steps.step_dummy(tc.all_nominal_predictors())


TREE_TUNING = Job(
    "tree, 5,445 rows, down-sampled, 10 folds x 3, 20 values of cp",
    Data(5445, 7, "binary"),
    recipe(downsample, tc.decision_tree(cost_complexity=tc.tune())),
    # ccp_alpha prunes on Gini's index, which is 1/2 at a balanced root; cp prunes on errors.
    search(
        {"decisiontreeclassifier__ccp_alpha": CP / 2}, downsampled(DecisionTreeClassifier(**RPART))
    ),
    vfold(repeats=3, strata="y"),
    {"cost_complexity": CP.tolist()},
    tolerance=0.02,
    random=True,
    best_only=True,
    target=15,
    r="tree",
)
LASSO = Job(
    "lasso, 5,000 rows x 100, 10 folds, 50 penalties",
    Data(5000, 100),
    formula(tc.linear_reg(penalty=tc.tune())),
    # The columns are drawn with unit variance, so the peer is spared a scaler.
    search({"alpha": PENALTIES}, Lasso(precompute=True), Lasso()),
    grid={"penalty": PENALTIES.tolist()},
    tolerance=0.01,
    random=True,
    target=10,
    r="lasso",
)

JOBS = [
    Job(
        "lm, 844 rows, 7 predictors, 5 folds",
        Data(844, 5, levels=(2, 3)),
        LM,
        validate(*LEAST_SQUARES),
        vfold(5),
        target=3,
        r="lm",
    ),
    Job(
        "lm, 1,000,000 rows x 30, 10 folds",
        Data(1_000_000, 30),
        LM,
        validate(RIDGE),
        target=4,
        memory=True,
    ),
    Job("lm, leave-one-out, 2,000 rows", Data(2000, 7), LM, peers.pooled(RIDGE), LOO, target=300),
    Job(
        "lm, leave-one-out, 1,000,000 rows x 30, against one fit",
        Data(1_000_000, 30),
        LM,
        peers.one_fit(),
        LOO,
        target=1 / 4,
        rival=False,
    ),
    Job(
        "logistic, 5,445 rows, down-sampled, 10 folds x 3",
        Data(5445, 7, "binary"),
        recipe(downsample, tc.logistic_reg()),
        validate(*map(downsampled, logistic((*SOLVERS, "liblinear")))),
        vfold(repeats=3, strata="y"),
        tolerance=0.005,
        random=True,
        target=5,
        r="logistic",
    ),
    TREE_TUNING,
    evolve(
        TREE_TUNING,
        name="tree tuning, every core against one",
        peers=peers.one_worker(),
        tolerance=0,
        best_only=False,
        target=1.6,
        rival=False,
        r=None,
    ),
    Job(
        "polynomial degrees 1 to 20, 314 rows, 10 folds",
        Data(314, 1, uniform=True),
        recipe(lambda steps: steps.step_poly("x1", degree=tc.tune()), tc.linear_reg()),
        # Raw powers are ill conditioned, which costs the peer some digits at high degrees.
        search(
            {"polynomialfeatures__degree": DEGREES},
            make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression(tol=1e-14)),
            make_pipeline(PolynomialFeatures(include_bias=False), RIDGE),
        ),
        grid={"degree": DEGREES},
        tolerance=0.01,
        target=20,
        r="polynomial",
    ),
    Job(
        "impute, normalise, dummy, logistic, 20,000 rows, 10 folds",
        Data(20_000, 10, "binary", levels=(4, 8), missing=0.1),
        recipe(impute_normalise_dummy, tc.logistic_reg()),
        validate(*[make_pipeline(SimpleImputer(), StandardScaler(), m) for m in logistic()]),
        tolerance=0.001,
        random=True,
        target=4,
        r="recipe",
    ),
    Job(
        "forest, 2,000 rows, 5 folds, 4 values of trees",
        Data(2000, 10),
        formula(tc.rand_forest(trees=tc.tune())),
        search(
            {"n_estimators": TREES},
            RandomForestRegressor(max_features="sqrt", min_samples_split=5, random_state=0),
        ),
        vfold(5),
        {"trees": TREES},
        tolerance=0.03,
        random=True,
        target=2,
    ),
    LASSO,
    evolve(
        LASSO, name="lasso, against LassoCV", peers=peers.lasso_path(PENALTIES), target=1, r=None
    ),
    Job(
        "logistic, 1,000,000 rows x 30, 10 folds",
        Data(1_000_000, 30, "binary"),
        formula(tc.logistic_reg()),
        validate(*logistic(SOLVERS[:2])),
        tolerance=0.001,
        target=4,
        memory=True,
    ),
]
