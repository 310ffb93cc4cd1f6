"""Plots, built and then drawn to PNG, and the summaries of a finished run."""

import io
from functools import partial

import tidycv as tc
from tests.benchmarks.data import Data
from tests.benchmarks.feature import SMALL, Sides, at_sizes

NUMBER, BINARY = Data(SMALL, 5), Data(SMALL, 5, "binary")


def folds(frame):
    return tc.vfold_cv(frame, seed=1)


def fitted(spec):
    return lambda frame: spec.fit("y ~ .", frame)


def resampled(spec):
    return lambda frame: tc.workflow("y ~ .", spec).fit_resamples(folds(frame))


def tuned(frame):
    return tc.workflow("y ~ .", tc.linear_reg(penalty=tc.tune())).tune_grid(folds(frame))


LM, TREE = fitted(tc.linear_reg()), fitted(tc.decision_tree(tree_depth=4))
LM_RUN, LOGISTIC_RUN = resampled(tc.linear_reg()), resampled(tc.logistic_reg())

# The data, what is made from it outside the time, and the method to call.
PLOTS = {
    "autoplot of folds": (NUMBER, folds, "autoplot"),
    "autoplot of results": (NUMBER, LM_RUN, "autoplot"),
    "autoplot of tuning": (NUMBER, tuned, "autoplot"),
    "autoplot of conf_mat": (BINARY, lambda frame: LOGISTIC_RUN(frame).conf_mat(), "autoplot"),
    "plot_predictions": (NUMBER, LM_RUN, "plot_predictions"),
    **{
        name: (BINARY, LOGISTIC_RUN, name)
        for name in ("plot_roc", "plot_pr", "plot_calibration", "plot_thresholds")
    },
    **{name: (NUMBER, LM, name) for name in ("plot_diagnostics", "plot_coefficients")},
    "plot_fit": (Data(SMALL, 1), LM, "plot_fit"),
    **{name: (NUMBER, TREE, name) for name in ("plot_tree", "plot_importance")},
}
SUMMARIES = {
    name: (BINARY, LOGISTIC_RUN, name) for name in ("collect_predictions", "conf_mat", "conf_int")
}


def calling(make, method, frame):
    return Sides(getattr(make(frame), method))


def drawing(make, method, frame):
    build = getattr(make(frame), method)
    return Sides(lambda: build().save(io.BytesIO(), format="png", verbose=False))


FEATURES = [
    feature
    for family, cases, prepare in (
        ("summary of a run", SUMMARIES, calling),
        ("build a plot", PLOTS, calling),
        ("build and draw a plot", PLOTS, drawing),
    )
    for title, (data, make, method) in cases.items()
    for feature in at_sizes(family, title, data, partial(prepare, make, method))
]
