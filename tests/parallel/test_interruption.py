"""Ctrl-C stops a run, ends its workers and keeps its finished folds."""

import json
import os
import signal
import sys
from contextlib import suppress

import pytest

import tidycv as tc
from tests.parallel.runs import DATA, FOLDS, GRID, TREE, start_script, stopping_after
from tests.support import quietly
from tidycv.evaluation import run

# Each worker finishes two folds, and then says so and stays in its third for ten minutes.
SCRIPT = """
import json, multiprocessing, os, signal, sys, threading, time
import joblib, tidycv as tc

signal.signal(signal.SIGINT, signal.default_int_handler)
fits = {}

def stall(fit):
    me = threading.get_ident()
    fits[me] = fits.get(me, 0) + 1
    if fits[me] == 3:
        os.write(1, b"stalled\\n")
        for _ in range(60_000):
            time.sleep(0.01)

def run(**control):
    folds = tc.vfold_cv(tc.datasets.swiss(), v=10, seed=1)
    metric = tc.new_metric("worst", lambda y, p: abs(y - p).max(), direction="minimize")
    flow = tc.workflow("Fertility ~ 1", tc.null_model())
    return flow.fit_resamples(folds, metrics=metric, control=tc.control_resamples(**control))

try:
    with joblib.parallel_config(**({"backend": "threading"} if sys.argv[1] == "threads" else {})):
        run(n_jobs=int(sys.argv[2]), extract=stall)
except KeyboardInterrupt as error:
    helpers = [thread for thread in threading.enumerate() if thread.name == "tidycv"]
    print(json.dumps({
        "left": len(helpers) + len(multiprocessing.active_children()),
        "message": str(error),
        "kept": error.results.collect_metrics(False).rows(),
        "all": run(n_jobs=1, extract=repr).collect_metrics(False).rows(),
    }))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize(("mode", "workers"), [("serial", 1), ("threads", 2), ("processes", 2)])
def test_a_real_ctrl_c(tmp_path, mode, workers):
    with start_script(tmp_path, SCRIPT, mode, str(workers)) as script:
        try:
            assert [script.stdout.readline() for _ in range(workers)] == ["stalled\n"] * workers
            # As a terminal does, signal the script and its workers.
            os.killpg(script.pid, signal.SIGINT)
            output, errors = script.communicate(timeout=60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
    assert errors == ""
    found = json.loads(output)
    assert found["left"] == 0
    assert "tc.interrupted_results()" in found["message"]
    # A process's last fold may still have been on its way back.
    assert (1 if mode == "processes" else 2 * workers) <= len(found["kept"]) <= 2 * workers
    assert all(row in found["all"] for row in found["kept"])


@pytest.mark.parametrize("save_pred", [True, False])
def test_a_stopped_grid_is_scored_and_prints(monkeypatch, save_pred):
    monkeypatch.setattr(run, "_BATCH_BYTES", 3 * 8 * len(GRID["cost_complexity"]) * 50)
    with quietly():
        whole = TREE.tune_grid(FOLDS, grid=GRID, control=stopping_after(-1))
    with pytest.raises(KeyboardInterrupt) as stopped:
        TREE.tune_grid(FOLDS, grid=GRID, control=stopping_after(13, save_pred=save_pred))
    kept = stopped.value.results
    assert type(stopped.value) is KeyboardInterrupt
    assert type(kept) is type(whole)
    assert kept is tc.interrupted_results()
    scores = whole.collect_metrics(False)
    assert kept.collect_metrics(False).equals(scores.filter(scores["id"] <= "Fold4"))
    assert set(kept.collect_metrics()["n"]) == {4}
    notes = kept.collect_notes()
    assert notes["code"][0] == "interrupted"
    assert "after 4 of 6 folds" in notes["message"][0]
    assert not notes.is_duplicated().any()
    assert "interrupted" in repr(kept)
    assert "interrupted" in kept._repr_html_()
    assert kept.select_best().height == 1


def test_a_stopped_leave_one_out_pools_its_finished_rows():
    y = DATA["y"].to_numpy()[:20]
    flow = tc.workflow("y ~ 1", tc.null_model())
    with pytest.raises(KeyboardInterrupt) as stopped:
        flow.fit_resamples(tc.loo_cv(DATA[:20]), metrics="mae", control=stopping_after(7))
    rows = stopped.value.results.collect_predictions()[".row"].to_numpy()
    errors = y[rows] - (y.sum() - y[rows]) / 19
    assert len(rows) == 7
    assert stopped.value.results.collect_metrics()["mean"][0] == pytest.approx(abs(errors).mean())


def test_a_run_that_finished_nothing_does_not_offer_older_results():
    for fits in (3, 0):
        with pytest.raises(KeyboardInterrupt) as stopped:
            TREE.tune_grid(FOLDS, grid=GRID, control=stopping_after(fits))
    assert stopped.value.results is None
    assert "Nothing had finished" in str(stopped.value)
    with pytest.raises(tc.UsageError, match="no interrupted results"):
        tc.interrupted_results()


@pytest.mark.parametrize(("verb", "fits"), [("tune_nested", 2), ("tune_race", 6)])
def test_other_searches_keep_their_finished_folds(verb, fits):
    with pytest.raises(KeyboardInterrupt) as stopped:
        getattr(TREE, verb)(FOLDS, grid=GRID, control=stopping_after(fits))
    assert set(stopped.value.results.collect_metrics()["n"]) == {2}
    assert "interrupted" in repr(stopped.value.results)
