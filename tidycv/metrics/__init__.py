"""Metrics, curves and the confusion matrix, on frames and on arrays."""

from tidycv.metrics.calibration import calibration_intercept, calibration_slope
from tidycv.metrics.classes import (
    accuracy,
    bal_accuracy,
    f_meas,
    j_index,
    kap,
    mcc,
    npv,
    ppv,
    precision,
    recall,
    sens,
    sensitivity,
    spec,
    specificity,
)
from tidycv.metrics.confusion import ConfusionMatrix, conf_mat
from tidycv.metrics.curves import (
    calibration_curve,
    calibration_points,
    pr_curve,
    pr_points,
    roc_curve,
    roc_points,
)
from tidycv.metrics.custom import new_metric
from tidycv.metrics.delong import roc_test
from tidycv.metrics.metric import Metric
from tidycv.metrics.probabilities import (
    average_precision,
    brier_class,
    mn_log_loss,
    pr_auc,
    roc_auc,
)
from tidycv.metrics.ranking import auc_placements
from tidycv.metrics.regression import (
    ccc,
    huber_loss,
    mae,
    mape,
    mse,
    poisson_log_loss,
    rmse,
    rsq,
    rsq_trad,
    smape,
)
from tidycv.metrics.sets import MetricSet, MetricsLike, as_metrics, metric_by_name, metric_set
from tidycv.metrics.thresholds import threshold_perf, threshold_table

__all__ = [
    "ConfusionMatrix",
    "Metric",
    "MetricSet",
    "MetricsLike",
    "accuracy",
    "as_metrics",
    "auc_placements",
    "average_precision",
    "bal_accuracy",
    "brier_class",
    "calibration_curve",
    "calibration_intercept",
    "calibration_points",
    "calibration_slope",
    "ccc",
    "conf_mat",
    "f_meas",
    "huber_loss",
    "j_index",
    "kap",
    "mae",
    "mape",
    "mcc",
    "metric_by_name",
    "metric_set",
    "mn_log_loss",
    "mse",
    "new_metric",
    "npv",
    "poisson_log_loss",
    "ppv",
    "pr_auc",
    "pr_curve",
    "pr_points",
    "precision",
    "recall",
    "rmse",
    "roc_auc",
    "roc_curve",
    "roc_points",
    "roc_test",
    "rsq",
    "rsq_trad",
    "sens",
    "sensitivity",
    "smape",
    "spec",
    "specificity",
    "threshold_perf",
    "threshold_table",
]
