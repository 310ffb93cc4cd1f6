"""What every model promises, in every mode, through the public API."""

import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

import tidycv as tc
from tidycv.fitting.catalog import CATALOG


def simulate(n):
    rng = np.random.default_rng(7)
    a, b, group = rng.normal(size=n), rng.normal(size=n), np.arange(n) % 3
    signal = a - b / 2 + group / 2 - 0.5
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "group": np.array(["p", "q", "r"])[group],
            "value": signal + rng.normal(size=n),
            "count": rng.poisson(np.exp(signal / 2)),
            "two": np.where(signal + rng.logistic(size=n) > 0, "yes", "no"),
            "three": np.array(["u", "v", "w"])[np.digitize(signal + rng.logistic(size=n), [-1, 1])],
            "w": rng.integers(0, 4, size=n),
        }
    )


DATA, NEW = simulate(132).head(120), simulate(132).tail(12)
ANY_MODE = {
    "tree": tc.decision_tree(),
    "forest": tc.rand_forest(trees=4),
    "boost": tc.boost_tree(trees=3),
    "neighbors": tc.nearest_neighbor(),
    "null": tc.null_model(),
}
CASES = {
    "lm": (tc.linear_reg(), "value"),
    "gaussian": (tc.linear_reg().set_engine("glm"), "value"),
    "lasso": (tc.linear_reg(penalty=0.05), "value"),
    "logistic": (tc.logistic_reg(), "two"),
    "logistic-lasso": (tc.logistic_reg(penalty=0.02), "two"),
    "poisson": (tc.poisson_reg(), "count"),
    "poisson-lasso": (tc.poisson_reg(penalty=0.02), "count"),
    "multinom": (tc.multinom_reg(), "three"),
    "multinom-lasso": (tc.multinom_reg(penalty=0.02), "three"),
    "sklearn-value": (tc.sklearn_model(ExtraTreesRegressor(3)), "value"),
    "sklearn-three": (tc.sklearn_model(LogisticRegression(tol=1e-10)), "three"),
    **{f"{name}-{y}": (ANY_MODE[name], y) for name in ANY_MODE for y in ("value", "two", "three")},
}
# These draw rows or cut points, so row order is part of their randomness.
RANDOM = ("forest", "sklearn-value")
TAKES_MISSING = ("tree", "forest", "boost", "sklearn-value")

pytestmark = pytest.mark.parametrize("case", CASES)


def model(case):
    spec, outcome = CASES[case]
    return tc.workflow(f"{outcome} ~ a + b + group", spec)


@cache
def fitted(case):
    return model(case).fit(DATA)


def levels(case):
    outcome = DATA[CASES[case][1]]
    return [] if outcome.dtype.is_numeric() else sorted(set(outcome))


def predicted(fit, data=NEW):
    return fit.augment(data).select(pl.selectors.starts_with(".pred"))


def assert_close(first, second):
    assert_frame_equal(first, second, rel_tol=1e-5, abs_tol=1e-6)


def test_the_cases_cover_every_engine_of_the_model(case):
    kind = CASES[case][0].kind
    assert {spec.model for spec, _ in CASES.values()} >= set(CATALOG)
    assert {spec.engine for spec, _ in CASES.values() if spec.kind is kind} == set(
        kind.engines.values()
    )


def test_shapes_and_types(case):
    fit, new = fitted(case), NEW.select("a", "b", "group")
    schemas = {"numeric": {".pred": pl.Float64}}
    if levels(case):
        shares = {f".pred_{level}": pl.Float64 for level in levels(case)}
        schemas = {"class": {".pred_class": pl.String}, "prob": shares}
        np.testing.assert_allclose(fit.predict(new, "prob").sum_horizontal(), 1)
    assert fit.predict(new).schema == next(iter(schemas.values()))
    for kind, schema in schemas.items():
        whole = fit.predict(new, kind)
        assert (whole.schema, whole.drop_nulls().drop_nans().height) == (schema, 12)
        assert_frame_equal(fit.predict(new.clear(), kind), whole.clear())
        assert_close(fit.predict(new[5], kind), whole[5])
    with pytest.raises(tc.UsageError, match="does not apply"):
        fit.predict(new, "numeric" if levels(case) else "prob")


