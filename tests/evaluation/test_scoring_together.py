"""Small folds are scored together, and must get what each would get alone."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.support import quietly
from tidycv.evaluation import scoring

RNG = np.random.default_rng(0)
X = RNG.normal(size=80)
DATA = pl.DataFrame(
    {
        "x": np.where(np.arange(80) % 7 == 0, np.nan, X),
        # The first fold below has a constant truth, and so no rsq and no AUC.
        "y": np.where(np.arange(80) < 5, 1.0, X + RNG.normal(size=80)),
        "w": RNG.integers(1, 4, 80),
    }
).with_columns(high=pl.col("y") > 0)
# The third fold has only a row that cannot be predicted.
FOLDS = tc.manual_rset(DATA, assessment=np.split(np.arange(80), [5, 14, 15, 30, 52]))
CASES = {
    "y": (tc.linear_reg(), tc.metric_set(tc.rmse, tc.rsq, tc.rsq_trad, tc.mae, tc.ccc)),
    "high": (tc.logistic_reg(), tc.metric_set(tc.accuracy, tc.kap, tc.brier_class, tc.roc_auc)),
}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("outcome", CASES)
@pytest.mark.parametrize("folds", [FOLDS, tc.bootstraps(DATA, 7, seed=1)])
def test_scores_and_notes_do_not_depend_on_the_company(folds, outcome, weights, monkeypatch):
    spec, metrics = CASES[outcome]
    workflow = tc.workflow(f"{outcome} ~ x", spec)
    if weights:
        workflow = workflow.add_case_weights(weights, "sampling")
    with quietly():
        together = workflow.fit_resamples(folds, metrics=metrics)
        monkeypatch.setattr(scoring, "_STRETCH_BYTES", 1)
        alone = workflow.fit_resamples(folds, metrics=metrics)
    scores = together.collect_metrics(summarize=False)
    assert scores.equals(alone.collect_metrics(summarize=False))
    assert together.collect_notes().equals(alone.collect_notes())
    assert together.collect_rows().equals(alone.collect_rows())
    with quietly():
        by_fold = metrics(together.collect_predictions(), outcome, case_weights=weights, by="id")
    both = scores.join(by_fold, on=["id", ".metric"])
    assert both.height == scores.height
    np.testing.assert_allclose(both[".estimate"], both[".estimate_right"], rtol=1e-12, atol=1e-15)
