import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import PoissonRegressor, RidgeClassifier

import tidycv as tc
from tests.parallel.runs import stopping_after
from tests.plots.drawing import drawn_text
from tests.support import quietly, r_answers

BIRDS = tc.datasets.penguins().drop_nulls()
FOLDS = tc.vfold_cv(BIRDS, v=5, seed=tc.r_seed(1))
FORMULAS = {
    "size": "body_mass_g ~ flipper_length_mm",
    "both": "body_mass_g ~ flipper_length_mm + sex",
}
MODELS = {"lm": tc.linear_reg(), "tree": tc.decision_tree(tree_depth=tc.tune())}
SET = tc.workflow_set(FORMULAS, MODELS)
LINE = SET["size_lm"]


@pytest.fixture(scope="module")
def mapped():
    return SET.option_add("size_tree", grid={"tree_depth": [1]}).workflow_map(
        resamples=FOLDS, grid={"tree_depth": [1, 3]}
    )


def test_tables_equal_workflowsets():
    models = tc.workflow_set(FORMULAS, {"lm": tc.linear_reg(), "mean": tc.null_model()})
    models = tc.as_workflow_set({k: models[k] for k in models if k != "both_mean"})
    results = tc.workflow_map(models, "fit_resamples", resamples=FOLDS, metrics=["mae", "rmse"])
    tables = {"metrics": results.collect_metrics(), "ranks": tc.rank_results(results, "rmse")}
    for name, found in tables.items():
        expected = pl.DataFrame(r_answers("get_started")["sets"][name])
        assert found.columns == expected.columns
        assert_frame_equal(found.drop(".config"), expected.drop(".config"), rel_tol=1e-9)


def test_pairs_and_ids():
    assert list(SET) == ["size_lm", "size_tree", "both_lm", "both_tree"]
    assert list(tc.workflow_set(FORMULAS, MODELS, cross=False)) == ["size_lm", "both_tree"]
    assert list(tc.as_workflow_set(line=LINE)) == ["line"]
    assert "nothing" not in SET


def test_each_workflow_gets_what_it_would_get_alone(mapped):
    alone = SET["both_tree"].tune_grid(FOLDS, grid={"tree_depth": [1, 3]})
    found = mapped.extract_workflow_set_result("both_tree")
    assert_frame_equal(found.collect_metrics(), alone.collect_metrics())
    assert mapped["size_tree"].collect_metrics()["tree_depth"].to_list() == [1, 1]
    assert mapped.extract_workflow("both_tree") is SET["both_tree"]
    assert mapped.collect_predictions().height == 5 * BIRDS.height
    assert mapped.collect_predictions(select_best=True).height == 4 * BIRDS.height


def test_a_stream_seeds_every_workflow_alike():
    forest = LINE.update_model(tc.rand_forest(trees=3))
    results = tc.as_workflow_set(a=forest, b=forest).workflow_map(
        resamples=FOLDS, seed=np.random.default_rng(1)
    )
    assert_frame_equal(results["a"].collect_metrics(), results["b"].collect_metrics())


@pytest.mark.parametrize(("metric", "descending"), [("rmse", False), (tc.rsq, True)])
def test_ranks_follow_the_metric(mapped, metric, descending):
    name = getattr(metric, "name", metric)
    scores = mapped.collect_metrics().filter(pl.col(".metric") == name)
    expected = scores.sort("mean", descending=descending, maintain_order=True)
    ranked = mapped.rank_results(metric).filter(pl.col(".metric") == name)
    assert_frame_equal(ranked.select("wflow_id", "mean"), expected.select("wflow_id", "mean"))
    assert ranked["rank"].to_list() == [1, 2, 3, 4, 5]
    best = mapped.rank_results(metric, select_best=True)["wflow_id"].to_list()[::2]
    assert best == expected["wflow_id"].unique(maintain_order=True).to_list()
    assert_frame_equal(
        mapped.fit_best(metric).predict(BIRDS), mapped[best[0]].fit_best(metric).predict(BIRDS)
    )


def hard_rows():
    """`poor` is a worse predictor than `good`, but is missing wherever `y` is wild."""
    rng = np.random.default_rng(1)
    good, wild = rng.normal(size=100), np.arange(100) % 5 == 0
    y = good + wild * np.where(np.arange(100) % 2, 4, -4)
    poor = np.where(wild, np.nan, good + rng.normal(size=100))
    models = tc.workflow_set({"poor": "y ~ poor", "good": "y ~ good"}, {"lm": tc.linear_reg()})
    return models, pl.DataFrame({"y": y, "good": good, "poor": poor})


