import numpy as np
import pytest
from attrs import evolve

from tidycv.engines.contract import Fills, Setting
from tidycv.engines.data import ModelData
from tidycv.engines.penalised import (
    SOLVER_TOLERANCE,
    MultinomEngine,
    PenalisedEngine,
    cross,
    kronecker,
    newton,
)
from tidycv.folds import Folds
from tidycv.notes import collecting

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial"]
DESIGNS = ["plain", "weighted", "collinear", "copied", "far", "rare", "extreme", "wide", "origin"]
CANDIDATES = [
    {"penalty": penalty, "mixture": mixture}
    for mixture in (1, 0.3, 0)
    for penalty in (1e-3, 0.3, 1e-7, 0.03)
]
SLIGHT = [{"penalty": penalty, "mixture": 0.5} for penalty in (1e-6, 1e-8, 1e-10)]


def simulate(family, design, seed=0):
    rng = np.random.default_rng(seed)
    rows, width = (24, 30) if design == "wide" else (90, 6)
    x = rng.normal(size=(rows, width))
    eta = x[:, 0] - x[:, 1] / 2
    scores = np.column_stack([0 * eta, eta, x[:, 2], -eta]) + rng.gumbel(size=(rows, 4))
    y = {
        "gaussian": 50 + 3 * eta + rng.normal(size=rows),
        "binomial": scores[:, :2].argmax(axis=1),
        "poisson": rng.poisson(np.exp(1 + eta / 2)),
        "multinomial": scores.argmax(axis=1),
    }[family]
    if design == "collinear":
        x[:, 3] = x[:, 0] + 1e-3 * x[:, 3]
    if design == "copied":
        x[:, 3], x[:, 4] = -2 * x[:, 0], 0.1
    if design == "far":
        x[:, 0] += 1e7
    if design == "rare":
        x[:, 3], x[:, 4] = np.arange(rows) == 4, np.arange(rows) % 30 == 0
    if design == "extreme":
        x[7, 3] = 300
    names = tuple(f"x{column}" for column in range(width))
    weighted = design == "weighted"
    return ModelData(
        x=np.asfortranarray(x) if seed % 2 else x,
        names=names,
        terms=names,
        y=y.astype(float),
        classes={"binomial": ("a", "b"), "multinomial": tuple("abcd")}.get(family, ()),
        intercept=design != "origin",
        weights=rng.uniform(0.2, 4, rows) if weighted else None,
        weight_kind="precision" if weighted else None,
        offset=rng.normal(0, 0.3, rows) if weighted and family != "multinomial" else None,
    )


def resample(kind, rows):
    rng = np.random.default_rng(5)
    if kind == "vfold":
        return Folds.from_rows(rows, np.array_split(rng.permutation(rows), 3))
    drawn = [rng.integers(rows, size=rows) for _ in range(2)]
    return Folds.from_rows(rows, [np.setdiff1d(np.arange(rows), each) for each in drawn], drawn)


def assert_agree(actual, expected, data):
    unit = 1 if data.classes else data.y.std()
    np.testing.assert_allclose(actual, expected, atol=SOLVER_TOLERANCE * unit, rtol=0)


def assert_vouched_folds_equal_fit(engine, data, folds, settings, fills=None):
    if fills is None:
        crossed = engine.cross_predict(data, folds, settings)
    else:
        crossed = engine.cross_predict_filled(data, folds, settings, fills)
    for position, fold in zip(*np.nonzero(crossed.vouched), strict=True):
        setting, rows = settings[position], folds.analysis(fold)
        chosen = data.select(setting.columns)
        if fills is not None:
            chosen = evolve(data, x=data.x.copy())
            for column, gap, shift in zip(
                fills.columns, fills.gaps, fills.shifts[fold], strict=True
            ):
                chosen.x[gap, column] += shift
        rows = rows if data.weights is None else rows[data.weights[rows] > 0]
        with collecting() as notes:
            model = engine.fit(chosen.take(rows), setting.args, 0)
        assert notes == []
        expected = model.predict(chosen.take(folds.assessment(fold)))
        found = crossed.values[position, folds.span(fold)]
        if getattr(engine, "family", None) == "poisson":
            np.testing.assert_allclose(found, expected, rtol=SOLVER_TOLERANCE)
        else:
            assert_agree(found, expected, data)
    return crossed.vouched


def with_zero_weights(data):
    if data.weights is None:
        return data
    return evolve(data, weights=np.where(np.arange(len(data)) % 9, data.weights, 0))


