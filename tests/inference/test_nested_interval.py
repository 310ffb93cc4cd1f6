import numpy as np
import pytest
from scipy import stats

import tidycv as tc
from tests.inference.runs import limits, lm, logistic, simulated
from tidycv.results.uncertainty.evidence import draw_seed

DATA = simulated(40)


def squared_errors(train, test):
    x, y = DATA["x"].to_numpy(), DATA["y"].to_numpy()
    return (y[test] - np.polyval(np.polyfit(x[train], y[train], 1), x[test])) ** 2


def test_it_is_the_papers_algorithm():
    results = lm().fit_resamples(tc.vfold_cv(DATA, v=4, seed=1), metrics="mse")
    rng, inner, outer, gaps = np.random.default_rng(draw_seed(results.job)), [], [], []
    for _ in range(6):
        labels = rng.permutation(40) % 4
        for k in range(4):
            others = [j for j in range(4) if j != k]
            inner.append([squared_errors(~np.isin(labels, [j, k]), labels == j) for j in others])
            outer.append(squared_errors(labels != k, labels == k))
            gaps.append((np.mean(inner[-1]) - outer[-1].mean()) ** 2 - outer[-1].var(ddof=1) / 10)
    naive = np.reshape(outer, (6, 40)).var(axis=1, ddof=1).mean() / 40
    error = np.sqrt(np.clip(np.mean(gaps) * 3 / 4, naive, 4 * naive))
    centre = np.mean(inner) - (1 + 2 / 4) * (np.mean(inner) - np.mean(outer))
    table = results.conf_int(method="nested", times=6)
    assert table[".estimate"][0] == pytest.approx(centre)
    assert limits(table) == pytest.approx(stats.norm.interval(0.95, centre, error))


def test_other_metrics_keep_their_default():
    results = logistic().fit_resamples(tc.vfold_cv(DATA, v=3, group="site", seed=1))
    table = results.conf_int(method="nested", times=2)
    assert table[".method"].to_list() == ["nested CV", "nested CV", "corrected t, widened"]


def test_it_does_not_shuffle_time_or_touch_a_test_set():
    with pytest.raises(tc.UsageError, match="no time order"):
        lm().fit_resamples(tc.rolling_origin(DATA, initial=30)).conf_int(method="nested")
    with pytest.raises(tc.UsageError, match="several folds"):
        lm().last_fit(tc.initial_split(DATA, seed=1)).conf_int(method="nested")