@pytest.mark.parametrize("pooled", [False, True])
def test_dropping_hard_rows_cannot_win(pooled):
    models, data = hard_rows()
    folds = tc.loo_cv(data) if pooled else tc.vfold_cv(data, v=4, seed=1)
    with pytest.warns(tc.TidycvWarning, match="common-rows.*20 held-out rows"):
        results = models.workflow_map(resamples=folds, metrics="mae")
    poor, good = (run.collect_metrics()["mean"][0] for run in results.values())
    assert poor < good
    easy = results["good_lm"].collect_predictions().filter(pl.col(".row") % 5 != 0)
    errors = easy.group_by("id").agg(error=(pl.col("y") - pl.col(".pred")).abs().mean())
    ranked = results.rank_results()
    assert ranked["wflow_id"].to_list() == ["good_lm", "poor_lm"]
    assert ranked["mean"].to_list() == pytest.approx([errors["error"].mean(), poor])
    assert results.collect_metrics()["mean"].to_list() == ranked["mean"].reverse().to_list()
    assert "on the 80 of 100 held-out rows" in repr(results)
    assert results.fit_best().tidy()["term"][1] == "good"


def test_unsaved_predictions_rank_only_if_no_row_was_lost():
    models, data = hard_rows()
    unsaved = tc.control_resamples(save_pred=False)
    with pytest.warns(tc.TidycvWarning, match="common-rows.*its own rows"):
        results = models.workflow_map(resamples=tc.vfold_cv(data, v=4, seed=1), control=unsaved)
    assert "2 workflows" in repr(results)
    with pytest.raises(tc.UsageError, match="save_pred=False"):
        results.rank_results()
    assert SET.workflow_map(resamples=FOLDS, grid=2, control=unsaved).rank_results().height == 12


def test_a_failing_workflow_loses_nothing_else():
    data = pl.DataFrame({"x": range(12), "y": [-1.0, 4, 2, -5, 3, 9, 1, 4, 8, -2, 6, 7]})
    folds = tc.manual_rset(data, assessment=np.arange(12).reshape(3, 4))
    models = {"bad": tc.sklearn_model(PoissonRegressor()), "lm": tc.linear_reg()}
    with pytest.warns(tc.TidycvWarning, match="workflow-failed.*'f_bad'"):
        results = tc.workflow_set({"f": "y ~ x"}, models).workflow_map(resamples=folds)
    assert list(results) == ["f_lm"]
    assert results.collect_notes().select("wflow_id", "code").rows() == [
        ("f_bad", "workflow-failed")
    ]
    assert "Failed: 'f_bad'" in repr(results)
    with pytest.raises(tc.UsageError, match="'f_bad' has no results"):
        results["f_bad"]
    with pytest.raises(tc.FitError, match="Every workflow failed"):
        tc.as_workflow_set(bad=results.extract_workflow("f_bad")).workflow_map(resamples=folds)


def test_a_stopped_set_keeps_its_finished_workflows():
    def press_ctrl_c(fit):
        raise KeyboardInterrupt

    control = tc.control_resamples(extract=press_ctrl_c, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        SET.option_add("both_lm", control=control).workflow_map(resamples=FOLDS, grid=2)
    assert list(tc.interrupted_results()) == ["size_lm", "size_tree"]
    assert tc.interrupted_results().collect_notes()["code"].to_list() == ["interrupted"]


@pytest.mark.parametrize("verb", ["tune_grid", "tune_race"])
def test_a_stopped_set_keeps_the_folds_of_the_workflow_in_progress(verb):
    control = stopping_after(4)
    models = SET.option_add("size_tree", control=control)
    with pytest.raises(KeyboardInterrupt):
        models.workflow_map(
            verb, resamples=tc.vfold_cv(BIRDS, v=4, seed=1), grid={"tree_depth": [1, 2]}
        )
    kept = tc.interrupted_results()
    ranked = kept.rank_results(select_best=True).filter(pl.col(".metric") == "rmse")
    assert ranked.select("wflow_id", "n").rows() == [("size_lm", 4), ("size_tree", 2)]
    assert "after 1 of 4 workflows" in kept.collect_notes()["message"][-1]


def test_a_parameter_may_share_its_name_with_the_outcome():
    data = BIRDS.rename({"body_mass_g": "depth"})
    tree = tc.decision_tree(tree_depth=tc.tune("depth"))
    results = tc.workflow_set({"f": "depth ~ island"}, {"tree": tree}).workflow_map(
        resamples=tc.vfold_cv(data, v=3, seed=1), grid={"depth": [1]}
    )
    assert results.collect_predictions()["depth"].equals(data["depth"])


def test_a_workflow_that_lacks_a_fold_ranks_last():
    data = pl.DataFrame({"x": range(12), "y": [-1.0, *np.exp(np.arange(1, 12) / 4)]})
    folds = tc.manual_rset(data, assessment=[[0, 5], [3, 8], [4, 11]])
    models = {"part": tc.sklearn_model(PoissonRegressor()), "mean": tc.null_model()}
    with quietly():
        results = tc.workflow_set({"f": "y ~ x"}, models).workflow_map(
            resamples=folds, metrics="mae"
        )
    ranked = results.rank_results()
    assert ranked.select("wflow_id", "n").rows() == [("f_mean", 3), ("f_part", 1)]
    assert ranked["mean"][1] < ranked["mean"][0]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (LINE.update_formula("body_mass_g ~ flipper"), "In the workflow 'other'.*'flipper'"),
        (LINE.update_formula("log(body_mass_g) ~ sex"), "same scale"),
        (LINE.add_case_weights("year", "precision"), "different case weights"),
        (LINE.update_model(tc.decision_tree(min_n=-1)), "In the workflow 'other'.*min_n"),
        (
            LINE.update_recipe(tc.recipe("body_mass_g ~ sex", BIRDS).step_log("sex")),
            "In the workflow 'other'.*step_log",
        ),
    ],
)
def test_all_are_checked_before_any_is_fitted(other, message):
    fits = []
    with pytest.raises(tc.TidycvError, match=message):
        tc.as_workflow_set(first=LINE, other=other).workflow_map(
            resamples=FOLDS, control=tc.control_resamples(extract=fits.append)
        )
    assert not fits


