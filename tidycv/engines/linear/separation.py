"""Separation: a direction of the coefficients that improves some rows' fit and harms none."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData, gather_rows
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cones import all_separable, separable_rows
from tidycv.engines.linear.least_squares import triangle_of
from tidycv.engines.linear.scoring import Path, Problem, Step
from tidycv.errors import counted, listing
from tidycv.lines import Lines
from tidycv.medians import typical

_SAMPLE, _GLANCE = 512, 32
# A search in more free directions than this takes seconds.
_MOST_DIRECTIONS = 64


@frozen(eq=False)
class Separation:
    """The positions of the coefficients to blame, and how many rows they predict perfectly."""

    culprits: Ints
    rows: int


def find_separation(problem: Problem, first: Step, path: Path) -> Separation | None:
    """Look for separation, given a fit's first step and its end."""
    basis = problem.basis
    if problem.family.kind not in ("binomial", "poisson") or not basis.size:
        return None
    used, side = problem.outcome.weights > 0, problem.sides.copy()
    if not side.any():
        return None
    # The fit itself can show a complete separation, however narrow the way to it.
    margins = side * (path.point.eta - (0 if problem.offset is None else problem.offset))
    if not (is_complete := (margins[used] > 1).all()):
        # If the next step leaves each working residual its sign, the weighted residuals are a
        # positive combination of the rows that sums to zero, which rules separation out.
        onward = problem.step_from(path.point)
        progress = np.abs(basis.combine(problem.x, onward.change) / onward.response)
        resolved = np.abs(onward.triangle.diagonal()) > 1e-5 * np.abs(first.triangle.diagonal())
        if resolved.all() and (progress[side != 0] < 0.5).all():
            return None
        if path.converged:
            # Rows that have come to rest inside the bounds pin the direction.
            side[(progress < 1e-3) & (problem.misses(path.point) > 1e-4)] = 0
    needed, one_suffices = _separating_alone(problem, side, used)
    if one_suffices:
        return Separation(np.flatnonzero(needed), int(used.sum()))
    search = _Search.of(problem, side, used, path.point.coefficients)
    if not is_complete:
        search = search.among_separable()
    if not (count := search.signed.shape[1]):
        return None
    everything = np.arange(basis.size)
    needed[: int(basis.intercept)] = True
    doubtful = everything[~needed][np.argsort(np.abs(search.fitted[~needed]))]
    if len(search.open_axes(everything)) <= _MOST_DIRECTIONS:
        culprits = _without_innocent(search, everything, doubtful)
    else:
        culprits = _among_strongest(search, everything, doubtful)
    return Separation(culprits[int(basis.intercept) :], count)


@frozen(eq=False)
class _Search:
    """A direction must not lower a row of `signed`, and must leave those of `pinned` at zero.

    `signed` has a line for each coefficient. `fitted` is the way that the fit was heading.
    """

    signed: Floats
    pinned: Floats | None
    fitted: Floats

    @classmethod
    def of(cls, problem: Problem, side: Floats, used: Bools, coefficients: Floats) -> _Search:
        # Medians, since one extreme row would squeeze the others into a tie.
        basis, x = problem.basis, problem.x
        if basis.intercept:
            basis = Basis(basis.columns, typical(x, sample=_SAMPLE)[basis.columns], True)
        lines = basis.block(x, slice(None))
        scale = np.array([typical(np.abs(line[line != 0]), sample=_SAMPLE) for line in lines])
        lines /= scale[:, None]
        lengths = np.sqrt(np.einsum("ij,ij->j", lines, lines))
        lines *= np.where(side < 0, -1, 1) / np.where(lengths > 0, lengths, 1)
        pins = used & (side == 0)
        pinned = triangle_of(lines.compress(pins, axis=1).T) if pins.any() else None
        fitted = coefficients * scale
        if basis.intercept:
            fitted[0] += (basis.centre - problem.basis.centre) @ coefficients[1:]
        signed = lines if side.all() else lines.compress(side != 0, axis=1)
        return cls(signed, pinned, fitted / np.abs(fitted).max())

    def open_axes(self, columns: Ints) -> Floats:
        """The directions in these columns that move no pinned row."""
        if self.pinned is None:
            return np.eye(len(columns))
        _, singular, axes = np.linalg.svd(self.pinned[:, columns], full_matrices=False)
        return axes[singular <= 1e-12 * max(singular[0], 1)]

    def among_separable(self) -> _Search:
        """With every row pinned that no direction can fit perfectly."""
        axes = self.open_axes(np.arange(len(self.signed)))
        separable = separable_rows(axes @ self.signed, axes @ self.fitted)
        pins = self.signed.compress(~separable, axis=1).T
        pinned = triangle_of(pins if self.pinned is None else np.vstack([self.pinned, pins]))
        return _Search(self.signed.compress(separable, axis=1), pinned, self.fitted)

    def separates(self, columns: Ints) -> bool:
        """Whether a direction in these columns can fit every signed row perfectly."""
        if not len(columns):
            return False
        lines, fitted = self.signed[columns], self.fitted[columns]
        if self.pinned is not None:
            axes = self.open_axes(columns)
            lines, fitted = axes @ lines, axes @ fitted
        return all_separable(lines, fitted, self._narrowest)

    @cached_property
    def _narrowest(self) -> Ints:
        """The rows that the fit came nearest to missing, which mostly decide a search."""
        margins, count = self.fitted @ self.signed, len(self.signed) + 20
        rows = np.argpartition(margins, min(count, len(margins)) - 1)[:count]
        return rows[np.argsort(margins[rows])]


