"""Checks and reshaping that the tree, neighbour, null and scikit-learn engines share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import Args
from tidycv.engines.data import ModelData
from tidycv.errors import FitError, UsageError, listing, suggestion
from tidycv.limits import DESIGN_BYTES, check_limit
from tidycv.pieces import grouped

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


def all_classes(probabilities: Floats, seen: Ints, n_classes: int) -> Floats:
    """Probabilities of the classes `seen` in training, with zeros for the others."""
    full = np.zeros((len(probabilities), n_classes))
    # Given one class, some estimators still answer with two columns.
    full[:, seen] = probabilities if len(seen) > 1 else 1.0
    return full


def group_candidates(
    candidates: Sequence[Args], key: Callable[[Args], Hashable]
) -> list[list[int]]:
    """Positions of the candidates that share a key, and so can share a fit."""
    return grouped(range(len(candidates)), lambda position: key(candidates[position]))


def importance_table(terms: Sequence[str], by_column: Floats) -> pl.DataFrame:
    """Importance summed over each term's columns, largest first."""
    totals: dict[str, float] = {}
    for term, value in zip(terms, by_column.tolist(), strict=True):
        totals[term] = totals.get(term, 0.0) + value
    rows = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    return pl.DataFrame(rows, schema={"term": pl.String, "importance": pl.Float64}, orient="row")
