"""scikit-learn's `y`, which comes apart from the frame, as a workflow's outcome."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.engines.data import Mode
from tidycv.errors import DataError, UsageError, counted
from tidycv.fitting.plan import Plan
from tidycv.fitting.task import bind
from tidycv.formula.parser import parse_sides
from tidycv.formula.syntax import Name, unwrap
from tidycv.frames import as_frame, label_of, to_factor, to_floats


def outcome_column(plan: Plan) -> str:
    """The column that `y` fills."""
    if not isinstance(plan.preprocessor, str):
        assert plan.preprocessor.outcome is not None
        return plan.preprocessor.outcome
    left, _ = parse_sides(plan.preprocessor)
    assert left is not None
    # factor() keeps the values, and scale() is undone in the predictions.
    node = unwrap(left, "factor", "scale")
    if not isinstance(node, Name):
        raise _transformed(f"the formula's outcome is {left.text}")
    return node.name


def mode_of(plan: Plan) -> Mode:
    """The mode, which scikit-learn needs before it has seen any data."""
    spec, recipe = plan.spec, plan.recipe
    if recipe is not None and recipe.data.height:
        require_untransformed(recipe.truth(recipe.data), recipe.data[outcome_column(plan)])
    if spec.mode is not None or len(spec.kind.modes) == 1:
        return spec.mode or spec.kind.modes[0]
    if recipe is not None and recipe.data.height:
        return bind(evolve(plan, weights=None), recipe.data).outcome.mode
    raise UsageError(
        f"to_sklearn() must know whether this {spec.model}() classifies or regresses. "
        "Add .set_mode('classification') or .set_mode('regression') to the model."
    )


def as_column(y: Any, name: str, height: int) -> pl.Series:
    """`y` as a named column, with the order of its levels if it has one."""
    if not isinstance(y, pl.Series) and (hasattr(y, "to_frame") or hasattr(y, "columns")):
        columns = as_frame(y.to_frame() if hasattr(y, "to_frame") else y, "y").get_columns()
        y = columns[0] if len(columns) == 1 else y
    if not isinstance(y, pl.Series):
        values = np.asarray(y)
        if values.shape[1:] not in ((), (1,)) or not values.ndim:
            raise DataError(
                f"`y` must be one column of outcomes, not a {type(y).__name__} of shape "
                f"{values.shape}. Pass it apart from X, as in fit(X, data[{name!r}])."
            )
        values = values.ravel()
        if values.dtype == object:
            y = pl.Series([None if v != v else v for v in values.tolist()], strict=False)
        else:
            y = pl.Series(values)
    if len(y) != height:
        raise DataError(f"`X` has {counted(height, 'row')}, but `y` has {len(y):,}.")
    return y.alias(name)


def require_untransformed(truth: pl.Series, given: pl.Series) -> None:
    """Refuse an outcome whose predictions would not be on the scale of `y`."""
    if truth.dtype.is_numeric() and given.dtype.is_numeric():
        same = np.array_equal(to_floats(truth), to_floats(given), equal_nan=True)
    else:
        same = np.array_equal(_labels(truth), _labels(given))
    if not same:
        raise _transformed(f"the workflow transforms the outcome {given.name!r}")


def without_encoded_event(plan: Plan, y: pl.Series) -> Plan:
    """The plan for a `y` of 0 and 1 that stands for labels, as `cross_val_predict` passes it.

    The event cannot be found there, but the probabilities do not depend on it.
    """
    spec = plan.spec
    if spec.event is None or not y.dtype.is_integer():
        return plan
    if to_factor(y).levels != ("0", "1") or label_of(spec.event) in ("0", "1"):
        return plan
    if spec.args.get("link") not in (None, "logit", "probit", "cauchit"):
        raise UsageError(
            f"The {spec.args['link']} link depends on the event {spec.event!r}, but `y` was given "
            "as 0 and 1. Code the outcome as 0 and 1 yourself, and use set_event(1)."
        )
    return evolve(plan, spec=evolve(spec, event=None, threshold=None))


def _labels(column: pl.Series) -> Any:
    factor = to_factor(column)
    return np.array([*factor.levels, None], dtype=object)[factor.codes]


def _transformed(what: str) -> UsageError:
    return UsageError(
        f"scikit-learn scores predictions against `y` as it was given, but {what}. Take the "
        "transform out of the workflow, and either pass the transformed values as `y` or wrap "
        "the estimator in sklearn.compose.TransformedTargetRegressor."
    )
