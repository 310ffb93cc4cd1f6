import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.support import quietly, r_answers

SWISS = tc.datasets.swiss()
AFFAIRS = tc.datasets.affairs().with_columns(any=(pl.col("nbaffairs") > 0).cast(pl.Int64))
COMPONENTS = (
    tc.recipe("Fertility ~ Agriculture + Examination + Education + Catholic", SWISS)
    .step_normalize(tc.all_predictors())
    .step_pca(tc.all_predictors(), num_comp=2)
)
CASES = {
    "linear": ("Fertility ~ Agriculture + Education + Catholic", SWISS, 25, 11, None),
    "useless": ("Infant.Mortality ~ Agriculture + Education", SWISS, 25, 12, None),
    "components": (COMPONENTS, SWISS, 10, 13, None),
    "logistic": ("any ~ age + ym + religious + rate + sex", AFFAIRS, 10, 14, "sex"),
}


@pytest.mark.parametrize("method", ["optimism", ".632", ".632+"])
@pytest.mark.parametrize("case", CASES)
def test_estimates_are_those_of_r(case, method):
    preprocessor, data, times, seed, strata = CASES[case]
    expected = {k: v for k, v in r_answers("validation")[case].items() if method in v}
    spec = tc.logistic_reg() if case == "logistic" else tc.linear_reg()
    table = tc.workflow(preprocessor, spec).bootstrap_validate(
        data, times, method=method, metrics=list(expected), seed=tc.r_seed(seed), strata=strata
    )
    assert table.columns == [".metric", "apparent", "optimism", ".estimate", ".method"]
    assert table[".metric"].to_list() == list(expected)
    for name, *found, label in table.iter_rows():
        apparent, estimate = expected[name]["apparent"], expected[name][method]
        assert found == pytest.approx([apparent, apparent - estimate, estimate], abs=1e-6)
        assert label == method


def test_only_632_plus_sees_through_a_model_that_memorises():
    generator = np.random.default_rng(1)
    data = pl.DataFrame({"x": generator.random(400), "y": np.arange(400) % 2})
    model = tc.workflow("y ~ x", tc.nearest_neighbor(neighbors=1).set_event(1))
    plain, plus = (
        model.bootstrap_validate(data, 10, method=method, metrics="accuracy")[".estimate"][0]
        for method in (".632", ".632+")
    )
    assert plain == pytest.approx(0.368 + 0.632 / 2, abs=0.04)
    assert plus == pytest.approx(0.5, abs=0.06)


def test_a_metric_that_takes_no_weights_agrees_with_the_built_in_one():
    own = tc.new_metric("own", lambda y, p: np.abs(y - p).mean(), direction="minimize")
    model = tc.workflow("Fertility ~ Education", tc.linear_reg())
    table = model.bootstrap_validate(SWISS, 5, method=".632+", metrics=[tc.mae, own])
    assert table[".estimate"][0] == pytest.approx(table[".estimate"][1])


def test_groups_are_drawn_whole():
    data = SWISS.with_columns(site=np.arange(47) % 9)
    model = tc.workflow("Fertility ~ Education", tc.linear_reg())
    table = model.bootstrap_validate(data, 5, method=".632", metrics="mae", group="site", seed=3)
    samples = tc.group_bootstraps(data, "site", 5, seed=3)
    out_of_bag = model.fit_resamples(samples, metrics="mae").collect_metrics()["mean"][0]
    assert table[".estimate"][0] == pytest.approx(0.368 * table["apparent"][0] + 0.632 * out_of_bag)


def test_samples_that_fail_are_counted_and_the_rest_stand():
    data = pl.DataFrame({"x": np.arange(12), "y": [0] * 5 + [1] + [0] * 6})
    model = tc.workflow("y ~ x", tc.logistic_reg())
    with pytest.warns(tc.TidycvWarning) as caught:
        table = model.bootstrap_validate(data, 12, metrics="brier_class")
    assert any("of 12 samples" in str(item.message) for item in caught)
    assert table[".estimate"][0] > 0


def test_refusals():
    model = tc.workflow("Fertility ~ Education", tc.linear_reg())
    with pytest.raises(tc.UsageError, match="`method` must be one of"):
        model.bootstrap_validate(SWISS, method="632")
    with quietly(), pytest.raises(tc.UsageError, match="marked with tune"):
        model.update_model(tc.linear_reg(penalty=tc.tune())).bootstrap_validate(SWISS)
