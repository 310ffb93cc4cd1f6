"""Refusals that the tree, neighbour, null and scikit-learn engines share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

import numpy as np
from attrs import evolve

from tidycv.engines.contract import Args
from tidycv.engines.data import ModelData
from tidycv.errors import FitError, UsageError, listing, suggestion
from tidycv.limits import DESIGN_BYTES, check_limit

# Takes an argument's name and value, and raises if the value is bad.
Rule = Callable[[str, object], object]


def check_names(model: str, args: Args, known: Collection[str]) -> None:
    """Refuse any argument that is not in `known`."""
    for name in args:
        if name not in known:
            takes = f"It takes {listing(known, 30)}." if known else "It takes none."
            raise UsageError(f"{model} has no argument {name!r}.{suggestion(name, known)} {takes}")


def check_args(model: str, args: Args, rules: Mapping[str, Rule]) -> None:
    """Refuse an argument that has no rule, or a value that breaks its rule."""
    check_names(model, args, rules)
    for name, value in args.items():
        rules[name](name, value)


def require_predictors(model: str, data: ModelData) -> None:
    """Refuse data with no predictor columns."""
    if not data.names:
        raise FitError(
            f"{model} needs at least one predictor, and there are none. "
            "Add one, or use null_model() for a model without predictors."
        )


def repeat_by_frequency(data: ModelData) -> ModelData:
    """Frequency weights written out as repeated rows. Other data is returned as it is."""
    if data.weights is None or data.weight_kind != "frequency":
        return data
    check_limit(
        "The size in bytes of the rows, each repeated by its frequency weight,",
        int(data.weights.sum()) * (len(data.names) + 1) * 8,
        DESIGN_BYTES // 8,  # Fitting makes several working copies.
        "Declare the weights with kind='sampling', which weighs rows without repeating them.",
    )
    rows = np.repeat(np.arange(len(data)), np.rint(data.weights).astype(np.intp))
    return evolve(data, weights=None, weight_kind=None).take(rows)
