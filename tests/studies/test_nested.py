import pickle

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.support import quietly
from tidycv.resampling import inner_resamples
from tidycv.studies import nesting

SWISS = tc.datasets.swiss()
LASSO = tc.workflow("Fertility ~ Education + Catholic", tc.linear_reg(penalty=tc.tune()))
PENALTIES = {"penalty": [0.01, 1.0, 3.0, 50.0]}
SERIAL = tc.control_resamples(n_jobs=1)


def noise(seed, rows=60, columns=4):
    generator = np.random.default_rng(seed)
    frame = pl.DataFrame({f"x{at}": generator.normal(size=rows) for at in range(columns)})
    return frame.with_columns(y=generator.permutation(np.arange(rows) % 2))


def test_each_fold_is_tuned_and_fitted_as_by_hand():
    outer = tc.vfold_cv(SWISS, v=3, seed=1)
    nested = LASSO.tune_nested(outer, inner=4, grid=PENALTIES, metrics="rmse")
    held, own = (
        nested.collect_metrics(False, on)[".estimate"] for on in ("assessment", "analysis")
    )
    for fold, split in enumerate(outer):
        inner = inner_resamples(outer, fold, 4)
        best = LASSO.tune_grid(inner, grid=PENALTIES, metrics="rmse").show_best(n=1)
        assert nested.collect_choices().row(fold) == pytest.approx(
            (f"Fold{fold + 1}", best["penalty"][0], "rmse", best["mean"][0])
        )
        fit = LASSO.finalize(best).fit(split.analysis())
        for found, rows in ((held, split.assessment()), (own, split.analysis())):
            errors = (rows["Fertility"] - fit.predict(rows)[".pred"]).to_numpy()
            assert found[fold] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_the_plain_winner_beats_chance_on_noise_and_the_nested_one_does_not():
    model = tc.workflow("y ~ .", tc.nearest_neighbor(neighbors=tc.tune()).set_event(1))
    model = model.update_model(model.spec.set_args(weight_func="rectangular"))
    options = {"grid": {"neighbors": range(1, 51)}, "metrics": "roc_auc", "control": SERIAL}
    plain, nested = [], []
    for seed in range(12):
        folds = tc.vfold_cv(noise(seed, rows=120), v=4, strata="y", seed=seed)
        plain.append(model.tune_grid(folds, **options).show_best()["mean"][0])
        nested.append(model.tune_nested(folds, inner=3, **options).collect_metrics()["mean"][0])
    assert np.mean(plain) - 2 * np.std(plain, ddof=1) / np.sqrt(12) > 0.5
    assert abs(np.mean(nested) - 0.5) < 2 * np.std(nested, ddof=1) / np.sqrt(12)


NUMBERED = SWISS.with_columns(row=np.arange(47), site=np.arange(47) % 12)


@pytest.mark.parametrize(
    ("outer", "unit"),
    [
        (tc.group_vfold_cv(NUMBERED, "site", v=3, seed=1), "site"),
        (tc.bootstraps(NUMBERED, 3, seed=1), "row"),
        (tc.rolling_origin(NUMBERED, initial=32, assess=5, skip=4), "row"),
    ],
)
def test_nothing_leaks_into_or_across_inner_folds(outer, unit, monkeypatch):
    jobs, run = [], nesting.run_job
    monkeypatch.setattr(nesting, "run_job", lambda job: jobs.append(job) or run(job))
    LASSO.tune_nested(outer, inner=3, grid=PENALTIES, metrics="rmse", control=SERIAL)
    for split, job in zip(outer, jobs, strict=True):
        assert job.task.frame.equals(split.analysis())
        for inner in job.resamples:
            assert not set(inner.analysis()[unit]) & set(inner.assessment()[unit])
            if outer.ordered:
                assert inner.analysis()["row"].max() < inner.assessment()["row"].min()


