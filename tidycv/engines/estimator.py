"""Any scikit-learn estimator as an engine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from attrs import field, frozen

from tidycv.arrays import Floats
from tidycv.display import Part
from tidycv.engines.contract import Args, Engine, Model
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.estimator_traits import (
    Param,
    is_thread_safe,
    own_params,
    safe_params,
    splits_rows,
    takes_missing,
    weight_keyword,
)
from tidycv.engines.estimator_values import values_of
from tidycv.engines.guards import (
    all_classes,
    check_names,
    importance_table,
    repeat_by_frequency,
    require_predictors,
)
from tidycv.engines.overhearing import overhearing
from tidycv.errors import FitError, TidycvError, UsageError
from tidycv.notes import note


def mode_of(estimator: Any) -> Mode:
    """Whether an estimator is a classifier or a regressor. Anything else is refused."""
    from sklearn.base import is_classifier, is_regressor

    if isinstance(estimator, type):
        name = estimator.__name__
        raise UsageError(f"`estimator` is the class {name}. Pass an instance, such as {name}().")
    if all(hasattr(estimator, name) for name in ("__sklearn_tags__", "get_params", "fit")):
        if is_classifier(estimator):
            return "classification"
        if is_regressor(estimator):
            return "regression"
    raise UsageError(
        "`estimator` must be a scikit-learn classifier or regressor, such as Ridge(), "
        f"not a {type(estimator).__name__}."
    )


@frozen(eq=False, repr=False)
class SklearnModel(Model):
    """A fitted estimator. Its class labels are positions in `classes`."""

    estimator: Any
    terms: tuple[str, ...]
    classes: tuple[str, ...]
    alone: bool

    def __repr__(self) -> str:
        return f"SklearnModel({type(self.estimator).__name__})"

    def predict(self, new: ModelData) -> Floats:
        """The estimator's values or probabilities; without probabilities, a 1 for its class."""
        estimator, width = self.estimator, len(self.classes)
        if not len(new):
            return np.empty((0, width) if width else 0)
        with reporting(estimator, "predict", alone=self.alone):
            # Some estimators work in place.
            x = new.x.copy("F")
            if width and hasattr(estimator, "predict_proba"):
                return all_classes(estimator.predict_proba(x), estimator.classes_, width)
            values = np.asarray(values_of(estimator, x), dtype=np.float64).reshape(len(new))
        return (values[:, None] == np.arange(width)).astype(np.float64) if width else values

    @property
    def native(self) -> Any:
        """The fitted clone of the estimator."""
        return self.estimator

    def describe(self) -> Sequence[Part]:
        """The estimator's class."""
        return (type(self.estimator).__name__,)

    def importance(self) -> pl.DataFrame:
        """The estimator's `feature_importances_`, summed over each term's columns."""
        if not hasattr(self.estimator, "feature_importances_"):
            return super().importance()
        return importance_table(self.terms, np.asarray(self.estimator.feature_importances_))


def _own_copy(estimator: Any) -> Any:
    """An unfitted copy, which later changes to the user's object cannot reach."""
    mode_of(estimator)
    return configured(estimator, {})


