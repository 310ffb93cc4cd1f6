"""Each shortcut gives what `fit` then `predict` gives, or declines."""

import subprocess
import sys

import numpy as np
import pytest
from attrs import evolve

from tidycv.engines.contract import Setting
from tidycv.engines.data import ModelData
from tidycv.engines.linear import GlmEngine, LmEngine, cholesky, dealing, fold_glm, newton, products
from tidycv.errors import TidycvError
from tidycv.folds import Folds
from tidycv.notes import collecting
from tidycv.pieces import lending

ENGINES = {"lm": LmEngine(), "binomial": GlmEngine("binomial"), "poisson": GlmEngine("poisson")}
EASY = ["plain", "shifted", "weights", "zero weights", "offset", "no intercept", "no columns"]
HARD = ["too shifted", "collinear", "aliased", "rare", "extreme x", "extreme y", "separated"]
SCHEMES = ["v-fold", "repeated", "monte carlo", "bootstrap", "rolling", "leave one out"]


def make_data(model, design, rng, n=90):
    x = rng.normal(size=(n, 4))
    x[:, 3] = rng.random(n) < 0.5
    eta = 0.2 + x @ [0.5, -0.3, 0.0, 0.4]
    draws = {
        "lm": eta + rng.normal(size=n),
        "binomial": rng.random(n) < 1 / (1 + np.exp(-eta)),
        "poisson": rng.poisson(np.exp(eta)),
    }
    y, extra = draws[model].astype(float), {}
    if design in ("shifted", "too shifted"):
        x[:, 0] += 1e6 if design == "shifted" else 1e7
    elif design in ("collinear", "aliased"):
        noise = 10.0 ** -rng.uniform(2, 6) if design == "collinear" else 0
        x[:, 2] = x[:, 0] - x[:, 1] + noise * x[:, 2]
    elif design == "rare":
        x[:, 3] = np.isin(np.arange(n), rng.choice(n, rng.integers(1, 4), replace=False))
    elif design == "extreme x":
        x[rng.integers(n), 0] = 10.0 ** rng.uniform(1, 8)
    elif design == "extreme y" and model != "binomial":
        y[rng.integers(n)] = 1e12 if model == "lm" else 1e4
    elif design == "separated":
        y = (x[:, 0] > 0).astype(float)
        y[np.argmax(x[:, 0])] = 0
    elif design in ("weights", "zero weights"):
        weights = rng.integers(design == "weights", 6, n).astype(float)
        y[weights == 0] = 0
        extra = {"weights": weights, "weight_kind": "frequency"}
    elif design == "offset":
        extra = {"offset": rng.normal(size=n) / 3}
    elif design == "no intercept":
        extra = {"intercept": False}
    elif design == "no columns":
        x = x[:, :0]
    if model == "binomial":
        extra |= {"classes": ("a", "b"), "event": int(rng.integers(2))}
    names = tuple("pqrs"[: x.shape[1]])
    x = np.asarray(x, order=rng.choice(["C", "F"]))
    return ModelData(x=x, names=names, terms=names, y=y, **extra)