def assert_path_equals_fits(engine, data, candidates):
    train, new = data.take(np.arange(6, len(data))), data.take(np.arange(6))
    answers = engine.predict_many(train, new, candidates, 0)
    for args, values in zip(candidates, answers, strict=True):
        expected = engine.fit(train, args, 0).predict(new)
        if engine.family == "poisson":
            np.testing.assert_allclose(values, expected, rtol=SOLVER_TOLERANCE)
        else:
            assert_agree(values, expected, data)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_warm_path_equals_separate_fits(family, design):
    data = simulate(family, design, len(design))
    assert_path_equals_fits(PenalisedEngine(family), data, CANDIDATES)


@pytest.mark.parametrize("kind", ["vfold", "bootstrap"])
@pytest.mark.parametrize("design", DESIGNS)
def test_shared_cross_products_equal_separate_fits(design, kind):
    data = with_zero_weights(simulate("gaussian", design, len(design)))
    settings = [Setting(args) for args in CANDIDATES]
    settings += [Setting({"penalty": 0.1}, np.array(some, dtype=int)) for some in ([3, 0], [])]
    engine, folds = PenalisedEngine("gaussian"), resample(kind, len(data))
    vouched = assert_vouched_folds_equal_fit(engine, data, folds, settings)
    if design in ("plain", "weighted", "far", "origin"):
        assert vouched.all()
    assert vouched[[each.args["penalty"] > 1e-5 for each in settings]].all()


@pytest.mark.parametrize("width", [21, 30])
def test_least_squares_that_only_a_slight_penalty_determines_equals_separate_fits(width):
    data = simulate("gaussian", "wide").select(np.arange(width))
    data.x[7, 3] = 1e4
    settings = [Setting({"penalty": each, "mixture": 0}) for each in (0, 1e-10, 1e-8, 0.01)]
    engine, folds = PenalisedEngine("gaussian"), resample("vfold", len(data))
    assert assert_vouched_folds_equal_fit(engine, data, folds, settings)[-1].all()


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_path_through_the_origin_equals_separate_fits(seed):
    data = evolve(simulate("gaussian", "wide", seed), intercept=False)
    data.x[:, 0] += 1e6
    assert_path_equals_fits(PenalisedEngine("gaussian"), data, SLIGHT)