def _separating_alone(problem: Problem, side: Floats, used: Bools) -> tuple[Bools, bool]:
    """Which columns separate with no help but the intercept's, and whether one does every row."""
    basis, room = problem.basis, np.full(problem.basis.size, -np.inf)
    not_high, not_low = np.flatnonzero(used & (side <= 0)), np.flatnonzero(used & (side >= 0))
    if len(not_high) and len(not_low):
        low, high = gather_rows(problem.x, not_high), gather_rows(problem.x, not_low)
        room[int(basis.intercept) :] = _room_between(low, high, basis.intercept)[basis.columns]
    return room >= 0, bool((room > 0).any())


def _room_between(low: Floats, high: Floats, intercept: bool) -> Floats:
    """Each column's gap between two sets of rows. Without an intercept, it must hold zero."""
    below, above = np.array([low.max(0), high.max(0)]), np.array([high.min(0), low.min(0)])
    return (above - below if intercept else np.minimum(above, -below)).max(axis=0)


def is_given_away(data: ModelData) -> bool:
    """Whether one column tells two large classes apart. A few rows rule out most columns."""
    if len(data.classes) != 2 or isinstance(x := data.design, Lines):
        return False
    classes = np.flatnonzero(data.y == 0), np.flatnonzero(data.y)
    if min(map(len, classes)) < _GLANCE:
        return False
    low, high = (x[rows[:: len(rows) // _GLANCE]] for rows in classes)
    suspects = np.flatnonzero(_room_between(low, high, data.intercept) > 0)
    if not len(suspects):
        return False
    low, high = (gather_rows(x[:, suspects], rows) for rows in classes)
    return bool((_room_between(low, high, data.intercept) > 0).any())


def _among_strongest(search: _Search, columns: Ints, doubtful: Ints) -> Ints:
    """For a wide model: look among the last few doubtful columns, or else blame every column."""
    for size in (2, 8, _MOST_DIRECTIONS // 2):
        few = np.setdiff1d(columns, doubtful[:-size])
        if search.separates(few):
            return _without_innocent(search, few, doubtful[-size:])
    return columns


def _without_innocent(search: _Search, columns: Ints, doubtful: Ints, tried: bool = False) -> Ints:
    """Drop doubtful columns, many at a time, for as long as the same rows stay separated.

    `tried` says that they are already known not to go all at once.
    """
    if not len(doubtful):
        return columns
    if not tried and search.separates(rest := columns[(columns[:, None] != doubtful).all(axis=1)]):
        return rest
    if len(doubtful) == 1:
        return columns
    middle = (len(doubtful) + 1) // 2
    fewer = _without_innocent(search, columns, doubtful[:middle])
    return _without_innocent(search, fewer, doubtful[middle:], len(fewer) + middle == len(columns))


def separation_message(data: ModelData, blamed: Ints, rows: int, fitted: int) -> str:
    """Name the terms, and a term's columns where they have names of their own."""
    by_term: dict[str, list[str]] = {}
    for column in blamed:
        by_term.setdefault(data.terms[column], []).append(data.names[column])
    if not by_term:
        return (
            f"The outcome {data.outcome!r} has the same value in every fitted row, so the "
            "estimates mean nothing. Use more rows, or stratify the resamples by the outcome."
        )
    columns = [name for term, names in by_term.items() for name in names if name != term]
    return (
        f"Separation: {data.outcome!r} is predicted perfectly in {rows:,} of "
        f"{counted(fitted, 'row')} by {listing(by_term, 12)}"
        f"{f' (through {listing(columns)})' if columns else ''}. Those coefficients have no "
        "finite estimate, so their values and standard errors mean nothing. Remove a term that "
        "gives the outcome away, merge rare levels, or use a penalty."
    )
