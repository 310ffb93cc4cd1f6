"""A workflow as a scikit-learn estimator. Importing this loads scikit-learn."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
import polars as pl
from attrs import evolve
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from tidycv.arguments import check_choice
from tidycv.arrays import Floats
from tidycv.engines.estimator import SklearnEngine
from tidycv.errors import DataError, UsageError, counted
from tidycv.fitting.fit import Fit, fit_plan
from tidycv.fitting.plan import Plan, describe_preprocessor
from tidycv.fitting.predicting import gives_probabilities, predict_values, threshold_of
from tidycv.frames import FrameLike, as_frame, is_missing, label_of
from tidycv.parameters import Tune
from tidycv.workflows.sklearn_adapter.outcome import (
    as_column,
    mode_of,
    outcome_column,
    require_untransformed,
    without_encoded_event,
)


class UnfittedError(UsageError, NotFittedError):  # type: ignore[misc]
    """What scikit-learn's tools expect of an estimator that predicts before it is fitted."""


class WorkflowEstimator(BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share. Made by `Workflow.to_sklearn`.

    Attributes
    ----------
    fit_
        After `fit`, the tidycv fit, with `tidy()`, `summary()` and the rest.
    """

    def __init__(self, plan: Plan, seed: int = 0, **params: Any) -> None:
        self.plan, self.seed = plan, seed
        self._params: dict[str, Any] = {}
        self.set_params(**params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The plan, the seed, each tuned id, and the model's other arguments."""
        return {**self._defaults(), **self._params, "plan": self.plan, "seed": self.seed}

    def set_params(self, **params: Any) -> Self:
        """Change any of `get_params()`."""
        self.plan, self.seed = params.pop("plan", self.plan), params.pop("seed", self.seed)
        known = self._defaults()
        self._params.update({check_choice("parameter", k, known): v for k, v in params.items()})
        return self

    def fit(self, X: FrameLike, y: Any) -> Self:
        """Fit to the frame `X` and the outcome `y`, which replaces any such column of `X`."""
        frame = as_frame(X, "X")
        column = as_column(y, outcome_column(self.plan), frame.height)
        plan = without_encoded_event(self._final_plan(), column)
        fitted = fit_plan(plan, frame.with_columns(column), self.seed)
        require_untransformed(fitted.task.truth, column)
        self.fit_ = fitted
        self.feature_names_in_ = np.array(frame.columns, dtype=object)
        self.n_features_in_ = frame.width
        return self

    def __sklearn_clone__(self) -> Self:
        # A plan is frozen, so clones share it and the frame that its recipe holds.
        return type(self)(self.plan, self.seed, **copy.deepcopy(self._params))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        parts = [self.plan.spec.title, describe_preprocessor(self.plan.preprocessor)]
        parts += [f"{name}={value!r}" for name, value in self._params.items()]
        return f"{type(self).__name__}({'; '.join(parts)})"

    def _get_param_names(self) -> list[str]:
        return sorted(self.get_params())

    def _defaults(self) -> dict[str, Any]:
        spec = self.plan.spec
        inner = spec.engine.estimator.get_params() if isinstance(spec.engine, SklearnEngine) else {}
        arguments = {**inner, **dict.fromkeys(spec.kind.arguments), **spec.args}
        marked = {name for name, value in spec.args.items() if isinstance(value, Tune)}
        fixed = {name: value for name, value in arguments.items() if name not in marked}
        return {**fixed, **{tunable.id: Tune(tunable.id) for tunable in self.plan.tunables()}}

    def _final_plan(self) -> Plan:
        ids, defaults = {tunable.id for tunable in self.plan.tunables()}, self._defaults()
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self._params.items()
            if value is not defaults.get(name) and not isinstance(value, Tune)
        }
        if unset := [tunable.id for tunable in self.plan.tunables() if tunable.id not in given]:
            raise UsageError(
                f"{unset[0]!r} is marked with tune() and has no value. Put it in the search's "
                f"grid, or call set_params({unset[0]}=...)."
            )
        plan = self.plan.finalize({name: given[name] for name in ids})
        return evolve(plan, spec=plan.spec.set_args(**{k: given[k] for k in given if k not in ids}))

    def _fitted(self) -> Fit:
        if not hasattr(self, "fit_"):
            raise UnfittedError("The estimator is not fitted yet. Call fit(X, y) first.")
        return self.fit_

    def _values(self, X: FrameLike) -> Floats:
        return predict_values(self._fitted(), as_frame(X, "X", allow_empty=True))


class WorkflowRegressor(RegressorMixin, WorkflowEstimator):  # type: ignore[misc]
    """A workflow for a numeric outcome, as a scikit-learn regressor."""

    def predict(self, X: FrameLike) -> Floats:
        """A prediction for each row, on the scale of `y`; NaN where there is none."""
        return self._values(X)


def _has_probabilities(estimator: WorkflowEstimator) -> bool:
    plan = estimator.fit_.plan if hasattr(estimator, "fit_") else estimator.plan
    return gives_probabilities(plan.spec)


class WorkflowClassifier(ClassifierMixin, WorkflowEstimator):  # type: ignore[misc]
    """A workflow for classes, as a scikit-learn classifier.

    Attributes
    ----------
    classes_
        The classes in scikit-learn's sorted order, whatever the order of the levels.
    """

    def fit(self, X: FrameLike, y: Any) -> Self:
        """Fit to the frame `X` and the classes `y`, which replace any such column of `X`."""
        super().fit(X, y)
        labels = self.fit_.task.outcome.classes
        given = as_column(y, "y", self.fit_.task.frame.height)
        # pandas' categories can be numbers, which a polars Enum has turned to text.
        values = np.asarray(y.to_numpy() if isinstance(y, pl.Series) else y).ravel()
        self.classes_ = np.unique(values[~is_missing(given)])
        self._positions = np.array([labels.index(label_of(value)) for value in self.classes_])
        return self

    def predict(self, X: FrameLike) -> NDArray[Any]:
        """A class for each row, by the model's threshold if it has one."""
        values, fitted = self._values(X), self._fitted()
        outcome = fitted.task.outcome
        if absent := int((~outcome.is_predicted(values)).sum()):
            raise DataError(
                f"{counted(absent, 'row')} cannot be predicted, for missing values or new levels, "
                "and scikit-learn has no missing class. Drop such rows, or add steps such as "
                "step_impute_mean() and step_novel()."
            )
        if self.plan.spec.threshold is not None and fitted.plan.spec.threshold is None:
            raise UsageError(
                f"The threshold is for the event {self.plan.spec.event!r}, but `y` was given as 0 "
                "and 1. Pass the labels as `y`, or use set_event(1)."
            )
        decided = outcome.decide(values, threshold_of(fitted.plan.spec))
        return self.classes_[np.argsort(self._positions)[decided]]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: FrameLike) -> Floats:
        """A column for each of `classes_`; NaN in rows that cannot be predicted."""
        return self._values(X)[:, self._positions]


def as_estimator(plan: Plan, seed: int) -> WorkflowRegressor | WorkflowClassifier:
    """The estimator that suits the plan's mode."""
    outcome_column(plan)
    mode = mode_of(plan)
    kind = WorkflowClassifier if mode == "classification" else WorkflowRegressor
    return kind(evolve(plan, spec=plan.spec.set_mode(mode)), seed)
