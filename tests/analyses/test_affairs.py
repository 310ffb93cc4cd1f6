"""Extramarital affairs: shrinkage on a test set, and a leak. The figures are R's."""

import polars as pl
import pytest

import tidycv as tc
from tests.analyses.figures import assert_shown, score
from tests.support import quietly

AFFAIRS = tc.datasets.affairs().with_columns(
    rootAffair=pl.col("nbaffairs").sqrt().floor(),
    affairYN=(pl.col("nbaffairs") > 0).cast(pl.Int64),
)
SPLIT = tc.initial_split(AFFAIRS, prop=0.601, seed=tc.r_seed(33458))
LINEAR = tc.workflow("rootAffair ~ . - nbaffairs - affairYN", tc.linear_reg())
LEAKY = tc.workflow("affairYN ~ .", tc.logistic_reg())
LOGISTIC = LEAKY.update_formula("affairYN ~ . - nbaffairs - rootAffair")


def test_the_linear_model():
    assert SPLIT.training().height == 361
    fit = LINEAR.fit(SPLIT.training())
    terms = fit.tidy().rows_by_key("term", unique=True)
    estimates = [terms[name][0] for name in ("(Intercept)", "sexmale", "childyes", "rate")]
    assert_shown([*estimates, terms["rate"][1]], "1.974758 -0.045067 0.027497 -0.265213 0.042161")
    residuals = fit.diagnostics()[".resid"]
    quartiles = [residuals.quantile(share / 4, "linear") for share in range(5)]
    assert_shown(quartiles, "-1.6655 -0.4923 -0.2180 0.1444 2.7592")
    overall = fit.glance().select("sigma", "df.residual", "statistic", "p.value").row(0)
    assert_shown(overall, "0.8224 352 9.549 5.595e-12")


def test_shrinkage():
    table = LINEAR.last_fit(SPLIT, metrics=tc.metric_set(tc.rsq_trad, tc.rsq)).shrinkage()
    assert_shown([table["training"][0], *table["testing"]], "0.1783303 0.003453435 0.0519586")


def test_the_leak_separates_and_is_named():
    with pytest.warns(tc.TidycvWarning, match="separation") as caught:
        fit = LEAKY.fit(SPLIT.training())
    assert_shown(fit.glance()["null.deviance"], "409.81")
    with quietly():
        findings = LEAKY.last_fit(SPLIT).audit().filter(pl.col("code") == "outcome-leak")
    for message in (str(caught[0].message), " ".join(findings["message"])):
        assert "nbaffairs" in message
        assert "rootAffair" in message


def test_the_logistic_model_without_the_leak():
    tested = LOGISTIC.fit(SPLIT.training()).augment(SPLIT.testing())
    assert_shown([score(tc.roc_auc, tested, "affairYN", ".pred_1")], "0.6750663")
    table = tc.threshold_perf(tested, "affairYN", ".pred_1", thresholds=[0.3], metrics=tc.sens)
    caught = (tested.filter(affairYN=1)[".pred_1"] >= 0.3).mean()
    assert table[".estimate"].item() == pytest.approx(caught)
