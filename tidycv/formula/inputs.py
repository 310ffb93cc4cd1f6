"""The columns that a formula reads."""

from collections.abc import Collection

import polars as pl

from tidycv.frames import require_columns


def select_columns(
    frame: pl.DataFrame, names: Collection[str], needed_by: str
) -> dict[str, pl.Series]:
    """These columns by name."""
    try:
        return {name: frame.get_column(name) for name in names}
    except pl.exceptions.ColumnNotFoundError:
        require_columns(frame.columns, names, needed_by)
        raise
