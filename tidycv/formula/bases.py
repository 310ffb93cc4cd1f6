"""Polynomial and spline bases and R's `cut`, shared by formulas and recipe steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError, UsageError, counted, listing
from tidycv.frames import MISSING
from tidycv.limits import DESIGN_BYTES, DUMMY_COLUMNS, SPLINE_DEGREE, check_limit
from tidycv.notes import note
from tidycv.pieces import cached_slices

Numbers = Sequence[float] | Floats
_FACTORIALS = np.array([1.0, 1.0, 2.0, 6.0])


@frozen(eq=False)
class PolyBasis:
    """R's `poly`. `alpha` and `norm2` are R's `coefs`, and are empty for raw powers."""

    degree: int
    raw: bool
    alpha: Floats
    # The norm of each monic polynomial over that of the last, since the norms themselves overflow.
    steps: Floats
    rows: int

    @classmethod
    def learn(cls, x: Floats, degree: int, raw: bool = False) -> PolyBasis:
        """Find the polynomials up to `degree` that are orthonormal over the values of `x`."""
        degree = check_count("degree", degree)
        _check_width(len(x), degree)
        if raw:
            return cls(degree, True, np.empty(0), np.empty(0), 0)
        x = _known(x)
        distinct = len(np.unique(x[: 50 * degree]))
        if distinct <= degree and (distinct := len(np.unique(x))) <= degree:
            raise DataError(
                f"A polynomial of degree {degree} needs at least {degree + 1} different values, "
                f"but has {distinct}. Use a lower degree."
            )
        centre = x.mean()
        x = x - centre
        basis = np.empty((len(x), degree + 1), order="F")
        basis[:, 0] = len(x) ** -0.5
        alpha, steps = np.empty(degree), np.empty(degree)
        for k in range(degree):
            column, earlier = x * basis[:, k], basis[:, : k + 1]
            alpha[k] = column @ basis[:, k]
            # One pass leaves rounding error that grows with the degree.
            for _ in range(2):
                column -= earlier @ (column @ earlier)
            steps[k] = np.sqrt(column @ column)
            basis[:, k + 1] = column / steps[k]
        return cls(degree, False, alpha + centre, steps, len(x))

    @property
    def norm2(self) -> Floats:
        """1, the row count, then the squared norm of each monic polynomial."""
        with np.errstate(over="ignore"):
            return np.empty(0) if self.raw else np.cumprod([1.0, self.rows, *self.steps**2])

    def apply(self, x: Floats) -> Floats:
        """One column for each degree."""
        out = np.empty((len(x), self.degree), order="F")
        with np.errstate(all="ignore"):
            if self.raw:
                return np.power(x[:, None], np.arange(1.0, self.degree + 1), out=out)
            last: Floats | float = self.rows**-0.5
            behind: Floats | float = 0.0
            for k, (alpha, step) in enumerate(zip(self.alpha, self.steps, strict=True)):
                np.divide((x - alpha) * last - behind, step, out=out[:, k])
                behind, last = step * last, out[:, k]
        return out


@frozen(eq=False)
class BSpline:
    """R's `bs`. Past the boundary, the outermost polynomial pieces continue."""

    knots: Floats
    boundary: tuple[float, float]
    degree: int
    intercept: bool

    @classmethod
    def learn(
        cls,
        x: Floats,
        df: int | None = None,
        knots: Numbers | None = None,
        degree: int = 3,
        boundary: Numbers | None = None,
        intercept: bool = False,
    ) -> BSpline:
        """Place the knots at quantiles of `x`, so as to give `df` columns, unless given."""
        degree = check_count("degree", degree)
        check_limit("A B-spline's degree", degree, SPLINE_DEGREE, "Add knots, not degrees.")
        return cls(*_place_knots(x, df, knots, boundary, degree + intercept), degree, intercept)

    def apply(self, x: Floats) -> Floats:
        """One column for each basis function."""
        low, high = self.boundary
        outside = int(np.count_nonzero((x < low) | (x > high)))
        if outside:
            note(
                "extrapolation",
                f"A B-spline with boundary knots {low:g} and {high:g} was extended to "
                f"{counted(outside, 'value')} beyond them, where it can swing widely. A natural "
                "spline is linear there.",
            )
        values = _b_splines(x, self.knots, self.boundary, self.degree)
        return values[:, 0 if self.intercept else 1 :]


