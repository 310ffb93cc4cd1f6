"""Threads and processes give the serial results, notes and errors."""

import os
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import ModuleType

import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import ShuffleSplit
from sklearn.svm import SVR
from threadpoolctl import threadpool_info, threadpool_limits

import tidycv as tc
from tests.parallel.runs import FOLDS, RUNS, findings, start_script, tree_grid
from tests.support import quietly
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.workers import assistants, helpers, pace
from tidycv.evaluation.workers.assistants import Assistant
from tidycv.evaluation.workers.items import Workload, never
from tidycv.evaluation.workers.parcel import Parcel, Survey, TransportError
from tidycv.notes import collecting, note

LINE = tc.workflow("y ~ x0", tc.linear_reg())
on_both = pytest.mark.parametrize("threads", [True, False], ids=["threads", "processes"])


def each(work, items, threads=False, **control):
    settings = tc.control_resamples(**control)
    return list(
        dispatch(lambda _, item: work(item), None, items, settings, releases_gil=threads, label="")
    )


@pytest.fixture
def eager(monkeypatch):
    """Two cores, on which any work at all pays for processes."""
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    for name in ("_OWN_COLD_SECONDS", "_OWN_WARM_SECONDS", "_COLD_SECONDS", "_WARM_SECONDS"):
        monkeypatch.setattr(pace, name, 1e-9)
    monkeypatch.setattr(pace, "_BUSY_CORES", 1e9)


def until_helped(path, result=os.getpid):
    """Work that keeps the caller in its first item until another process has begun one."""
    caller = os.getpid()

    def work(_):
        if os.getpid() != caller:
            path.touch()
        deadline = time.monotonic() + 60
        while not path.exists() and time.monotonic() < deadline:
            sum(range(10**4))
        return result()

    return work


@pytest.mark.parametrize("run", RUNS)
def test_results_are_the_same_to_the_bit(run):
    serial = findings(run, n_jobs=1)
    assert any("novel-level" in row for table in serial for row in table)
    assert findings(run) == serial
    assert findings(run, n_jobs=2) == serial
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert findings(run) == serial
    # tidycv answers a request to fork with its own unforked workers.
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert findings(run) == serial


@on_both
def test_notes_and_results_keep_the_order_of_the_items(threads):
    def work(item):
        note("odd", str(item))
        return item**2

    with collecting() as notes:
        assert each(work, range(200), threads, n_jobs=2) == [item**2 for item in range(200)]
    assert [item.message for item in notes] == [str(item) for item in range(200)]
    with pytest.warns(tc.TidycvWarning, match="3 more notes") as caught:
        each(work, range(4), threads, n_jobs=2)
    assert len(caught) == 1


@on_both
def test_workers_have_one_native_thread_and_nested_work_is_serial(threads):
    def work(_):
        settings = tc.control_resamples(n_jobs=2)
        here = lambda *_: (os.getpid(), threading.get_ident())  # noqa: E731
        inner = set(dispatch(here, None, range(9), settings, releases_gil=False, label=""))
        counts = {library["num_threads"] for library in threadpool_info()}
        return inner == {here()}, counts, threads or pl.thread_pool_size() == 1

    assert each(work, range(4), threads, n_jobs=2) == [(True, {1}, True)] * 4


def test_a_run_restores_what_it_changed():
    with threadpool_limits(2):
        before = threadpool_info(), dict(os.environ), list(warnings.filters)
        counts = each(lambda _: {i["num_threads"] for i in threadpool_info()}, [0, 1], n_jobs=1)
        each(lambda _: warnings.resetwarnings(), [0, 1], True, n_jobs=2)
        assert counts == [{1}, {1}]
        assert (threadpool_info(), dict(os.environ), list(warnings.filters)) == before


