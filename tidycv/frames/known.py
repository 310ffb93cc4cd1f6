"""New data, held to the types and the labels that the training data had."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import polars as pl
from attrs import frozen

from tidycv.errors import DataError, listing
from tidycv.frames.columns import Kind, is_missing, kind_of, require_usable, to_floats
from tidycv.frames.levels import to_factor
from tidycv.frames.misreads import check_new_labels, check_number_text, labels_in
from tidycv.frames.names import frame_of

_WHOLE = re.compile(r"-?[0-9]+")
_TEXT = (pl.String, pl.Enum, pl.Categorical)
_DTYPES = {"categorical": pl.String, "boolean": pl.Boolean}
_WORDS = {"categorical": "labels", "boolean": "True and False", "numeric": "numbers"}


@frozen(eq=False)
class KnownColumns:
    """Training columns. A misread label in new data must not pass for a level that is just new."""

    dtypes: Mapping[str, pl.DataType]
    text: Mapping[str, pl.Series]

    @classmethod
    def of(cls, frame: pl.DataFrame, names: Iterable[str], floats: Container[str] = ()) -> Self:
        """These columns of the training data. The frame may lack those that are `floats`."""
        dtypes: dict[str, pl.DataType] = dict.fromkeys(names, pl.Float64())
        columns = {name: frame.get_column(name) for name in dtypes if name not in floats}
        dtypes.update({name: series.dtype for name, series in columns.items()})
        return cls(
            dtypes, {name: columns[name] for name in columns if isinstance(dtypes[name], _TEXT)}
        )

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        kinds = {name: kind_of(dtype) for name, dtype in self.dtypes.items()}
        return {name: kind for name, kind in kinds.items() if kind in _WORDS}

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        return {name: labels_in(series) for name, series in self.text.items()}

    def admit(self, frame: pl.DataFrame) -> pl.DataFrame:
        """New rows with these columns in their training types, or an error that says why not."""
        changed, present = {}, set(frame.columns)
        for name, kind in self._kinds.items():
            if name not in present:
                continue
            series, labels = frame.get_column(name), self._labels.get(name)
            if kind_of(series.dtype) != kind:
                changed[name] = conform(series, kind, labels)
            elif labels is not None:
                check_new_labels(series, labels)
        if not changed:
            return frame
        return frame_of(changed.get(series.name, series) for series in frame.iter_columns())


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
    if trained == "numeric":
        check_number_text(series)
    raise DataError(
        f"Column {series.name!r} held {_WORDS[trained]} in training"
        f"{f' ({listing(levels)})' if levels else ''}, but in the new data it holds "
        f"{_WORDS[kind]}: {listing(found.levels)}. Give it the type that it had in training."
    )