@frozen(eq=False)
class NaturalSpline:
    """R's `ns`: cubic between the boundary knots and linear beyond them."""

    knots: Floats
    boundary: tuple[float, float]
    intercept: bool
    # Each column's cubic on each piece, in the distance from the piece's origin over `unit`. The
    # axes are the power, the column and the piece. The first and last pieces are the two lines.
    cubics: Floats
    origins: Floats
    unit: float

    @classmethod
    def learn(
        cls,
        x: Floats,
        df: int | None = None,
        knots: Numbers | None = None,
        boundary: Numbers | None = None,
        intercept: bool = False,
    ) -> NaturalSpline:
        """Place the knots at quantiles of `x`, so as to give `df` columns, unless given."""
        inner, ends = _place_knots(x, df, knots, boundary, 1 + intercept)
        origins = np.array([ends[0], ends[0], *inner.tolist(), ends[1]])
        # A power of two divides exactly, and keeps cubes in range.
        unit = math.ldexp(0.5, math.frexp(ends[1] - ends[0])[1])
        at, orders = origins / unit, np.arange(4).repeat(len(origins))
        derivatives = _b_splines(np.tile(at, 4), at[2:-1], (at[0], at[-1]), 3, orders)
        taylor = derivatives[:, 0 if intercept else 1 :] / _FACTORIALS[orders, None]
        taylor = taylor.reshape(4, len(origins), -1)
        # The combinations of B-splines that have no curvature at the boundary.
        outer = slice(None, None, len(origins) - 1)
        cubics = taylor @ np.linalg.qr(taylor[2, outer].T, mode="complete")[0][:, 2:]
        cubics[2:, outer] = 0
        return cls(inner, ends, intercept, cubics.swapaxes(1, 2).copy(), origins, unit)

    def apply(self, x: Floats) -> Floats:
        """One column for each degree of freedom."""
        out = np.empty((self.cubics.shape[1], len(x)))
        for rows in cached_slices(len(x), len(out), 1024):
            piece = _edges_passed(self.origins[1:], x[rows], on_edge=True)
            distance = (x[rows] - self.origins.take(piece, mode="clip")) / self.unit
            values = self.cubics[3].take(piece, axis=1, mode="clip")
            for power in (2, 1, 0):
                values *= distance
                values += self.cubics[power].take(piece, axis=1, mode="clip")
            out[:, rows] = values
        return out.T


