"""Each recipe step: prep beside `fit_transform`, since it keeps the processed rows, and bake."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer

import tidycv as tc
from tests.benchmarks.data import Arrays, Data
from tests.benchmarks.feature import LARGE, SMALL, Sides, at_sizes

X = tc.all_predictors()
NUMBERS = Data(SMALL, 10)
GAPS = Data(SMALL, 10, missing=0.1)
CLASSES = Data(SMALL, 10, "binary")
FACTORS = Data(SMALL, 0, levels=(5, 200))
# Searches for neighbours take time in the square of the rows.
NEIGHBOURLY = (SMALL, 10_000)


def positive(frame):
    return frame.with_columns(pl.col("^x.*$").exp())


def dated(frame):
    return frame.select("y", day=pl.lit(date(2020, 1, 1)) + pl.duration(days=pl.col("x1") * 999))


@frozen
class Case:
    """`same` says that the peer's output has the same numbers in the same order."""

    step: str
    peer: Any = None
    data: Data = NUMBERS
    same: bool = False
    options: dict | None = None
    columns: tuple = (X,)
    change: Callable = pl.DataFrame.clone
    sizes: tuple = (SMALL, LARGE)

    def prep(self, frame):
        frame, recipe, x, y = self._inputs(frame)
        learn = "fit_resample" if hasattr(self.peer, "fit_resample") else "fit_transform"
        theirs = self.peer and partial(getattr(clone(self.peer), learn), x, y)
        return Sides(lambda: recipe.prep().bake(None), theirs, _predictors)

    def bake(self, frame):
        frame, recipe, x, y = self._inputs(frame)
        transforms = hasattr(self.peer, "transform")
        theirs = partial(clone(self.peer).fit(x, y).transform, x) if transforms else None
        return Sides(partial(recipe.prep().bake, frame), theirs, _predictors)

    def _inputs(self, frame):
        frame = self.change(frame)
        add = getattr(tc.recipe("y ~ .", frame), f"step_{self.step}")
        recipe = add(*self.columns, **self.options or {})
        if self.peer is None:
            return frame, recipe, None, None
        arrays = Arrays.of(frame)
        # An encoder's work is to read the labels, so it gets them as text too.
        x = frame.drop("y").to_numpy() if self.data.levels else arrays.numbers
        return frame, recipe, x, arrays.y


def _predictors(baked):
    return baked.drop("y").to_numpy()


CASES = [
    Case("center", pre.StandardScaler(with_std=False), same=True),
    Case("scale", pre.StandardScaler(with_mean=False), same=True),
    Case("normalize", pre.StandardScaler(), same=True),
    Case("range", pre.MinMaxScaler(clip=True), same=True),
    Case("log", pre.FunctionTransformer(np.log), same=True, change=positive),
    Case("sqrt", pre.FunctionTransformer(np.sqrt), same=True, change=positive),
    Case("boxcox", pre.PowerTransformer("box-cox", standardize=False), same=True, change=positive),
    Case("yeojohnson", pre.PowerTransformer(standardize=False), same=True),
    Case("poly", pre.PolynomialFeatures(5), Data(SMALL, 1), options={"degree": 5}),
    Case("bs", pre.SplineTransformer(knots="quantile"), options={"deg_free": 6}),
    Case("ns", options={"deg_free": 4}),
    Case("pca", PCA(5)),
    Case(
        "interact",
        pre.PolynomialFeatures(interaction_only=True, include_bias=False),
        Data(SMALL, 4),
        same=True,
        columns=("(x1 + x2 + x3 + x4)^2",),
    ),
    Case("cut", options={"breaks": [-1, 0, 1]}),
    Case("discretize", pre.KBinsDiscretizer(4, encode="ordinal")),
    Case("mutate", columns=(), options={"z": pl.col("x1") * pl.col("x2")}),
    Case("date", change=dated),
    Case("impute_mean", SimpleImputer(), GAPS, same=True),
    Case("impute_median", SimpleImputer(strategy="median"), GAPS, same=True),
    Case("impute_mode", SimpleImputer(strategy="most_frequent"), FACTORS),
    Case("impute_knn", KNNImputer(), GAPS, sizes=NEIGHBOURLY),
    Case("impute_linear", data=GAPS, columns=("x1",), options={"impute_with": ["x4", "x5"]}),
    Case("indicate_na", MissingIndicator(features="all"), GAPS),
    Case("naomit", data=GAPS),
    Case("dummy", pre.OneHotEncoder(drop="first", sparse_output=False), FACTORS, same=True),
    Case("integer", pre.OrdinalEncoder(), FACTORS, same=True, options={"zero_based": True}),
    Case("target_encode", pre.TargetEncoder(), FACTORS),
    Case("other", pre.OrdinalEncoder(min_frequency=0.05), FACTORS),
    Case("novel", data=FACTORS),
    Case("unknown", data=FACTORS),
    Case("factor", data=FACTORS),
    Case("relevel", data=FACTORS, options={"ref_level": "l001"}),
    Case("zv", VarianceThreshold(), same=True),
    Case("nzv"),
    Case("corr"),
    Case("lincomb"),
    Case("filter_missing", data=GAPS),
    Case("select_best", SelectKBest(f_regression, k=3), same=True, options={"k": 3}),
    Case("rm", columns=("x1",)),
    Case("select", columns=("x1", "y")),
    Case("filter", columns=(pl.col("x1") > 0,)),
    Case("downsample", RandomUnderSampler(), CLASSES, columns=("y",)),
    Case("upsample", RandomOverSampler(), CLASSES, columns=("y",)),
    Case("smote", SMOTE(), CLASSES, columns=("y",), sizes=NEIGHBOURLY),
]

FEATURES = [
    feature
    for verb in ("prep", "bake")
    for case in CASES
    for feature in at_sizes(
        verb, f"step_{case.step}", case.data, getattr(case, verb), case.same, case.sizes
    )
]
