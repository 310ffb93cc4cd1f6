"""Separation: a direction of the coefficients that improves some rows' fit and harms none."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.least_squares import condense, triangle_of
from tidycv.engines.linear.scoring import Path, Problem, Step
from tidycv.errors import counted, listing

# On rows of unit length and directions in the unit box.
_VIOLATION = 1e-9
_MARGIN = 1e-6
_SAMPLE = 4096
# A linear programme in more free directions than this takes seconds.
_MOST_DIRECTIONS = 64


@frozen(eq=False)
class Separation:
    """The positions of the coefficients to blame, and how many rows they predict perfectly."""

    culprits: Ints
    rows: int


def find_separation(problem: Problem, first: Step, path: Path) -> Separation | None:
    """Look for separation, given a fit's first step and its end."""
    y, link, basis = problem.outcome.y, problem.family.link, problem.basis
    if problem.family.kind not in ("binomial", "poisson") or not basis.size:
        return None
    used = problem.outcome.weights > 0
    side = (used & (y == 1) & link.open_above).astype(float) - (used & (y == 0) & link.open_below)
    # If the next step leaves each working residual its sign, the weighted residuals are a
    # positive combination of the rows that sums to zero, which rules separation out.
    onward = problem.step_from(path.point)
    progress = np.abs(basis.combine(problem.x, onward.change) / onward.response)
    resolved = np.abs(onward.triangle.diagonal()) > 1e-5 * np.abs(first.triangle.diagonal())
    if not side.any() or (resolved.all() and (progress[side != 0] < 0.5).all()):
        return None
    if path.converged:
        # Rows that have come to rest inside the bounds pin the direction, and shrink the search.
        side[(progress < 1e-3) & (np.abs(y - path.point.mean) > 1e-4)] = 0
    search = _Search.of(problem, side, used, path.point.coefficients)
    everything = np.arange(basis.size)
    count = search.separated(everything)
    if not count:
        return None
    needed = _separating_alone(problem, side, used)
    needed[: int(basis.intercept)] = True
    doubtful = everything[~needed][np.argsort(np.abs(search.fitted[~needed]))]
    if len(search.open_axes(everything)) <= _MOST_DIRECTIONS:
        culprits = _without_innocent(search, everything, doubtful, count)
    else:
        culprits = _among_strongest(search, everything, doubtful, count)
    return Separation(culprits[int(basis.intercept) :], count)


