import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.inference.runs import limits, lm, logistic, simulated
from tests.support import quietly, r_answers

R = r_answers("int_pctl")
SWISS = pl.DataFrame(R["data"], strict=False).drop("_row")
NUMBERS = [".lower", ".estimate", ".upper", ".alpha"]


@pytest.mark.parametrize("extract", [None, tc.tidy, tc.glance])
@pytest.mark.parametrize(
    ("name", "workflow", "times"),
    [
        ("lm", lm("Fertility ~ Education + scale(Catholic)"), 200),
        ("glm", logistic("high ~ Agriculture"), 100),
    ],
)
def test_against_rsample(name, workflow, times, extract):
    samples = tc.bootstraps(SWISS, times=times, apparent=True, seed=tc.r_seed(27))
    results = workflow.fit_resamples(samples, control=tc.control_resamples(extract=extract))
    with pytest.warns(tc.TidycvWarning, match="few-samples"):
        table = results.int_pctl(alpha=0.1)
    expected = pl.DataFrame(R[name])
    assert table.drop(NUMBERS).equals(expected.drop(NUMBERS))
    assert table.select(NUMBERS).to_numpy() == pytest.approx(
        expected.select(NUMBERS).to_numpy(), rel=1e-6
    )


def test_any_extracted_statistic_has_an_interval():
    def sigma(fit):
        return fit.glance().select(term=pl.lit("sigma"), estimate="sigma")

    control = tc.control_resamples(extract=sigma)
    results = lm().fit_resamples(tc.bootstraps(simulated(), times=20, seed=1), control=control)
    with quietly():
        table = tc.int_pctl(results, [0.1, 0.5])
    expected = np.quantile(results.collect_extracts()["estimate"], [0.25, 0.75])
    assert limits(table, 1) == pytest.approx(expected)


def test_a_term_that_some_samples_lack_has_a_note():
    data = simulated().with_columns(kind=pl.Series(["rare"] + ["a", "b"] * 29 + ["a"]))
    with quietly():
        results = lm("y ~ kind").fit_resamples(tc.bootstraps(data, times=20, seed=1))
    with pytest.warns(tc.TidycvWarning) as caught:
        results.int_pctl()
    assert "'kindrare'" in str(caught[-1].message)


def test_each_class_of_a_multinomial_model_has_its_terms():
    data = simulated().with_columns(grade=pl.Series(["a", "b", "c"] * 20))
    with quietly():
        results = tc.workflow("grade ~ x", tc.multinom_reg()).fit_resamples(
            tc.bootstraps(data, 5, seed=1)
        )
        terms = results.int_pctl()["term"].to_list()
    assert terms == ["b: (Intercept)", "b: x", "c: (Intercept)", "c: x"]


def test_refusals():
    with pytest.raises(tc.UsageError, match="needs bootstrap samples"):
        lm().fit_resamples(tc.vfold_cv(simulated(), v=3, seed=1)).int_pctl()
    results = tc.workflow("y ~ x", tc.decision_tree()).fit_resamples(
        tc.bootstraps(simulated(), 3, seed=1)
    )
    with pytest.raises(tc.UsageError, match="coefficients"):
        results.int_pctl()


def test_a_components_sign_is_matched_across_samples():
    swiss = tc.datasets.swiss().select(pl.col(pl.Float64, pl.Int64))
    steps = tc.recipe("Fertility ~ .", swiss).step_normalize(tc.all_predictors())
    flow = tc.workflow(steps.step_pca(tc.all_predictors(), num_comp=1), tc.linear_reg())
    samples, control = tc.bootstraps(swiss, times=40, seed=1), tc.control_resamples(extract=tc.tidy)
    extracted = flow.fit_resamples(samples, control=control)
    slopes = np.array([flow.fit(split.analysis()).tidy()["estimate"][1] for split in samples])
    assert slopes.min() < 0 < slopes.max()
    with quietly():
        found = flow.fit_resamples(samples).int_pctl()[".estimate"][1]
    assert found == pytest.approx(np.copysign(abs(slopes).mean(), flow.fit(swiss).tidy()[1, 1]))
    with pytest.warns(tc.TidycvWarning) as caught:
        extracted.int_pctl()
    assert "[arbitrary-sign]" in str(caught[0].message)


def test_signs_are_matched_before_later_steps_read_a_component():
    swiss = tc.datasets.swiss().select(pl.col(pl.Float64, pl.Int64))
    steps = tc.recipe("Fertility ~ .", swiss).step_normalize(tc.all_predictors())
    steps = steps.step_pca(tc.all_predictors(), num_comp=1).step_mutate(PC1=pl.col("PC1").abs())
    flow, samples = tc.workflow(steps, tc.linear_reg()), tc.bootstraps(swiss, times=20, seed=1)
    slopes = [flow.fit(split.analysis()).tidy()["estimate"][1] for split in samples]
    with quietly():
        found = flow.fit_resamples(samples).int_pctl()[".estimate"][1]
    assert found == pytest.approx(np.mean(slopes))
