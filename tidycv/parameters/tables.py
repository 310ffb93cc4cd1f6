"""Grids as frames: columns that keep their values' types, and rows without repeats."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tidycv.arrays import Ints
from tidycv.limits import GRID_SIZE, check_limit

_NATIVE = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}


def check_size(candidates: int) -> None:
    check_limit("The number of candidates", candidates, GRID_SIZE, "Use a smaller grid.")


def as_values(given: object) -> list[Any]:
    """A collection's items, or a lone value, as a list of plain Python values."""
    if isinstance(given, np.ndarray):
        given = np.atleast_1d(given)
    # A scikit-learn pipeline or ensemble can be iterated, but is one value.
    if isinstance(given, str | bytes | Mapping) or hasattr(given, "get_params"):
        return [given]
    if not isinstance(given, Iterable):
        given = [given]
    elif isinstance(given, set | frozenset):
        given = sorted(given, key=lambda item: (0, item) if _is_number(item) else (1, repr(item)))
    values = []
    for item in given:
        values.append(item.item() if isinstance(item, np.generic) else item)
        if len(values) > GRID_SIZE:
            check_size(len(values))
    return values


def ints_as_floats(values: list[Any]) -> list[Any]:
    """A mix such as `[0, 0.5, 1]` as floats throughout. Any other list is left as it is."""
    return list(map(float, values)) if set(map(type, values)) == {int, float} else values


def crossed(columns: Mapping[str, Sequence[Any]]) -> pl.DataFrame:
    """Every combination once. The first column changes fastest, as in dials."""
    distinct = {name: _distinct_values(values) for name, values in columns.items()}
    total = math.prod(map(len, distinct.values()))
    check_size(total)
    series, stride = [], 1
    for name, values in distinct.items():
        series.append(parameter_column(name, values, np.arange(total) // stride % len(values)))
        stride *= len(values)
    return pl.DataFrame(series)


def distinct_rows(columns: Mapping[str, Sequence[Any]]) -> pl.DataFrame:
    """Columns of equal length as a frame that keeps the first of each repeated row."""
    keys = zip(*(map(value_key, values) for values in columns.values()), strict=True)
    rows = _first_positions(keys)
    return pl.DataFrame([parameter_column(name, values, rows) for name, values in columns.items()])


def _distinct_values(values: Sequence[Any]) -> list[Any]:
    return [values[position] for position in _first_positions(map(value_key, values))]


def _first_positions(keys: Iterable[Hashable]) -> Ints:
    first: dict[Hashable, int] = {}
    for position, key in enumerate(keys):
        first.setdefault(key, position)
    return np.fromiter(first.values(), dtype=np.int64)


def value_key(value: Any) -> tuple[type, object]:
    """Equal for values that mean the same. To scikit-learn, 1 and 1.0 do not."""
    if isinstance(value, list | tuple):
        return type(value), tuple(map(value_key, value))
    if isinstance(value, dict):
        return dict, frozenset((name, value_key(item)) for name, item in value.items())
    return type(value), value if isinstance(value, Hashable) else id(value)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number)


def parameter_column(name: str, values: Sequence[Any], rows: Ints) -> pl.Series:
    """Some of a parameter's values, in a native type if they all share one."""
    kinds = set(map(type, values)) - {type(None)}
    fits = all(abs(value) < 2**63 for value in values if isinstance(value, int))
    dtype = _NATIVE.get(kinds.pop(), pl.Object) if len(kinds) == 1 and fits else pl.Object
    return pl.Series(name, values, dtype=dtype)[rows]