@frozen(eq=False, repr=False)
class SklearnEngine(Engine):
    """Fits a clone of `estimator`. The arguments are its parameters, nested ones included.

    An unset `random_state` gets the fit's seed, and `early_stopping="auto"` is turned off, since it
    would hold out rows unasked. Name the keys of a `class_weight` dict by the outcome's levels.
    """

    estimator: Any = field(converter=_own_copy)

    name = "sklearn"
    modes = ("regression", "classification")

    def __repr__(self) -> str:
        return f"SklearnEngine({type(self.estimator).__name__})"

    @property
    def keeps_missing(self) -> bool:  # type: ignore[override]
        """Whether the estimator takes missing predictors."""
        return takes_missing(self.estimator)

    @cached_property
    def _vetted(self) -> list[Param] | None:
        """The parameters, if they are valid and those of one plain scikit-learn estimator."""
        estimator, params = self.estimator, list(own_params(self.estimator))
        nests = any(hasattr(value, "get_params") for _, _, value in params)
        if nests or not type(estimator).__module__.startswith("sklearn."):
            return None
        try:
            estimator._validate_params()
        except (AttributeError, TypeError, ValueError):
            return None
        return params

    @cached_property
    def releases_gil(self) -> bool:  # type: ignore[override]
        """Whether the estimator is one of those known to suit threads."""
        return is_thread_safe(self.estimator)

    def check(self, args: Args, mode: Mode) -> None:
        """Refuse the wrong mode, an unknown parameter or a value that the estimator rules out."""
        own = mode_of(self.estimator)
        if own != mode:
            raise UsageError(
                f"{type(self.estimator).__name__} is for {own}, but the model's mode is {mode}. "
                "Choose another estimator, or change the outcome's type."
            )
        configured(self.estimator, args)

    def gives_probabilities(self, args: Args) -> bool:
        """Whether the estimator, with these parameters, has `predict_proba`."""
        return hasattr(configured(self.estimator, args), "predict_proba")

    def fit(self, data: ModelData, args: Args, seed: int) -> SklearnModel:
        """Fit a clone. Its warnings become notes, and its errors a `FitError`."""
        return self._fit(data, args, seed, None)

    def _fit(self, data: ModelData, args: Args, seed: int, kernel: Floats | None) -> SklearnModel:
        """A `kernel` takes the place of the predictors."""
        from sklearn import config_context

        # To clone, list or check parameters, scikit-learn takes as long as over a small fit.
        vetted = None if args else self._vetted
        estimator = deepcopy(self.estimator) if vetted else configured(self.estimator, args)
        require_predictors(type(estimator).__name__, data)
        changes = safe_params(vetted or own_params(estimator), data, seed)
        if kernel is not None:
            changes["kernel"] = "precomputed"
        if vetted:
            vars(estimator).update(changes)
        else:
            estimator.set_params(**changes)
        if data.weights is not None and not splits_rows(estimator):
            data = repeat_by_frequency(data)
        weights = {} if data.weights is None else {weight_keyword(estimator): data.weights.copy()}
        # In libsvm, a fit without `probability` reseeds the stream that one with it draws from.
        safe = is_thread_safe(estimator) if args else self.releases_gil
        alone = not safe or any(key.endswith("probability") for key in args)
        checks = config_context(skip_parameter_validation=True if vetted else None)
        with reporting(estimator, "be fitted", alone=alone), checks:
            y = data.y.astype(np.intp if data.classes else np.float64)
            estimator.fit(data.x.copy("F") if kernel is None else kernel, y, **weights)
        return SklearnModel(estimator, data.terms, data.classes, alone)


@contextmanager
def reporting(
    estimator: Any, action: str, error: type[TidycvError] = FitError, *, alone: bool = False
) -> Iterator[None]:
    """Turn an estimator's warnings into notes, and its errors into tidycv's."""
    name = type(estimator).__name__
    with overhearing(alone=alone) as caught:
        try:
            yield
        except TidycvError:
            raise
        except Exception as cause:
            raise error(f"{name} could not {action}: {cause}") from cause
    for message in dict.fromkeys(" ".join(text.split()) for text in caught):
        note("engine-warning", f"{name} warned: {message}")


def configured(estimator: Any, args: Args) -> Any:
    """An unfitted copy with these parameters."""
    from sklearn.base import clone

    with reporting(estimator, "be set up", UsageError):
        copy = clone(estimator)
        # Outer parameters first, since replacing a step changes the names within it.
        for name in sorted(args, key=lambda name: name.count("__")):
            check_names(type(copy).__name__, {name: None}, copy.get_params())
            copy.set_params(**{name: clone(args[name], safe=False)})
        if args:
            for part in (copy, *copy.get_params().values()):
                if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
                    part._validate_params()
    return copy
