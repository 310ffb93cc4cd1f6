import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score

import tidycv as tc
from tests.inference.runs import limits, simulated
from tidycv.inference.auc import weighted_aucs


class OneColumn(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, x, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, x):
        return expit(np.outer(np.asarray(x)[:, self.column], [-1, 1]))

    def predict(self, x):
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


def tune_on_noise(seed):
    """Each of 50 candidates sees one column of noise."""
    rng = np.random.default_rng(seed)
    data = pl.DataFrame(rng.normal(size=(100, 50))).with_columns(y=np.arange(100) % 2)
    spec = tc.sklearn_model(OneColumn(), column=tc.tune()).set_mode("classification")
    folds = tc.vfold_cv(data, v=2, strata="y", seed=seed)
    return tc.workflow("y ~ .", spec).tune_grid(
        folds, grid={"column": range(50)}, metrics="roc_auc"
    )


def test_the_winner_among_noise_is_no_better_than_chance():
    table = pl.concat(tune_on_noise(seed).selection_bias(times=200) for seed in range(5))
    # An AUC of 100 rows has a standard error of 0.058, and the best of 50 is 2.2 of those up.
    assert table["apparent"].min() > 0.57
    assert table[".estimate"].mean() == pytest.approx(0.5, abs=0.05)
    assert (table[".lower"] < 0.5).all()


def tuned_neighbours(folds, counts=(1, 20)):
    workflow = tc.workflow("y ~ x", tc.nearest_neighbor(neighbors=tc.tune()))
    return workflow.tune_grid(folds, grid={"neighbors": counts}, metrics="mae")


def test_a_clear_winner_loses_nothing():
    tuned = tuned_neighbours(tc.vfold_cv(simulated(300), v=3, seed=1))
    table = tuned.selection_bias()
    assert table.select("apparent", ".config").row(0) == tuned.show_best().select(
        "mean", ".config"
    ).row(0)
    assert table["optimism"][0] == pytest.approx(0, abs=0.01)


def test_a_rows_repeats_are_drawn_together():
    data, thirds = simulated(), [range(start, 60, 3) for start in range(3)]
    once, often = (
        tuned_neighbours(tc.manual_rset(data, assessment=thirds * times)).selection_bias()
        for times in (1, 4)
    )
    assert limits(often) == pytest.approx(limits(once))


def test_a_groups_rows_are_drawn_together():
    data = simulated(40).with_row_index("person")
    workflow = tc.workflow("y ~ x", tc.linear_reg(penalty=tc.tune()).set_engine("glmnet"))
    once, often = (
        workflow.tune_grid(
            tc.group_vfold_cv(each, "person", v=4, seed=1), grid={"penalty": [0.01, 0.3]}
        )
        for each in (data, pl.concat([data] * 5))
    )
    assert limits(often.selection_bias()) == pytest.approx(limits(once.selection_bias()), rel=1e-4)


def test_weighted_aucs_are_scikit_learns():
    rng = np.random.default_rng(0)
    is_event, scores, weights = (
        rng.random(50) < 0.4,
        rng.normal(size=(2, 50)),
        rng.poisson(1, (50, 3)),
    )
    scores[1] = scores[1].round()
    expected = [
        [roc_auc_score(is_event, row, sample_weight=w) for w in weights.T] for row in scores
    ]
    assert weighted_aucs(is_event, scores, weights * 1.0) == pytest.approx(np.array(expected))
