"""Modern contraception: a tuned tree against a logistic model. The figures are caret's.

Down-sampling draws other rows than R does, so resampled scores have tolerances.
"""

import json

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.analyses.figures import assert_shown, score
from tests.plots.drawing import drawn_text
from tests.support import quietly, shared_csv, shared_path

METRICS = tc.metric_set(tc.roc_auc, tc.sens, tc.spec)
LOGISTIC = tc.logistic_reg().set_event("Modcontra")
TREE = tc.decision_tree(cost_complexity=tc.tune()).set_event("Modcontra")


def caret_rows(name):
    return json.loads(shared_path("splits/dhs.json").read_text())[name]


@pytest.fixture(scope="module")
def split():
    years = pl.col("v012") - pl.col("v012").min()
    age = (5 * years / years.max()).ceil()
    indicators = {
        **{f"region{level}": pl.col("v024") == level for level in (2, 3, 4)},
        **{f"age{level}": age == level for level in (3, 4, 5)},
        **{f"educ{level}": pl.col("v106") == level for level in (1, 2, 3)},
        "rural": pl.col("v025") == 2,
        "wantmore": pl.col("v605").is_in([1, 2]).fill_null(False),
    }
    women = (
        shared_csv("dhs.csv")
        .with_columns(
            modcontra=pl.when(v364=1).then(pl.lit("Modcontra")).otherwise(pl.lit("NoModContra")),
            **{name: flag.cast(pl.Int64) for name, flag in indicators.items()},
        )
        .filter(pl.col("v213") == 0, pl.col("v536") > 0)
        .select("modcontra", *indicators)
    )
    return tc.manual_split(women, training=caret_rows("train"))


def balanced(model, split):
    steps = tc.recipe("modcontra ~ .", data=split.training()).step_downsample("modcontra")
    return tc.workflow(steps, model)


def caret_folds(name, split):
    return tc.manual_rset(split.training(), assessment=caret_rows(name))


@pytest.fixture(scope="module")
def logistic(split):
    return balanced(LOGISTIC, split).fit_resamples(caret_folds("glm_folds", split), metrics=METRICS)


@pytest.fixture(scope="module")
def trees(split):
    grid = {"cost_complexity": [0, 0.0007097232, 0.0033120416, 0.0124201561]}
    folds = caret_folds("tree_folds", split)
    return balanced(TREE, split).tune_grid(folds, grid=grid, metrics=METRICS)


def test_the_women(split):
    assert (split.data.height, split.training().height) == (6805, 5445)
    assert (split.data["modcontra"] == "Modcontra").sum() == 1761


def test_the_logistic_model_resampled(logistic):
    auc, *rates = logistic.collect_metrics()["mean"]
    assert auc == pytest.approx(0.7241, abs=0.005)
    assert rates == pytest.approx([0.639, 0.706], abs=0.02)


def test_the_tree_by_cost_complexity(trees):
    auc = trees.collect_metrics().filter(pl.col(".metric") == "roc_auc")["mean"]
    assert auc.to_list() == pytest.approx([0.7118, 0.7079, 0.6940, 0.6810], abs=0.01)


def test_up_to_twenty_candidates_and_the_best_tree_drawn(split):
    tuned = balanced(TREE, split).tune_grid(caret_folds("tree_folds", split), grid=20)
    # A count of candidates never gives two values of cp that grow the same tree.
    areas = tuned.show_best("roc_auc", n=99)["mean"]
    assert 10 <= len(areas) == areas.n_unique() <= 20
    best = tuned.fit_best("roc_auc")
    assert best.plan.spec.args["cost_complexity"] == tuned.select_best("roc_auc").item(0, 0)
    assert any("educ" in text for text in drawn_text(best.plot_tree()))


def test_the_plain_logistic_model_on_the_test_set(split):
    last = tc.workflow("modcontra ~ .", LOGISTIC).last_fit(split, metrics=tc.roc_auc)
    assert_shown(last.collect_metrics()[".estimate"], "0.7150312")


def test_the_confusion_report():
    counts, yes, no = [214, 288, 138, 720], "Modcontra", "NoModContra"
    truth, estimate = np.repeat([yes, no, yes, no], counts), np.repeat([yes, yes, no, no], counts)
    data = pl.DataFrame({"truth": truth, "estimate": estimate})
    table = tc.conf_mat(data, truth="truth", estimate="estimate", event=yes).summary()
    found = dict(table.select(".metric", ".estimate").rows())
    expected = {
        "accuracy": "0.6868",
        "accuracy_lower": "0.6614",
        "accuracy_upper": "0.7114",
        "no_information_rate": "0.7412",
        "accuracy_p_value": "1",
        "kap": "0.283",
        "mcnemar_p_value": "5.234e-13",
        "sens": "0.6080",
        "spec": "0.7143",
        "ppv": "0.4263",
        "npv": "0.8392",
        "prevalence": "0.2588",
        "detection_rate": "0.1574",
        "detection_prevalence": "0.3691",
        "bal_accuracy": "0.6611",
    }
    assert_shown([found[name] for name in expected], " ".join(expected.values()))


def test_both_held_out_curves(logistic, trees):
    stacked = logistic.collect_predictions(), trees.collect_predictions({"cost_complexity": 0})
    assert [table.height for table in stacked] == [16335, 16335]
    areas = [score(tc.roc_auc, table, "modcontra", ".pred_Modcontra") for table in stacked]
    assert areas == [pytest.approx(0.7232, abs=0.005), pytest.approx(0.7137, abs=0.01)]
    text = " ".join(drawn_text(tc.plot_roc({"logistic": logistic, "tree": trees})))
    assert all(word in text for word in ("logistic", "tree", "Modcontra"))


def test_delong_takes_each_woman_once(logistic, trees):
    def side_by_side(summarize):
        tree = trees.collect_predictions("best", summarize=summarize).sort(".row")
        table = logistic.collect_predictions(summarize=summarize).sort(".row")
        return table.with_columns(tree=tree[".pred_Modcontra"])

    columns = "modcontra", ".pred_Modcontra", "tree"
    with pytest.raises(tc.TidycvError, match="compare"):
        tc.roc_test(side_by_side(False), *columns, event="Modcontra")
    once = side_by_side(True)
    tested = tc.roc_test(once, *columns, event="Modcontra")
    assert once.height == 5445
    assert tested["auc_1"].item() == pytest.approx(score(tc.roc_auc, once, *columns[:2]))


def test_models_are_compared_only_on_the_same_folds(split, logistic, trees):
    with pytest.raises(tc.UsageError, match="folds"):
        tc.compare({"logistic": logistic, "tree": trees}, "roc_auc")
    again = balanced(LOGISTIC, split).fit_resamples(caret_folds("tree_folds", split))
    with quietly():
        assert tc.compare({"logistic": again, "tree": trees}, "roc_auc")["rows"].item() == 5445


def test_the_event_is_not_guessed(split):
    with pytest.raises(tc.UsageError, match="set_event"):
        balanced(tc.logistic_reg(), split).last_fit(split, metrics=METRICS)


def test_down_sampling_lifts_the_probabilities(logistic):
    table = logistic.collect_predictions()
    shares = table[".pred_Modcontra"].mean(), (table["modcontra"] == "Modcontra").mean()
    assert_shown(shares, "0.46 0.259")
    assert "distorted-probabilities" in logistic.audit()["code"]