def test_missing_values_in_new_rows(case):
    gaps = NEW.with_columns(a=NEW["a"].clone().scatter([1, 2], pl.Series([None, np.nan])))
    gaps = gaps.with_columns(group=NEW["group"].clone().scatter(3, None))
    found, whole = predicted(fitted(case), gaps), predicted(fitted(case))
    assert_close(found[4:], whole[4:])
    if not case.startswith("null"):
        expected = 0 if case.startswith(TAKES_MISSING) else 3
        assert set(found.null_count().row(0)) == {expected}


def test_missing_values_in_training_rows(case):
    outcome = CASES[case][1]
    blanks = DATA.head(3).with_columns(pl.lit(None, DATA.schema[outcome]).alias(outcome))
    fit = model(case).fit(pl.concat([DATA, blanks]))
    assert "120 used of 123" in repr(fit)
    assert_close(predicted(fit), predicted(fitted(case)))
    fit = model(case).fit(DATA.with_columns(a=DATA["a"].clone().scatter(0, None)))
    if not case.startswith("null"):
        assert f"{120 if case.startswith(TAKES_MISSING) else 119} used of 120" in repr(fit)


def test_a_novel_level_predicts_null(case):
    novel = NEW.with_columns(group=NEW["group"].clone().scatter(0, "s"))
    with pytest.warns(tc.TidycvWarning, match="novel-level.*'group'"):
        found = predicted(fitted(case), novel)
    assert set(found.row(0)) == {None}
    assert_close(found[1:], predicted(fitted(case))[1:])


def test_row_and_column_order(case):
    def turned(data):
        return data.reverse().select(data.columns[::-1])

    expected = predicted(fitted(case))
    assert_close(predicted(fitted(case), turned(NEW)).reverse(), expected)
    data = turned(DATA).reverse() if case.startswith(RANDOM) else turned(DATA)
    assert_close(predicted(model(case).fit(data)), expected)


@pytest.mark.parametrize("kind", ["frequency", "precision", "sampling"])
def test_weights_reach_the_fit_and_zero_drops_a_row(case, kind):
    weighted = model(case).add_case_weights("w", kind)
    found, kept = predicted(weighted.fit(DATA)), DATA.filter(pl.col("w") > 0)
    assert_close(found, predicted(weighted.fit(kept)))
    assert not found.equals(predicted(model(case).fit(kept)))


def test_frequency_weights_equal_repeated_rows(case):
    repeated = DATA[np.repeat(np.arange(DATA.height), DATA["w"])]
    weighted = model(case).add_case_weights("w", "frequency").fit(DATA)
    assert_close(predicted(weighted), predicted(model(case).fit(repeated)))


def test_seeds(case):
    first, again, other = (predicted(model(case).fit(DATA, seed=seed)) for seed in (1, 1, 2))
    assert first.equals(again)
    assert first.equals(other) != case.startswith(RANDOM)


def test_reprs_and_pickles(case):
    fit = fitted(case)
    copy = pickle.loads(pickle.dumps(fit))
    assert predicted(copy).equals(predicted(fit))
    assert repr(copy) == repr(fit)
    assert " at 0x" not in repr(fit) + fit._repr_html_() + repr(fit.summary())
    assert repr(pickle.loads(pickle.dumps(model(case)))) == repr(model(case))


def test_shortcuts_equal_the_plain_loop(case):
    folds = tc.vfold_cv(DATA, v=3, seed=1)
    metrics = "brier_class" if levels(case) else "rmse"
    quick, plain = (
        model(case).fit_resamples(folds, metrics=metrics, control=tc.control_resamples(shortcuts))
        for shortcuts in (True, False)
    )
    assert_close(quick.collect_predictions(), plain.collect_predictions())
    assert_close(quick.collect_metrics(), plain.collect_metrics())
    assert_frame_equal(quick.collect_notes(), plain.collect_notes())
