import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tidycv.studies.permuting import Shuffler, _following

SWISS = tc.datasets.swiss()
FOLDS = tc.vfold_cv(SWISS, v=3, seed=1)
SERIAL = tc.control_resamples(n_jobs=1)


def shuffles(data, resamples):
    job = tc.workflow("y ~ 1", tc.null_model()).fit_resamples(resamples, metrics="mae").job
    shuffler, generator = Shuffler.of(job.task, resamples.ordered), np.random.default_rng(1)
    return [data["y"].to_numpy()[shuffler.draw(generator)] for _ in range(20)]


def test_a_real_signal_gets_the_smallest_p_value_by_formula_and_by_recipe():
    formula = "Fertility ~ Education + Catholic"
    first, second = (
        tc.workflow(each, tc.linear_reg()).permutation_test(FOLDS, times=19)
        for each in (formula, tc.recipe(formula, SWISS).step_normalize("Education"))
    )
    assert first["p.value"][0] == 1 / 20
    assert first.row(0) == pytest.approx(second.row(0))


def test_ties_count_against_the_model_and_folds_stay_stratified():
    data = pl.DataFrame({"y": np.arange(30) % 3 == 0})
    folds = tc.vfold_cv(data, v=5, strata="y", seed=1)
    model = tc.workflow("y ~ 1", tc.null_model())
    table = model.permutation_test(folds, times=9, metric="brier_class")
    assert table.row(0)[1:4] == pytest.approx((2 / 9, 2 / 9, 1))


def test_the_test_holds_its_level_when_groups_share_an_outcome():
    model, p_values = tc.workflow("y ~ x", tc.linear_reg()), []
    for seed in range(30):
        x, y = np.random.default_rng(seed).normal(size=(2, 8)).repeat(6, axis=1)
        data = pl.DataFrame({"x": x, "y": y, "site": np.arange(48) // 6})
        folds = tc.group_vfold_cv(data, "site", v=2, seed=seed)
        p_values.append(model.permutation_test(folds, times=4, control=SERIAL)["p.value"][0])
    # Each of 0.2, 0.4, ..., 1 is equally likely: the mean is 0.6, and its standard error 0.052.
    assert np.mean(p_values) == pytest.approx(0.6, abs=0.13)


def test_groups_of_any_size_trade_a_shared_outcome():
    sites = np.repeat(np.arange(4), [1, 2, 3, 4])
    data = pl.DataFrame({"site": sites, "y": sites * 10.0})
    drawn = shuffles(data, tc.group_vfold_cv(data, "site"))
    assert all(len(set(y)) == len(set(zip(sites, y, strict=True))) == 4 for y in drawn)
    assert len({y[0] for y in drawn}) == 4


def test_varied_outcomes_move_only_with_their_group():
    data = pl.DataFrame({"site": [0, 0, 1, 1, 2, 2, 2], "y": np.arange(7.0)})
    drawn = shuffles(data, tc.group_vfold_cv(data, "site"))
    assert {frozenset(y[:2]) for y in drawn} == {frozenset({0, 1}), frozenset({2, 3})}
    assert all(set(y[4:]) == {4, 5, 6} for y in drawn)


def test_a_time_design_is_shifted_in_a_circle():
    data = pl.DataFrame({"y": np.arange(9.0)})
    drawn = shuffles(data, tc.rolling_origin(data, initial=5, assess=2))
    assert all((np.diff(y) % 9 == 1).all() for y in drawn)
    assert len({y[0] for y in drawn}) > 4


def test_bootstrap_folds_follow_the_outcome():
    folds, source = tc.bootstraps(SWISS, 2, seed=1).folds, np.random.default_rng(1).permutation(47)
    moved = _following(folds, source)
    assert sorted(source[moved.analysis(1)]) == sorted(folds.analysis(1))
    assert sorted(source[moved.assessment(1)]) == sorted(folds.assessment(1))


def test_the_test_refuses_sets_and_frequency_weights():
    model = tc.workflow("Fertility ~ Catholic", tc.linear_reg())
    with pytest.raises(tc.UsageError, match="one metric"):
        model.permutation_test(FOLDS, metric=["rmse", "mae"])
    with pytest.raises(tc.UsageError, match="stand for several"):
        model.add_case_weights("Education", "frequency").permutation_test(FOLDS)


def exact_data(rows):
    a, b, c = np.random.default_rng(1).normal(size=(3, rows))
    return pl.DataFrame({"^a$": a, "b": b, "c": c, "y": 3 * a + b})


@pytest.mark.parametrize("design", ["split", "loo"])
def test_importance_is_twice_the_variance_that_a_column_brings(design):
    data = exact_data(40)
    resamples = tc.loo_cv(data) if design == "loo" else tc.manual_rset(data, assessment=[range(20)])
    results = tc.workflow("y ~ .", tc.linear_reg()).fit_resamples(resamples)
    table = results.permutation_importance("mse", times=400)
    held_out = data if design == "loo" else data.head(20)
    expected = [2 * slope**2 * held_out[n].to_numpy().var() for n, slope in (("^a$", 3), ("b", 1))]
    assert table.columns == ["term", "importance", "std_err"]
    assert table["term"].to_list() == ["^a$", "b", "c"]
    assert table["importance"].to_list() == pytest.approx([*expected, 0], rel=0.04, abs=1e-12)


def test_importance_is_of_input_columns_and_positive_for_a_score_to_maximise():
    penguins = tc.datasets.penguins()
    recipe = tc.recipe("body_mass_g ~ species + sex + year", penguins).step_rm("year")
    model = tc.workflow(recipe.step_dummy("species", "sex"), tc.linear_reg())
    results = model.fit_resamples(tc.vfold_cv(penguins, v=3, seed=1))
    table = results.permutation_importance("rsq")
    assert table["term"].to_list() == ["species", "sex", "year"]
    assert table["importance"][1] > 0.2
    assert table.row(2) == ("year", 0, 0)
    assert results.plot_importance().labels.title == "Variable importance"


def test_a_column_that_is_only_memorised_has_no_importance():
    data = exact_data(300).with_columns(y=np.random.default_rng(2).normal(size=300))
    tree = tc.decision_tree(min_n=2, cost_complexity=tc.tune())
    results = tc.workflow("y ~ b", tree).tune_grid(
        tc.vfold_cv(data, v=3, seed=1), grid={"cost_complexity": [0, 1]}, metrics="rmse"
    )
    deep = results.permutation_importance(parameters={"cost_complexity": 0})
    assert abs(deep["importance"][0]) < 0.15
    assert results.permutation_importance()["importance"][0] == 0