@frozen(eq=False)
class _Search:
    """A direction must not lower any of `signed`'s rows, and must leave `pinned`'s at zero."""

    signed: Floats
    pinned: Floats
    fitted: Floats

    @classmethod
    def of(cls, problem: Problem, side: Floats, used: Bools, coefficients: Floats) -> _Search:
        # Medians, since one extreme row would squeeze the others into a tie.
        basis, x = problem.basis, problem.x
        sample = x[:: -(-len(x) // _SAMPLE), basis.columns]
        if basis.intercept:
            basis = Basis(basis.columns, np.median(sample, axis=0), True)
        scale = np.ones(basis.size)
        for position, (column, centre) in enumerate(zip(basis.columns, basis.centre, strict=True)):
            gaps = np.abs(x[:, column] - centre)
            gaps = gaps[gaps > 0]
            scale[position + basis.intercept] = np.median(gaps[:: -(-len(gaps) // _SAMPLE)])
        lengths = np.concatenate(
            [np.linalg.norm(block / scale[:, None], axis=0) for _, block in basis.blocks(x)]
        )
        lengths[lengths == 0] = 1
        free = np.flatnonzero(side)
        signed = np.concatenate([block.T[side[rows] != 0] for rows, block in basis.blocks(x)])
        signed /= scale
        signed *= (side / lengths)[free, None]
        pinned = condense(basis, x, (used & (side == 0)) / lengths**2, side)[:, :-1]
        fitted = coefficients * scale
        if basis.intercept:
            fitted[0] += (basis.centre - problem.basis.centre) @ coefficients[1:]
        return cls(signed, triangle_of(pinned / scale), fitted / np.abs(fitted).max())

    def open_axes(self, columns: Ints) -> Floats:
        """The directions in these columns that move no pinned row."""
        _, singular, axes = np.linalg.svd(self.pinned[:, columns], full_matrices=False)
        return axes[singular <= 1e-12 * max(singular[0], 1)]

    def separated(self, columns: Ints) -> int:
        """The number of rows that directions in these columns can fit perfectly."""
        if not len(columns):
            return 0
        axes = self.open_axes(columns)
        rows = self.signed[:, columns] @ axes.T
        # The way that the fit itself was heading often settles it.
        if (rows @ (axes @ self.fitted[columns]) > _VIOLATION).all():
            return len(rows)
        count = 0
        # A row that one direction separates no longer restrains the next.
        while rows.size and (gained := _best_margins(rows) > _MARGIN).any():
            count, rows = count + int(gained.sum()), rows[~gained]
        return count


def _best_margins(rows: Floats) -> Floats:
    """Maximise the total margin with none negative, adding rows to the programme as they bind."""
    from scipy.optimize import linprog

    gain = rows.mean(axis=0)
    gain /= max(np.abs(gain).max(), _VIOLATION)
    batch = 100 + 4 * rows.shape[1]
    active = np.zeros(len(rows), dtype=bool)
    active[:: -(-len(rows) // batch)] = True
    while True:
        found = linprog(
            -gain,
            A_ub=-rows[active],
            b_ub=np.zeros(active.sum()),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": _VIOLATION, "presolve": False},
        )
        if found.x is None:
            return np.zeros(len(rows))
        margins = rows @ found.x
        broken = np.flatnonzero((margins < -_VIOLATION) & ~active)
        if not len(broken):
            return margins
        active[broken[np.argsort(margins[broken])[:batch]]] = True


def _separating_alone(problem: Problem, side: Floats, used: Bools) -> Bools:
    """Which columns separate with no help but the intercept's."""
    basis = problem.basis
    not_high, not_low = used & (side <= 0), used & (side >= 0)
    alone = np.zeros(basis.size, dtype=bool)
    if not (not_high.any() and not_low.any()):
        return alone
    for position, column in enumerate(basis.columns, start=basis.intercept):
        values = problem.x[:, column]
        low, high = values[not_high], values[not_low]
        for below, above in ((low.max(), high.min()), (high.max(), low.min())):
            alone[position] |= below <= above if basis.intercept else below <= 0 <= above
    return alone


def _among_strongest(search: _Search, columns: Ints, doubtful: Ints, count: int) -> Ints:
    """For a wide model: look among the last few doubtful columns, or else blame every column."""
    for size in (2, 8, _MOST_DIRECTIONS // 2):
        few = np.setdiff1d(columns, doubtful[:-size])
        if search.separated(few) >= count:
            return _without_innocent(search, few, doubtful[-size:], count)
    return columns


def _without_innocent(search: _Search, columns: Ints, doubtful: Ints, count: int) -> Ints:
    """Drop doubtful columns, many at a time, for as long as the same rows stay separated."""
    if not len(doubtful):
        return columns
    rest = np.setdiff1d(columns, doubtful)
    if search.separated(rest) >= count:
        return rest
    if len(doubtful) > 1:
        for half in np.array_split(doubtful, 2):
            columns = _without_innocent(search, columns, half, count)
    return columns


def separation_message(data: ModelData, blamed: Ints, rows: int) -> str:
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
        f"{counted(len(data), 'row')} by {listing(by_term, 12)}"
        f"{f' (through {listing(columns)})' if columns else ''}. Those coefficients have no "
        "finite estimate, so their values and standard errors mean nothing. Remove a term that "
        "gives the outcome away, merge rare levels, or use a penalty."
    )