def test_threads_join_within_a_slow_first_item(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    both = threading.Barrier(2, timeout=30)
    assert sorted(each(lambda _: both.wait(), [0, 1], True)) == [0, 1]
    assert not [thread for thread in threading.enumerate() if thread.name == "tidycv"]


def test_a_process_joins_a_long_job_and_waits_for_the_next(eager, tmp_path):
    first, second = (each(until_helped(tmp_path / name), range(2)) for name in "ab")
    assert first[0] == os.getpid() != first[1]
    assert second == first
    assert not [thread for thread in threading.enumerate() if thread.name == "tidycv"]


def test_a_helper_that_dies_is_an_error_and_is_replaced(eager, tmp_path):
    caller = os.getpid()
    with pytest.raises(tc.FitError, match="worker process died"):
        each(until_helped(tmp_path / "a", lambda: os.getpid() == caller or os._exit(1)), range(2))
    assert len(set(each(until_helped(tmp_path / "b"), range(2)))) == 2


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_where_no_process_can_start_the_caller_does_the_work(eager, monkeypatch, tmp_path):
    def refuse(*_):
        (tmp_path / "asked").touch()
        raise OSError

    monkeypatch.setattr(assistants, "_idle", [])
    monkeypatch.setattr(assistants, "Remote", refuse)
    assert each(until_helped(tmp_path / "asked"), range(3)) == [os.getpid()] * 3


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_run_is_not_troubled_by_a_module_that_is_half_imported(monkeypatch):
    def work(_):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "multiprocessing", ModuleType("multiprocessing"))
            time.sleep(0.02)

    assert each(work, range(2)) == [None, None]


@pytest.mark.usefixtures("eager")
def test_short_items_go_to_a_process_several_at_a_time(monkeypatch, tmp_path):
    trips, perform, work = [], Assistant.perform, until_helped(tmp_path / "helped")

    def counting(helper, indices):
        trips.append(len(indices))
        return perform(helper, indices)

    monkeypatch.setattr(Assistant, "perform", counting)
    monkeypatch.setattr(pace, "TRIP_SECONDS", 1e9)
    found = each(lambda item: (item, work(item)), range(41))
    assert [item for item, _ in found] == list(range(41))
    # The caller holds one item, and the process takes half of the others.
    assert trips[0] == 20
    assert any(pid != os.getpid() for _, pid in found)


@contextmanager
def briefed(work, common, items):
    helper = Assistant.hire()
    try:
        assert helper.brief(Parcel(Workload(work, common, items)), never, light=False)
        yield helper
    finally:
        helper.release()


def test_a_process_hands_back_the_items_that_it_has_no_time_for():
    with briefed(lambda nap, _: time.sleep(nap), 0.2, range(4)) as helper:
        assert [each.index for each in helper.perform([1, 2, 3])] == [1]
        assert not helper.take_back()


def test_the_caller_takes_back_what_a_slow_process_has_not_begun(eager, monkeypatch, tmp_path):
    monkeypatch.setattr(pace, "TRIP_SECONDS", 1e9)
    caller, log, wait = os.getpid(), tmp_path / "log", until_helped(tmp_path / "helped")

    def work(item):
        wait(item)
        with log.open("a") as file:
            file.write(f"{item}\n")
        deadline = time.monotonic() + 60
        while os.getpid() != caller and time.monotonic() < deadline:
            if len(log.read_text().split()) >= 9:
                break
        return os.getpid()

    assert each(work, range(9)).count(caller) == 8
    assert sorted(map(int, log.read_text().split())) == list(range(9))


def test_a_run_that_a_helper_cannot_unpack_is_not_mistaken_for_its_last():
    class Unreadable:
        def __reduce__(self):
            return int, ("not a number",)

    with briefed(pow, 2, range(4)) as helper:
        assert [each.value for each in helper.perform([3])] == [8]
    with briefed(pow, Unreadable(), range(4)) as helper, pytest.raises(TransportError):
        helper.perform([3])


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_a_helper_and_its_own_workers_end_with_the_script(tmp_path, ending):
    source = f"""
import joblib, os
from tidycv.evaluation.workers.assistants import Assistant
from tidycv.evaluation.workers.items import Workload, never
from tidycv.evaluation.workers.parcel import Parcel

def work(*_):
    return joblib.Parallel(2)(joblib.delayed(abs)(-n) for n in range(3))

helper = Assistant.hire()
helper.brief(Parcel(Workload(work, None, [0])), never, light=True)
print(helper.perform([0])[0].value, flush=True)
helper.release()
{ending}
"""
    # The output closes only when every process that shares it has ended.
    output, errors = start_script(tmp_path, source).communicate(timeout=60)
    assert output == "[0, 1, 2]\n"
    assert ending != "pass" or not errors


