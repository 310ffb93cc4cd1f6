"""Resampling jobs beyond the headline: other inputs, designs, models, recipes and studies."""

from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as sampling_pipeline
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import Lasso, LassoCV, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PowerTransformer, SplineTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import tidycv as tc
from tests.benchmarks import peers
from tests.benchmarks.cold import COLD_START
from tests.benchmarks.data import Arrays, Data
from tests.benchmarks.headline import LM, LOO, RPART
from tests.benchmarks.job import Job, formula, recipe, vfold
from tests.benchmarks.peers import LEAST_SQUARES, RIDGE, SOLVERS, logistic, search, validate

NUMBERS = tc.all_numeric_predictors()
LOGISTIC = formula(tc.logistic_reg())
OLS = validate(*LEAST_SQUARES)
BOOSTER = {"learning_rate": 0.3, "max_depth": 6, "min_samples_leaf": 1, "max_leaf_nodes": None}
PENALTIES = np.geomspace(1e-3, 0.3, 10)
SIZES = [2, 4, 6, 8, 10]
THRESHOLDS = np.linspace(0.05, 0.95, 19)
NEIGHBOURS = [5, 10, 20, 40]

# For sides that stop their solvers at different points, or differ in a detail of the method.
Near = partial(Job, tolerance=0.002, random=True)
Rough = partial(Job, tolerance=0.02, random=True)


def before_lm(steps):
    return recipe(steps, tc.linear_reg())


def before_ridge(*transformers):
    return make_pipeline(*transformers, RIDGE)


