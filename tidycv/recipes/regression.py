"""Least squares on numbers and categories, for imputation."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats


@frozen(eq=False)
class Design:
    """Columns in blocks: dense for numbers, less their `shifts`, and sparse for indicators."""

    blocks: tuple[Any, ...]
    shifts: Floats

    @classmethod
    def of(cls, columns: Mapping[str, Floats], sizes: Mapping[str, int]) -> Self:
        """From complete columns. Those in `sizes` hold the codes of so many levels."""
        blocks, shifts = [], []
        for coded, names in groupby(columns, sizes.__contains__):
            if coded:
                indicators = [_indicators(columns[name], sizes[name]) for name in names]
                blocks += indicators
                shifts += [np.zeros(block.shape[1]) for block in indicators]
                continue
            block = np.array([columns[name] for name in names]).T
            # The mean of a constant can be off in its last digit.
            shifts.append(np.where(np.ptp(block, axis=0) > 0, block.mean(axis=0), block[0]))
            block -= shifts[-1]
            blocks.append(block)
        return cls(tuple(blocks), np.concatenate(shifts))

    def times(self, slopes: Floats) -> Floats:
        """The original columns, weighted by `slopes` and added."""
        return self._shifted_times(slopes) + self.shifts @ slopes

    def regress(self, target: Floats) -> tuple[float, Floats]:
        """The intercept and the slopes. Aliased columns share their effect."""
        rows, mean, sums = len(target), target.mean(), self._cross(np.ones(len(target)))
        products = np.hstack([self._cross(block) for block in self.blocks])
        products = (rows * products - np.outer(sums, sums)) / rows
        scales = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
        scales = np.outer(scales, scales)
        inverse = np.linalg.pinv(products / scales, rcond=1e-13, hermitian=True) / scales
        slopes = inverse @ self._cross(target - mean)
        # Cross-products are quick but lose digits, which one step on the residuals wins back.
        residuals = target - mean - self._shifted_times(slopes)
        slopes += inverse @ self._cross(residuals - residuals.mean())
        return float(mean - (self.shifts + sums / rows) @ slopes), slopes

    def _shifted_times(self, slopes: Floats) -> Floats:
        parts = np.split(
            slopes, np.cumsum([block.shape[1] for block in self.blocks[:-1]], dtype=int)
        )
        return np.sum(
            [block @ part for block, part in zip(self.blocks, parts, strict=True)], axis=0
        )

    def _cross(self, other: Any) -> Floats:
        products = (block.T @ other for block in self.blocks)
        return np.concatenate([p if isinstance(p, np.ndarray) else p.toarray() for p in products])


def _indicators(codes: Floats, size: int) -> Any:
    from scipy.sparse import csr_array

    coded = codes > 0
    starts, columns = np.append(0, coded.cumsum()), codes[coded].astype(np.intp) - 1
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(codes), size - 1))
