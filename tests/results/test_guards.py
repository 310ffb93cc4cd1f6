"""What results refuse, warn of, or survive."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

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


def test_bootstraps_of_counted_rows_draw_cases_or_refuse():
    counted = LINE.add_case_weights("cases", "frequency")
    repeated = SWISS[np.repeat(np.arange(SWISS.height), SWISS["cases"].to_numpy())]
    assert_frame_equal(counted.bootstrap_validate(SWISS, 5), LINE.bootstrap_validate(repeated, 5))
    with pytest.raises(tc.UsageError, match="Repeat each row by its count"):
        counted.fit_resamples(tc.bootstraps(SWISS, 5, seed=1)).int_pctl()


def test_ccc_under_frequency_weights_is_that_of_repeated_rows():
    split = tc.initial_split(SWISS, seed=1)
    weighted = LINE.add_case_weights("cases", "frequency").last_fit(split, metrics="ccc")
    held_out = weighted.collect_predictions()
    repeated = held_out[np.repeat(np.arange(held_out.height), held_out["cases"].to_numpy())]
    expected = tc.ccc(repeated, "Fertility")[".estimate"][0]
    assert weighted.collect_metrics()[".estimate"][0] == pytest.approx(expected)
