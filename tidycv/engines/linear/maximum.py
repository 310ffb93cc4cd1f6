"""statsmodels' iterations for a glm, from R's first step to R's stopping rule."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.linear.scoring import Path, Point, Problem, Step, slack
from tidycv.errors import FitError

# Of the information, against that of the first step. Past it a step has too few sound digits.
_WORST_CONDITION = 1e12
# A fit that takes so many iterations is probably separated, and would never arrive.
SLOW = 10


def maximise(problem: Problem, first: Step, deviance: float, iterations: int) -> Path:
    """Iterate with statsmodels, which cannot halve a step.

    So `Problem.descend` starts again if a step leaves the family's range or meets a numerically
    singular information matrix, or if the deviance rises or is still falling when the steps end.
    It also takes over a slow logit or log-linear fit, as statsmodels loses the digits of a mean
    that is near its bound.
    """
    start = problem.descend(first, deviance, 1)
    if not start.converged and iterations > 1 and problem.basis.size:
        with suppress(FitError):
            return _iterate(problem, start, iterations)
    return problem.descend(first, deviance, iterations)


class _Stopped(Exception):
    """Ends statsmodels' iterations."""


def _iterate(problem: Problem, start: Path, iterations: int) -> Path:
    """Where R's rule stops. A quick fit goes a little further, to the maximum."""
    inverse = np.asarray(np.linalg.inv(start.step.triangle), dtype=np.float64)
    before, done, furthest = start.point, 1, start.point.coefficients
    last: Point | None = None
    settled = False

    def follow(change: Floats) -> None:
        nonlocal before, done, furthest, last, settled
        furthest = start.point.coefficients + inverse @ change
        if last is not None:
            return
        point, done = problem.at(furthest), done + 1
        fall = before.deviance - point.deviance
        settled = abs(fall) < slack(point.deviance) or problem.family.is_least_squares
        if not (settled or fall > 0):
            raise FitError("The deviance rose.")
        if done > SLOW and problem.family.is_canonical_count:
            raise FitError("The means are nearing their bounds.")
        if not (settled or done == iterations):
            before = point
            return
        last = point
        if done >= SLOW:
            raise _Stopped

    # Newton's method on the expected information takes the steps of IRLS, whose own code in
    # statsmodels is slower, holds nine copies of the design, and warns of perfect fits.
    with suppress(_Stopped):
        _model(problem, start, inverse).fit(
            start_params=np.zeros(len(inverse)),
            method="newton",
            optim_hessian="eim",
            maxiter=iterations - 1,
            tol=np.sqrt(slack(start.point.deviance) / len(inverse)) / 100,
            scale=1.0,
            ridge_factor=0,
            callback=follow,
            warn_convergence=False,
        )
    if last is None:
        raise FitError("The deviance had not settled.")
    return Path(last, problem.step_from(before), done, settled, furthest)


def _model(problem: Problem, start: Path, inverse: Floats) -> Any:
    """The model of the change from `start`, on columns that its weights make orthonormal."""
    from statsmodels.genmod.generalized_linear_model import GLM

    columns = np.empty((len(problem.x), len(inverse)), order="F")
    for rows, block in problem.basis.blocks(problem.x):
        columns[rows] = (inverse.T @ block).T
    bounds = problem.family
    family, link = bounds.in_statsmodels()

    class Bounded(family):  # type: ignore[misc,valid-type]
        """R's means, which stop short of their bounds. They are checked, so any link is safe."""

        safe_links = (type(link),)

        def fitted(self, eta: Floats) -> Floats:
            mean = bounds.link.mean(eta)
            if not bounds.admits(eta, mean):
                raise FitError("A step left the family's range.")
            return mean

    class Checked(GLM):  # type: ignore[misc]
        def hessian(self, *args: Any, **options: Any) -> Floats:
            matrix = super().hessian(*args, **options)
            sizes = np.linalg.eigvalsh(-matrix) if np.isfinite(matrix).all() else np.zeros(1)
            if not sizes[-1] < _WORST_CONDITION * sizes[0]:
                raise FitError("The information is numerically singular.")
            return matrix

    return Checked(
        problem.outcome.y,
        columns,
        Bounded(link, check_link=False),
        offset=start.point.eta,
        var_weights=problem.outcome.weights,
        hasconst=False,
    )
