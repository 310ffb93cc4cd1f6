"""Across folds, neighbours give what each fold's own fit gives, to the last bit."""

import numpy as np
import pytest

from tidycv.engines import neighbors
from tidycv.engines.contract import Setting
from tidycv.engines.data import ModelData
from tidycv.engines.neighbors import NeighborsEngine
from tidycv.folds import Folds
from tidycv.pieces import lending

ROWS = 240
ENGINE = NeighborsEngine()
SETTINGS = [
    Setting({}),
    Setting({"neighbors": 1, "weight_func": "rectangular"}),
    Setting({"neighbors": 20, "weight_func": "gaussian"}),
    Setting({"neighbors": 4, "weight_func": "inv", "dist_power": 1}),
    Setting({"neighbors": 3}, np.array([2, 0])),
]


def data_of(rng, columns, tied, classes, kind):
    x = rng.normal(size=(ROWS, columns))
    x = np.round(x)[rng.integers(ROWS, size=ROWS)] / 10 if tied else x
    # Constant in the folds that hold out the first row.
    x[:, 1] = np.arange(ROWS) == 0
    names = tuple(map(str, range(columns)))
    weights = rng.integers(4, size=ROWS) * (1.0 if kind == "frequency" else 0.3)
    return ModelData(
        x=x,
        names=names,
        terms=names,
        y=rng.integers(3, size=ROWS) * 1.0 if classes else rng.normal(size=ROWS),
        classes=classes,
        weights=weights if kind else None,
        weight_kind=kind,
    )


@pytest.mark.parametrize("kind", [None, "frequency", "precision"])
@pytest.mark.parametrize("classes", [(), ("a", "b", "c")])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("columns", [3, 40])
def test_each_fold_equals_its_own_fit(columns, tied, classes, kind):
    rng = np.random.default_rng(columns)
    data, every = data_of(rng, columns, tied, classes, kind), np.arange(ROWS)
    drawn = rng.integers(ROWS, size=ROWS)
    held_out = [every[:80], np.setdiff1d(every, drawn), every[60:61], every[:0]]
    folds = Folds.from_rows(ROWS, held_out, [every[80:], drawn, every[:60], every])
    with lending(2):
        found = ENGINE.cross_predict(data, folds, SETTINGS)
    assert found.vouched.all()
    for fold in range(3):
        rows = folds.analysis(fold)
        rows = rows[data.weights[rows] > 0] if kind else rows
        for setting, values in zip(SETTINGS, found.values, strict=True):
            chosen = data.select(setting.columns)
            model = ENGINE.fit(chosen.take(rows), setting.args, 0)
            expected = model.predict(chosen.take(held_out[fold]))
            np.testing.assert_array_equal(values[folds.span(fold)], expected)


def test_short_folds_and_long_runs_are_left_to_the_loop(monkeypatch):
    data, every = data_of(np.random.default_rng(0), 3, False, (), None), np.arange(ROWS)
    folds = Folds.from_rows(ROWS, [every[4:], every[5:]])
    assert ENGINE.cross_predict(data, folds, [Setting({})]).vouched.tolist() == [[False, True]]
    monkeypatch.setattr(neighbors, "_LONG_WORK", 1000)
    assert ENGINE.cross_predict(data, folds, [Setting({})]) is None
