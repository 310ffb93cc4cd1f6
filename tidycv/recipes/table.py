"""The working columns that pass from one step to the next."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import is_
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from attrs import define, field

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import UsageError
from tidycv.frames import (
    NOVEL,
    Factor,
    Kind,
    codes_for,
    float_series,
    frame_of,
    is_missing,
    kind_of,
    many_float_series,
    read_numbers,
    take_rows,
    to_factor,
    to_floats,
)
from tidycv.frames.separated import Taken
from tidycv.pieces import cached_slices

# A column stays a Series until a step changes it, and is then an array until a frame is wanted.
Column: TypeAlias = pl.Series | Floats | Factor
Columns: TypeAlias = dict[str, Column]

PREDICTOR = "predictor"
OUTCOME = "outcome"
CARRIED = "case_weights"
# From here, choosing columns of a frame is quicker than making one.
_MANY = 16
_FLOAT = pl.Float64()


class Stack(Columns):
    """Columns that are the lines of one array, which the next step can read without a copy."""

    def __init__(self, names: tuple[str, ...], lines: Floats) -> None:
        super().__init__(zip(names, lines, strict=True))
        self.block = names, lines


@define(eq=False)
class Table:
    """Columns, and what steps need to know about them. It lives for one prep or one bake."""

    columns: Columns
    height: int
    roles: dict[str, str] = field(factory=dict)
    # The step that removed each column that is gone.
    removed: dict[str, str] = field(factory=dict)
    # Levels that must be predicted even with no training rows.
    open_levels: dict[str, tuple[str, ...]] = field(factory=dict)
    # The codes behind each set of indicators, and each indicator's set and level in it.
    codes: dict[tuple[str, ...], Ints] = field(factory=dict)
    indicators: dict[str, tuple[tuple[str, ...], int]] = field(factory=dict)
    # The input row that each row came from, once a step has dropped or repeated rows.
    origin: Ints | None = None
    synthetic: Bools | None = None
    unpredictable: Bools | None = None
    # The frame that the table was made from, and the columns that it gave.
    _source: tuple[pl.DataFrame, Columns] | None = field(default=None, init=False)
    # What was read from Series, so that a step's choosing, learning and applying read it once.
    _kinds: dict[str, Kind] = field(factory=dict, init=False)
    _floats: dict[str, Floats] = field(factory=dict, init=False)
    _factors: dict[str, Factor] = field(factory=dict, init=False)
    _readers: dict[str, Callable[[], Factor]] = field(factory=dict, init=False)
    _blocks: dict[str, tuple[tuple[str, ...], Floats]] = field(factory=dict, init=False)

    @classmethod
    def of(
        cls, frame: pl.DataFrame, names: Iterable[str], made: Mapping[str, Floats] | None = None
    ) -> "Table":
        """The named columns, from `made` or else from the frame."""
        names = list(names)
        given: Columns = {**(made or {})}
        kinds: dict[str, Kind] = dict.fromkeys(given, "numeric")
        if 2 * len(names) > frame.width >= _MANY:
            given = dict(zip(present := frame.columns, frame.get_columns(), strict=True)) | given
            kinds = dict(zip(present, map(kind_of, frame.dtypes), strict=True)) | kinds
        table = cls(
            {n: given[n] if n in given else frame.get_column(n) for n in names}, frame.height
        )
        table._source, table._kinds = (frame, dict(table.columns)), kinds
        if isinstance(made, Taken):
            table._readers.update(made.factors)
        return table

    def with_role(self, role: str) -> list[str]:
        """The names of the columns that have a role."""
        return [name for name in self.columns if self.roles[name] == role]

    def outcome(self) -> str:
        """The outcome's name, for a step that needs one."""
        for name in self.with_role(OUTCOME):
            return name
        raise UsageError("It needs an outcome. Name one in the recipe's formula: 'y ~ x'.")

    def kind(self, name: str) -> Kind:
        """The part that a column can play."""
        column = self.columns[name]
        if isinstance(column, np.ndarray):
            return "numeric"
        if name not in self._kinds:
            self._kinds[name] = (
                "categorical" if isinstance(column, Factor) else kind_of(column.dtype)
            )
        return self._kinds[name]

    def kinds(self, names: Iterable[str]) -> list[Kind]:
        """That of each of many columns."""
        known = self._kinds.get
        return [known(name) or self.kind(name) for name in names]

    def dtype(self, name: str) -> pl.DataType:
        """The type that a column has in a frame."""
        column = self.columns[name]
        if isinstance(column, pl.Series):
            return column.dtype
        return pl.Enum(column.levels) if isinstance(column, Factor) else _FLOAT

    def series(self, name: str) -> pl.Series:
        """A column as a Series."""
        return as_series(name, self.columns[name])

    def frame(self, names: Iterable[str]) -> pl.DataFrame:
        """Some columns as a frame."""
        names = list(names)
        if self._source is not None and len(names) >= _MANY:
            frame, given = self._source
            own = [self.columns[name] for name in names]
            if all(map(is_, own, map(given.get, names))) and set(map(type, own)) == {pl.Series}:
                return frame[names]
        made = many_float_series(self._arrays(names))
        columns = ((name, made[name] if name in made else self.series(name)) for name in names)
        return frame_of(own if own.name == name else own.alias(name) for name, own in columns)

    def frame_and_arrays(self, names: Sequence[str]) -> tuple[pl.DataFrame, dict[str, Floats]]:
        """Some columns, with no conversion of those that are arrays."""
        made = self._arrays(names)
        rest = [name for name in names if name not in made]
        return self.frame(rest) if rest else pl.DataFrame(height=self.height), made

    def _arrays(self, names: Sequence[str]) -> dict[str, Floats]:
        return {name: own for name in names if isinstance(own := self.columns[name], np.ndarray)}

    def floats(self, name: str) -> Floats:
        """A column as numbers, with NaN for missing. Do not write to it."""
        column = self.columns[name]
        if isinstance(column, np.ndarray):
            return column
        if name not in self._floats:
            self._floats[name] = to_floats(self.series(name))
        return self._floats[name]

    def matrix(self, names: Sequence[str]) -> Floats:
        """Some numeric columns side by side, in a new array."""
        if not names:
            return np.empty((self.height, 0))
        if len(names) < _MANY or pl.Series not in map(type, map(self.columns.get, names)):
            return np.array(list(map(self.floats, names))).T
        frame, made = self.frame_and_arrays(names)
        return read_numbers(frame, names, made).matrix()

    def in_blocks(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """These columns, in runs that fit in the cache."""
        return [tuple(names[some]) for some in cached_slices(len(names), self.height)]

    def lines(self, names: tuple[str, ...]) -> Floats:
        """A line for each of some numeric columns. Do not write to it."""
        if len(names) == 1:
            return self.floats(names[0])[None]
        block = self._blocks.get(names[0])
        if (
            block is None
            or block[0] != names
            or any(self._blocks.get(n) is not block for n in names)
        ):
            block = names, self.matrix(names).T
            self._blocks.update(dict.fromkeys(names, block))
        return block[1]

    def factor(self, name: str) -> Factor:
        """A column as codes. Declared levels are kept, even with no rows."""
        column = self.columns[name]
        if isinstance(column, Factor):
            return column
        if name not in self._factors:
            read = self._readers.get(name)
            self._factors[name] = read() if read else to_factor(self.series(name), keep_unused=True)
        return self._factors[name]

    def check_labels(self, name: str) -> None:
        """Refuse misread text. The codes that are found on the way serve the step."""
        if isinstance(column := self.columns[name], pl.Series):
            self._factors[name] = to_factor(column, keep_unused=True, check=True)

    def levels_in_use(self, name: str) -> tuple[str, ...]:
        """The levels of a column that have rows or are open."""
        factor, open_levels = self.factor(name), self.open_levels.get(name, ())
        pairs = zip(factor.levels, factor.counts.tolist(), strict=True)
        return tuple(level for level, count in pairs if count or level in open_levels)

    def coded(self, name: str, levels: tuple[str, ...]) -> Ints:
        """A column's codes under learned levels: `MISSING` for no value, `NOVEL` for another."""
        column = self.columns[name]
        if isinstance(column, Factor) or name in self._factors or name in self._readers:
            return self.factor(name).codes_under(levels)
        return codes_for(as_series(name, column), levels)

    def extended(self, name: str, levels: tuple[str, ...]) -> Factor:
        """A column under learned levels, followed by any novel ones, which later steps judge."""
        codes = self.coded(name, levels)
        novel = codes == NOVEL
        if not novel.any():
            return Factor(codes, levels)
        extra = to_factor(self.series(name).filter(novel))
        codes = codes.copy()
        codes[novel] = extra.codes + len(levels)
        return Factor(codes, levels + extra.levels)

    def missing(self, name: str) -> Bools:
        """Where a column has no value."""
        column = self.columns[name]
        if isinstance(column, pl.Series):
            return is_missing(column)
        return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)

    def update(self, made: Mapping[str, Column], dropped: Sequence[str]) -> None:
        """Replace or append some columns, and remove others."""
        self._forget([*(n for n in made if made[n] is not self.columns.get(n)), *dropped])
        self.columns.update(made)
        for name in dropped:
            self.columns.pop(name, None)
        if isinstance(made, Stack):
            self._blocks.update(dict.fromkeys(made, made.block))

    def withhold(self, rows: Bools) -> None:
        """Mark rows that no model may predict."""
        if rows.any():
            self.unpredictable = rows if self.unpredictable is None else self.unpredictable | rows

    def take(self, rows: Ints) -> None:
        """Keep the rows at these positions, in this order."""
        plain = [name for name, column in self.columns.items() if isinstance(column, pl.Series)]
        taken = take_rows(self.frame(plain), rows) if plain else pl.DataFrame()
        for name, column in self.columns.items():
            if isinstance(column, Factor):
                self.columns[name] = Factor(column.codes[rows], column.levels)
            else:
                self.columns[name] = taken[name] if isinstance(column, pl.Series) else column[rows]
        self.codes = {key: codes[rows] for key, codes in self.codes.items()}
        self.origin = rows if self.origin is None else self.origin[rows]
        self.synthetic = None if self.synthetic is None else self.synthetic[rows]
        self.height, self.unpredictable = len(rows), None
        self.forget_source()

    def forget_source(self) -> None:
        """Free the frame that the table was made from, and the values read from its columns."""
        self._source = None
        for cache in self._caches():
            cache.clear()

    def _caches(self) -> list[dict[str, Any]]:
        return [self._floats, self._factors, self._readers, self._blocks]

    def _forget(self, names: Sequence[str]) -> None:
        for cache in filter(None, [self._kinds, *self._caches()]):
            for name in names:
                cache.pop(name, None)


def as_series(name: str, column: Column) -> pl.Series:
    """A working column as a Series, with null for missing."""
    if isinstance(column, pl.Series):
        return column
    return column.to_series(name) if isinstance(column, Factor) else float_series(name, column)
