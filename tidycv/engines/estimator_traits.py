"""What an estimator's class and parameters say about how it may be fitted."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from tidycv.engines.data import ModelData
from tidycv.errors import UsageError, listing

# A parameter's full name, its name within its own estimator, and its value.
Param = tuple[str, str, Any]

# These spend little time under Python's lock, and draw from no global random stream unless
# `probability` is set.
_THREAD_SAFE = frozenset({
    "DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreesClassifier",
    "ExtraTreesRegressor", "GradientBoostingClassifier", "GradientBoostingRegressor",
    "RandomForestClassifier", "RandomForestRegressor", "NuSVC", "NuSVR", "SVC", "SVR",
    "GaussianNB", "Pipeline", "MinMaxScaler", "SimpleImputer", "StandardScaler",
})  # fmt: skip
_THREAD_SAFE_VALUES = {"probability": (False, "deprecated"), "n_jobs": (None, 1)}


def is_thread_safe(estimator: Any) -> bool:
    """Whether fits on several threads are quicker, and give the same results."""
    return is_among(estimator, _THREAD_SAFE) and all(
        is_among(value, _THREAD_SAFE)
        if hasattr(value, "get_params")
        else not callable(value) and value in _THREAD_SAFE_VALUES.get(own, [value])
        for _, own, value in own_params(estimator)
    )


def is_among(estimator: Any, names: Container[str]) -> bool:
    """Whether it is exactly one of these classes of scikit-learn's."""
    kind = type(estimator)
    return kind.__module__.startswith("sklearn.") and kind.__name__ in names


def own_params(estimator: Any) -> Iterator[Param]:
    for name, value in estimator.get_params().items():
        yield name, name.rpartition("__")[2], value


def safe_params(given: Iterable[Param], data: ModelData, seed: int) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for name, own, value in given:
        if own == "random_state" and value is None:
            params[name] = seed % 2**32
        elif own == "cv" and getattr(value, "random_state", 0) is None:
            # A splitter lists no parameters, and would draw from the stream of its own process.
            params[name] = copy(value)
            params[name].random_state = seed % 2**32
        elif own == "early_stopping" and value == "auto":
            params[name] = False
        elif own == "class_weight" and isinstance(value, Mapping):
            params[name] = _by_position(value, data.classes)
    return params


def _by_position(weights: Mapping[Any, float], classes: tuple[str, ...]) -> dict[int, float]:
    """Class weights keyed as the estimator will see the classes."""
    # Booleans are spelt True in Python, true in polars and TRUE in R.
    positions = {label.casefold(): k for k, label in enumerate(classes)}
    positions |= {label: k for k, label in enumerate(classes)}
    found = {
        key: positions.get(str(key), positions.get(str(key).casefold(), -1)) for key in weights
    }
    if unknown := [key for key, position in found.items() if position < 0]:
        raise UsageError(
            f"`class_weight` names {listing(unknown)}. Use these levels: {listing(classes)}."
        )
    return {position: weights[key] for key, position in found.items()}


def splits_rows(estimator: Any) -> bool:
    """Whether it holds rows out, so that copies of one row could land on both sides."""
    return any(
        own == "cv" or (own in ("early_stopping", "oob_score") and value)
        for _, own, value in own_params(estimator)
    )


def weight_keyword(estimator: Any) -> str:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise UsageError(
            f"{type(estimator).__name__} cannot take these case weights, since its `fit` has no "
            "`sample_weight`. Choose another estimator, or remove the weights."
        )
    return "sample_weight"


def takes_missing(estimator: Any) -> bool:
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    if not isinstance(estimator, Pipeline):
        return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan
    # A pipeline's own tags say no even where its steps would cope.
    for _, step in estimator.steps:
        if type(step).__module__.startswith("sklearn.impute"):
            return True
        if step not in (None, "passthrough") and not takes_missing(step):
            return False
    return True
