"""Row positions of many splits in flat arrays, so that a million folds cost no Python objects."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints


@frozen(eq=False)
class Folds:
    """Fold `i` holds out `held_out[offsets[i]:offsets[i + 1]]`.

    `kept` lists each fold's analysis rows, in order and with repeats. None means that each fold
    trains on all the rows that it does not hold out, ascending.
    """

    n_rows: int
    held_out: Ints
    offsets: Ints
    kept: Sequence[Ints] | None = None

    @classmethod
    def from_rows(
        cls, n_rows: int, assessment: Sequence[Ints], analysis: Sequence[Ints] | None = None
    ) -> Folds:
        """Folds from one array of rows for each."""
        offsets = np.cumsum([0, *map(len, assessment)])
        kept = None if analysis is None else tuple(analysis)
        return cls(n_rows, np.concatenate(assessment), offsets, kept)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def span(self, fold: int) -> slice:
        """Where a fold's rows stand in `held_out`, and in any array aligned with it."""
        return slice(int(self.offsets[fold]), int(self.offsets[fold + 1]))

    def span_of(self, folds: slice | range) -> slice:
        """`span`, for a run of folds."""
        return slice(int(self.offsets[folds.start]), int(self.offsets[folds.stop]))

    def assessment(self, fold: int) -> Ints:
        return self.held_out[self.span(fold)]

    def analysis(self, fold: int) -> Ints:
        if self.kept is not None:
            return self.kept[fold]
        keep = np.ones(self.n_rows, dtype=bool)
        keep[self.assessment(fold)] = False
        return np.flatnonzero(keep)

    @property
    def assessment_sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def analysis_sizes(self) -> Ints:
        if self.kept is None:
            return self.n_rows - self.assessment_sizes
        return np.array([len(rows) for rows in self.kept])

    @property
    def fold_of_held_out(self) -> Ints:
        """The fold of each entry of `held_out`."""
        return np.repeat(np.arange(len(self)), self.assessment_sizes)

    def analysis_sums(self, values: Floats | Bools) -> Floats:
        """The sum of a value for each row, over each fold's analysis rows."""
        if self.kept is not None:
            return np.array([values[rows].sum() for rows in self.kept], dtype=np.float64)
        held_out = np.bincount(self.fold_of_held_out, values[self.held_out], len(self))
        return np.asarray(values.sum() - held_out)

    def positions(self, folds: Ints) -> Ints:
        """Where the rows of several folds stand in `held_out`."""
        starts = self.offsets[folds]
        sizes = self.offsets[folds + 1] - starts
        return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    def select(self, folds: Ints) -> Folds:
        """Some of the folds, in the order given."""
        offsets = np.concatenate([[0], np.cumsum(self.offsets[folds + 1] - self.offsets[folds])])
        kept = None if self.kept is None else tuple(self.kept[fold] for fold in folds)
        return Folds(self.n_rows, self.held_out[self.positions(folds)], offsets, kept)


def units_among(units: Ints | None, rows: Ints) -> Ints | None:
    """What an inner split of `rows` must keep together: their groups, or else copies of a row."""
    if units is not None:
        return units[rows]
    return rows if np.bincount(rows).max(initial=0) > 1 else None