@pytest.mark.parametrize("seed", range(4))
def test_a_poisson_path_to_vanishing_means_equals_separate_fits(seed):
    data, engine = simulate("poisson", "wide", seed), PenalisedEngine("poisson")
    data = evolve(data, y=data.y * (np.arange(len(data)) % 2))
    assert_path_equals_fits(engine, data, SLIGHT)


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("kind", ["vfold", "bootstrap"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("family", FAMILIES[1:])
def test_folds_that_step_together_equal_separate_fits(family, design, kind, single, monkeypatch):
    monkeypatch.setattr(newton, "_SINGLE_FROM", 0 if single else 99)
    data = with_zero_weights(simulate(family, design, len(design) + single))
    settings = [Setting(args) for args in CANDIDATES]
    settings += [Setting({"penalty": 0.1}, np.array([3, 0])), Setting({"penalty": 0})]
    engine, folds = PenalisedEngine(family), resample(kind, len(data))
    vouched = assert_vouched_folds_equal_fit(engine, data, folds, settings)
    if design in ("plain", "weighted", "origin", "far"):
        assert vouched.mean() > 0.5


@pytest.mark.parametrize("kind", ["vfold", "bootstrap"])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_lasso_on_a_working_set_equals_separate_fits(design, kind, monkeypatch):
    monkeypatch.setattr(cross, "_few_enter", lambda *_: True)
    for name in ("_FEW_COLUMNS", "_FEWEST_SPARE", "_MOST_SPARE"):
        monkeypatch.setattr(newton, name, 2)
    data = with_zero_weights(simulate("gaussian", design, len(design)))
    settings = [Setting(args) for args in CANDIDATES if args["mixture"] and args["penalty"] > 1e-4]
    engine, folds = PenalisedEngine("gaussian"), resample(kind, len(data))
    vouched = assert_vouched_folds_equal_fit(engine, data, folds, settings)
    assert vouched.all() or design in ("extreme", "origin", "copied", "collinear", "wide")


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_ridge_folds_that_share_an_early_hessian_equal_separate_fits(family, design, monkeypatch):
    monkeypatch.setattr(newton, "_FEW_COLUMNS", 2)
    monkeypatch.setattr(newton, "_SINGLE_FROM", 0)
    data = with_zero_weights(simulate(family, design, len(design)))
    settings = [Setting(args) for args in CANDIDATES if not args["mixture"]]
    engine, folds = PenalisedEngine(family), resample("vfold", len(data))
    vouched = assert_vouched_folds_equal_fit(engine, data, folds, settings)
    if design in ("plain", "weighted", "origin", "far"):
        assert vouched[[each.args["penalty"] > 1e-5 for each in settings]].all()


@pytest.mark.parametrize("alike", [0, 1e9], ids=["own factors", "one factor"])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_stand_in_for_the_hessian_leads_to_the_same_fits(design, alike, monkeypatch):
    monkeypatch.setattr(kronecker, "_ALIKE", alike)
    data = with_zero_weights(simulate("multinomial", design, len(design)))
    train = data if data.weights is None else data.take(np.flatnonzero(data.weights))
    engine, folds = PenalisedEngine("multinomial"), resample("vfold", len(data))
    candidates = [{"penalty": each, "mixture": 0} for each in (0.3, 0.03, 1e-3, 1e-7)]
    expected = [engine.fit(train, args, 0).predict(data) for args in candidates]
    monkeypatch.setattr(newton, "_STAND_IN_FROM", 0)
    for args, values in zip(candidates, expected, strict=True):
        assert_agree(engine.fit(train, args, 0).predict(data), values, data)
    assert_path_equals_fits(engine, train, candidates)
    assert_vouched_folds_equal_fit(engine, data, folds, [*map(Setting, candidates)])
    if design in ("plain", "weighted", "origin", "far"):
        monkeypatch.setattr(newton.Descent, "_hessian", None)
        assert engine.cross_predict(data, folds, [*map(Setting, candidates[:2])]).vouched.all()


def test_folds_that_all_lack_a_class_are_handed_back(monkeypatch):
    monkeypatch.setattr(newton, "_STAND_IN_FROM", 0)
    data, settings = simulate("multinomial", "plain"), [Setting({"penalty": 0.1, "mixture": 0})]
    folds = Folds.from_rows(90, [np.flatnonzero(data.y == 3)])
    found = PenalisedEngine("multinomial").cross_predict(data, folds, settings)
    assert found is None or not found.vouched.any()


@pytest.mark.parametrize("family", [*FAMILIES[1:], "nnet"])
def test_stretched_steps_and_mended_hessians_reach_the_same_separation(family, monkeypatch):
    data = simulate(family.replace("nnet", "multinomial"), "plain").select(np.arange(3))
    data = data.take(np.tile(np.arange(90), 5))
    data.x[:, 2] = np.isin(np.arange(450), np.flatnonzero(data.y == 0)[:3])
    engine = MultinomEngine() if family == "nnet" else PenalisedEngine(family)
    formed, form = [], newton.Descent._hessian
    monkeypatch.setattr(newton.Descent, "_hessian", lambda *a: formed.append(1) or form(*a))

    def fit():
        formed.clear()
        with collecting() as notes:
            model = engine.fit(data, {} if family == "nnet" else {"penalty": 0}, 0)
        return model.predict(data), notes, len(formed)

    found, notes, count = fit()
    monkeypatch.setattr(newton, "_FEW_MOVED", 0)
    monkeypatch.setattr(newton, "_RUNNING", np.inf)
    expected, plain_notes, plain_count = fit()
    np.testing.assert_allclose(found, expected, rtol=SOLVER_TOLERANCE, atol=1e-10)
    assert notes == plain_notes
    assert [each.code for each in notes] == ["separation"]
    assert count < plain_count / 2


@pytest.mark.parametrize("kind", ["vfold", "bootstrap"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("family", [*FAMILIES, "nnet"])
def test_folds_that_impute_their_own_values_equal_separate_fits(family, design, kind):
    data = with_zero_weights(simulate(family.replace("nnet", "multinomial"), design, len(design)))
    rng, folds = np.random.default_rng(2), resample(kind, len(data))
    gaps, shifts = rng.random((2, len(data))) < 0.2, rng.normal(0, 0.1, (len(folds), 2))
    fills = Fills(np.array([3, 0]), gaps, shifts)
    for column, gap in zip(fills.columns, gaps, strict=True):
        data.x[gap, column] = data.x[~gap, column].mean()
    engine = MultinomEngine() if family == "nnet" else PenalisedEngine(family)
    settings = [Setting({})] if family == "nnet" else [*map(Setting, CANDIDATES)]
    vouched = assert_vouched_folds_equal_fit(engine, data, folds, settings, fills)
    if design in ("plain", "weighted", "origin"):
        assert vouched.mean() > 0.5


@pytest.mark.parametrize("family", ["binomial", "nnet"])
def test_a_fill_that_makes_twins_of_two_columns_is_handed_back(family):
    data = simulate(family.replace("nnet", "multinomial"), "plain").select(np.arange(3))
    data, gap = data.take(np.tile(np.arange(90), 4)), np.arange(360) % 7 == 0
    data.x[gap, 1] = 0
    data.x[:, 2] = data.x[:, 1] + gap
    fills = Fills(np.array([2]), gap[None], np.array([[-1.0], [0], [0.01]]))
    engine = MultinomEngine() if family == "nnet" else PenalisedEngine(family)
    settings = [Setting({} if family == "nnet" else {"penalty": 1e-5, "mixture": 0})]
    vouched = assert_vouched_folds_equal_fit(engine, data, resample("vfold", 360), settings, fills)
    assert vouched.tolist() == [[False, True, True]]


@pytest.mark.parametrize("mixture", [0, 1])
def test_columns_that_one_fold_cannot_tell_apart_are_handed_back(mixture):
    data = simulate("binomial", "plain")
    data.x[30:, 3] = data.x[30:, 0]
    folds = Folds.from_rows(90, np.array_split(np.arange(90), 3))
    settings = [Setting({"penalty": 1e-5, "mixture": mixture})]
    vouched = assert_vouched_folds_equal_fit(PenalisedEngine("binomial"), data, folds, settings)
    assert vouched.tolist() == [[False, True, True]]


@pytest.mark.parametrize("kind", ["vfold", "bootstrap"])
@pytest.mark.parametrize("design", DESIGNS)
def test_multinomial_folds_equal_separate_fits_or_are_handed_back(design, kind):
    data = with_zero_weights(simulate("multinomial", design, len(design)))
    settings = [Setting({}), Setting({}, np.array([2, 1])), Setting({}, np.arange(0))]
    folds = resample(kind, len(data))
    vouched = assert_vouched_folds_equal_fit(MultinomEngine(), data, folds, settings)
    if design in ("plain", "weighted", "origin"):
        assert vouched.all()
    if design in ("copied", "rare", "wide"):
        assert not vouched[0].any()


def test_a_level_that_lacks_a_class_needs_no_pooled_fit(monkeypatch):
    data, engine = simulate("multinomial", "plain").select(np.arange(2)), MultinomEngine()
    data.x[:, 1], folds = np.arange(90) % 2, resample("vfold", 90)
    assert assert_vouched_folds_equal_fit(engine, data, folds, [Setting({})]).all()
    data.x[data.y == 2, 1] = 0
    monkeypatch.setattr(newton.Descent, "solve", None)
    assert not engine.cross_predict(data, folds, [Setting({})]).vouched.any()


def test_a_multinomial_fold_that_separates_or_loses_a_class_is_handed_back():
    data = simulate("multinomial", "plain").select(np.arange(2))
    pairs = np.concatenate([np.flatnonzero(data.y == code)[:2] for code in range(4)])
    data.x[:, 1] = np.isin(np.arange(len(data)), pairs)
    folds = Folds.from_rows(len(data), [pairs[:2], np.flatnonzero(data.y == 3), pairs[:1]])
    vouched = assert_vouched_folds_equal_fit(MultinomEngine(), data, folds, [Setting({})])
    assert vouched.tolist() == [[False, False, True]]


@pytest.mark.parametrize("family", [*FAMILIES[1:], "nnet"])
def test_columns_that_differ_only_in_rows_that_no_fold_fits_are_handed_back(family):
    data = simulate(family.replace("nnet", "multinomial"), "plain").select(np.arange(3))
    data.x[:80, 2] = data.x[:80, 0]
    folds = Folds.from_rows(90, [np.arange(80, 90)], [np.arange(80)])
    engine = MultinomEngine() if family == "nnet" else PenalisedEngine(family)
    setting = Setting({} if family == "nnet" else {"penalty": 0.01})
    assert not engine.cross_predict(data, folds, [setting]).vouched.any()


def test_a_fold_whose_counts_are_all_zero_is_handed_back():
    data = evolve(simulate("poisson", "origin"), y=(np.arange(90) == 0) * 1.0)
    folds = Folds.from_rows(90, np.array_split(np.arange(90), 3))
    found = PenalisedEngine("poisson").cross_predict(data, folds, [Setting({"penalty": 0.05})])
    assert not found.vouched[0, 0]


def test_a_fold_with_no_weight_is_not_vouched_for():
    data = evolve(simulate("gaussian", "plain"), weights=(np.arange(90) < 30) * 1.0)
    folds = Folds.from_rows(90, [np.arange(30), np.arange(30, 90)])
    engine, settings = PenalisedEngine("gaussian"), [Setting({"penalty": 0.1})]
    vouched = assert_vouched_folds_equal_fit(engine, data, folds, settings)
    assert vouched.tolist() == [[False, True]]


@pytest.mark.parametrize("width", [1, 5, 29])
@pytest.mark.parametrize("family", FAMILIES)
def test_identical_rows_get_identical_predictions(family, width):
    data = simulate(family, "wide").select(np.arange(width))
    engine, args = PenalisedEngine(family), {"penalty": 0.1, "mixture": 0}
    model = engine.fit(data, args, 0)
    expected = model.predict(data.take(np.array([3])))
    for order in "CF":
        copies = data.take(np.full(37, 3))
        copies = evolve(copies, x=np.asarray(copies.x, order=order))
        assert (model.predict(copies) == expected).all()
        for values in engine.predict_many(data, copies, CANDIDATES[-3::2], 0):
            assert (values == values[0]).all()
