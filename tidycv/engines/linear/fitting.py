"""The two fits, and the notes that they make."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from tidycv.engines.data import ModelData
from tidycv.engines.linear.aliases import aliased_note
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.families import GAUSSIAN, Family
from tidycv.engines.linear.least_squares import (
    LM_TOLERANCE,
    condense,
    drop_aliased,
    solve,
    triangle_of,
)
from tidycv.engines.linear.maximum import maximise
from tidycv.engines.linear.outcome import Outcome, check_outcome, fractional_counts
from tidycv.engines.linear.scoring import DEFAULT_ITERATIONS, Path, Point, Problem, Step
from tidycv.engines.linear.separation import find_separation
from tidycv.errors import FitError, counted
from tidycv.notes import note, report

_MOST_REFINEMENTS = 100
# In standard errors. If R's rule stops further than this from the maximum, its weights are wrong.
_NEAR_ENOUGH = 0.1


def fit_lm(data: ModelData) -> Estimates:
    """Weighted least squares."""
    outcome = _checked_outcome(data, GAUSSIAN)
    weights = None if data.weights is None else outcome.weights
    basis = Basis.centred(data.x, data.intercept, weights)
    response = outcome.y if data.offset is None else outcome.y - data.offset
    level = np.average(response, weights=weights) if data.intercept else 0.0
    rows = condense(basis, data.x, weights, response - level)
    columns = rows[:, :-1]
    factor = np.linalg.qr(columns, mode="r") if len(rows) < basis.size else triangle_of(columns)
    kept, triangle = drop_aliased(basis, np.asarray(factor), LM_TOLERANCE)
    coefficients = solve(rows[:, [*kept, -1]], triangle)
    coefficients[: int(data.intercept)] += level
    estimates = Estimates(
        data=data,
        family=GAUSSIAN,
        outcome=outcome,
        basis=basis.keep(kept),
        coefficients=coefficients,
        previous=coefficients,
        working=outcome.weights,
        triangle=triangle,
    )
    _note_oddities(estimates)
    return estimates


def fit_glm(
    data: ModelData, family: Family, iterations: int | None, *, direct: bool = False
) -> Estimates:
    """Maximum likelihood. Standard errors use the weights of R's last iteration, as R's do.

    With `direct`, no step is statsmodels'.
    """
    outcome = _checked_outcome(data, family)
    with np.errstate(all="ignore"):
        basis = Basis.centred(data.x, data.intercept, outcome.weights)
        problem, first, deviance = Problem(basis, data.x, data.offset, outcome, family).begin()
        steps = Problem.descend if direct else maximise
        path = steps(problem, first, deviance, iterations or DEFAULT_ITERATIONS)
        separation = find_separation(problem, first, path)
        point, reported, converged = path.point, path.step, path.converged
        refines = family.is_canonical_count and separation is None and (converged or not iterations)
        if refines:
            point, reported, converged = _refine(problem, first, path)
    estimates = Estimates(
        data=data,
        family=family,
        outcome=outcome,
        basis=problem.basis,
        coefficients=point.coefficients,
        previous=reported.origin if path.iterations > 1 else point.coefficients,
        working=reported.weights,
        triangle=reported.triangle,
        iterations=path.iterations,
        converged=converged,
        separation=separation,
    )
    _note_oddities(estimates, refined=refines)
    return estimates


def _refine(problem: Problem, first: Step, path: Path) -> tuple[Point, Step, bool]:
    """Check that this is the maximum, and go on if not: an extreme row can stall the deviance.

    It gives the point, the step whose weights to report, and whether a maximum was found.
    """
    point, step, arrived = problem.at(path.furthest), path.step, False
    if not path.converged:
        # After a first step that overshoots, each later one comes back by only about 1.
        point = min(point, problem.at(first.origin), key=lambda each: each.deviance)
    # A step breaks down where the likelihood is flat in some direction.
    with suppress(FitError):
        for _ in range(_MOST_REFINEMENTS):
            step = problem.step_from(point, skip_perfect=True)
            moves = np.abs(problem.basis.combine(problem.x, step.change))
            move = (moves / np.maximum(1, np.abs(point.eta) - 30)).max()
            if move > 1e-8:
                point = problem.advance(step, point.deviance)
            if arrived := bool(move < 1e-5):
                break
    if not arrived and not path.point.deviance - point.deviance > _NEAR_ENOUGH**2:
        return path.point, path.step, False
    shortfall = step.triangle @ (point.coefficients - path.point.coefficients)
    is_near = path.converged and np.linalg.norm(shortfall) <= _NEAR_ENOUGH
    return point, path.step if is_near else step, arrived


def _checked_outcome(data: ModelData, family: Family) -> Outcome:
    if not len(data):
        raise FitError("There are no rows to fit. Check for missing values and zero weights.")
    check_outcome(data, family)
    if fractional := fractional_counts(data, family):
        report([fractional])
    return Outcome.of(data)


def _note_oddities(estimates: Estimates, *, refined: bool = False) -> None:
    """A `refined` fit was not held to `maxit`."""
    if aliased := estimates.aliased:
        rows = len(estimates.data)
        report([aliased_note(aliased, rows if estimates.basis.size == rows else None)])
    if message := estimates.separation_message:
        note("separation", message)
    elif refined and not estimates.converged:
        note(
            "not-converged",
            "The fit found no clear maximum: some terms only affect rows that are already "
            "predicted almost perfectly. Estimates with huge standard errors mean nothing. Remove "
            "those terms, merge rare levels, or use a penalty.",
        )
    elif not estimates.converged:
        note(
            "not-converged",
            f"The fit had not converged after {counted(estimates.iterations, 'iteration')}, so "
            "its numbers are not final. Raise `maxit` in set_engine(), or simplify the model.",
        )
