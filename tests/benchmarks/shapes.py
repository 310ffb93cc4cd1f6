"""Jobs with little work to share: one candidate on very wide, very long or very small data."""

from functools import partial

from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import tidycv as tc
from tests.benchmarks.data import Arrays, Data
from tests.benchmarks.headline import LM, RPART
from tests.benchmarks.job import Job, formula, recipe, vfold
from tests.benchmarks.peers import RIDGE, SOLVERS, logistic, penalised_logistic, validate
from tests.benchmarks.survey import BOOSTER, NUMBERS, Near, Rough, before_lm, before_ridge

FIVE = vfold(5)
RIDGE_LOGISTIC = formula(tc.logistic_reg(penalty=0.01, mixture=0))
MULTINOMIAL = formula(tc.multinom_reg())
TREE = formula(tc.decision_tree(cost_complexity=0)), validate(DecisionTreeRegressor(**RPART))
BOOSTED = HistGradientBoostingRegressor(
    **BOOSTER, max_iter=15, l2_regularization=1, early_stopping=False
)
BOOSTING = formula(tc.boost_tree()), validate(BOOSTED)
VOTE = tc.nearest_neighbor(weight_func="rectangular")
NEIGHBOURS = formula(VOTE), validate(make_pipeline(StandardScaler(), KNeighborsRegressor()))


def normalised(spec):
    return recipe(lambda steps: steps.step_normalize(NUMBERS), spec)


def lasso(penalty):
    return formula(tc.linear_reg(penalty=penalty)), validate(Lasso(penalty))


# The columns are drawn with unit variance, so a penalised peer is spared a scaler.
LINEAR = [
    Rough("lasso, 200 rows x 2,000, 5 folds", Data(200, 2000), *lasso(0.2), FIVE),
    Near("lasso, 3,000 rows x 500, 5 folds", Data(3000, 500), *lasso(0.05), FIVE),
    Near(
        "normalise, lasso, 2,000 rows x 300",
        Data(2000, 300),
        normalised(tc.linear_reg(penalty=0.05)),
        validate(make_pipeline(StandardScaler(), Lasso(0.05))),
    ),
    Near(
        "ridge logistic, 4,000 rows x 400, 5 folds",
        Data(4000, 400, "binary"),
        RIDGE_LOGISTIC,
        penalised_logistic(0.01, SOLVERS[1:]),
        FIVE,
    ),
    Near(
        "ridge logistic, 50,000 rows x 15, 5 folds",
        Data(50_000, 15, "binary"),
        RIDGE_LOGISTIC,
        penalised_logistic(0.01, SOLVERS),
        FIVE,
    ),
    Near(
        "lasso logistic, 3,000 rows x 300, 5 folds",
        Data(3000, 300, "binary"),
        formula(tc.logistic_reg(penalty=0.01)),
        penalised_logistic(0.01, ["liblinear"], l1_ratio=1, intercept_scaling=10),
        FIVE,
    ),
    Near(
        "multinomial, 6,000 rows x 150, 5 folds",
        Data(6000, 150, "classes"),
        MULTINOMIAL,
        validate(*logistic(SOLVERS[1:])),
        FIVE,
    ),
    Near(
        "multinomial, 80,000 rows x 8, 5 folds",
        Data(80_000, 8, "classes"),
        MULTINOMIAL,
        validate(*logistic()),
        FIVE,
    ),
    Near(
        "Poisson, 8,000 rows x 300, 5 folds",
        Data(8000, 300, "count"),
        formula(tc.poisson_reg()),
        validate(PoissonRegressor(alpha=0)),
        FIVE,
    ),
    Job(
        "rescale to a range, lm, 100,000 rows x 10",
        Data(100_000, 10),
        before_lm(lambda steps: steps.step_range(NUMBERS, clipping=False)),
        validate(before_ridge(MinMaxScaler())),
    ),
    Near(
        "lm, 100,000 rows, three factors",
        Data(100_000, 3, levels=(5, 12, 30)),
        LM,
        validate(RIDGE) + validate(Ridge(1e-10, solver="sparse_cg"), encode=Arrays.sparse),
    ),
    Job(
        "lm, 1,000 rows x 200, 50 bootstraps",
        Data(1000, 200),
        LM,
        validate(RIDGE),
        partial(tc.bootstraps, times=50, seed=1),
    ),
]

