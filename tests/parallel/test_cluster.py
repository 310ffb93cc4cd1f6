"""A real two-worker Dask cluster on this machine."""

import logging
import os
from contextlib import suppress

import joblib
import pytest

import tidycv as tc
from tests.parallel.runs import DATA, FOLDS, RUNS, findings, mapped, nested, tree_grid
from tidycv.evaluation.dispatch import dispatch

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    import dask

    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.scheduler.active-memory-manager.start": False,
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("run", RUNS)
def test_runs_spread_and_equal_the_serial_ones(client, run):
    serial, before = findings(run, n_jobs=1), tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        assert findings(run) == serial
    assert all(count > before[worker] for worker, count in tasks_done(client).items())


def test_shortcuts_stay_local(client):
    before = tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        tc.workflow("y ~ 1", tc.null_model()).fit_resamples(FOLDS, metrics="rmse")
    assert tasks_done(client) == before


@pytest.mark.parametrize("run", [tree_grid, nested, mapped])
def test_the_frame_goes_to_each_worker_once(client, run):
    class Arrivals(distributed.WorkerPlugin):
        """Counts all that enters a worker's memory, from the client or from a peer."""

        name = "arrivals"

        def __init__(self, rows):
            self.rows, self.frames = rows, 0

        def setup(self, worker):
            self.worker = worker

        def transition(self, key, start, finish, **_):
            import pickle

            if finish == "memory" and isinstance(value := self.worker.data[key], bytes):
                self.frames += getattr(pickle.loads(value), "height", None) == self.rows

    client.register_plugin(Arrivals(DATA.height))
    with joblib.parallel_config(backend="dask"):
        findings(run)
    counts = client.run(lambda dask_worker: dask_worker.plugins["arrivals"].frames)
    client.unregister_worker_plugin("arrivals")
    assert list(counts.values()) == [1, 1]


def test_a_worker_that_dies_mid_run_changes_nothing(client, tmp_path):
    marker = str(tmp_path / "died")
    seen = []

    def die_in_second_fold(fit):
        seen.append(1)
        if len(seen) == 4:
            # Only the first worker to get here makes the folder.
            with suppress(FileExistsError):
                os.mkdir(marker)
                os._exit(1)

    serial, before = findings(tree_grid, n_jobs=1, extract=lambda _: None), client.run(os.getpid)
    with joblib.parallel_config(backend="dask"):
        assert findings(tree_grid, extract=die_in_second_fold) == serial
    assert os.path.exists(marker)
    assert set(before.values()) - set(client.run(os.getpid).values())


def test_an_item_that_ends_every_worker_is_an_error_and_not_a_hang(client):
    items = dispatch(
        lambda _, item: os._exit(1) if item else None,
        None,
        [0, 1],
        tc.control_resamples(),
        releases_gil=False,
        label="",
    )
    with joblib.parallel_config(backend="dask"), pytest.raises(tc.FitError, match="died"):
        list(items)