def cut_labels(
    breaks: Numbers, right: bool = True, include_lowest: bool = False, digits: int = 3
) -> tuple[str, ...]:
    """R's names for the intervals between `breaks`, such as `(0,10]`."""
    edges = _sorted_breaks(breaks)
    for shown in range(min(digits, 17), 18):
        texts = [f"{edge + 0.0:.{shown}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    # R pads a positive infinity to the width of a negative one.
    if texts[0] == "-Inf" and texts[-1] == "Inf":
        texts[-1] = " Inf"
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return tuple(labels)


def cut_codes(x: Floats, breaks: Numbers, right: bool = True, include_lowest: bool = False) -> Ints:
    """The interval that holds each value, or `MISSING` if none does."""
    edges = _sorted_breaks(breaks)
    codes = _edges_passed(edges, x, on_edge=not right) - 1
    codes[codes >= len(edges) - 1] = MISSING
    if include_lowest:
        codes[x == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    return codes


def quantiles(ordered: Floats, shares: Floats) -> Floats:
    """R's default quantiles of sorted values. It is far quicker than np.quantile."""
    places = (len(ordered) - 1) * shares
    below = places.astype(np.intp)
    low, high, part = ordered[below], ordered.take(below + 1, mode="clip"), places - below
    return np.where(part < 0.5, low + (high - low) * part, high - (high - low) * (1 - part))


def _edges_passed(edges: Floats, x: Floats, *, on_edge: bool) -> Ints:
    """How many sorted edges lie below each value, or on it if `on_edge`. NaN passes them all."""
    if len(edges) > 16:
        return np.searchsorted(edges, x, side="right" if on_edge else "left")
    short = x < edges[:, None] if on_edge else x <= edges[:, None]
    return len(edges) - short.sum(axis=0, dtype=np.uint8).astype(np.int64)


def _sorted_breaks(breaks: Numbers) -> Floats:
    edges = np.sort(np.asarray(breaks, dtype=np.float64))
    if len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise UsageError(
            f"`breaks` must be two or more numbers that all differ, not {listing(edges.tolist())}."
        )
    return edges


def _known(x: Floats) -> Floats:
    missing = np.isnan(x)
    return x[~missing] if missing.any() else x


def _check_width(rows: int, columns: int) -> None:
    fix = "Use a lower degree or fewer degrees of freedom."
    check_limit("The number of columns in a basis", columns, DUMMY_COLUMNS, fix)
    check_limit("The bytes in a basis", 8 * rows * columns, DESIGN_BYTES, fix)


def _place_knots(
    x: Floats, df: int | None, knots: Numbers | None, boundary: Numbers | None, fewest: int
) -> tuple[Floats, tuple[float, float]]:
    """Interior and boundary knots, for a basis that has `fewest` columns with no interior knot."""
    if knots is None:
        count = 0 if df is None else check_count("df", df, fewest) - fewest
    else:
        count = np.size(knots)
    _check_width(len(x), count + fewest)
    x = _known(x)
    if boundary is None:
        low, high = float(x.min(initial=np.inf)), float(x.max(initial=-np.inf))
        if low >= high:
            raise DataError("A spline needs at least two different values. Leave the column out.")
    else:
        ends = np.sort(np.asarray(boundary, dtype=np.float64).ravel()).tolist()
        if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
            raise UsageError(f"A spline's boundary must be two different numbers, not {ends}.")
        low, high = ends
        x = x[(x >= low) & (x <= high)]
    if knots is None:
        return _quantile_knots(x, count, low, high), (low, high)
    inner = np.sort(np.asarray(knots, dtype=np.float64).ravel())
    if not ((inner > low) & (inner < high)).all():
        raise DataError(
            f"A spline's knots ({listing(inner.tolist())}) must lie between its boundary knots, "
            f"{low:g} and {high:g}. Move the knots, or give a wider boundary."
        )
    return inner, (low, high)


def _quantile_knots(x: Floats, count: int, low: float, high: float) -> Floats:
    if not count:
        return np.empty(0)
    shares = np.arange(1, count + 1) / (count + 1)
    knots = quantiles(np.sort(x), shares) if len(x) else np.array([low])
    if knots[0] == high or knots[-1] == low:
        raise DataError(
            "A spline's knots would all lie on its boundary, since too few values differ. "
            "Give the knots yourself, or use the column as it is."
        )
    if knots[0] == low or knots[-1] == high:
        note(
            "tied-knots",
            f"So many values are tied at an end of the range {low:g} to {high:g} that spline "
            "knots fell there, and were moved inside. Use fewer degrees of freedom.",
        )
        knots[knots == low] += (knots[knots > low][0] - low) / 8
        knots[knots == high] -= (high - knots[knots < high][-1]) / 8
    return knots


def _b_splines(
    x: Floats, knots: Floats, boundary: tuple[float, float], degree: int, orders: Ints | None = None
) -> Floats:
    """Every B-spline at `x` or, for each value, their derivatives of these `orders`."""
    grid = np.array([boundary[0]] * degree + knots.tolist() + [boundary[1]] * degree)
    near = grid[np.arange(2 * degree)[:, None] + np.arange(len(knots) + 1)]
    out = np.zeros((len(knots) + degree + 1, len(x)))
    for rows in cached_slices(len(x), 4 * degree, 1024):
        piece = _edges_passed(knots, x[rows], on_edge=True)
        # A take that may not raise is quicker.
        reach = near.take(piece, axis=1, mode="clip")
        reach -= x[rows]
        cells = piece * len(x) + np.arange(rows.start, rows.stop)
        for j, value in enumerate(_de_boor(reach, None if orders is None else orders[rows])):
            out[j:].reshape(-1)[cells] = value
    if (missing := np.isnan(x)).any():
        out[:, missing] = np.nan
    return out.T


def _de_boor(reach: Floats, orders: Ints | None) -> Floats:
    """The B-splines that cover each value, from its distances to the knots either side of it.

    scipy.interpolate has this, but is slow to import.
    """
    degree = len(reach) // 2
    values = np.ones((degree + 1, reach.shape[1]))
    with np.errstate(all="ignore"):
        for step in range(1, degree + 1):
            left, right = reach[degree - step : degree], reach[degree : degree + step]
            shares = right - left
            np.divide(values[:step], shares, out=shares)
            if orders is not None:
                left, right = np.where(step > degree - orders, -step, (left, right))
            np.multiply(shares, right, out=values[:step])
            values[step] = 0
            shares *= left
            values[1 : step + 1] -= shares
    return values
