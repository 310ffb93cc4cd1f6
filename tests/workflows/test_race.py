import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin

import tidycv as tc
from tests.support import quietly

BIRDS = tc.datasets.penguins()
FOLDS = tc.vfold_cv(BIRDS, v=10, seed=1)
NEIGHBORS = tc.workflow("body_mass_g ~ bill_depth_mm", tc.nearest_neighbor(neighbors=tc.tune()))
DEGREES = tc.workflow(
    tc.recipe("body_mass_g ~ bill_depth_mm", BIRDS).step_poly("bill_depth_mm", degree=tc.tune()),
    tc.linear_reg(),
)
GRID = {"neighbors": [1, 2, 5, 20, 40, 250]}


class Shifted(RegressorMixin, BaseEstimator):
    """Predicts `shift`. With no shift, it fails on rows from `fails_from` on."""

    def __init__(self, shift=0.0, fails_from=99):
        self.shift, self.fails_from = shift, fails_from

    def fit(self, x, y):
        return self

    def predict(self, x):
        if self.shift == 0 and x.min() >= self.fails_from:
            raise ValueError("too far")
        return np.full(len(x), self.shift)


def shifted_race(shifts, fails_from=99):
    data = pl.DataFrame({"x": range(16), "y": [-1.0, 1.0] * 8})
    folds = tc.manual_rset(data, assessment=np.arange(16).reshape(8, 2))
    model = tc.sklearn_model(Shifted(fails_from=fails_from), shift=tc.tune())
    return tc.workflow("y ~ x", model).tune_race(folds, grid={"shift": shifts}, metrics="rmse")


@pytest.mark.parametrize(("metric", "sign"), [("rmse", 1), ("rsq_trad", -1)])
def test_drops_follow_paired_t_tests_on_the_full_grid(metric, sign):
    full = NEIGHBORS.tune_grid(FOLDS, grid=GRID, metrics=metric)
    losses = sign * full.collect_metrics(summarize=False)[".estimate"].to_numpy().reshape(6, 10)
    alive, expected = list(range(6)), [(10, None)] * 6
    for seen in range(3, 10):
        leader = min(alive, key=lambda index: losses[index, :seen].mean())
        for index in set(alive) - {leader}:
            pair = losses[[index, leader], :seen]
            p_value = stats.ttest_rel(*pair, alternative="greater").pvalue
            if p_value < 0.05:
                alive.remove(index)
                expected[index] = (seen, pytest.approx(p_value))
    race = NEIGHBORS.tune_race(FOLDS, grid=GRID, metrics=metric)
    assert 0 < len(alive) < 6
    assert race.collect_race().select("folds", "p.value").rows() == expected
    assert_frame_equal(race.collect_metrics(), full.collect_metrics()[alive])
    assert race.collect_metrics(all_configs=True)["n"].to_list() == [n for n, _ in expected]
    assert f"{len(alive)} of 6 candidates finished" in repr(pickle.loads(pickle.dumps(race)))


@pytest.mark.parametrize(
    "control",
    [
        tc.control_resamples(shortcuts=False),
        tc.control_resamples(save_pred=False),
    ],
)
@pytest.mark.parametrize("folds", [FOLDS, tc.bootstraps(BIRDS, 8, apparent=True, seed=1)])
def test_a_replayed_race_equals_one_run_fold_by_fold(control, folds):
    grid = {"degree": [1, 2, 3, 5]}
    quick = DEGREES.tune_race(folds, grid=grid)
    slow = DEGREES.tune_race(folds, grid=grid, control=control)
    assert quick.collect_race()["dropped"].any()
    assert_frame_equal(quick.collect_race(), slow.collect_race())
    assert_frame_equal(quick.collect_notes(), slow.collect_notes())
    assert_frame_equal(
        quick.collect_metrics(False, all_configs=True),
        slow.collect_metrics(False, all_configs=True),
    )


def test_dropped_candidates_are_not_fitted_again():
    fits = []
    control = tc.control_resamples(extract=fits.append, n_jobs=1)
    race = NEIGHBORS.tune_race(FOLDS, grid=GRID, metrics="rmse", control=control)
    assert len(fits) == race.collect_race()["folds"].sum() < 60


def test_workers_change_nothing():
    steps = tc.recipe("body_mass_g ~ .", BIRDS).step_rm("year")
    trees = tc.workflow(steps, tc.decision_tree(tree_depth=tc.tune()))
    one, two = (
        trees.tune_race(
            FOLDS,
            grid={"tree_depth": [1, 2, 4]},
            control=tc.control_resamples(n_jobs=workers, extract=tc.Fit.importance),
        )
        for workers in (1, 2)
    )
    assert_frame_equal(one.collect_race(), two.collect_race())
    assert_frame_equal(one.entrants.collect_extracts(), two.entrants.collect_extracts())


def test_a_stopped_race_keeps_its_finished_folds():
    def press_ctrl_c(fit, calls=iter(range(99))):  # noqa: B008
        if next(calls) == 12:
            raise KeyboardInterrupt

    control = tc.control_resamples(extract=press_ctrl_c, n_jobs=1)
    with pytest.raises(KeyboardInterrupt) as stopped:
        NEIGHBORS.tune_race(FOLDS, grid=GRID, control=control)
    assert stopped.value.results.collect_race()["folds"].to_list() == [2] * 6


def test_checks_know_that_candidates_were_dropped():
    race = NEIGHBORS.tune_race(FOLDS, grid=GRID, metrics="rmse")
    assert "grid-edge" not in race.audit()["code"]
    with pytest.warns(tc.TidycvWarning, match="left the race early"):
        race.selection_bias(times=20)


def test_ties_stay_and_a_constant_loss_is_dropped():
    assert shifted_race([-1.0, 1.0, 2.0]).collect_race()["folds"].to_list() == [8, 8, 3]


def test_a_dropped_candidate_is_not_chosen_even_if_the_leader_then_fails():
    with pytest.warns(tc.TidycvWarning, match="fold-failed"):
        race = shifted_race([0.0, 2.0], fails_from=6)
    assert race.select_best()["shift"].item() == 0
    assert race.show_best().height == 1


def test_a_candidate_that_failed_a_fold_cannot_lead():
    with quietly():
        race = shifted_race([0.0, 2.0], fails_from=4)
    assert race.select_best()["shift"].item() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resamples": tc.loo_cv(BIRDS)}, "leave-one-out"),
        ({"resamples": tc.vfold_cv(BIRDS, v=3, seed=1)}, "no fold is left"),
        ({"burn_in": 1}, "`burn_in` must be a whole number of at least 2"),
        ({"alpha": 0.95}, "`alpha`"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(tc.UsageError, match=message):
        NEIGHBORS.tune_race(**{"resamples": FOLDS, "grid": GRID, **options})
