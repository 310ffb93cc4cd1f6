import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import tidycv as tc
from tests.inference.runs import errors, fold_scores, limits, lm, logistic, simulated
from tests.support import quietly, shared_csv

DATA = simulated()
FOLDS = tc.vfold_cv(DATA, v=5, repeats=2, seed=1)


def runs_of(folds, *formulas):
    return {formula: lm(formula).fit_resamples(folds) for formula in formulas}


def test_pairs_get_the_corrected_test_with_holms_adjustment():
    runs = runs_of(FOLDS, "y ~ x", "y ~ z", "y ~ x + z")
    table, plain = tc.compare(runs, level=0.9), []
    columns = "model_1 model_2 .metric difference .lower .upper p.value rows"
    assert table.columns == columns.split()
    for row, (one, two) in enumerate(table.select("model_1", "model_2").rows()):
        gaps = fold_scores(runs[one], "rmse") - fold_scores(runs[two], "rmse")
        error = np.sqrt((1 / 10 + 1 / 4) * gaps.var(ddof=1))
        assert limits(table, row) == pytest.approx(stats.t.interval(0.9, 9, gaps.mean(), error))
        plain.append(2 * stats.t.sf(abs(gaps.mean()) / error, 9))
    assert table["p.value"].to_list() == pytest.approx(multipletests(plain, method="holm")[1])
    assert table["rows"].to_list() == [60, 60, 60]
    assert len(tc.plot_comparison(table).data) == 3


def test_dropping_hard_rows_cannot_win():
    data = DATA.with_columns(z=pl.when(pl.col("y").abs() < 1.5).then("z"))
    runs = runs_of(tc.vfold_cv(data, v=3, seed=1), "y ~ x", "y ~ z")
    easy = np.flatnonzero(data["z"].is_not_null()).tolist()
    scores = [
        tc.mae(run.collect_predictions().filter(pl.col(".row").is_in(easy)), "y", by="id")
        for run in runs.values()
    ]
    table = tc.compare(runs, tc.mae)
    assert table["rows"][0] == len(easy)
    assert table["difference"][0] == pytest.approx(
        (scores[0][".estimate"] - scores[1][".estimate"]).mean()
    )


def test_the_mercury_models_meet_on_505_rows():
    data = shared_csv("mercury.csv")
    scaled = {"assets_sc": pl.col("SESassets"), "form_min_sc": pl.col("FM_buffer")}
    data = (
        data.with_columns(**{name: (x - x.mean()) / x.std() for name, x in scaled.items()})
        .with_columns(male=pl.col("sex") == 1, an_int=pl.col("assets_sc") * pl.col("native"))
        .filter(pl.col("withinid") == 1)
    )
    train = tc.initial_split(data, seed=tc.r_seed(99999)).training()
    runs = runs_of(
        tc.vfold_cv(train, v=5, seed=tc.r_seed(345)),
        "lhairHg ~ assets_sc + native + form_min_sc + male + age + urban + an_int",
        "lhairHg ~ assets_sc + native + age",
    )
    assert [run.collect_rows()["scored"].sum() for run in runs.values()] == [505, 512]
    assert tc.compare(runs, "rmse")["rows"][0] == 505


def test_leave_one_out_is_the_paired_t_test_of_the_losses():
    runs = runs_of(tc.loo_cv(DATA), "y ~ x", "y ~ z")
    one, two = (errors(run) ** 2 for run in runs.values())
    expected, table = stats.ttest_rel(one, two), tc.compare(runs, tc.metric_set(tc.mse, tc.rmse))
    assert limits(table) == pytest.approx(tuple(expected.confidence_interval()))
    assert table["p.value"][0] == pytest.approx(expected.pvalue)
    error = stats.sem(one / np.sqrt(one.mean()) - two / np.sqrt(two.mean())) / 2
    centre = np.sqrt(one.mean()) - np.sqrt(two.mean())
    assert limits(table, 1) == pytest.approx(stats.t.interval(0.95, 59, centre, error))
    with pytest.warns(tc.TidycvWarning, match="not a mean of row losses"):
        assert tc.compare(runs, "rsq_trad")["p.value"][0] is None


