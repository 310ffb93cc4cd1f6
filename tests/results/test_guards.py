"""What results refuse, warn of, or survive."""

import pickle

import polars as pl
import pytest

import tidycv as tc

SWISS = tc.datasets.swiss().with_columns(cases=pl.int_range(47) % 3 + 1)
FOLDS = tc.vfold_cv(SWISS, v=3, seed=1)
LINE = tc.workflow("Fertility ~ Education", tc.linear_reg())


def test_results_pickle_though_their_extract_was_a_lambda():
    results = LINE.fit_resamples(FOLDS, control=tc.control_resamples(extract=lambda fit: 7))
    assert pickle.loads(pickle.dumps(results)).collect_extracts()[".extracts"].to_list() == [7] * 3


def test_outcomes_on_different_scales_do_not_share_a_plot():
    logged = LINE.update_recipe(tc.recipe("Fertility ~ Education", SWISS).step_log("Fertility"))
    runs = {"raw": LINE.fit_resamples(FOLDS), "log": logged.fit_resamples(FOLDS)}
    with pytest.raises(tc.UsageError, match="different scales"):
        tc.plot_predictions(runs)


def test_bootstraps_of_counted_rows_say_that_they_draw_whole_rows():
    counted = LINE.add_case_weights("cases", "frequency")
    with pytest.warns(tc.TidycvWarning, match="frequency-weights.*optimism"):
        counted.bootstrap_validate(SWISS, 5)
    with pytest.warns(tc.TidycvWarning, match="frequency-weights.*too wide|few-samples") as heard:
        counted.fit_resamples(tc.bootstraps(SWISS, 5, seed=1)).int_pctl()
    assert len(heard) == 2
