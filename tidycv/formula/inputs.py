"""The columns that a formula reads, and new data brought to the types that training had."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from tidycv.errors import DataError, listing
from tidycv.frames import Kind, is_missing, require_columns, require_usable, to_factor, to_floats

_WHOLE = re.compile(r"-?[0-9]+")
_DTYPES = {"categorical": pl.String, "boolean": pl.Boolean}
_WORDS = {"categorical": "labels", "boolean": "True and False", "numeric": "numbers"}


def select_columns(
    frame: pl.DataFrame, names: Collection[str], needed_by: str
) -> dict[str, pl.Series]:
    """These columns by name."""
    try:
        return {name: frame.get_column(name) for name in names}
    except pl.exceptions.ColumnNotFoundError:
        require_columns(frame.columns, names, needed_by)
        raise


def conform(series: pl.Series, trained: Kind, levels: Sequence[str] | None) -> pl.Series:
    """A new column that can stand where one of the kind `trained` stood, with these levels."""
    kind = require_usable(series)
    if kind == trained or trained == "empty":
        return series
    if is_missing(series).all():
        return pl.Series(series.name, dtype=_DTYPES.get(trained, pl.Float64)).clear(len(series))
    if (trained, kind) == ("numeric", "boolean"):
        return series.cast(pl.Float64)
    found = to_factor(series)
    if (trained, kind) == ("boolean", "numeric") and set(found.levels) <= {"0", "1"}:
        return pl.Series(series.name, to_floats(series), nan_to_null=True).cast(pl.Boolean)
    # Whole numbers pass as labels in either direction. Text still fails wherever it is computed on.
    numbered = trained != "boolean" and (levels is None or any(map(_WHOLE.fullmatch, levels)))
    if numbered and all(map(_WHOLE.fullmatch, found.levels)):
        return found.to_series(series.name)
    raise DataError(
        f"Column {series.name!r} held {_WORDS[trained]} in training"
        f"{f' ({listing(levels)})' if levels else ''}, but in the new data it holds "
        f"{_WORDS[kind]}: {listing(found.levels)}. Give it the type that it had in training."
    )
