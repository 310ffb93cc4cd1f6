import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.support import quietly, shared_csv

SWISS = tc.datasets.swiss().drop("province")
PENGUINS = tc.datasets.penguins()
LINEAR, LOGISTIC, TREE = tc.linear_reg(), tc.logistic_reg(), tc.decision_tree()
RANDOM = np.random.default_rng(1)
X, NOISE = RANDOM.normal(size=(2, 300))
Y = X + NOISE
EVENT = Y > 0.5


def run(preprocessor, data, spec=LINEAR, **options):
    with quietly():
        folds = tc.vfold_cv(data, v=3, seed=1, **options)
        return tc.workflow(preprocessor, spec).fit_resamples(folds)


def findings(*args, **options):
    return dict(run(*args, **options).audit().iter_rows())


@pytest.mark.parametrize(
    ("formula", "data", "spec"),
    [
        ("Fertility ~ .", SWISS, LINEAR),
        ("Fertility ~ Education", SWISS, LINEAR),
        ("body_mass_g ~ .", PENGUINS, LINEAR),
        ("body_mass_g ~ species + sex", PENGUINS, LINEAR),
        ("flipper_length_mm ~ species", PENGUINS, LINEAR),
        ("sex ~ .", PENGUINS, LOGISTIC),
        ("species ~ .", PENGUINS, TREE),
        ("species ~ .", PENGUINS, tc.multinom_reg()),
        ("species ~ .", PENGUINS.with_columns(pl.col("species") == "Gentoo"), TREE),
    ],
)
def test_sound_models_raise_no_alarm(formula, data, spec):
    assert findings(formula, data, spec) == {}


@pytest.mark.parametrize(("columns", "share"), [(2, 0.5), (5, 0.3), (11, 0.2), (30, 0.05)])
def test_indicators_make_natural_duplicates(columns, share):
    generator = np.random.default_rng(columns)
    x = generator.random((3000, columns)) < share * generator.choice([0.5, 1.5], (3000, 1))
    y = generator.random(3000) < 0.2 + 0.5 * x[:, 0]
    assert findings("y ~ .", pl.DataFrame(x * 1).with_columns(y=y), LOGISTIC) == {}


def test_the_affairs_leak_is_named_unless_a_step_removes_it():
    affairs = tc.datasets.affairs().with_columns(
        rootAffair=pl.col("nbaffairs").sqrt().floor(), affairYN=pl.col("nbaffairs") > 0
    )
    results = run("affairYN ~ .", affairs, LOGISTIC)
    ((code, message),) = results.audit().rows()
    assert code == "outcome-leak"
    assert message.startswith("Each of 'nbaffairs', 'rootAffair' gives")
    assert message in " ".join(repr(results.audit_report()).split())
    recipe = tc.recipe("affairYN ~ .", affairs).step_rm("nbaffairs", "rootAffair")
    assert repr(run(recipe, affairs, LOGISTIC).audit_report()) == "Audit: no findings"


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (Y, np.exp(-Y)),
        (Y, Y + RANDOM.normal(size=300) / 20),
        (Y**2, Y),
        (Y, np.where(Y > 1, "high", np.where(Y > 0, "middle", "low"))),
        (Y, np.where(EVENT, X, np.nan)),
        (EVENT, Y),
        (EVENT, np.where(EVENT, RANDOM.choice(["a", "c"], 300), "b")),
        (EVENT, np.where(EVENT, X, np.nan)),
        (np.array(["a", "b", "c"])[np.digitize(Y, [-1, 1])], Y),
    ],
)
def test_each_kind_of_giveaway_is_found(y, leak):
    found = findings("y ~ .", pl.DataFrame({"x": X, "^leak$": leak, "y": y}), TREE)
    assert found["outcome-leak"].startswith("'^leak$' gives the outcome 'y' away")


def test_a_trait_of_groups_that_are_held_out_is_no_giveaway():
    data = pl.DataFrame({"site": np.arange(30), "x": X[:30], "y": Y[:30]})[list(range(30)) * 40]
    assert findings("y ~ x", data, group="site") == {}


