"""Each metric and curve, called on a frame of predictions."""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import tidycv as tc
from tests.benchmarks.data import Arrays, Data
from tests.benchmarks.feature import SMALL, Sides, at_sizes

NUMERIC = {
    "rmse": sk.root_mean_squared_error,
    "mse": sk.mean_squared_error,
    "mae": sk.mean_absolute_error,
    "rsq_trad": sk.r2_score,
    "mape": lambda y, estimate: 100 * sk.mean_absolute_percentage_error(y, estimate),
    **dict.fromkeys(("rsq", "smape", "ccc", "huber_loss")),
}
CLASS = {
    "accuracy": sk.accuracy_score,
    "kap": sk.cohen_kappa_score,
    "sens": sk.recall_score,
    "recall": sk.recall_score,
    "spec": partial(sk.recall_score, pos_label=0),
    "ppv": sk.precision_score,
    "precision": sk.precision_score,
    "npv": partial(sk.precision_score, pos_label=0),
    "f_meas": sk.f1_score,
    "bal_accuracy": sk.balanced_accuracy_score,
    "j_index": partial(sk.balanced_accuracy_score, adjusted=True),
    "mcc": sk.matthews_corrcoef,
}
PROBABILITY = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "brier_class": sk.brier_score_loss,
    "mn_log_loss": sk.log_loss,
    **dict.fromkeys(("pr_auc", "calibration_slope", "calibration_intercept")),
}
CURVES = {
    "roc_curve": partial(sk.roc_curve, drop_intermediate=False),
    "pr_curve": sk.precision_recall_curve,
    "calibration_curve": partial(calibration_curve, n_bins=10),
    "threshold_perf": None,
    "roc_test": None,
}


def scoring(name, peer, estimate, frame):
    x = frame["x1"].to_numpy()
    guesses = {".pred": np.exp(-x), ".pred_yes": expit(-x - 1), ".pred_class": (x < -0.7) * 1}
    guess = column = guesses[estimate]
    if estimate == ".pred_class":
        column = pl.Series(["no", "yes"], dtype=pl.Enum(["no", "yes"])).gather(guess)
    predictions = pl.DataFrame({"y": frame["y"], estimate: column})
    return Sides(
        partial(getattr(tc, name), predictions, "y", estimate),
        peer and partial(peer, Arrays.of(frame).y, guess),
        lambda table: table[".estimate"],
    )


def each(family, peers, outcome, estimate):
    data = Data(SMALL, 1, outcome)
    return [
        feature
        for name, peer in peers.items()
        for feature in at_sizes(
            family,
            name,
            data,
            partial(scoring, name, peer, estimate),
            compared=family == "metric" and peer is not None,
        )
    ]


FEATURES = [
    *each("metric", NUMERIC, "number", ".pred"),
    *each("metric", {"poisson_log_loss": None}, "count", ".pred"),
    *each("metric", CLASS, "binary", ".pred_class"),
    *each("metric", PROBABILITY, "binary", ".pred_yes"),
    *each("curve or table", CURVES, "binary", ".pred_yes"),
    *each("curve or table", {"conf_mat": sk.confusion_matrix}, "binary", ".pred_class"),
]
