"""Categories as integer codes, with levels in R's order."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Ints
from tidycv.errors import counted
from tidycv.frames.columns import kind_of, require_usable, to_floats
from tidycv.frames.misreads import check_labels, labels_in
from tidycv.frames.names import unnamed
from tidycv.notes import note

MISSING = -1
NOVEL = -2
_FEW_LEVELS = 4

# The Unicode collation that R uses in an English locale puts these before digits and letters.
_PUNCTUATION = {mark: rank for rank, mark in enumerate("\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe"})


@frozen(eq=False)
class Factor:
    """`codes` index `levels`, and are `MISSING` where there is no value."""

    codes: Ints
    levels: tuple[str, ...]

    @property
    def counts(self) -> Ints:
        """The number of rows at each level."""
        return np.bincount(self.codes - NOVEL, minlength=len(self.levels) - NOVEL)[-NOVEL:]

    def codes_under(self, levels: Sequence[str]) -> Ints:
        """The codes as positions in other `levels`, and `NOVEL` for a label that they lack."""
        if self.levels == tuple(levels):
            return self.codes
        position = {level: index for index, level in enumerate(levels)}
        return np.array([*(position.get(old, NOVEL) for old in self.levels), MISSING])[self.codes]

    def without_unused(self) -> Factor:
        """The same values, with only the levels that have rows."""
        if (used := self.counts > 0).all():
            return self
        levels = tuple(compress(self.levels, used))
        return Factor(self.codes_under(levels), levels)

    def to_series(self, name: str) -> pl.Series:
        """An Enum column, null where the code is negative."""
        places = np.where(self.codes < 0, len(self.levels), self.codes).astype(np.uint32)
        return _levels_then_null(self.levels)[pl.Series(places)].alias(name)


def label_of(value: Any) -> str:
    """A value as a level's name. 2 and 2.0 are the same level."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, str | int | np.integer) or not isinstance(value, Real | Decimal):
        return str(value)
    number = float(value)
    return str(int(number)) if number.is_integer() and abs(number) < 2**53 else f"{number:.15g}"


def sort_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Labels in the order that R gives them in an English locale."""
    return tuple(sorted(labels, key=_collation_key))


def to_factor(
    series: pl.Series,
    *,
    keep_unused: bool = False,
    check: bool = False,
    labels: list[str] | None = None,
) -> Factor:
    """A column as codes. An Enum keeps its order; text sorts as in R, and numbers by value.

    Only levels that have rows are kept, unless `keep_unused` asks for all that an Enum declares.
    `check` refuses misread labels. `labels` spares a call to `labels_in`.
    """
    if isinstance(series.dtype, pl.Enum):
        factor = Factor(_enum_codes(series), tuple(series.dtype.categories.to_list()))
        return factor if keep_unused else factor.without_unused()
    if require_usable(series) == "categorical":
        text = unnamed(series).cast(pl.String)
        labels = labels or labels_in(text)
        if check:
            check_labels(series, labels)
        levels = sort_labels(labels)
        if len(levels) > _FEW_LEVELS or text.null_count():
            return Factor(_enum_codes(text.cast(_enum(levels))), levels)
        # A few comparisons are quicker than hashing every row.
        codes = np.zeros(len(text), dtype=np.int64)
        for code, level in enumerate(levels[1:], 1):
            codes += code * (text == level).to_numpy()
        return Factor(codes, levels)
    return _factor_of_values(series)


def codes_for(series: pl.Series, levels: Sequence[str]) -> Ints:
    """Codes under levels learned elsewhere: `MISSING` for no value, `NOVEL` for another label."""
    if isinstance(series.dtype, pl.String):
        known = series.cast(_enum(tuple(levels)), strict=False)
        codes = _enum_codes(known)
        if known.null_count() == series.null_count():
            return codes
        return np.where((codes == MISSING) & unnamed(series).is_not_null().to_numpy(), NOVEL, codes)
    return to_factor(series, keep_unused=True).codes_under(levels)


def note_novel(name: str, series: pl.Series, codes: Ints) -> None:
    """Make the `novel-level` note for the rows of `series` whose code is `NOVEL`, if any."""
    novel = codes == NOVEL
    if not novel.any():
        return
    found = to_factor(series.filter(novel))
    pairs = list(zip(found.levels, found.counts, strict=True))
    shown = ", ".join(f"{level!r} ({counted(int(count), 'row')})" for level, count in pairs[:5])
    more = f" and {len(pairs) - 5} more" if len(pairs) > 5 else ""
    note(
        "novel-level",
        f"Column {name!r} has levels with no training rows: {shown}{more}. Those rows predict "
        "null. To predict them, pool rare levels with step_other(), or add step_novel(), after "
        "which a linear model treats them as the reference level.",
    )


def _factor_of_values(series: pl.Series) -> Factor:
    if kind_of(series.dtype) == "empty":
        return Factor(np.full(len(series), MISSING), ())
    narrow = isinstance(series.dtype, pl.Float32)
    if series.dtype.is_float() or series.dtype.is_decimal():
        series = pl.Series(to_floats(series), nan_to_null=True)
    series = unnamed(series)
    values = series.unique().drop_nulls().sort()
    # A Float32 0.1 is the level 0.1, and not 0.100000001490116.
    labels = [label_of(float(str(np.float32(v))) if narrow else v) for v in values]
    if isinstance(series.dtype, pl.Boolean):
        series, values = series.cast(pl.Int8), values.cast(pl.Int8)
    codes = values.search_sorted(series).to_numpy().astype(np.int64)
    if series.null_count():
        codes[series.is_null().to_numpy()] = MISSING
    # Floats that agree to 15 digits share a label, as in R.
    levels = tuple(dict.fromkeys(labels))
    factor = Factor(codes, tuple(labels))
    return factor if len(levels) == len(labels) else Factor(factor.codes_under(levels), levels)


def _enum_codes(series: pl.Series) -> Ints:
    physical = unnamed(series).to_physical().to_numpy()
    # polars hands over a column with nulls as floats.
    if physical.dtype.kind == "f":
        physical = np.where(np.isnan(physical), MISSING, physical)
    return physical.astype(np.int64)


@lru_cache(maxsize=64)
def _enum(levels: tuple[str, ...]) -> pl.Enum:
    return pl.Enum(levels)


@lru_cache(maxsize=64)
def _levels_then_null(levels: tuple[str, ...]) -> pl.Series:
    return pl.Series([*levels, None], dtype=_enum(levels))


@lru_cache(maxsize=2**14)
def _collation_key(label: str) -> tuple[list[int], str, str]:
    accented = unicodedata.normalize("NFKD", label.casefold())
    letters = [c for c in accented.translate(_PLAIN_LETTERS) if not unicodedata.combining(c)]
    return [_PUNCTUATION.get(c, 100 + ord(c)) for c in letters], accented, label.swapcase()
