"""Designs that hold factors as codes give what the written-out matrix gives."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tidycv as tc
from tests.evaluation.designs import FORMULAS, MODELS, RECIPES, RESAMPLERS, hard_frame
from tests.evaluation.test_shortcuts import (
    assert_same_as_loop,
    check_formula,
    hardships,
    resamplers,
    run,
    seeds,
    weight_kinds,
    weighted,
)
from tests.support import quietly
from tidycv.engines.linear import GlmEngine, LmEngine
from tidycv.engines.penalised import PenalisedEngine
from tidycv.formula import parse_formula
from tidycv.lines import Lines

CODED = [*(f for f in FORMULAS if "g" in f), "g", "0 + g", "g:b + h", "a + h / g", "g + g:h:c"]
LINEAR = ["lm", "logit", "poisson", "lasso", "ridge logit"]


@contextmanager
def every_factor_a_set(absorbed=1):
    with pytest.MonkeyPatch.context() as patch:
        for module in ("formula.filling", "engines.linear.indicators"):
            patch.setattr(f"tidycv.{module}.FEWEST_IN_SET", 1)
            patch.setattr(f"tidycv.{module}.sets_pay", lambda rows, in_sets, columns: in_sets > 0)
        patch.setattr("tidycv.engines.linear.indicators._FEWEST_COLUMNS", 1)
        patch.setattr("tidycv.engines.linear.indicators._MOST_FILLED", 1)
        patch.setattr("tidycv.engines.linear.absorbing._FEWEST_ABSORBED", absorbed)
        yield


@given(seeds, hardships, st.sampled_from([f for f in CODED if "log" not in f]), st.booleans())
def test_the_matrix_is_the_same(seed, hardships, formula, one_hot):
    data = hard_frame(seed, hardships)
    terms = parse_formula(f"y ~ {formula}").expand(dict(data.schema))

    def designs():
        with quietly():
            encoder, design = terms.learn(data[:40], one_hot=one_hot)
            return design, encoder.evaluate(data[40:]).design()

    with every_factor_a_set():
        coded = designs()
    for found, expected in zip(coded, designs(), strict=True):
        assert isinstance(found.held, Lines)
        assert_array_equal(found.x, expected.x)


@pytest.mark.parametrize("model", [*LINEAR, "tree"])
@settings(max_examples=20)
@given(seeds, hardships, resamplers, st.sampled_from(CODED), weight_kinds, st.sampled_from([1, 99]))
def test_formulas(model, seed, hardships, resampler, formula, kind, absorbed):
    with every_factor_a_set(absorbed):
        check_formula(model, seed, hardships, resampler, formula, kind)


@pytest.mark.parametrize("model", LINEAR)
@settings(max_examples=15)
@given(seeds, hardships, resamplers, st.sampled_from(list(RECIPES)), weight_kinds)
def test_recipes(model, seed, hardships, resampler, steps, kind):
    outcome, spec, grid, tolerance = MODELS[model]
    data = hard_frame(seed, hardships)
    recipe = RECIPES[steps](tc.recipe(f"{outcome} ~ a + b + c + g + h", data))
    workflow = weighted(tc.workflow(recipe, spec), kind)
    with every_factor_a_set():
        assert_same_as_loop(workflow, RESAMPLERS[resampler](data, seed), grid, tolerance)


def with_sites(n=4_000):
    rng = np.random.default_rng(5)
    sites = {
        name: [f"s{code}" for code in rng.permutation(n) % levels]
        for name, levels in {"site": 60, "nurse": 31}.items()
    }
    return hard_frame(3, {"missing x", "missing y"}, n).hstack(pl.DataFrame(sites))


@pytest.mark.parametrize("model", LINEAR)
@pytest.mark.parametrize("dummies", [False, True])
def test_large_factors_need_no_plain_fit(model, dummies, monkeypatch):
    outcome, spec, grid, tolerance = MODELS[model]
    data, steps = with_sites(), f"{outcome} ~ a + site + b + nurse + h"
    if dummies:
        steps = tc.recipe(steps, data).step_dummy("site", "nurse").step_normalize(tc.contains("_"))
    workflow, folds = tc.workflow(steps, spec), tc.vfold_cv(data, v=3, seed=1)
    assert_same_as_loop(workflow, folds, grid, tolerance)
    for engine in (LmEngine, GlmEngine, PenalisedEngine):
        monkeypatch.setattr(engine, "fit", None)
        monkeypatch.setattr(engine, "predict_many", None)
    assert set(run(workflow, folds, grid).collect_notes()["code"]) == {"missing-rows"}


def test_a_factor_alone_predicts_its_training_means():
    data = with_sites().drop_nulls("y")
    folds = tc.vfold_cv(data, v=2, seed=1)
    found = tc.workflow("y ~ site", tc.linear_reg()).fit_resamples(folds).collect_predictions()
    means = dict(folds[0].analysis().group_by("site").agg(pl.mean("y")).iter_rows())
    expected = [means[site] for site in folds[0].assessment()["site"]]
    assert_allclose(found[".pred"][: len(expected)], expected, atol=1e-12)


@pytest.mark.parametrize("formula", ["y ~ site + size", "y ~ size + site", "y ~ site + region"])
def test_what_a_large_factor_explains_is_noted_as_aliased(formula):
    number = pl.col("site").str.slice(1).cast(pl.Int64)
    data = with_sites().with_columns(size=number.sqrt(), region=pl.format("r{}", number % 9))
    workflow, folds = tc.workflow(formula, tc.linear_reg()), tc.vfold_cv(data, v=3, seed=1)
    assert_same_as_loop(workflow, folds, None, 1e-8)
    assert "aliased" in run(workflow, folds, None).collect_notes()["code"]


@pytest.mark.parametrize("spec", [tc.decision_tree(cost_complexity=0), tc.boost_tree(trees=3)])
@settings(max_examples=15)
@given(seeds, hardships, st.sampled_from(["a + g + h", "g", "b:g + h + c"]))
def test_trees_are_those_of_the_matrix(spec, seed, hardships, formula):
    data = hard_frame(seed, hardships)

    def predictions():
        with quietly():
            return tc.workflow(f"y ~ {formula}", spec).fit(data).predict(data)

    with every_factor_a_set():
        coded = predictions()
    assert coded.equals(predictions())
