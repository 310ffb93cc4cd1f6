"""The rows that a scheme draws from, with their strata and groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count, check_type
from tidycv.arrays import Ints
from tidycv.errors import DataError, counted
from tidycv.folds import Folds
from tidycv.frames import FrameLike, as_frame, blank_rows, require_columns, take_rows
from tidycv.limits import RESAMPLE_BYTES, check_limit
from tidycv.pieces import cached_slices
from tidycv.resampling.groups import group_codes, groups_per_stratum
from tidycv.resampling.strata import Strata, make_strata


@frozen(eq=False)
class Population:
    """Schemes number the `n` real rows from 0, as if the rows that are null throughout were gone.

    The `place` methods turn those numbers into positions in `data`, and deal the blank rows out.
    """

    data: pl.DataFrame
    n: int
    real: Ints | None
    blank: Ints
    strata: Strata | None = None
    groups: Ints | None = None
    group: str | None = None
    breaks: int = 4

    @classmethod
    def of(
        cls, data: FrameLike, strata: str | None = None, group: str | None = None, breaks: int = 4
    ) -> Population:
        frame = as_frame(data)
        breaks = check_count("breaks", breaks, 2)
        is_blank = blank_rows(frame)
        real = None if is_blank is None else np.flatnonzero(~is_blank)
        blank = np.empty(0, dtype=np.int64) if is_blank is None else np.flatnonzero(is_blank)
        n = frame.height - len(blank)
        if n < 2:
            raise DataError(
                f"`data` has {counted(n, 'row')} with values, and splitting takes at least 2. "
                "Check the filter or the file behind it."
            )
        classes = groups = None
        if strata is not None:
            classes = make_strata(real_column(frame, real, "strata", strata), breaks)
        if group is not None:
            groups = group_codes(real_column(frame, real, "group", group))
            if groups.max() == 0:
                raise DataError(
                    f"The group column {group!r} has one value, so no group can be held out. "
                    "Choose another column, or leave `group` out."
                )
        return cls(frame, n, real, blank, classes, groups, group, breaks)

    @property
    def n_units(self) -> int:
        """The number of things that are drawn: groups if there are any, else rows."""
        return self.n if self.groups is None else int(self.groups.max()) + 1

    @property
    def unit(self) -> str:
        return "row" if self.groups is None else "group"

    def row_units(self) -> Ints | None:
        """A code for each row of `data`: its group's, or for a blank row one of its own."""
        if self.groups is None or self.real is None:
            return self.groups
        units = np.empty(self.data.height, dtype=np.int64)
        units[self.real], units[self.blank] = self.groups, self.n_units + np.arange(len(self.blank))
        return units

    def fields(self) -> dict[str, Any]:
        """What a split, or a set of them, records about where it came from."""
        strata = None if self.strata is None else self.strata.name
        return {"data": self.data, "group": self.group, "strata": strata, "breaks": self.breaks}

    def note_rare_strata(self, needed: int, consequence: str) -> None:
        if self.strata is not None:
            counts = self.strata.counts
            if self.groups is not None:
                counts = groups_per_stratum(self.groups, self.strata)
            self.strata.note_fewer_than(needed, counts, self.unit, consequence)

    def place(self, rows: Ints) -> Ints:
        return rows if self.real is None else self.real[rows]

    def place_parts(self, parts: Sequence[Ints], shares: Sequence[float]) -> list[Ints]:
        """The parts of one split. All but the last take `shares` of the blank rows."""
        if self.real is None:
            return list(parts)
        cuts = np.ceil(np.cumsum(shares) * len(self.blank)).astype(np.int64)
        return [
            np.concatenate([self.real[rows], blank])
            for rows, blank in zip(parts, np.split(self.blank, cuts), strict=True)
        ]

    def place_draws(self, analyses: Sequence[Ints], blank_share: float) -> Folds:
        """Folds that train on the rows drawn and hold out the others."""
        if self.real is None:
            return _holding_out_the_rest(self.n, analyses)
        parts = [
            self.place_parts([rows, complement(self.n, rows)], [blank_share]) for rows in analyses
        ]
        return Folds.from_rows(self.data.height, [p[1] for p in parts], [p[0] for p in parts])

    def place_labels(self, labels: Ints, v: int) -> Ints:
        """A fold for every row of `data`, from a fold for every real row."""
        if self.real is None:
            return labels
        placed = np.empty(self.data.height, dtype=labels.dtype)
        placed[self.real] = labels
        placed[self.blank] = (self.n + np.arange(len(self.blank))) % v
        return placed


def real_column(frame: pl.DataFrame, real: Ints | None, argument: str, name: str) -> pl.Series:
    """The column that an argument names, without the blank rows."""
    check_type(argument, name, str, "the name of one column")
    require_columns(frame.columns, [name], f"`{argument}`")
    series = frame.get_column(name)
    return series if real is None else take_rows(series.to_frame(), real).to_series()


def complement(n: int, rows: Ints) -> Ints:
    """The positions below `n` that are not among `rows`, ascending."""
    absent = np.ones(n, dtype=bool)
    absent[rows] = False
    return np.flatnonzero(absent)


def _holding_out_the_rest(n: int, analyses: Sequence[Ints]) -> Folds:
    held_out, sizes = [], [np.zeros(1, dtype=np.intp)]
    for some in cached_slices(len(analyses), n):
        absent = np.ones((some.stop - some.start, n), dtype=bool)
        for line, rows in zip(absent, analyses[some], strict=True):
            line[rows] = False
        places, starts = np.flatnonzero(absent), np.arange(0, absent.size + 1, n)
        sizes.append(np.diff(places.searchsorted(starts)))
        held_out.append(places - starts[:-1].repeat(sizes[-1]))
    return Folds(n, np.concatenate(held_out), np.concatenate(sizes).cumsum(), tuple(analyses))


def check_size(positions: int, fix: str) -> None:
    """Refuse to store more row positions than the limit allows."""
    check_limit("The bytes of these resamples' row positions", 8 * positions, RESAMPLE_BYTES, fix)