@pytest.mark.parametrize("data", [SWISS, PENGUINS.rename({"body_mass_g": "Fertility"})])
def test_copied_rows_are_found_unless_they_are_kept_together(data):
    copied = data.with_row_index("case")[[*range(data.height), *range(data.height // 2)]]
    assert list(findings("Fertility ~ . - case", copied)) == ["duplicate-rows"]
    assert findings("Fertility ~ . - case", copied, group="case") == {}


def test_bootstrap_copies_are_not_duplicates():
    samples = tc.bootstraps(SWISS, 10, apparent=True, seed=1)
    assert tc.workflow("Fertility ~ .", LINEAR).fit_resamples(samples).audit().is_empty()


def test_an_id_on_both_sides_is_found():
    data = pl.DataFrame({"person": np.arange(300) // 30, "x": X, "y": Y})
    recipe = tc.recipe("y ~ .", data).update_role("person", new_role="ID")
    assert "'person' has 10 values" in findings(recipe, data)["shared-id"]
    assert findings(recipe, data, group="person") == {}


def test_lost_rows_are_counted_once_and_imputing_cures_them():
    data = pl.DataFrame({"x": X, "z": np.where(np.arange(300) < 90, np.nan, X**2), "y": Y})
    message = findings("y ~ .", data, repeats=2)["lost-rows"]
    assert message.startswith("90 of 300 held-out rows (30%)")
    assert "90 in 'z'" in message
    assert findings(tc.recipe("y ~ .", data).step_impute_mean("z"), data) == {}


def test_mercury_loses_many_rows():
    homes = shared_csv("mercury.csv").filter(withinid=1)
    train = tc.initial_split(homes, seed=tc.r_seed(99999)).training()
    found = findings("lhairHg ~ SESassets * native + FM_buffer + sex + age + urban", train)
    assert list(found) == ["lost-rows"]
    assert found["lost-rows"].startswith("339 of 844")


@pytest.mark.parametrize(("y", "spec"), [(NOISE, LINEAR), (NOISE > 0, LOGISTIC), (NOISE > 0, TREE)])
def test_noise_is_no_better_than_the_null_model(y, spec):
    assert list(findings("y ~ x", pl.DataFrame({"x": X, "y": y}), spec)) == ["no-better-than-null"]


@pytest.mark.parametrize(
    ("penalties", "end"), [([2, 4, 6], "smallest"), ([0, 4, 6], None), ([1e-10, 4, 6], None)]
)
def test_only_an_open_lower_edge_is_found(penalties, end):
    model = tc.workflow("Fertility ~ .", tc.linear_reg(penalty=tc.tune()))
    results = model.tune_grid(tc.loo_cv(SWISS), grid={"penalty": penalties}, metrics="rmse")
    assert results.select_best()["penalty"][0] == penalties[0]
    expected = [f"The best penalty, 2, is the {end} in the grid"] if end else []
    assert [text.split(", so")[0] for text in results.audit()["message"]] == expected


@pytest.mark.parametrize(("power", "codes"), [(1, []), (5, ["grid-edge"])])
def test_a_degree_can_rise_but_cannot_fall_below_one(power, codes):
    x = np.linspace(-2, 2, 40)
    data = pl.DataFrame({"x": x, "y": x**power + (-1) ** np.arange(40) / 2})
    recipe = tc.recipe("y ~ x", data).step_poly("x", degree=tc.tune())
    results = tc.workflow(recipe, LINEAR).tune_grid(tc.loo_cv(data), grid={"degree": [1, 2, 3]})
    assert results.select_best()["degree"][0] == min(power, 3)
    assert results.audit()["code"].to_list() == codes


def test_few_events_and_distorted_probabilities():
    data = pl.DataFrame({"x": X, "y": np.sort(Y)[-25] <= Y})
    assert "25 rows of the rarest class" in findings("y ~ poly(x, 5)", data, LOGISTIC)["few-events"]
    assert findings("y ~ x", data, LOGISTIC) == {}
    for step in ("step_downsample", "step_upsample"):
        recipe = getattr(tc.recipe("y ~ x", data), step)("y")
        assert "rows is 0.0833" in findings(recipe, data, LOGISTIC)["distorted-probabilities"]


def test_the_report_says_when_predictions_were_not_checked():
    results = tc.workflow("Fertility ~ .", LINEAR).fit_resamples(
        tc.vfold_cv(SWISS, v=3, seed=1), control=tc.control_resamples(save_pred=False)
    )
    assert "not saved" in repr(results.audit_report())


def test_a_small_test_set_is_no_evidence_against_a_model():
    model = tc.workflow("Fertility ~ .", LINEAR)
    splits = [tc.initial_split(SWISS, seed=seed) for seed in range(8)]
    assert all(model.last_fit(split).audit().is_empty() for split in splits)