def test_a_test_sets_aucs_differ_much_as_delong_says():
    split = tc.initial_split(simulated(600), 0.5, seed=1)
    runs = {name: logistic(f"sick ~ {name}").last_fit(split) for name in "xz"}
    both = pl.DataFrame(
        {name: run.collect_predictions()[".pred_yes"] for name, run in runs.items()}
    )
    delong = tc.roc_test(both.with_columns(split.testing()["sick"]), "sick", "x", "z")
    expected = delong.select("conf.low", "conf.high").row(0)
    assert limits(tc.compare(runs, "roc_auc")) == pytest.approx(expected, abs=0.01)


def test_two_spellings_of_one_model_do_not_differ():
    table = tc.compare(runs_of(FOLDS, "y ~ x + z", "y ~ scale(z) + I(3 * x)"))
    assert table.select("difference", ".lower", ".upper", "p.value").row(0) == (0, 0, 0, 1)


def test_rows_may_stand_in_any_order_inside_a_fold():
    rows = [np.arange(start, 60, 3) for start in range(3)]
    folds = [tc.manual_rset(DATA, assessment=[each[::step] for each in rows]) for step in (1, -1)]
    table = tc.compare({step: lm().fit_resamples(each) for step, each in enumerate(folds)})
    assert table["difference"][0] == 0


def test_candidates_meet_the_best_which_stands_for_them_all():
    workflow = tc.workflow("y ~ x", tc.nearest_neighbor(neighbors=tc.tune()))
    tuned = workflow.tune_grid(FOLDS, grid={"neighbors": [1, 3, 15]})
    ranked, table = tuned.show_best(), tuned.compare()
    assert table["model_1"].to_list() == ranked[".config"][1:].to_list()
    assert set(table["model_2"]) == {ranked[".config"][0]}
    assert table["difference"].to_list() == pytest.approx(
        list(ranked["mean"][1:] - ranked["mean"][0])
    )
    plain = lm().fit_resamples(FOLDS)
    with pytest.warns(tc.TidycvWarning, match="flatters"):
        table = tc.compare({"knn": tuned, "lm": plain})
    assert table["difference"][0] == pytest.approx(
        ranked["mean"][0] - plain.collect_metrics()["mean"][0]
    )


@pytest.mark.parametrize(
    ("workflow", "folds", "message"),
    [
        (lm(), tc.vfold_cv(DATA, v=5, repeats=2, seed=2), "different folds"),
        (lm(), tc.vfold_cv(DATA.with_columns(-pl.col("x")), v=5, repeats=2, seed=1), "'x' differs"),
        (lm("z ~ x"), FOLDS, "different outcomes"),
        (lm(tc.recipe("y ~ x", DATA).step_log("y", offset=9)), FOLDS, "different scales"),
        (lm().add_case_weights("w", "frequency"), FOLDS, "different case weights"),
    ],
)
def test_unlike_runs_are_refused(workflow, folds, message):
    with pytest.raises(tc.UsageError, match=message):
        tc.compare({"a": lm().fit_resamples(FOLDS), "b": workflow.fit_resamples(folds)})


def test_conflicting_events_are_refused():
    specs = {level: tc.logistic_reg().set_event(level) for level in ("yes", "no")}
    with quietly():
        runs = {
            name: tc.workflow("sick ~ x", spec).fit_resamples(FOLDS) for name, spec in specs.items()
        }
    with pytest.raises(tc.UsageError, match="set_event"):
        tc.compare(runs)


def test_it_needs_several_runs():
    results = lm().fit_resamples(FOLDS)
    for given in (results, {"a": results}, [results, results], {"a": results, "b": 1}):
        with pytest.raises(tc.UsageError, match="results|two models"):
            tc.compare(given)


def test_leave_one_out_of_a_tree_has_no_default_interval():
    folds = tc.loo_cv(DATA)
    tree = tc.workflow("y ~ x", tc.decision_tree()).fit_resamples(folds)
    assert tree.conf_int().select(".lower", ".method").row(0) == (
        None,
        "none: a tree needs v-fold resamples",
    )
    assert tree.conf_int(method="nested", times=1)[".lower"][0] is not None
    with pytest.warns(tc.TidycvWarning, match="no-interval"):
        table = tc.compare({"tree": tree, "lm": lm().fit_resamples(folds)})
    assert table["p.value"].is_null().all()
