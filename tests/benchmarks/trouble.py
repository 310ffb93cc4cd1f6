"""Jobs whose data or settings defeat the usual shortcuts. tidycv lost on each, or nearly."""

import polars as pl
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tidycv as tc
from tests.benchmarks.data import Data
from tests.benchmarks.headline import LM
from tests.benchmarks.job import formula, recipe
from tests.benchmarks.peers import (
    LEAST_SQUARES,
    RIDGE,
    SOLVERS,
    logistic,
    penalised_logistic,
    validate,
    weighted,
)
from tests.benchmarks.shapes import BOOSTED, FIVE, TREE, VOTE
from tests.benchmarks.survey import NUMBERS, Near, Rough

LOGISTIC = formula(tc.logistic_reg()), validate(*logistic())


def with_a_total(frame):
    return frame.with_columns(x_total=pl.col("x1") + pl.col("x2"))


def with_a_pure_level(outcome):
    rare = pl.when(pl.int_range(pl.len()) < 6)
    return lambda frame: frame.with_columns(
        f1=rare.then(pl.lit("rare")).otherwise("f1"), y=rare.then(pl.lit(outcome)).otherwise("y")
    )


def separated_by(score):
    answer = pl.when(score > 0).then(pl.lit("yes")).otherwise(pl.lit("no"))
    return lambda frame: frame.with_columns(y=answer)


def on_five_points(frame):
    return frame.with_columns(pl.col("^x.*$").round().clip(-2, 2) + 3)


def imputed(steps):
    return steps.step_impute_mean(NUMBERS).step_normalize(NUMBERS)


JOBS = [
    Near(
        "lm, 20,000 rows x 20, a column that totals two others",
        Data(20_000, 20, change=with_a_total),
        LM,
        validate(*LEAST_SQUARES),
        FIVE,
    ),
    Near(
        "logistic, 20,000 rows x 20, a column that totals two others",
        Data(20_000, 20, "binary", change=with_a_total),
        *LOGISTIC,
        FIVE,
    ),
    Near(
        "logistic, 20,000 rows, a level with no events",
        Data(20_000, 10, "binary", levels=(20,), change=with_a_pure_level("no")),
        *LOGISTIC,
        FIVE,
    ),
    Near(
        "Poisson, 20,000 rows, a level of zeros",
        Data(20_000, 10, "count", levels=(20,), change=with_a_pure_level(0)),
        formula(tc.poisson_reg()),
        validate(*[PoissonRegressor(alpha=0, solver=solver) for solver in SOLVERS[:2]]),
        FIVE,
    ),
    Rough(
        "logistic, 500 rows, a column that gives the outcome away",
        Data(500, 5, "binary", change=separated_by(pl.col("x1"))),
        *LOGISTIC,
        FIVE,
    ),
    Rough(
        "logistic, 5,000 rows, two columns that give the outcome away",
        Data(5000, 10, "binary", change=separated_by(pl.col("x1") + pl.col("x2"))),
        *LOGISTIC,
        FIVE,
    ),
    Rough(
        "ridge multinomial, 1,000 rows x 400",
        Data(1000, 400, "classes"),
        formula(tc.multinom_reg(penalty=0.1, mixture=0)),
        penalised_logistic(0.1, SOLVERS[1:]),
        FIVE,
    ),
    Rough(
        "impute, normalise, ridge logistic, 5,000 rows x 100",
        Data(5000, 100, "binary", missing=0.1),
        recipe(imputed, tc.logistic_reg(penalty=0.01, mixture=0)),
        validate(make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(C=1 / 40))),
        FIVE,
    ),
    Near(
        "impute, normalise, PCA, lm, 10,000 rows x 40",
        Data(10_000, 40, missing=0.1),
        recipe(lambda steps: imputed(steps).step_pca(NUMBERS, num_comp=5), tc.linear_reg()),
        validate(make_pipeline(SimpleImputer(), StandardScaler(), PCA(5), RIDGE)),
        FIVE,
    ),
    Rough("one tree, 10,000 rows, missing values", Data(10_000, 10, missing=0.1), *TREE, FIVE),
    Rough(
        "one tree, 10,000 rows, five-point scales",
        Data(10_000, 10, change=on_five_points),
        *TREE,
    ),
    Rough(
        "boosting, 5,000 rows, sampling weights",
        Data(5000, 10, weights=True),
        lambda _: tc.workflow("y ~ . - w", tc.boost_tree()).add_case_weights("w", "sampling"),
        weighted(BOOSTED),
        FIVE,
    ),
    Near(
        "neighbours by Manhattan distance, 4,000 rows x 20",
        Data(4000, 20),
        formula(VOTE.set_args(dist_power=1)),
        validate(make_pipeline(StandardScaler(), KNeighborsRegressor(p=1))),
        FIVE,
    ),
]
