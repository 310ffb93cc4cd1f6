"""Everyday mistakes get an error that names the cause and the fix, before anything is fitted."""

import polars as pl
import pytest

import tidycv as tc
from tests.robustness.samples import DATA, folds_of

LM, LOGIT = tc.linear_reg(), tc.logistic_reg()
FOLDS, RECIPE = folds_of(DATA), tc.recipe("y ~ x + g", DATA)
TUNABLE = tc.workflow("y ~ x", tc.decision_tree(min_n=tc.tune()))
UNNAMED = DATA.with_columns(pl.col("c").replace({"yes": "ill", "no": "well"}))


def resample(steps, spec, data=DATA, **arguments):
    return tc.workflow(steps, spec).fit_resamples(folds_of(data), **arguments)


BEFORE_FITTING = {
    "'xx'.*Did you mean 'x'": lambda: resample("y ~ xx", LM),
    "formula": lambda: LM.fit("y ~ x +", DATA),
    "no outcome": lambda: LM.fit("~ x", DATA),
    "must come first": lambda: LM.fit(DATA, "y ~ x"),
    "`v`.*61": lambda: tc.vfold_cv(DATA, 61),
    "empty": lambda: LM.fit("y ~ x", DATA.clear()),
    "pl.read_csv": lambda: LM.fit("y ~ x", "data.csv"),
    "needs a model.*add_model": lambda: tc.workflow("y ~ x").fit(DATA),
    "formula or a recipe": lambda: tc.workflow().add_model(LM).fit_resamples(FOLDS),
    "vfold_cv": lambda: tc.workflow("y ~ x", LM).fit_resamples(DATA),
    "'min_n'.*finalize": lambda: TUNABLE.fit(DATA),
    "'min_n'.*tune_grid": lambda: TUNABLE.fit_resamples(FOLDS),
    "'minn'.*'min_n'": lambda: TUNABLE.tune_grid(FOLDS, grid={"minn": [2]}),
    "Nothing is marked": lambda: tc.workflow("y ~ x", LM).tune_grid(FOLDS),
    "roc_auc does not suit.*rmse": lambda: resample("y ~ x", LM, metrics=tc.roc_auc),
    "rmse does not suit.*accuracy": lambda: resample("c ~ x", LOGIT, metrics=tc.rmse),
    "only the class 'no'": lambda: resample("c ~ x", LOGIT, DATA.filter(c="no")),
    "multinom_reg": lambda: LOGIT.fit("g ~ x", DATA),
    "logistic_reg": lambda: LM.fit("c ~ x", DATA),
    "sens depends.*set_event": lambda: resample("c ~ x", LOGIT, UNNAMED, metrics=tc.sens),
    "threshold depends.*set_event": lambda: LOGIT.set_threshold(0.3).fit("c ~ x", UNNAMED),
    "'Yes' is not a level.*'yes'": lambda: LOGIT.set_event("Yes").fit("c ~ x", DATA),
    "applies to classification": lambda: LM.set_event(1),
    "step_log.*'g'.*step_dummy": lambda: resample(RECIPE.step_log("g"), LM),
    "step_log.*'x'.*step_rm.*Move": lambda: resample(RECIPE.step_rm("x").step_log("x"), LM),
}
AFTER_FITTING = {
    "needs the column 'x'": lambda fit: fit.predict(DATA.drop("x")),
    "type='prob' does not apply": lambda fit: fit.predict(DATA, "prob"),
    "`level`.*95": lambda fit: fit.predict(DATA, "conf_int", level=95),
    "`level`.*90": lambda fit: fit.plot_fit(level=90),
    "`conf_int` must be True or False": lambda fit: fit.tidy(0.9),
    "`cluster` must be the name": lambda fit: fit.tidy(cluster=["k"]),
    "no recipe": lambda fit: fit.extract_recipe(),
    "plot_tree.. does not apply.*plot_diagnostics": lambda fit: fit.plot_tree(),
}


@pytest.mark.parametrize("message", BEFORE_FITTING)
def test_a_mistake_is_named_before_any_fit(message, monkeypatch):
    for spec in (LM, LOGIT, TUNABLE.spec):
        monkeypatch.setattr(type(spec.engine), "fit", None)
    with pytest.raises(tc.TidycvError, match=f"(?s){message}") as caught:
        BEFORE_FITTING[message]()
    assert not isinstance(caught.value, tc.FitError)


@pytest.mark.parametrize("message", AFTER_FITTING)
def test_a_mistake_with_a_fit_is_named(message):
    fit = LM.fit("y ~ x", DATA)
    with pytest.raises(tc.TidycvError, match=message):
        AFTER_FITTING[message](fit)