def test_a_script_ends_quietly_while_a_helper_is_starting(tmp_path):
    source = "from tidycv.evaluation.workers.assistants import Assistant as A; A.hire().release()"
    assert start_script(tmp_path, source).communicate(timeout=60) == ("", "")


def test_a_helper_that_has_ended_does_not_end_a_script_that_heeds_sigpipe(tmp_path):
    source = """
import multiprocessing, signal
from tidycv.evaluation.workers import assistants
if hasattr(signal, "SIGPIPE"):
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
assistants.IDLE_SECONDS = assistants._GRACE_SECONDS = 0
helper = assistants.Assistant.hire()
helper.release()
for child in multiprocessing.active_children():
    child.join()
helper.release()
print(len(assistants._idle))
"""
    script = start_script(tmp_path, source)
    assert (script.communicate(timeout=60), script.returncode) == (("1\n", ""), 0)


def test_a_helper_that_holds_a_run_does_not_expire(monkeypatch):
    monkeypatch.setattr(assistants, "_idle", [])
    monkeypatch.setattr(assistants, "IDLE_SECONDS", 0)
    monkeypatch.setattr(assistants, "_GRACE_SECONDS", 0)
    with briefed(pow, 2, range(4)) as helper:
        time.sleep(0.2)
        assert [each.value for each in helper.perform([3])] == [8]


def test_a_helper_passes_on_an_error_that_is_no_exception():
    class Stop(BaseException):
        pass

    def work(*_):
        raise Stop

    with briefed(work, None, [0]) as helper, pytest.raises(Stop):
        helper.perform([0])


def test_a_long_run_adds_processes_to_one_that_was_running(eager, monkeypatch, tmp_path):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr(assistants, "_idle", [])
    Assistant.hire().release()
    caller, hires, hire = os.getpid(), [], Assistant.hire
    monkeypatch.setattr(Assistant, "hire", lambda **k: hires.append(k["may_start"]) or hire(**k))
    # As in a real run, the evidence for a new process comes only after the first has joined.
    monkeypatch.setattr(
        pace.Pace, "processes_wanted", lambda *_: 1 + any(tmp_path.glob("helper-*"))
    )

    def work(_):
        if os.getpid() != caller:
            (tmp_path / f"helper-{os.getpid()}").touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid()

    assert len(set(each(work, range(6)))) == 3
    assert hires == [False, True]


def test_no_process_is_started_in_place_of_one_that_another_run_took(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(assistants, "_idle", [])
    monkeypatch.setattr(helpers, "running", lambda: 1)
    data = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 11)))
    tc.workflow("column_0 ~ .", tc.decision_tree()).fit_resamples(tc.vfold_cv(data, seed=1))
    assert assistants.running() == 0


@on_both
def test_workers_have_the_callers_settings(threads):
    def work(_):
        time.sleep(0.02)
        return sklearn.get_config()["transform_output"], np.geterr()["divide"]

    with sklearn.config_context(transform_output="polars"), np.errstate(divide="raise"):
        assert set(each(work, range(4), threads, n_jobs=2)) == {("polars", "raise")}
    assert set(each(work, range(4), threads, n_jobs=2)) == {("default", "warn")}


