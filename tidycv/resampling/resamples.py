"""A set of splits of one frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Ints
from tidycv.display import Part
from tidycv.errors import UsageError, counted
from tidycv.folds import Folds
from tidycv.resampling.population import Population
from tidycv.resampling.split import Sampled, Split
from tidycv.resampling.splitter import Splitter
from tidycv.seeds import derive_seed

if TYPE_CHECKING:
    from plotnine import ggplot

Design = Literal["vfold", "loo", "mc", "bootstrap", "validation", "time", "manual"]
_PRINTED_FOLDS = 30


@frozen(eq=False, repr=False, kw_only=True)
class Resamples(Sampled, Sequence[Split]):
    """A sequence of `Split`, stored as row positions beside one reference to the frame.

    Attributes
    ----------
    data
        The frame that was resampled.
    seed
        The seed that drew the rows, or None if chance played no part.
    design
        "vfold", "loo", "mc", "bootstrap", "validation", "time" or "manual".
    repeats
        How many times the scheme was repeated. Each repeat's folds stand together.
    group, strata
        The columns that were named, if any.
    apparent
        The position of the fold that fits and assesses on all rows, if there is one.
    """

    folds: Folds
    design: Design
    scheme: str
    prefix: str = "Resample"
    names: tuple[str, ...] | None = None
    repeats: int = 1
    apparent: int | None = None
    row_units: Ints | None = None
    time_index: str | None = None

    @property
    def title(self) -> str:
        """The scheme in words."""
        repeated = f" repeated {self.repeats} times" if self.repeats > 1 else ""
        return self._qualified(self.scheme + repeated)

    def __len__(self) -> int:
        return len(self.folds)

    @overload
    def __getitem__(self, index: int) -> Split: ...
    @overload
    def __getitem__(self, index: slice) -> list[Split]: ...
    def __getitem__(self, index: int | slice) -> Split | list[Split]:
        if isinstance(index, slice):
            return list(self._splits(range(len(self))[index]))
        if not isinstance(index, int | np.integer):
            raise UsageError(
                f"Resamples are indexed by position, as in folds[0], not by {index!r}. "
                "ids() lists their labels."
            )
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no split {index} among {counted(len(self), 'split')}.")
        return next(self._splits([index % len(self)]))

    def __iter__(self) -> Iterator[Split]:
        return self._splits(range(len(self)))

    def _splits(self, folds: Sequence[int]) -> Iterator[Split]:
        shared = self._shared()
        for fold, *labels in zip(folds, *self._labels(folds).values(), strict=True):
            shared["run_seed"] = derive_seed(self.run_seed, fold)
            yield Split(
                **shared,
                analysis_rows=self.folds.analysis(fold),
                assessment_rows=self.folds.assessment(fold),
                label=" ".join(labels),
            )

    def ids(self) -> pl.DataFrame:
        """Each split's label, as rsample writes it: `id`, and `id2` where there are repeats."""
        if len(self) <= 2_000 or self.names is not None:
            return pl.DataFrame(self._labels(range(len(self))))
        repeat, fold = np.divmod(np.arange(len(self)), self._per_repeat)
        columns = [
            prefix + pl.Series(numbers + 1).cast(pl.String).str.zfill(width)
            for numbers, (prefix, width) in zip((repeat, fold), self._formats(), strict=True)
        ]
        if self.apparent is not None:
            columns[1] = columns[1].scatter(self.apparent, "Apparent")
        return pl.DataFrame(
            {"id": columns[0], "id2": columns[1]} if self.repeats > 1 else {"id": columns[1]}
        )

    def units(self) -> Ints | None:
        """A code for each row of `data`, shared by rows that must stay together, or None."""
        if self.row_units is not None or self.group is None:
            return self.row_units
        return Population.of(self.data, group=self.group).row_units()

    def same_folds(self, other: Resamples) -> bool:
        """Whether both fit on the same rows and hold out the same rows, fold by fold."""
        mine, theirs = self.folds, other.folds
        if mine is theirs:
            return True
        if mine.n_rows != theirs.n_rows or not np.array_equal(mine.offsets, theirs.offsets):
            return False
        if not np.array_equal(mine.held_out, theirs.held_out):
            start = mine.fold_of_held_out * mine.n_rows
            if not _same_rows(start + mine.held_out, start + theirs.held_out):
                return False
        return (mine.kept is None and theirs.kept is None) or all(
            _same_rows(mine.analysis(fold), theirs.analysis(fold)) for fold in range(len(mine))
        )

    def to_sklearn(self) -> Splitter:
        """These folds as a `cv=` argument for scikit-learn, without the apparent one."""
        if self.apparent is None:
            return Splitter(self.folds, self.title)
        others = np.delete(np.arange(len(self)), self.apparent)
        return Splitter(self.folds.select(others), self.title)

    def autoplot(self) -> ggplot:
        """Draw which rows each split fits on and which it holds out."""
        from tidycv.plots import plot_folds

        ids = self.ids()
        labels = ids["id"] + " " + ids["id2"] if self.repeats > 1 else ids["id"]
        return plot_folds(self.folds, labels, self.title)

    @property
    def _per_repeat(self) -> int:
        return len(self) // self.repeats

    def _formats(self) -> list[tuple[str, int]]:
        """The prefix and the number of digits of a repeat's label, and of a fold's."""
        numbered = self._per_repeat - (self.apparent is not None)
        padded = self.design != "loo" or self.prefix != "Resample"
        return [("Repeat", len(str(self.repeats))), (self.prefix, len(str(numbered)) * padded)]

    def _labels(self, folds: Sequence[int]) -> dict[str, list[str]]:
        """The labels of a few folds, without the fixed cost of polars' string functions."""
        (repeat, repeat_width), (prefix, width) = self._formats()
        size = self._per_repeat
        if self.names is not None:
            labels = [self.names[fold] for fold in folds]
        else:
            labels = [
                "Apparent" if fold == self.apparent else prefix + str(fold % size + 1).zfill(width)
                for fold in folds
            ]
        if self.repeats == 1:
            return {"id": labels}
        repeats = [repeat + str(fold // size + 1).zfill(repeat_width) for fold in folds]
        return {"id": repeats, "id2": labels}

    def _parts(self) -> Sequence[Part]:
        count = min(len(self), _PRINTED_FOLDS)
        shown = self.folds.select(np.arange(count))
        sizes = zip(shown.analysis_sizes, shown.assessment_sizes, strict=True)
        table = self._labels(range(count)) | {"analysis/assess": [f"{a}/{b}" for a, b in sizes]}
        more = [f"... and {len(self) - count:,} more"] if len(self) > count else []
        return [self.title, pl.DataFrame(table), *more, *self._seed_lines()]


def _same_rows(first: Ints, second: Ints) -> bool:
    return np.array_equal(first, second) or np.array_equal(np.sort(first), np.sort(second))