def test_classifiers_share_their_default_metrics_and_their_event():
    models = {"glm": tc.logistic_reg(), "hard": tc.sklearn_model(RidgeClassifier())}
    formula = {"f": "sex ~ body_mass_g"}
    results = tc.workflow_set(formula, models).workflow_map(resamples=FOLDS)
    assert results.rank_results()[".metric"].to_list() == ["accuracy"] * 2
    events = {level: tc.logistic_reg().set_event(level) for level in ("male", "female")}
    with pytest.raises(tc.UsageError, match="different classes as the event"):
        tc.workflow_set(formula, events).workflow_map(resamples=FOLDS)


def test_a_raced_set_ranks_only_finishers():
    grid = {"tree_depth": [1, 3]}
    results = SET.option_add(burn_in=4).workflow_map("tune_race", resamples=FOLDS, grid=grid)
    assert results["both_tree"].collect_race()["folds"].to_list() == [4, 5]
    assert set(results.rank_results()["n"]) == {5}


def test_a_mapped_set_is_a_dict_of_results(mapped):
    with pytest.warns(tc.TidycvWarning, match="selection-bias"):
        tables = [tc.compare(dict(mapped), "rmse"), tc.compare(mapped, "rmse"), mapped.compare()]
    assert tables[0].height == 6
    assert all(table.equals(tables[0]) for table in tables)


def test_the_plot_names_each_candidate(mapped):
    text = drawn_text(tc.autoplot(mapped, metric="rmse", select_best=True))
    assert set(SET) <= set(text)
    assert "rsq" not in text
    assert mapped.autoplot().data["name"].nunique() == 5


def test_reprs_and_pickles(mapped):
    for original in (SET, mapped):
        assert repr(pickle.loads(pickle.dumps(original))) == repr(original)
        assert "both_tree" in original._repr_html_()
    assert "<script>" not in tc.as_workflow_set({"<script>": LINE})._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tc.workflow_set(list(FORMULAS.values()), MODELS), "dict with a name for each"),
        (lambda: tc.workflow_set(MODELS, FORMULAS), "In the workflow 'lm_size'"),
        (lambda: tc.workflow_set(FORMULAS, {**MODELS, "c": LINE.spec}, False), "cross=False"),
        (
            lambda: tc.workflow_set(
                dict.fromkeys(["a", "a_b"], "y ~ x"), dict.fromkeys(["b_c", "c"], LINE.spec)
            ),
            "'a_b_c'",
        ),
        (lambda: tc.as_workflow_set({"a": tc.workflow()}), "needs a model"),
        (lambda: tc.as_workflow_set({}), "dict with a name for each"),
        (lambda: SET.option_add("size_tre", grid=3), "Did you mean 'size_tree'"),
        (lambda: SET.option_add("size_lm", grid=3), "takes no grid"),
        (lambda: SET.option_add(grids=3), "Did you mean 'grid'"),
        (lambda: SET.workflow_map("tune_bayes", resamples=FOLDS), "`fn` must be one of"),
        (lambda: SET.workflow_map("fit_resamples", resamples=FOLDS), "'size_tree'.*tune"),
        (lambda: SET.workflow_map(resamples=BIRDS), "`resamples` must be"),
        (lambda: tc.rank_results(SET), "workflow_map"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tc.UsageError, match=message):
        call()
