"""Cholesky factors of many cross-products at once, with a measure of how far to trust each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.least_squares import LM_TOLERANCE
from tidycv.pieces import each_piece

# Rounding errors grow with the variance inflation: this leaves about ten digits.
MOST_INFLATION = 1e6
# A column with less of its raw sum of squares left unexplained is too near to being aliased.
ALIASED = (2 * LM_TOLERANCE) ** 2
_RIDGE = 1e-10
# A larger sum of squares is too near overflow to trust.
LARGEST_SQUARES = 1e280
# From here LAPACK's own routines, at five times numpy's speed, repay importing SciPy.
_LARGE = 128
_PROBES = 8


class Solver(ABC):
    """The normal equations of several fits. One whose `whole_strain` is under 1 can be trusted."""

    __slots__ = ()
    whole_strain: Floats

    @abstractmethod
    def solve(self, right: Floats, fits: Ints | None = None) -> Floats:
        """A solution for each fit, or for some that ascend, from a right-hand side for each."""


@frozen(eq=False)
class Factors(Solver):
    """`inverse[fit]` is the inverse of the lower factor, so its corners serve leading columns.

    `strain[fit, count]` is under 1 if the first `count` columns are well conditioned, and
    clear of the tolerance at which a fit would call one aliased.
    """

    inverse: Floats
    strain: Floats

    @classmethod
    def of(cls, products: Floats, centre: Floats | None, whole: Floats | None = None) -> Factors:
        """`centre` is what was taken from each column, if the first column is the intercept.

        Where other columns have been solved out, `whole` has the products from before that.
        """
        own = products if whole is None else whole
        squares = own.diagonal(axis1=1, axis2=2)
        try:
            inverse = _inverse_factors(products)
        except np.linalg.LinAlgError:
            return cls._of_sound_part(products, centre, whole)
        nearness = ALIASED * _raw_squares(own, centre) * inverse.diagonal(axis1=1, axis2=2) ** 2
        # The sum of the variance inflation factors of each run of leading columns.
        inflation = np.einsum("fij,fij,fj->fi", inverse, inverse, squares.copy()).cumsum(axis=1)
        inflation /= MOST_INFLATION
        inflation[squares > LARGEST_SQUARES] = np.inf
        strain = np.zeros((len(products), products.shape[1] + 1))
        np.maximum.accumulate(np.maximum(nearness, inflation), axis=1, out=strain[:, 1:])
        return cls(inverse, strain)

    @classmethod
    def _of_sound_part(
        cls, products: Floats, centre: Floats | None, whole: Floats | None
    ) -> Factors:
        """One singular matrix fails the whole stack, so blank each from its first weak column."""
        identity = np.eye(products.shape[1])
        lengths = np.sqrt(products.diagonal(axis1=1, axis2=2))
        scaled = products / lengths[:, :, None] / lengths[:, None, :]
        sound = np.logical_and.accumulate((lengths > 1e-140) & (lengths < 1e140), axis=1)
        scaled = np.where(sound[:, :, None] & sound[:, None, :], scaled, identity)
        try:
            inverse = _inverse_factors(scaled + _RIDGE * identity)
        except np.linalg.LinAlgError:  # Sums in single precision can be far from definite.
            return cls(np.zeros(products.shape), np.full(np.add(lengths.shape, (0, 1)), np.inf))
        sound &= np.cumsum((inverse * inverse).sum(axis=2), axis=1) < MOST_INFLATION
        both = sound[:, :, None] & sound[:, None, :]
        factors = cls.of(np.where(both, products, identity), centre, whole)
        factors.strain[:, 1:][~sound] = np.inf
        return factors

    @property
    def whole_strain(self) -> Floats:  # type: ignore[override]
        return self.strain[:, -1]

    def solve(self, right: Floats, fits: Ints | None = None) -> Floats:
        inverse = self.inverse
        if fits is not None and len(fits) < len(inverse):
            if inverse.shape[1] >= _LARGE:  # Too large to copy.
                pairs = zip(right, fits, strict=True)
                return np.array([inverse[fit] @ own @ inverse[fit] for own, fit in pairs])
            inverse = inverse[fits]
        return ((inverse @ right[:, :, None]).transpose(0, 2, 1) @ inverse)[:, 0]


@frozen(eq=False)
class _Triangles(Solver):
    """Large factors, which are not inverted: that would be twice the work of finding them."""

    lower: tuple[Floats, ...]
    whole_strain: Floats

    @classmethod
    def of(cls, products: Floats, centre: Floats | None, whole: Floats) -> _Triangles:
        from scipy.linalg import lapack

        squares, size = whole.diagonal(axis1=1, axis2=2), products.shape[1]
        # Hutchinson's estimate of the sum of the inflation factors, from fixed probes. Its order
        # of magnitude is all that matters, and the test for aliasing is exact.
        probes = np.random.default_rng(0).standard_normal((_PROBES, size))

        def factor(fit: int) -> tuple[Floats, float]:
            try:
                # Unlike SciPy's, this lets go of Python's lock. It copies a transpose sooner.
                lower = np.linalg.cholesky(products[fit].T)
            except np.linalg.LinAlgError:
                return np.eye(size), np.inf
            solved, _ = lapack.dtrtrs(lower.T, (probes * np.sqrt(squares[fit])).T, trans=1)
            return lower, np.square(solved).sum() / _PROBES / MOST_INFLATION

        lower, inflation = zip(*each_piece(factor, range(len(products))), strict=True)
        pivots = np.array([each.diagonal() for each in lower])
        nearness = (ALIASED * _raw_squares(whole, centre) / pivots**2).max(axis=1)
        bounded = (squares <= LARGEST_SQUARES).all(axis=1)
        return cls(lower, np.where(bounded, np.maximum(nearness, inflation), np.inf))

    def solve(self, right: Floats, fits: Ints | None = None) -> Floats:
        from scipy.linalg.blas import dtrsv

        uppers = (self.lower[fit].T for fit in (range(len(right)) if fits is None else fits))
        pairs = zip(uppers, right, strict=True)
        return np.array([dtrsv(upper, dtrsv(upper, own, trans=1)) for upper, own in pairs])


def solver_of(products: Floats, centre: Floats | None, whole: Floats | None = None) -> Solver:
    """As `Factors.of`, where only solutions for all the columns are wanted."""
    if products.shape[1] < _LARGE:
        return Factors.of(products, centre, whole)
    return _Triangles.of(products, centre, products if whole is None else whole)


def _raw_squares(products: Floats, centre: Floats | None) -> Floats:
    """Each column's sum of squares from before it was centred."""
    squares = products.diagonal(axis1=1, axis2=2)
    if centre is None:
        return squares
    return squares + centre * (2 * products[:, 0] + centre * squares[:, :1])


def _inverse_factors(products: Floats) -> Floats:
    if products.shape[1] < _LARGE:
        return _invert_lower(np.linalg.cholesky(products))
    from scipy.linalg import lapack

    inverses = np.array(products, order="C")
    for matrix in inverses:
        # In place: to LAPACK, the transposed lower triangle is an upper one.
        _, failed = lapack.dpotrf(matrix.T, overwrite_a=1)
        if failed:
            raise np.linalg.LinAlgError
        lapack.dtrtri(matrix.T, overwrite_c=1)
    return inverses


def _invert_lower(lower: NDArray[Any]) -> NDArray[Any]:
    """By halves: numpy has no triangular inverse, and its general one is eight times the work."""
    size = lower.shape[-1]
    if size <= 32:
        return np.linalg.inv(lower)
    top, rest = slice(size // 2), slice(size // 2, None)
    inverse = np.zeros_like(lower)
    inverse[:, top, top] = first = _invert_lower(lower[:, top, top])
    inverse[:, rest, rest] = second = _invert_lower(lower[:, rest, rest])
    inverse[:, rest, top] = -second @ (lower[:, rest, top] @ first)
    return inverse
