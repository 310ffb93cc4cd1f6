"""Seeded, simulated frames, and the same data as the arrays that scikit-learn takes."""

from collections.abc import Callable

import numpy as np
import polars as pl
from attrs import evolve, frozen
from scipy import sparse
from scipy.special import expit


@frozen
class Data:
    """Predictors x1, x2, ... and factors f1, f2, ... with so many `levels`, and the outcome y.

    `outcome` is "number", "binary" (about a quarter "yes"), "classes" (four) or "count". `missing`
    is the share of null cells in x1 to x3. `weights` adds w, and `groups` adds g. With
    `correlated`, each predictor has a correlation of 0.8 with the one before. `change` takes the
    finished frame and gives another.
    """

    rows: int
    columns: int
    outcome: str = "number"
    levels: tuple[int, ...] = ()
    missing: float = 0
    weights: bool = False
    groups: int = 0
    uniform: bool = False
    correlated: bool = False
    change: Callable | None = None

    @property
    def design_bytes(self):
        return 8 * self.rows * (self.columns + sum(count - 1 for count in self.levels))

    def tiny(self):
        levels = tuple(min(count, 10) for count in self.levels)
        return evolve(self, rows=min(self.rows, 400), columns=min(self.columns, 20), levels=levels)

    def frame(self):
        # A column at a time, so that making the data sets no peak of memory of its own.
        rng, rows = np.random.default_rng(1), self.rows
        columns, signal = {}, np.zeros(rows)
        for j in range(1, self.columns + 1):
            x = rng.uniform(-1, 1, rows) if self.uniform else rng.standard_normal(rows)
            if self.correlated and j > 1:
                x = 0.6 * x + 0.8 * columns[f"x{j - 1}"].to_numpy()
            signal += 2 * np.tanh(3 * x) if self.uniform else (-1) ** j / j * x
            if self.missing and j <= 3:
                x[rng.random(rows) < self.missing] = np.nan
            columns[f"x{j}"] = pl.Series(x, nan_to_null=bool(self.missing))
        for j, count in enumerate(self.levels, 1):
            codes = rng.permutation(rows) % count
            signal += rng.normal(0, 0.5, count)[codes]
            columns[f"f{j}"] = pl.Series([f"l{code:03}" for code in range(count)]).gather(codes)
        if self.weights:
            columns["w"] = rng.integers(1, 5, rows)
        if self.groups:
            columns["g"] = rng.permutation(rows) % self.groups
        frame = pl.DataFrame({**columns, "y": _outcome(self.outcome, signal, rng)})
        return self.change(frame) if self.change else frame


def _outcome(kind, signal, rng):
    if kind == "binary":
        events = rng.random(len(signal)) < expit(signal - 1.4)
        return pl.Series(["no", "yes"]).gather(events.astype(np.uint32))
    if kind == "count":
        return rng.poisson(np.exp(0.5 + 0.3 * signal))
    noisy = signal + rng.standard_normal(len(signal))
    if kind == "classes":
        return pl.Series(["a", "b", "c", "d"]).gather(np.digitize(noisy, [-1, 0, 1]))
    return noisy


@frozen
class Arrays:
    """A frame's numbers, its factors and classes as integer codes, and its weights."""

    numbers: np.ndarray
    codes: list[np.ndarray]
    y: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def of(cls, frame):
        y = frame["y"]
        return cls(
            frame.select("^x.*$").to_numpy(order="c"),
            [_codes(column) for column in frame.select("^f.*$")],
            _codes(y) if y.dtype == pl.String else y.to_numpy(),
            frame["w"].to_numpy().astype(float) if "w" in frame else None,
        )

    def dense(self):
        """The design matrix. Encoding once, ahead of the folds, is faster than a pipeline."""
        dummies = [codes[:, None] == np.arange(1, codes.max() + 1) for codes in self.codes]
        return np.hstack([self.numbers, *dummies]) if dummies else self.numbers

    def sparse(self):
        rows = np.arange(len(self.y))
        dummies = [sparse.csr_array((np.ones(len(rows)), (rows, codes))) for codes in self.codes]
        return sparse.hstack([sparse.csr_array(self.numbers), *dummies], format="csr")

    def coded(self):
        """The numbers, then each factor's codes, for a pipeline that encodes them itself."""
        return np.column_stack([self.numbers, *self.codes])


def _codes(column):
    return column.rank("dense").cast(pl.Int64).to_numpy() - 1
