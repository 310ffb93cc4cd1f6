"""The grid that a user gives, checked against the arguments that are marked for tuning."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from tidycv.errors import TidycvError, UsageError, listing, suggestion
from tidycv.frames import as_frame
from tidycv.parameters.defaults import SKLEARN_OWNER
from tidycv.parameters.marks import Tunable, Tune
from tidycv.parameters.ranges import Parameter
from tidycv.parameters.tables import as_values, check_size, crossed, distinct_rows, ints_as_floats


def as_grid(grid: Any, tunables: Sequence[Tunable]) -> pl.DataFrame:
    """A frame of distinct candidates, with a column for each tunable, in their order.

    A dict's values are crossed, and a frame's rows are taken as they are.
    """
    if isinstance(grid, Mapping):
        given, combine = grid, crossed
    else:
        frame = _frame(grid)
        check_size(frame.height)
        given, combine = frame.to_dict(), distinct_rows
    _check_names(given, [tunable.id for tunable in tunables])
    return combine({tunable.id: _values(given[tunable.id], tunable) for tunable in tunables})


def _frame(grid: Any) -> pl.DataFrame:
    if isinstance(grid, pl.DataFrame):
        return grid
    try:
        return as_frame(grid)
    except TidycvError as error:
        raise UsageError(
            "`grid` must be a count, a dict of lists such as {'penalty': [0.01, 0.1]}, or a "
            f"frame such as grid_regular() makes, not a {type(grid).__name__}."
        ) from error


def _check_names(given: Collection[Any], ids: Sequence[str]) -> None:
    if not ids:
        raise UsageError("Nothing is marked for tuning. Set an argument to tune() first.")
    if unknown := [name for name in given if name not in ids]:
        raise UsageError(
            f"The grid has {listing(unknown)}, which is not marked with tune(). The marked "
            f"arguments are {listing(ids, 20)}.{suggestion(str(unknown[0]), ids)}"
        )
    if missing := [name for name in ids if name not in given]:
        raise UsageError(
            f"The grid has no values for {listing(missing)}. Add them, or replace that tune() "
            "with a value."
        )


def _values(given: object, tunable: Tunable) -> list[Any]:
    values = as_values(given)
    if not values:
        raise UsageError(
            f"The grid is empty: it has no value of {tunable.id!r}. Give at least one."
        )
    # To scikit-learn, None is a value and 1 differs from 1.0.
    verbatim = tunable.owner == SKLEARN_OWNER
    for value in values:
        if isinstance(value, Parameter | Tune):
            raise UsageError(
                f"The grid needs values of {tunable.id!r}, not a range or a mark. Give a list, or "
                "make the grid with grid_regular(), grid_random() or grid_space_filling()."
            )
        if (value is None and not verbatim) or (isinstance(value, float) and math.isnan(value)):
            raise UsageError(f"The grid has a missing value of {tunable.id!r}. Remove or fill it.")
    return values if verbatim else ints_as_floats(values)
