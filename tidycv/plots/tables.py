"""The way from polars to the pandas frames that plotnine reads, under names of our own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tidycv.arrays import Floats
from tidycv.errors import UsageError
from tidycv.frames import unnamed
from tidycv.plots.text import distinct_labels

if TYPE_CHECKING:
    import pandas as pd


def numbers(frame: pl.DataFrame, name: str) -> Floats:
    """A column as floats. It is NaN where missing, and throughout if there is no such column."""
    if name not in frame.columns:
        return np.full(frame.height, np.nan)
    return frame[name].cast(pl.Float64).to_numpy()


def categories(values: pl.Series | Sequence[Any], wrap: int | None = 32) -> pd.Categorical:
    """Values as labels, ordered as they first appear."""
    import pandas as pd

    series = unnamed(values) if isinstance(values, pl.Series) else pl.Series(values)
    levels = series.unique(maintain_order=True)
    codes = series.replace_strict(levels, range(len(levels)), return_dtype=pl.Int64)
    return pd.Categorical.from_codes(codes.to_numpy(), distinct_labels(levels, wrap))


def sorted_categories(values: pl.Series, wrap: int | None = 32) -> pd.Categorical:
    """Values as labels, in level order: an Enum's own, else by value and ignoring case."""
    labelled = categories(values, wrap)
    levels = unnamed(values).unique(maintain_order=True)
    if levels.dtype in (pl.String, pl.Categorical):
        levels = levels.cast(pl.String).str.to_lowercase()
    order = levels.arg_sort(nulls_last=True).to_numpy()
    return labelled.reorder_categories(labelled.categories[order])


def set_names(sets: pl.Series) -> pd.Categorical:
    """A `.set` column in the words of a legend."""
    import pandas as pd

    training = (sets == "analysis").to_numpy().astype(int)
    names = ["Assessment (held out)", "Analysis (training)"]
    return pd.Categorical.from_codes(training, names).remove_unused_categories()


def data_frame(**columns: Any) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)


def finite(data: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The rows that can be drawn. plotnine would warn about the others."""
    return data[np.isfinite(data[list(columns)].to_numpy(dtype=float)).all(axis=1)]


def stack(parts: Mapping[Any, pd.DataFrame], key: str = "series") -> pd.DataFrame:
    """Frames one below another, with their names in the column `key`."""
    import pandas as pd

    if not parts:
        raise UsageError("There is nothing to plot. Pass at least one set of results.")
    codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
    data = pd.concat(parts.values(), ignore_index=True)
    data[key] = pd.Categorical.from_codes(codes, distinct_labels(parts, wrap=40))
    return data


def joined(data: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The rows of groups that have at least two, as a line needs."""
    return data[data.duplicated(list(keys), keep=False)]