def test_a_data_driven_grid_ignores_the_outer_assessment_rows():
    tree = tc.decision_tree(cost_complexity=tc.tune(), min_n=5)
    model = tc.workflow("Fertility ~ Education + Catholic", tree)
    spoiled = SWISS.with_columns(Fertility=SWISS["Fertility"].scatter(range(10), 1e4))
    first, second = (
        model.tune_nested(tc.manual_rset(data, assessment=[range(10)]), metrics="rmse", seed=1)
        for data in (SWISS, spoiled)
    )
    assert first.collect_choices().equals(second.collect_choices())
    assert first.collect_predictions()[".pred"].equals(second.collect_predictions()[".pred"])


def test_each_fold_classifies_with_its_own_threshold():
    spec = tc.logistic_reg().set_threshold(tc.tune())
    nested = tc.workflow("y ~ x0", spec).tune_nested(
        tc.vfold_cv(noise(2), v=5, strata="y", seed=1),
        grid={"threshold": [0.4, 0.45, 0.55, 0.6]},
        metrics="accuracy",
    )
    both = nested.collect_predictions().join(nested.collect_choices(), on="id")
    assert both["threshold"].n_unique() > 1
    assert ((both[".pred_1"] >= both["threshold"]) == (both[".pred_class"] == 1)).all()


def test_a_failing_outer_fold_loses_nothing_else():
    outer = tc.rolling_origin(SWISS, initial=3, assess=10, skip=14)
    with pytest.warns(tc.TidycvWarning, match="fold-failed"):
        nested = LASSO.tune_nested(outer, inner=3, grid=PENALTIES, metrics="rmse")
    assert nested.collect_choices()["id"].to_list() == ["Slice2", "Slice3"]
    assert nested.collect_metrics()["n"][0] == 2
    assert nested.collect_notes().filter(code="fold-failed")["id"].to_list() == ["Slice1"]
    assert nested.fit_best().predict(SWISS).height == 47


def test_inner_notes_are_kept():
    data = SWISS.with_columns(kind=pl.Series(["rare"] + ["a", "b"] * 23))
    with quietly():
        nested = LASSO.update_formula("Fertility ~ Education + kind").tune_nested(
            tc.manual_rset(data, assessment=[range(30, 47)]), grid=PENALTIES, metrics="rmse"
        )
    notes = nested.collect_notes().filter(code="novel-level")
    assert notes["message"][0].startswith("While tuning on inner folds")


def test_nested_results_work_as_results_do():
    outer = tc.vfold_cv(SWISS, v=3, seed=1)
    nested = LASSO.tune_nested(
        outer,
        inner=lambda data, seed: tc.mc_cv(data, times=3, seed=seed),
        grid={"penalty": [1, 99]},
    )
    nested = pickle.loads(pickle.dumps(nested))
    final = LASSO.finalize({"penalty": 1})
    assert "Fold3" in repr(nested)
    assert nested.fit_best().predict(SWISS).equals(final.fit(SWISS).predict(SWISS))
    plain = final.fit_resamples(outer)
    assert nested.conf_int()[".lower"].to_list() == pytest.approx(plain.conf_int()[".lower"])
    assert tc.compare({"a": nested, "b": plain}, "rmse")["difference"][0] == pytest.approx(0)
    assert nested.permutation_importance().equals(plain.permutation_importance())
    assert nested.audit().is_empty()
    for refused in (
        nested.select_best,
        nested.select_by_pct_loss,
        lambda: nested.fit_best(parameters={"penalty": 1}),
        lambda: nested.conf_int(method="nested"),
    ):
        with pytest.raises(tc.UsageError, match="outer fold"):
            refused()


@pytest.mark.parametrize("inner", [1, 500, "five", tc.vfold_cv(SWISS, seed=1), tc.vfold_cv])
def test_a_bad_inner_is_an_error_of_the_call(inner):
    outer = tc.group_vfold_cv(NUMBERED, "site", v=3, seed=1)
    with pytest.raises(tc.UsageError, match="`inner`"):
        LASSO.tune_nested(outer, inner=inner, grid=PENALTIES)
