"""tidycv's default metrics for scikit-learn.

Each scorer predicts once and uses plain numpy where it can, which is faster than naming the metrics
in `scoring=`.
"""

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import roc_auc_score


def regression_scores(y, predicted, weights=None):
    scores = {"rmse": np.sqrt(np.average((y - predicted) ** 2, weights=weights))}
    if np.ptp(predicted) > 0:
        (a, both), (_, b) = np.cov(y, predicted, aweights=weights)
        scores["rsq"] = both**2 / (a * b)
    return scores


def class_scores(y, shares):
    count = shares.shape[1]
    return {
        "accuracy": np.mean(shares.argmax(axis=1) == y),
        "brier_class": np.sum((shares - np.eye(count)[y]) ** 2) / (2 * len(y)),
        "roc_auc": roc_auc_score(y, shares[:, 1] if count == 2 else shares, multi_class="ovo"),
    }


def default_scorer(model, x, y):
    if is_classifier(model):
        return class_scores(y, model.predict_proba(x))
    return regression_scores(y, model.predict(x))


def with_prefix(results, prefix):
    return {key.removeprefix(prefix): results[key] for key in results if key.startswith(prefix)}
