"""Resamples in the shape that scikit-learn's `cv=` takes."""

from collections.abc import Iterator
from typing import Any

from attrs import frozen

from tidycv.arrays import Ints
from tidycv.errors import DataError, counted
from tidycv.folds import Folds


@frozen(eq=False, repr=False)
class Splitter:
    """A scikit-learn cross-validator with fixed folds. It holds no data."""

    folds: Folds
    title: str

    def __repr__(self) -> str:
        return f"Splitter({self.title!r})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return len(self.folds)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Each fold's training and testing positions. `X` must have the rows that were split."""
        if X is not None:
            n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
            if n_rows != self.folds.n_rows:
                raise DataError(
                    f"These folds were made for {counted(self.folds.n_rows, 'row')}, but "
                    f"scikit-learn was given {n_rows:,}. Resample the very rows that you pass to "
                    "it, after any filtering."
                )
        return ((self.folds.analysis(i), self.folds.assessment(i)) for i in range(len(self.folds)))
