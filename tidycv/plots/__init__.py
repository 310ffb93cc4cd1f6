"""Figures from plain frames and arrays. Each function returns one plotnine plot."""

from tidycv.plots.confusion import plot_confusion
from tidycv.plots.curves import (
    plot_calibration_curves,
    plot_pr_curves,
    plot_roc_curves,
    plot_threshold_curves,
)
from tidycv.plots.folds import plot_folds
from tidycv.plots.learning import plot_learning
from tidycv.plots.predictions import plot_curve, plot_observed_predicted
from tidycv.plots.residuals import plot_residual_panels
from tidycv.plots.scores import plot_differences, plot_ranking, plot_scores
from tidycv.plots.terms import plot_estimates, plot_importances
from tidycv.plots.tree import plot_nodes
from tidycv.plots.tuning import plot_tuning

__all__ = [
    "plot_calibration_curves",
    "plot_confusion",
    "plot_curve",
    "plot_differences",
    "plot_estimates",
    "plot_folds",
    "plot_importances",
    "plot_learning",
    "plot_nodes",
    "plot_observed_predicted",
    "plot_pr_curves",
    "plot_ranking",
    "plot_residual_panels",
    "plot_roc_curves",
    "plot_scores",
    "plot_threshold_curves",
    "plot_tuning",
]