def make_folds(scheme, n, rng):
    rows = np.arange(n)
    if scheme in ("v-fold", "repeated"):
        shuffles = [rng.permutation(n) for _ in range(1 + (scheme == "repeated"))]
        return Folds.from_rows(n, [part for s in shuffles for part in np.array_split(s, 4)])
    if scheme == "monte carlo":
        return Folds.from_rows(n, [rng.choice(n, n // 3, replace=False) for _ in range(3)])
    if scheme == "bootstrap":
        kept = [rng.integers(n, size=n) for _ in range(4)]
        return Folds.from_rows(n, [np.setdiff1d(rows, part) for part in kept], kept)
    if scheme == "rolling":
        ends = range(n - 12, n, 4)
        return Folds.from_rows(n, [rows[e : e + 4] for e in ends], [rows[e - 70 : e] for e in ends])
    return Folds(n, rng.permutation(n), np.arange(n + 1))


def fitted_rows(data, rows):
    return data.take(rows if data.weights is None else rows[data.weights[rows] > 0])


def assert_matches_fit(engine, train, new, values, noted=()):
    with collecting() as notes:
        expected = engine.fit(train, {}, 0).predict(new)
    assert notes == list(noted)
    tolerance = 1e-8 if engine.name == "lm" else 1e-6
    np.testing.assert_allclose(values, expected, rtol=tolerance, atol=tolerance)


def check_cross(engine, data, folds, subsets=(None,)):
    with collecting() as notes:
        found = engine.cross_predict(data, folds, [Setting({}, columns) for columns in subsets])
    assert notes == []
    for columns, values, vouched in zip(subsets, found.values, found.vouched, strict=True):
        own = data.select(columns)
        for fold in np.flatnonzero(vouched)[:: 1 + len(folds) // 4]:
            train, new = fitted_rows(own, folds.analysis(fold)), own.take(folds.assessment(fold))
            assert_matches_fit(engine, train, new, values[folds.span(fold)])
    return found.vouched


@pytest.mark.parametrize("design", EASY + HARD)
@pytest.mark.parametrize("model", ENGINES)
def test_cross_predict_equals_fit(model, design):
    for seed, scheme in enumerate(SCHEMES):
        rng = np.random.default_rng([seed, len(design)])
        data = make_data(model, design, rng)
        vouched = check_cross(ENGINES[model], data, make_folds(scheme, len(data), rng))
        assert vouched.all() or design in HARD
        assert not vouched.any() or design != "aliased"


@pytest.mark.parametrize("design", EASY + HARD)
@pytest.mark.parametrize("model", ENGINES)
def test_predict_many_equals_fit(model, design):
    for seed in range(2):
        data = make_data(model, design, np.random.default_rng(seed))
        train, new = fitted_rows(data, np.arange(70)), data.take(np.arange(70, 90))
        with collecting() as notes:
            (values,) = ENGINES[model].predict_many(train, new, [{}], 0)
        assert values is not None or design in HARD
        if values is not None:
            assert_matches_fit(ENGINES[model], train, new, values, notes)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("model", ENGINES)
def test_column_subsets(model, scheme):
    rng = np.random.default_rng(1)
    data = make_data(model, "aliased", rng)
    subsets = [np.array(c, dtype=int) for c in ([0], [0, 1], [3, 1], [], [0, 1, 2])] + [None]
    vouched = check_cross(ENGINES[model], data, make_folds(scheme, len(data), rng), subsets)
    assert vouched[:4].all()
    assert not vouched[4:].any()


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES[:4])
@pytest.mark.parametrize("model", ENGINES)
def test_rows_in_several_runs_give_the_same_bits_on_any_threads(model, scheme, wide, monkeypatch):
    monkeypatch.setattr("tidycv.pieces._RUN_CELLS", 1)
    monkeypatch.setattr(dealing, "_BATCH_CELLS", 20_000)
    monkeypatch.setattr(products, "_WIDE", 1 if wide else 9)
    monkeypatch.setattr(newton, "_KEPT_CELLS", 1 if wide else 10**6)
    rng, engine = np.random.default_rng(2), ENGINES[model]
    data = make_data(model, "zero weights", rng, n=8500)
    folds = make_folds(scheme, len(data), rng)
    assert check_cross(engine, data, folds).all()
    alone = engine.cross_predict(data, folds, [Setting({})])
    with lending(3):
        shared = engine.cross_predict(data, folds, [Setting({})])
    np.testing.assert_array_equal(shared.values, alone.values)


@pytest.mark.parametrize("design", EASY + HARD)
@pytest.mark.parametrize("model", ENGINES)
def test_the_methods_for_many_columns_equal_fit(model, design, monkeypatch):
    monkeypatch.setattr(products, "_WIDE", 0)
    monkeypatch.setattr(cholesky, "_LARGE", 0)
    monkeypatch.setattr(newton, "_KEPT_CELLS", -1)
    monkeypatch.setattr(newton, "_MANY_COEFFICIENTS", 0)
    test_cross_predict_equals_fit(model, design)


@pytest.mark.parametrize("design", EASY + HARD)
@pytest.mark.parametrize("model", ["binomial", "poisson"])
def test_first_steps_in_single_precision_end_where_fit_does(model, design, monkeypatch):
    monkeypatch.setattr(newton, "_SINGLE_FROM", 0)
    monkeypatch.setattr(newton, "_MANY_COEFFICIENTS", 0)
    test_cross_predict_equals_fit(model, design)


def test_a_warm_start_from_a_sample_of_many_rows():
    rng = np.random.default_rng(3)
    data = make_data("binomial", "plain", rng, n=150_000)
    folds = Folds.from_rows(len(data), [np.arange(1000)])
    assert check_cross(ENGINES["binomial"], data, folds).all()


@pytest.mark.parametrize("model", ENGINES)
def test_only_the_fold_that_loses_a_level_is_declined(model):
    data = make_data(model, "plain", np.random.default_rng(4))
    data.x[:, 3] = np.arange(90) < 2
    data.y[:2] = 0, 1
    folds = Folds.from_rows(90, np.array_split(np.arange(90), 5))
    assert check_cross(ENGINES[model], data, folds).tolist() == [[False, True, True, True, True]]


def test_leverage_one_and_separation_decline_single_rows():
    folds = Folds(90, np.arange(90), np.arange(91))
    data = make_data("lm", "plain", np.random.default_rng(5))
    data.x[:, 3] = np.arange(90) == 7
    assert np.flatnonzero(~check_cross(ENGINES["lm"], data, folds)).tolist() == [7]
    data = make_data("binomial", "separated", np.random.default_rng(5))
    vouched = check_cross(ENGINES["binomial"], data, folds)
    assert np.flatnonzero(~vouched).tolist() == [np.argmax(data.x[:, 0])]


@pytest.mark.parametrize("distance", [28, 33, 35.5, 50])
@pytest.mark.parametrize("model", ["binomial", "poisson"])
def test_a_row_that_is_surely_mispredicted_pulls_on_fit_and_shortcut_alike(model, distance):
    rng = np.random.default_rng(9)
    data, offset = make_data(model, "plain", rng), np.zeros(90)
    data.y[0], offset[0] = (0, distance) if model == "binomial" else (2, -distance)
    data, engine = evolve(data, offset=offset, event=1), ENGINES[model]
    assert check_cross(engine, data, make_folds("v-fold", 90, rng)).all()
    means = engine.fit(data, {}, 0).predict(data).reshape(90, -1)[:, -1]
    np.testing.assert_allclose((data.y - means) @ data.x, 0, atol=1e-6)


def test_a_poisson_fit_whose_first_step_overshoots_ends_where_the_shortcut_does():
    x = np.append(np.linspace(0, 1, 40), 60)[:, None]
    y = np.append(np.round(np.exp(9 * x[:-1, 0])), 0)
    data = ModelData(x=x, names=("x",), terms=("x",), y=y)
    (values,) = ENGINES["poisson"].predict_many(data, data, [{}], 0)
    assert_matches_fit(ENGINES["poisson"], data, data, values)


@pytest.mark.parametrize("model", ENGINES)
def test_a_fold_may_fit_one_row_hundreds_of_times(model):
    data = make_data(model, "plain", np.random.default_rng(10))
    folds = Folds.from_rows(90, [np.arange(80, 90)], [np.append(np.arange(80), [3] * 260)])
    assert check_cross(ENGINES[model], data, folds).all()


def test_trials():
    rng = np.random.default_rng(6)
    trials = rng.integers(1, 9, 90).astype(float)
    y = rng.binomial(trials.astype(int), 0.4) / trials
    data = evolve(make_data("lm", "plain", rng), y=y, trials=trials)
    assert check_cross(ENGINES["binomial"], data, make_folds("v-fold", 90, rng)).all()


@pytest.mark.parametrize(
    ("shift", "args"), [(-1, {}), (0.5, {}), (0, {"maxit": 2}), (0, {"link": "sqrt"})]
)
def test_what_only_fit_can_judge_is_declined(shift, args):
    rng = np.random.default_rng(7)
    data = make_data("poisson", "plain", rng)
    data, engine = evolve(data, y=data.y + shift), ENGINES["poisson"]
    assert engine.cross_predict(data, make_folds("v-fold", 90, rng), [Setting(args)]) is None
    assert engine.predict_many(data, data, [args], 0) == [None]


@pytest.mark.parametrize("model", ENGINES)
def test_folds_with_too_few_rows_are_declined(model):
    data = make_data(model, "plain", np.random.default_rng(8))
    kept = [np.arange(0), np.arange(4), np.arange(80)]
    folds = Folds.from_rows(90, [np.arange(80, 90)] * 3, kept)
    assert check_cross(ENGINES[model], data, folds).tolist() == [[False, False, True]]
    with pytest.raises(TidycvError, match="no rows"):
        ENGINES[model].fit(data.take(kept[0]), {}, 0)


def test_shortcuts_load_no_heavy_library():
    script = """
import sys, numpy as np
from tidycv.engines.contract import Setting
from tidycv.engines.data import ModelData
from tidycv.engines.linear import GlmEngine, LmEngine
from tidycv.folds import Folds
rows = np.arange(40)
data = ModelData(x=rows[:, None] * 1.0, names=("x",), terms=("x",), y=(rows % 3 == 0) * 1.0)
for engine in LmEngine(), GlmEngine("binomial"):
    folds = Folds.from_rows(40, [rows[::2], rows[1::2]])
    assert engine.cross_predict(data, folds, [Setting({})]).vouched.all()
    assert engine.predict_many(data, data, [{}], 0)[0] is not None
assert not {"scipy", "sklearn", "statsmodels"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("design", ["plain", "zero weights", "extreme x", "extreme y"])
@pytest.mark.parametrize("model", ENGINES)
def test_windows_of_any_length_and_order_equal_fit(model, design):
    rng = np.random.default_rng(len(design))
    data, rows = make_data(model, design, rng, n=300), np.arange(300)
    ends = [(120, 290), (10, 200), (10, 250), (60, 200), (10, 200), (199, 280)]
    kept = [rows[start:stop] for start, stop in ends]
    folds = Folds.from_rows(300, [rows[stop : stop + 8] for _, stop in ends], kept)
    vouched = check_cross(ENGINES[model], data, folds)
    assert vouched.all() or "extreme" in design


def with_pure_levels(seed):
    """Up to three rare levels, each of one outcome, some of them scaled, weighted or offset."""
    rng = np.random.default_rng(seed)
    model, n = ["binomial", "poisson"][seed % 2], int(rng.choice([90, 400, 3000]))
    design = ["plain", "weights", "offset", "shifted", "extreme x"][seed % 5]
    data = make_data(model, design, rng, n)
    levels = np.where(rng.random(n) < 0.1, rng.integers(0, 4, n), 9)[:, None] == np.arange(4)
    for level in levels.T[: rng.integers(1, 4)]:
        data.y[level] = rng.integers(2) * (model == "binomial")
    x, names = np.column_stack([data.x, levels * rng.choice([1, -2.5])]), tuple("pqrsabcd")
    return ENGINES[model], evolve(data, x=x, names=names, terms=tuple("pqrsgggg")), design


@pytest.mark.parametrize("seed", range(30))
def test_pure_levels_get_the_predictions_and_the_note_of_a_fit(seed, monkeypatch):
    monkeypatch.setattr(fold_glm, "_FEWEST_CELLS", 0)
    monkeypatch.setattr(fold_glm, "_by_scoring", lambda *_: None)
    engine, data, design = with_pure_levels(seed)
    with collecting() as notes:
        (values,) = engine.predict_many(data, data, [{}], 0)
    with collecting() as expected_notes:
        expected = engine.fit(data, {}, 0).predict(data)
    assert values is not None or design == "extreme x" or len(data) < 100
    if values is not None:
        assert notes == expected_notes
        assert [item.code for item in notes] == ["separation"]
        np.testing.assert_allclose(values, expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_a_pure_reference_level_blames_the_other_levels(seed, monkeypatch):
    monkeypatch.setattr(fold_glm, "_by_scoring", lambda *_: None)
    rng, model = np.random.default_rng(seed), ["binomial", "poisson"][seed % 2]
    data = make_data(model, ["plain", "weights", "offset"][seed % 3], rng, n=2000)
    codes = rng.choice(4, len(data), p=[0.01, 0.02, 0.47, 0.5])
    data.y[codes < 1 + seed // 6] = 0
    x = np.column_stack([data.x, codes[:, None] == [1, 2, 3]])
    data = evolve(data, x=x, names=tuple("pqrsbcd"), terms=tuple("pqrsggg"))
    with collecting() as notes:
        (values,) = ENGINES[model].predict_many(data, data, [{}], 0)
    assert_matches_fit(ENGINES[model], data, data, values, notes)
    rows = np.count_nonzero(codes < 1 + seed // 6)
    assert f"in {rows} of 2,000 rows by 'g' (through 'b', 'c', 'd')" in notes[0].message


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("direction", [(1, 0, 0), (1, -1, 0), (1, 1, 1)])
@pytest.mark.parametrize("n", [40, 600])
def test_a_separated_fold_gets_the_predictions_and_the_note_of_a_fit(n, direction, ties):
    rng = np.random.default_rng(n)
    data = make_data("binomial", "plain", rng, n + 200)
    if ties:
        np.rint(data.x, out=data.x)
    score = data.x[:, :3] @ direction
    data.y[:] = np.where(score == 0, data.y, score > 0)
    train, new = data.take(np.arange(n)), data.take(np.arange(n, n + 200))
    with collecting() as notes:
        (values,) = ENGINES["binomial"].predict_many(train, new, [{}], 0)
    assert [item.code for item in notes] == ["separation"]
    assert_matches_fit(ENGINES["binomial"], train, new, values, notes)