FACTORS = [
    Near(
        "lm, 30,000 rows, factors of 300 and 500 levels, 5 folds",
        Data(30_000, 3, levels=(300, 500)),
        LM,
        validate(Ridge(1e-10, solver="sparse_cg"), encode=Arrays.sparse),
        FIVE,
    ),
    Near(
        "ridge logistic, 15,000 rows, a 150-level factor, 5 folds",
        Data(15_000, 4, "binary", levels=(150,)),
        formula(tc.logistic_reg(penalty=1e-6, mixture=0)),
        penalised_logistic(1e-6, SOLVERS[1:], Arrays.sparse),
        FIVE,
    ),
]

COMPONENTS = (
    before_lm(lambda steps: steps.step_normalize(NUMBERS).step_pca(NUMBERS)),
    validate(before_ridge(StandardScaler(), PCA(5, random_state=0))),
)
RECIPES = [
    Near(
        "drop constants, normalise, lasso, 300 rows x 1,000",
        Data(300, 1000, correlated=True),
        recipe(
            lambda steps: steps.step_zv(NUMBERS).step_normalize(NUMBERS), tc.linear_reg(penalty=0.1)
        ),
        validate(make_pipeline(VarianceThreshold(), StandardScaler(), Lasso(0.1))),
    ),
    Near(
        "impute, normalise, lasso, 2,000 rows x 200",
        Data(2000, 200, missing=0.1),
        recipe(
            lambda steps: steps.step_impute_mean(NUMBERS).step_normalize(NUMBERS),
            tc.linear_reg(penalty=0.05),
        ),
        validate(make_pipeline(SimpleImputer(), StandardScaler(), Lasso(0.05))),
    ),
    Rough("PCA, lm, 300 rows x 1,000", Data(300, 1000, correlated=True), *COMPONENTS),
    Job(
        "PCA, lm, 20,000 rows x 100, 5 folds", Data(20_000, 100, correlated=True), *COMPONENTS, FIVE
    ),
]

OTHERS = [
    Rough("one tree, 300 rows", Data(300, 6), *TREE),
    Rough(
        "one tree, 10,000 rows, a 200-level factor, 5 folds",
        Data(10_000, 4, levels=(200,)),
        *TREE,
        FIVE,
    ),
    Rough(
        "forest of 100 trees, 300 rows, 5 folds",
        Data(300, 6),
        formula(tc.rand_forest(trees=100)),
        validate(RandomForestRegressor(max_features="sqrt", min_samples_split=5, random_state=0)),
        FIVE,
    ),
    Rough("boosting, 2,000 rows", Data(2000, 10), *BOOSTING),
    Rough("boosting, 100,000 rows, 5 folds", Data(100_000, 10), *BOOSTING, FIVE),
    Job("neighbours, 3,000 rows x 300", Data(3000, 300), *NEIGHBOURS),
    Job("neighbours, 40,000 rows x 3, 5 folds", Data(40_000, 3), *NEIGHBOURS, FIVE),
    Job(
        "normalise, neighbours, 3,000 rows, two classes",
        Data(3000, 8, "binary"),
        normalised(VOTE),
        validate(make_pipeline(StandardScaler(), KNeighborsClassifier())),
    ),
    Job(
        "sklearn_model(Ridge), 2,000 rows",
        Data(2000, 10),
        formula(tc.sklearn_model(Ridge())),
        validate(Ridge()),
    ),
    Job(
        "sklearn_model(GaussianNB), 20,000 rows",
        Data(20_000, 10, "binary"),
        formula(tc.sklearn_model(GaussianNB())),
        validate(GaussianNB()),
    ),
]

JOBS = [*LINEAR, *FACTORS, *RECIPES, *OTHERS]