def rolling(frame, times):
    size = frame.height // (2 * times)
    return tc.rolling_origin(frame, initial=frame.height // 2, assess=size, skip=size - 1)


def nested(workflow, folds):
    grid = {"penalty": PENALTIES.tolist()}
    return workflow.tune_nested(folds, inner=5, grid=grid).collect_metrics()


def only_rmse(workflow, folds):
    return workflow.fit_resamples(folds, metrics=tc.rmse).collect_metrics()


def three_models(frame):
    plain = tc.nearest_neighbor(weight_func="rectangular")
    models = {"a": tc.linear_reg(), "b": tc.linear_reg(penalty=0.01), "c": plain}
    return tc.workflow_set({"all": "y ~ ."}, models)


def each_model(workflows, folds):
    return workflows.workflow_map("fit_resamples", resamples=folds).collect_metrics()


INPUTS = [
    Job("lm, 100 rows", Data(100, 4), LM, OLS),
    Job("lm, 100,000 rows x 20", Data(100_000, 20), LM, OLS),
    Job("lm, 5,000 rows x 500", Data(5000, 500), LM, validate(RIDGE)),
    Near(
        "lm, 20,000 rows, a 200-level factor",
        Data(20_000, 5, levels=(200,)),
        LM,
        validate(RIDGE) + validate(Ridge(1e-10, solver="sparse_cg"), encode=Arrays.sparse),
    ),
    Job(
        "lm, 10,000 rows, incomplete rows dropped",
        Data(10_000, 10, missing=0.1),
        LM,
        peers.on_complete_rows(RIDGE),
    ),
    Job(
        "lm, 10,000 rows, weights",
        Data(10_000, 10, weights=True),
        lambda frame: LM(frame).add_case_weights("w", "frequency"),
        peers.weighted(*LEAST_SQUARES),
    ),
    Near("logistic, 200 rows", Data(200, 4, "binary"), LOGISTIC, validate(*logistic())),
    Near(
        "logistic, 100,000 rows x 20", Data(100_000, 20, "binary"), LOGISTIC, validate(*logistic())
    ),
    Near(
        "logistic, 10,000 rows x 500, 5 folds",
        Data(10_000, 500, "binary"),
        LOGISTIC,
        validate(*logistic()),
        vfold(5),
    ),
    Near(
        "logistic, 20,000 rows, a 200-level factor",
        Data(20_000, 5, "binary", levels=(200,)),
        LOGISTIC,
        validate(*logistic(), encode=Arrays.sparse),
    ),
]

DESIGNS = [
    Job(
        "lm, 500 rows, 1,000 bootstraps",
        Data(500, 7),
        LM,
        OLS,
        partial(tc.bootstraps, times=1000, seed=1),
    ),
    Near(
        "logistic, 1,000 rows, 200 bootstraps",
        Data(1000, 7, "binary"),
        LOGISTIC,
        validate(*logistic(SOLVERS[:2])),
        partial(tc.bootstraps, times=200, seed=1),
    ),
    Job(
        "lm, 10,000 rows in 500 groups",
        Data(10_000, 10, groups=500),
        formula(tc.linear_reg(), "y ~ . - g"),
        OLS,
        vfold(group="g"),
    ),
    Job("lm, 5,000 rows, 50 rolling origins", Data(5000, 10), LM, OLS, partial(rolling, times=50)),
    Job(
        "lm, 5,000 rows, 50 Monte Carlo splits",
        Data(5000, 10),
        LM,
        OLS,
        partial(tc.mc_cv, times=50, seed=1),
    ),
    Job(
        "lm, leave-one-out, 2,000 rows, against RidgeCV",
        Data(2000, 7),
        LM,
        peers.closed_form_loo(),
        LOO,
        # RidgeCV gives this metric alone.
        run=only_rmse,
    ),
]

MODELS = [
    Near(
        "Poisson, 10,000 rows",
        Data(10_000, 10, "count"),
        formula(tc.poisson_reg()),
        validate(*[PoissonRegressor(alpha=0, solver=solver) for solver in SOLVERS[:2]]),
    ),
    Near(
        "multinomial, 5,000 rows, 4 classes",
        Data(5000, 10, "classes"),
        formula(tc.multinom_reg()),
        validate(*logistic()),
    ),
    Near(
        "lasso logistic, 5,000 rows x 30, 10 penalties",
        Data(5000, 30, "binary"),
        formula(tc.logistic_reg(penalty=tc.tune())),
        peers.lasso_logistic(PENALTIES / 4),
        grid={"penalty": (PENALTIES / 4).tolist()},
        tolerance=0.01,
    ),
    Near(
        "ridge, 5,000 rows x 50, 10 penalties",
        Data(5000, 50),
        formula(tc.linear_reg(penalty=tc.tune(), mixture=0)),
        peers.ridge_grid(PENALTIES),
        grid={"penalty": PENALTIES.tolist()},
        tolerance=0.005,
    ),
    Rough(
        "one tree, 10,000 rows",
        Data(10_000, 10),
        formula(tc.decision_tree(cost_complexity=0)),
        validate(DecisionTreeRegressor(**RPART)),
    ),
    Rough(
        "forest of 100 trees, 2,000 rows, two classes, 5 folds",
        Data(2000, 10, "binary"),
        formula(tc.rand_forest(trees=100)),
        validate(RandomForestClassifier(min_samples_split=10, random_state=0)),
        vfold(5),
    ),
    Rough(
        "boosting, 5,000 rows, 5 folds, 3 values of trees",
        Data(5000, 10),
        formula(tc.boost_tree(trees=tc.tune())),
        search(
            {"max_iter": [10, 20, 40]},
            HistGradientBoostingRegressor(**BOOSTER, l2_regularization=1, early_stopping=False),
        ),
        vfold(5),
        {"trees": [10, 20, 40]},
    ),
    Job(
        "neighbours, 5,000 rows x 10, 4 values of k",
        Data(5000, 10),
        formula(tc.nearest_neighbor(neighbors=tc.tune(), weight_func="rectangular")),
        search(
            {"kneighborsregressor__n_neighbors": NEIGHBOURS},
            make_pipeline(StandardScaler(), KNeighborsRegressor(algorithm="brute")),
            make_pipeline(StandardScaler(), KNeighborsRegressor(algorithm="kd_tree")),
        ),
        grid={"neighbors": NEIGHBOURS},
    ),
    Job(
        "null model, 5,000 rows",
        Data(5000, 10),
        formula(tc.null_model()),
        validate(DummyRegressor()),
    ),
    Job(
        "sklearn_model(SVR), 1,000 rows",
        Data(1000, 10),
        formula(tc.sklearn_model(SVR())),
        validate(SVR()),
    ),
]

RECIPES = [
    Job(
        "impute medians, lm, 10,000 rows",
        Data(10_000, 10, missing=0.1),
        before_lm(lambda steps: steps.step_impute_median(NUMBERS)),
        validate(before_ridge(SimpleImputer(strategy="median"))),
    ),
    Job(
        "PCA, lm, 5,000 rows x 50, 5 values of num_comp",
        Data(5000, 50),
        before_lm(
            lambda steps: steps.step_normalize(NUMBERS).step_pca(NUMBERS, num_comp=tc.tune())
        ),
        search(
            {"pca__n_components": SIZES},
            before_ridge(StandardScaler(), PCA(svd_solver="covariance_eigh")),
        ),
        grid={"num_comp": SIZES},
    ),
    Near(
        "splines, lm, 5,000 rows x 5",
        Data(5000, 5, uniform=True),
        before_lm(lambda steps: steps.step_bs(NUMBERS, deg_free=6)),
        validate(before_ridge(SplineTransformer(knots="quantile", include_bias=False))),
    ),
    Near(
        "Yeo-Johnson, lm, 5,000 rows x 10",
        Data(5000, 10),
        before_lm(lambda steps: steps.step_yeojohnson(NUMBERS)),
        validate(before_ridge(PowerTransformer(standardize=False))),
    ),
    Rough(
        "impute by neighbours, lm, 2,000 rows",
        Data(2000, 10, missing=0.05),
        before_lm(lambda steps: steps.step_impute_knn(NUMBERS)),
        validate(before_ridge(KNNImputer())),
    ),
    Near(
        "target encoding, lm, 20,000 rows, a 200-level factor",
        Data(20_000, 5, levels=(200,)),
        before_lm(lambda steps: steps.step_target_encode("f1")),
        validate(
            before_ridge(make_column_transformer((TargetEncoder(), [5]), remainder="passthrough")),
            encode=Arrays.coded,
        ),
    ),
    Rough(
        "SMOTE, logistic, 5,000 rows",
        Data(5000, 10, "binary"),
        recipe(lambda steps: steps.step_smote("y"), tc.logistic_reg()),
        validate(*[sampling_pipeline(SMOTE(random_state=0), m) for m in logistic(SOLVERS[:2])]),
    ),
    Job(
        "best k of 500 columns, lm, 2,000 rows, 5 values of k",
        Data(2000, 500),
        before_lm(lambda steps: steps.step_select_best(NUMBERS, k=tc.tune())),
        search({"selectkbest__k": SIZES}, before_ridge(SelectKBest(f_regression))),
        grid={"k": SIZES},
    ),
]

STUDIES = [
    Near(
        "logistic, 5,000 rows, 19 thresholds",
        Data(5000, 10, "binary"),
        formula(tc.logistic_reg().set_threshold(tc.tune())),
        peers.thresholds(THRESHOLDS, *logistic(SOLVERS[:2])),
        grid={"threshold": THRESHOLDS.tolist()},
        tolerance=0.005,
    ),
    Rough(
        "nested lasso, 2,000 rows x 30, 5 x 5 folds, 10 penalties",
        Data(2000, 30),
        formula(tc.linear_reg(penalty=tc.tune())),
        validate(LassoCV(alphas=PENALTIES, cv=5)),
        vfold(5),
        run=nested,
    ),
    Near(
        "workflow set of lm, lasso and neighbours, 2,000 rows",
        Data(2000, 10),
        three_models,
        search(
            {"model": [RIDGE, Lasso(0.01), KNeighborsRegressor(algorithm="brute")]},
            Pipeline([("scale", StandardScaler()), ("model", RIDGE)]),
        ),
        run=each_model,
    ),
    COLD_START,
]

JOBS = [*INPUTS, *DESIGNS, *MODELS, *RECIPES, *STUDIES]