def test_an_estimators_own_splitter_is_seeded():
    splitter = ShuffleSplit(1)
    spec = tc.sklearn_model(RidgeCV(np.geomspace(0.01, 100, 20), cv=splitter))
    with quietly():
        first, second = (
            tc.workflow("y ~ x0", spec).fit_resamples(FOLDS).collect_predictions() for _ in "ab"
        )
    assert first.equals(second)
    assert splitter.random_state is None


def test_runs_on_a_users_own_threads_leave_the_warning_filters_alone():
    def run(spec):
        with collecting():
            return tc.workflow("y ~ x0", tc.sklearn_model(spec)).fit_resamples(FOLDS)

    run(SVR())
    before = list(warnings.filters), warnings.showwarning
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [Ridge(), SVR()] * 6))
    assert (list(warnings.filters), warnings.showwarning) == before


def test_only_a_users_own_functions_and_classes_count_as_own_code():
    def own_code(*common):
        return Survey(Workload(dispatch, common, range(2))).own_code

    assert not own_code(LINE, FOLDS, tc.metric_set(tc.rmse), tc.sklearn_model(Ridge()))
    assert own_code(tc.control_resamples(extract=[].append))
    assert own_code(lambda: None)
    assert own_code(tc.sklearn_model(type("Mine", (Ridge,), {"__module__": "mine"})()))


def test_what_cannot_be_pickled_stays_here_unless_processes_were_asked_for(eager):
    lock = threading.Lock()
    assert each(lambda _: lock, range(6)) == [lock] * 6
    with pytest.raises(tc.UsageError, match="cannot pass between processes.*n_jobs=1"):
        each(lambda _: lock, range(6), n_jobs=2)


def test_the_earliest_error_is_raised():
    def work(item):
        if item >= 3:
            raise tc.DataError(f"item {item}")

    with pytest.raises(tc.DataError, match="item 3"):
        each(work, range(9), True, n_jobs=3)


def test_a_chosen_backend_takes_even_small_jobs():
    class Counting(joblib.parallel.ThreadingBackend):
        batches = 0

        def submit(self, *args, **kwargs):
            Counting.batches += 1
            return super().submit(*args, **kwargs)

    with joblib.parallel_config(backend=Counting(), n_jobs=2):
        serial = findings(tree_grid, n_jobs=1)
        tc.workflow("y ~ 1", tc.null_model()).fit_resamples(FOLDS, metrics="rmse")
        assert Counting.batches == 0
        assert findings(tree_grid) == serial
    assert Counting.batches == len(FOLDS)


def test_a_run_inside_the_users_own_parallel_loop_is_serial():
    def outer():
        return set(each(lambda _: os.getpid(), range(4), n_jobs=2))

    found = joblib.Parallel(2, backend="threading")(joblib.delayed(outer)() for _ in range(2))
    assert found == [{os.getpid()}] * 2


def test_results_that_cannot_return_are_made_here(eager, tmp_path):
    found = each(until_helped(tmp_path / "a", lambda: (os.getpid() for _ in "a")), range(3))
    assert [next(generator) for generator in found] == [os.getpid()] * 3
    assert (tmp_path / "a").exists()


def test_a_dead_worker_is_a_clear_error():
    control = tc.control_resamples(n_jobs=2, extract=lambda _: os._exit(1))
    with quietly(), pytest.raises(tc.FitError, match="worker process died.*Nothing had finished"):
        LINE.fit_resamples(FOLDS, control=control)


