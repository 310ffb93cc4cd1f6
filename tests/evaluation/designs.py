"""Seeded frames, resamples and workflows that are hard on shortcuts."""

import numpy as np
import polars as pl

import tidycv as tc

HARDSHIPS = (
    "offset",
    "collinear",
    "rare level",
    "extreme row",
    "separation",
    "missing x",
    "missing y",
    "level without outcome",
    "rare class",
)


def hard_frame(seed, hardships, n=60):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, n))
    g = rng.choice(["p", "q", "r"], n).astype(object)
    h = rng.choice(["u", "v"], n)
    signal = a - 0.5 * b + (g == "q")
    y = signal + rng.normal(size=n)
    event = rng.random(n) < 1 / (1 + np.exp(-signal))
    count = rng.poisson(np.exp(signal / 3)).astype(float)
    if "separation" in hardships:
        event = (a > 0) ^ (np.arange(n) == 0)
    if "rare class" in hardships:
        event = np.arange(n) % (n // 2) == 7
    if "collinear" in hardships:
        c = b + rng.normal(size=n) * 10.0 ** -rng.integers(2, 10)
    if "offset" in hardships:
        a = a + 10.0 ** rng.integers(3, 7)
    if "extreme row" in hardships:
        b[3] = 10.0 ** rng.integers(2, 6)
    if "rare level" in hardships:
        g[rng.choice(n, rng.integers(1, 4), replace=False)] = rng.choice(["a", "z"])
    if "missing x" in hardships:
        a[rng.random(n) < 0.1], g[rng.random(n) < 0.05] = np.nan, None
    known = rng.random(n) > 0.15 * ("missing y" in hardships)
    if "level without outcome" in hardships:
        g[5], known[5] = "lone", False
    outcomes = {
        "y": y,
        "count": count,
        "event": np.where(event, "yes", "no"),
        "kind": np.array(["k1", "k2", "k3"])[np.digitize(y, np.quantile(y, [0.33, 0.66]))],
    }
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "g": g.tolist(), "h": h, **outcomes})
    return frame.with_columns(
        pl.when(pl.Series(known)).then(pl.col(list(outcomes))),
        w=pl.Series(rng.integers(0, 4, n)),
        cluster=pl.Series(rng.integers(0, 12, n)),
    )


RESAMPLERS = {
    "vfold": lambda data, seed: tc.vfold_cv(data, v=3, seed=seed),
    "repeated": lambda data, seed: tc.vfold_cv(data, v=2, repeats=2, seed=seed),
    "grouped": lambda data, seed: tc.group_vfold_cv(data, "cluster", v=3, seed=seed),
    "monte carlo": lambda data, seed: tc.mc_cv(data, times=3, seed=seed),
    "bootstrap": lambda data, seed: tc.bootstraps(data, times=3, apparent=True, seed=seed),
    "rolling": lambda data, seed: tc.rolling_origin(data, initial=36, assess=8, skip=7),
}

FORMULAS = (
    "a + b + c",
    "a + b + g",
    "a + g * h",
    "0 + g + b",
    "poly(b, 2) + scale(c) + h",
    "scale(b):h + c",
    "0 + scale(b) + c",
    "ns(b, 2) + g",
    "I(b > 0) + log(abs(c))",
    "1",
)


def _imputed(recipe):
    return recipe.step_impute_mean("a").step_impute_mode("g")


RECIPES = {
    "bare": lambda r: r,
    "dummies": lambda r: r.step_dummy("g", "h"),
    "normalised": lambda r: r.step_dummy("g", "h").step_normalize(tc.all_predictors()),
    "one hot": lambda r: r.step_dummy("g", one_hot=True),
    "imputed": lambda r: _imputed(r).step_dummy("g"),
    "filled": lambda r: r.step_impute_mean("a").step_normalize("a", "b").step_dummy("h"),
    "filled, unscaled": lambda r: r.step_impute_median(tc.all_numeric_predictors()),
    "filled, then curved": lambda r: r.step_impute_mean("a").step_poly("a"),
    "filled, then interacted": lambda r: r.step_impute_mean("a").step_interact("a:b"),
    "scaled, then filled": lambda r: r.step_scale("a").step_impute_mean("a"),
    "interacted, then filled": lambda r: r.step_interact("a:b").step_impute_mean("a"),
    "interacted": lambda r: r.step_dummy("h").step_interact("b:h_v"),
    "centred, then interacted": lambda r: r.step_center("b", "c").step_interact("b:c").step_rm("b"),
    "pooled": lambda r: r.step_other("g", threshold=0.1).step_dummy("g"),
    "novel": lambda r: r.step_novel("g").step_dummy("g"),
    "polynomial": lambda r: r.step_poly("b", degree=3),
    "filtered": lambda r: r.step_dummy("g").step_zv(tc.all_predictors()),
    "filtered, then scaled": lambda r: (
        r.step_zv(tc.all_predictors()).step_dummy("g", "h").step_normalize(tc.all_predictors())
    ),
    "nearly constant, filtered": lambda r: (
        r.step_mutate(top=(pl.col("c") > 1.9) * 1.0, flag=pl.col("b") > 1.9, one=pl.col("b") * 0)
        .step_zv(tc.all_predictors())
        .step_normalize(tc.all_numeric_predictors())
    ),
    "filled and filtered": lambda r: r.step_impute_mean("a", "b").step_zv(tc.all_predictors()),
    "ranged": lambda r: r.step_range("a", "b", clipping=False),
    "complete rows": lambda r: r.step_naomit("a", "g"),
}

# Each has an outcome, a model, a grid and the tolerance of its shortcuts.
MODELS = {
    "lm": ("y", tc.linear_reg(), None, 1e-8),
    "logit": ("event", tc.logistic_reg(), None, 1e-6),
    "threshold": (
        "event",
        tc.logistic_reg().set_threshold(tc.tune()),
        {"threshold": [0.3, 0.6]},
        1e-6,
    ),
    "poisson": ("count", tc.poisson_reg(), None, 1e-6),
    "multinomial": ("kind", tc.multinom_reg(), None, 1e-6),
    "lasso": ("y", tc.linear_reg(penalty=tc.tune()), {"penalty": [0.01, 0.1, 0.5]}, 1e-5),
    "ridge logit": (
        "event",
        tc.logistic_reg(penalty=tc.tune(), mixture=0),
        {"penalty": [0.01, 0.3]},
        1e-5,
    ),
    "tree": (
        "kind",
        tc.decision_tree(cost_complexity=tc.tune(), min_n=6),
        {"cost_complexity": [0, 0.02, 0.2]},
        1e-8,
    ),
    "forest": ("y", tc.rand_forest(trees=tc.tune()), {"trees": [2, 5]}, 1e-8),
    "neighbours": ("y", tc.nearest_neighbor(neighbors=tc.tune()), {"neighbors": [1, 4]}, 1e-8),
    "null": ("event", tc.null_model(), None, 1e-8),
}
