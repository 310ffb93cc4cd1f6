"""Every object survives a pickle, and works in a process that has made nothing itself."""

import pickle
import subprocess
import sys

import polars as pl
import pytest
from sklearn.linear_model import Ridge

import tidycv as tc
from tests.robustness.samples import DATA, folds_of, sample
from tests.support import quietly

# Categorical codes belong to a process, so the new one is given other codes first.
SCRIPT = """
import pickle, sys, warnings
import polars as pl
warnings.simplefilter("ignore")
others = pl.Series(["unsure", "something", "male"], dtype=pl.Categorical)
data, cases = pickle.load(sys.stdin.buffer)
import tidycv as tc
pickle.dump([repr(eval(use)) for it, use in cases], sys.stdout.buffer)
"""
REGRESSORS = [
    tc.linear_reg(),
    tc.linear_reg(penalty=0.1),
    tc.poisson_reg(),
    tc.decision_tree(),
    tc.rand_forest(trees=3),
    tc.boost_tree(trees=3),
    tc.nearest_neighbor(),
    tc.null_model(),
    tc.sklearn_model(Ridge()),
]


def cases(data):
    """Objects, each with an expression that uses it."""
    recipe = (
        tc.recipe("c ~ x + z + g", data)
        .step_mutate(u=pl.col("z").exp())
        .step_normalize(tc.all_numeric_predictors() - tc.starts_with("z"))
        .step_impute_knn(pl.selectors.by_name("x"))
        .step_dummy("g")
        .step_downsample("c")
    )
    workflow = tc.workflow(recipe, tc.logistic_reg())
    tunable = workflow.update_model(tc.decision_tree(min_n=tc.tune()))
    folds, split = folds_of(data), tc.initial_split(data, seed=tc.r_seed(1))
    fits = [spec.fit("w ~ poly(x, 2) + g", data) for spec in REGRESSORS]
    fits += [workflow.fit(data), tc.multinom_reg().fit("g ~ x", data)]
    for fit in fits:
        fit.predict(data)
    fits[0].extract_fit_engine()
    results = workflow.fit_resamples(folds, control=tc.control_resamples(extract=tc.tidy))
    resamples = [folds, tc.loo_cv(data), tc.bootstraps(data, 2, seed=1), tc.rolling_origin(data)]
    return [
        *[(spec, "it.fit('w ~ x', data).predict(data).rows()") for spec in REGRESSORS],
        *[(fit, "it, it.augment(data).rows()") for fit in fits],
        (fits[0], "it.summary(), it.extract_fit_engine().params.tolist()"),
        (recipe, "it.prep().bake(None).rows()"),
        (recipe.prep(), "it.bake(data).rows()"),
        (workflow, "it.fit(data).tidy().rows()"),
        (split, "it.testing().rows()"),
        (tc.initial_validation_split(data, seed=1), "it.validation().rows()"),
        *[(each, "it, it[1].analysis().rows()") for each in resamples],
        (results, "it, it.collect_predictions().rows(), it.collect_extracts().rows()"),
        (results.conf_mat(), "it, it.summary()"),
        (tunable.tune_grid(folds, grid=2), "it, it.fit_best()"),
        (workflow.last_fit(split), "it, it.extract_workflow()"),
        (tc.rmse, "it(data, 'y', 'x').rows()"),
        (tc.metric_set(tc.mae, tc.rsq), "it(data, 'y', 'x').rows()"),
        (tc.penalty(), "tc.grid_regular(it).rows()"),
        (tc.grid_random(tc.min_n(), size=3, seed=1), "it.rows()"),
        (tc.r_seed(1), "tc.initial_split(data, seed=it).analysis_rows.tolist()"),
    ]


def test_every_object_works_in_a_fresh_process():
    data = DATA.cast({"g": pl.Categorical})
    with quietly():
        made = cases(data)
        payload = pickle.dumps((data, made))
        expected = [repr(eval(use, {"it": it, "data": data, "tc": tc})) for it, use in made]
    run = subprocess.run([sys.executable, "-c", SCRIPT], input=payload, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert pickle.loads(run.stdout) == expected


def test_resamples_and_results_hold_one_copy_of_the_data():
    data = sample(300).with_columns(pl.format("{}" + "." * 2_000, "z").alias("text"))
    folds = tc.vfold_cv(data, 10, seed=1)
    results = tc.workflow(tc.recipe("y ~ x", data), tc.linear_reg()).fit_resamples(folds)
    for holder in (folds, list(folds), results):
        assert len(pickle.dumps(holder)) < 1.2 * len(pickle.dumps(data))


@pytest.mark.parametrize("step", ["step_mutate", "step_filter"])
def test_an_expression_does_not_load_under_another_polars(step, monkeypatch):
    recipe = getattr(tc.recipe("y ~ x + z", DATA), step)(pl.col("z").exp() > 0.5)
    payloads = [pickle.dumps(recipe), pickle.dumps(recipe.prep())]
    monkeypatch.setattr(pl, "__version__", "0.0.1")
    for payload in payloads:
        with pytest.raises(tc.UsageError, match=r"pickled under polars.*0\.0\.1"):
            pickle.loads(payload)