@pytest.mark.parametrize(
    ("seconds", "left", "running", "changes", "wanted"),
    [
        (0.5, 4, 0, {}, 0),
        (0.5, 4, 0, {"earlier": 1.5}, 2),
        (0.5, 4, 3, {}, 3),
        (0.02, 4, 3, {}, 3),
        (0.004, 4, 3, {}, 3),
        (0.002, 4, 3, {}, 0),
        (1.0, 20, 0, {}, 7),
        (1.0, 4, 0, {"own_code": True}, 0),
        (0.1, 4, 3, {"own_code": True}, 0),
        (1.0, 20, 0, {"imports": 1000}, 0),
        (1.0, 20, 0, {"busy": 2}, 0),
        (1.0, 20, 0, {"sending": 2}, 2),
        (60.0, 1, 0, {}, 1),
        (0.01, 10_000, 0, {}, 0),  # Too little evidence.
    ],
)
def test_how_many_processes_are_wanted(monkeypatch, seconds, left, running, changes, wanted):
    now, loaded = [0.0], type("sys", (), {"modules": []})
    monkeypatch.setattr(pace, "perf_counter", lambda: now[0])
    monkeypatch.setattr(pace, "process_time", lambda: now[0] * changes.get("busy", 1))
    monkeypatch.setattr(pace, "cores", lambda: 8)
    monkeypatch.setattr(pace, "sys", loaded)
    monkeypatch.setattr(pace, "_unhelped", changes.get("earlier", 0))
    timer = pace.Pace(range(left), left + 1)
    now[0], loaded.modules = seconds, np.arange(changes.get("imports", 0))
    timer.look()
    own_code, sending = changes.get("own_code", False), changes.get("sending", 0)
    assert timer.processes_wanted(running, own_code, sending) == wanted


def test_a_small_run_imports_no_machinery_and_limits_a_blas_that_loads_late(tmp_path):
    source = """
import sys, threadpoolctl, tidycv as tc

def blas_threads(_):
    import scipy.linalg
    return {library["num_threads"] for library in threadpoolctl.threadpool_info()}

usual = threadpoolctl.threadpool_info()
swiss = tc.datasets.swiss()
steps = tc.recipe("Fertility ~ Education", swiss).step_impute_median("Education")
control = tc.control_resamples(extract=blas_threads)
results = tc.workflow(steps, tc.null_model()).fit_resamples(
    tc.vfold_cv(swiss, v=5, seed=1), metrics="rmse", control=control
)
print(sorted({"joblib", "tqdm", "distributed"} & set(sys.modules)))
assert results.collect_extracts()[".extracts"].to_list() == [{1}] * 5
assert blas_threads(None) == {usual[0]["num_threads"]}
"""
    assert start_script(tmp_path, source).communicate(timeout=120) == ("[]\n", "")


def test_progress_must_be_a_flag():
    with pytest.raises(tc.UsageError, match="progress"):
        tc.control_resamples(progress="yes")


@pytest.mark.parametrize("spec", [tc.linear_reg(), tc.logistic_reg()])
def test_a_wide_design_gives_the_same_bits_on_any_threads_and_leaves_none(spec):
    rng = np.random.default_rng(0)
    data = pl.DataFrame(rng.normal(size=(4000, 200))).with_columns(y=rng.integers(2, size=4000))
    folds, before = tc.vfold_cv(data, 3, seed=1), threading.active_count()
    first, *others = (
        tc.workflow("y ~ .", spec)
        .fit_resamples(folds, control=tc.control_resamples(n_jobs=n_jobs))
        .collect_predictions()
        for n_jobs in (1, 3, None)
    )
    assert all(first.equals(other) for other in others)
    assert threading.active_count() == before


@pytest.mark.parametrize(("rows", "expected"), [(4000, [1]), (200, [1]), (40, [])])
def test_a_running_helper_joins_all_but_small_tree_runs_untimed(monkeypatch, rows, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(pace.Pace, "processes_wanted", lambda *_: 0)
    Assistant.hire().release()
    briefs, brief = [], Assistant.brief
    monkeypatch.setattr(Assistant, "brief", lambda *a, **k: briefs.append(1) or brief(*a, **k))
    data = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 11)).cumsum(axis=1))
    flow, folds = tc.workflow("column_0 ~ .", tc.decision_tree()), tc.vfold_cv(data, seed=1)
    helped, serial = (
        flow.fit_resamples(folds, control=tc.control_resamples(n_jobs=n_jobs))
        for n_jobs in (None, 1)
    )
    assert briefs == expected
    assert helped.collect_predictions().equals(serial.collect_predictions())
