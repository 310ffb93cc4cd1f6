"""One bar, for long runs, where someone is watching."""

import sys
from types import SimpleNamespace

import pytest

import tidycv as tc
from tests.parallel.runs import FOLDS, nested, tree_grid
from tests.support import quietly
from tidycv.evaluation import progress, run


@pytest.fixture
def long_run(monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", -1)


def shown(capsys, monkeypatch, run=tree_grid, terminal=True, **control):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with quietly():
        run(**control)
    output = capsys.readouterr()
    assert output.out == ""
    return output.err


def test_a_long_run_has_a_bar_in_a_terminal_only(capsys, monkeypatch, long_run):
    assert "Folds: 6/6" in shown(capsys, monkeypatch)
    assert shown(capsys, monkeypatch, terminal=False) == ""
    assert shown(capsys, monkeypatch, progress=False) == ""


def test_a_short_run_has_none_unless_asked(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 1e9)
    assert shown(capsys, monkeypatch) == ""
    assert "Folds: 6/6" in shown(capsys, monkeypatch, terminal=False, progress=True)


def test_folds_that_a_shortcut_answers_are_counted(capsys):
    control = tc.control_resamples(progress=True)
    tc.workflow("y ~ x0", tc.linear_reg()).fit_resamples(FOLDS, control=control)
    assert "Folds: 6/6" in capsys.readouterr().err


def test_nested_and_batched_runs_have_one_bar(capsys, monkeypatch, long_run):
    text = shown(capsys, monkeypatch, nested, n_jobs=2)
    assert "Outer folds: 6/6" in text
    assert (text.count("\n"), text.count("Folds")) == (1, 0)
    monkeypatch.setattr(run, "_BATCH_BYTES", 1)
    text = shown(capsys, monkeypatch, save_pred=False)
    assert text.count("\n") == 1
    assert "Folds: 6/6" in text


@pytest.mark.parametrize("interactive", [True, False])
def test_a_notebook_has_a_bar_and_a_rendered_one_has_none(
    capsys, monkeypatch, long_run, interactive
):
    kernel = SimpleNamespace(get_parent=lambda: {"content": {"allow_stdin": interactive}})
    ipython = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=kernel))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    assert bool(shown(capsys, monkeypatch, terminal=not interactive)) == interactive
