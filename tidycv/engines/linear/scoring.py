"""Single scoring steps, for R's start, profile intervals and fits that need step halving."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import gather_rows
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.least_squares import GLM_TOLERANCE, drop_aliased, quick_triangle
from tidycv.engines.linear.links import EPSILON
from tidycv.engines.linear.outcome import Outcome
from tidycv.errors import FitError

DEFAULT_ITERATIONS = 25
TOLERANCE = 1e-8
_MOST_HALVINGS = 60
_KEPT_CELLS = 2**20
# The linear predictor at which a mean stops short of its bound.
_FURTHEST = -float(np.log(EPSILON))
# Past this, R goes straight there.
LAST_LOGIT = 30.0
# A long design is thinned once this share of its rows are well past that.
_MOSTLY, _WELL_PAST = 0.6, 40.0
_THINNED_CELLS, _THINNED_ROWS_A_COLUMN = 2**14, 100


@frozen(eq=False)
class Point:
    """Coefficients and what follows from them. The deviance is infinite if a mean is not valid.

    On the logit link, an outcome of 0 is mirrored: its `mean` is the chance of 0, as if it were 1.
    """

    coefficients: Floats
    eta: Floats
    mean: Floats
    deviance: float
    # On the logit link, 1 less the mean.
    rest: Floats | None = None


@frozen(eq=False)
class Step:
    """The weighted regression of `response` whose solution, `change`, leads on from `origin`."""

    origin: Floats
    weights: Floats
    response: Floats
    triangle: Floats
    change: Floats


@frozen(eq=False)
class Path:
    """Where R's rule stopped, the step that led there, and the last coefficients reached."""

    point: Point
    step: Step
    iterations: int
    converged: bool
    furthest: Floats


@frozen(eq=False)
class Problem:
    """A likelihood to maximise. Call its methods with numpy's floating-point warnings off.

    `far` is the factor of further rows, which a separated logit has left behind. Each keeps one
    token weight and one residual, whatever the coefficients.
    """

    basis: Basis
    x: Floats
    offset: Floats | None
    outcome: Outcome
    family: Family
    far: Floats | None = None

    def at(self, coefficients: Floats) -> Point:
        if self._kept is None:
            return self._point(coefficients, self.basis.combine(self.x, coefficients, self.offset))
        eta = coefficients @ self._kept[:-1]
        return self._point(coefficients, eta if self.offset is None else eta + self.offset)

    @cached_property
    def _kept(self) -> Floats | None:
        """The centred columns and a spare line, unless they would be a large copy."""
        if len(self.x) * self.basis.size > _KEPT_CELLS:
            return None
        return self.basis.block(self.x, slice(None), spare=1)

    def step_from(self, point: Point, skip_perfect: bool = False) -> Step:
        """A row fitted perfectly keeps a token weight, as in R, which an extreme x magnifies."""
        weights, response = self._working(point)
        if skip_perfect:
            y = self.outcome.y
            at_bound = (y == 0) | ((y == 1) & self.family.link.open_above)
            weights[at_bound & (self.misses(point) <= 2 * EPSILON)] = 0
        return _step(point.coefficients, weights, response, self._reduce(weights, response))

    def misses(self, point: Point) -> Floats:
        """How far each row's mean is from its outcome."""
        y = self.outcome.y
        return np.abs((y if point.rest is None else y + (y == 0)) - point.mean)

    def _reduce(self, weights: Floats, response: Floats) -> Floats:
        return quick_triangle(self.basis, self.x, weights, response, self._kept, self.far)

    def advance(self, step: Step, ceiling: float) -> Point:
        """Take a step, halved until the means are valid and the deviance is under `ceiling`."""
        for halvings in range(_MOST_HALVINGS):
            point = self.at(step.origin + 0.5**halvings * step.change)
            if point.deviance < ceiling + slack(ceiling):
                return point
        raise FitError(
            f"No coefficients were found that give valid means for the {self.family.name} family "
            f"with the {self.family.link_name} link. Use the family's default link, rescale "
            "the predictors, or check that any offset is on the link's scale."
        )

    def begin(self) -> tuple[Problem, Step, float]:
        """The problem without its aliased columns, its first step, and the starting deviance."""
        family, outcome = self.family, self.outcome
        mean = family.first_mean(outcome.y, outcome.per_copy(outcome.weights))
        start = self._point(np.zeros(self.basis.size), family.link.apply(mean))
        weights, response = self._working(start)
        # Stepping from a constant mean leaves somewhere valid to retreat to.
        level = family.link.apply(np.array(np.average(mean, weights=outcome.weights)))
        origin = np.zeros(self.basis.size)
        origin[: int(self.basis.intercept)] = level
        response += start.eta - (level if self.basis.intercept else 0)
        if self.offset is not None:
            response -= self.offset
        kept, reduced = drop_aliased(self.basis, self._reduce(weights, response), GLM_TOLERANCE)
        whole = len(kept) == self.basis.size
        problem = self if whole else evolve(self, basis=self.basis.keep(kept))
        return problem, _step(origin[kept], weights, response, reduced), start.deviance

    def descend(self, step: Step, deviance: float, iterations: int) -> Path:
        """Score from a first step until the deviance settles."""
        # The starting means fit better than any coefficients can, so they set no ceiling.
        return self._descend(step, deviance, iterations, np.inf, [])

    def _descend(
        self, step: Step, deviance: float, iterations: int, ceiling: float, trail: list[Floats]
    ) -> Path:
        """Each step's coefficients are added to the `trail`."""
        rows, width = self.x.shape
        is_long = rows * width >= _THINNED_CELLS and rows >= _THINNED_ROWS_A_COLUMN * width
        done, may_thin, most = 1, self.family.is_logit and is_long, _MOSTLY * rows
        while True:
            point = self.advance(step, ceiling)
            trail.append(point.coefficients)
            settled = abs(point.deviance - deviance) < slack(point.deviance)
            if settled or done == iterations:
                return Path(point, step, done, settled, point.coefficients)
            if may_thin and np.count_nonzero(far := self.sides * point.eta > _WELL_PAST) > most:
                if path := self._descend_without(far, point, iterations - done, trail):
                    return evolve(path, iterations=done + path.iterations)
                may_thin = False
            deviance = ceiling = point.deviance
            step, done = self.step_from(point), done + 1

    def _descend_without(
        self, far: Bools, point: Point, iterations: int, trail: list[Floats]
    ) -> Path | None:
        """Go on with the `far` rows' factor. None if one of them came back at any step."""
        far[0] = False  # Some row must stay.
        near, (weights, response) = np.flatnonzero(~far), self._working(point)
        fewer = Problem(
            self.basis,
            gather_rows(self.x, near),
            None if self.offset is None else self.offset[near],
            self.outcome.take(near),
            self.family,
            self._reduce(weights * far, response * far),
        )
        start, steps = fewer.at(point.coefficients), list[Floats]()
        first = fewer.step_from(start)
        path = fewer._descend(first, start.deviance, iterations, start.deviance, steps)
        kept = self._kept
        for rows, block in (
            self.basis.blocks(self.x) if kept is None else [(slice(None), kept[:-1])]
        ):
            etas = np.array(steps) @ block
            if self.offset is not None:
                etas += self.offset[rows]
            etas *= self.sides[rows]
            if not (etas.min(axis=0) > LAST_LOGIT)[far[rows]].all():
                return None
        trail += steps
        weights, response = self._working(self.at(path.step.origin))
        last = evolve(path.step, weights=weights, response=response)
        return evolve(path, point=self.at(path.point.coefficients), step=last)

    @cached_property
    def sides(self) -> Floats:
        """1 or -1 where a fitted row's outcome lies at a bound that its mean can only approach."""
        y, link, used = self.outcome.y, self.family.link, self.outcome.weights > 0
        return (used & (y == 1) & link.open_above) * 1.0 - (used & (y == 0) & link.open_below)

    @cached_property
    def _mirrors(self) -> Floats:
        """-1 for an outcome of 0, and otherwise 1."""
        return 1 - 2.0 * (self.outcome.y == 0)

    def _point(self, coefficients: Floats, eta: Floats) -> Point:
        family, y, weights = self.family, self.outcome.y, self.outcome.weights
        if family.is_logit:
            return self._logit_point(coefficients, eta)
        mean = family.link.mean(eta)
        deviance = np.inf
        if family.admits(eta, mean):
            deviance = float(weights @ family.unit_deviance(y, mean))
            if family.is_canonical_count and eta.min() < -_FURTHEST:
                # Means stop short of zero, but a row that is fitted ever worse must cost more.
                deviance -= 2 * float((weights * y) @ np.minimum(eta + _FURTHEST, 0))
        return Point(coefficients, eta, mean, deviance)

    def _logit_point(self, coefficients: Floats, eta: Floats) -> Point:
        """From the odds against, which keep their digits where 1 less the mean would not."""
        margins = eta * self._mirrors
        # Arithmetic is quicker than choosing, and exp is slow where it underflows.
        odds = np.exp(-np.minimum(margins, _FURTHEST))
        odds *= margins <= LAST_LOGIT
        np.maximum(odds, EPSILON, out=odds)
        lost = (margins < -LAST_LOGIT).nonzero()[0]
        odds[lost] = 1 / EPSILON
        mean = 1 / (1 + odds)
        rest, fits = odds * mean, np.log(mean)
        # Means stop short of zero, but a row that is fitted ever worse must cost more.
        fits[lost] = margins[lost]
        if len(rows := self._shares):
            y, beyond = self.outcome.y[rows], eta[rows] - eta[rows].clip(-_FURTHEST, _FURTHEST)
            fits[rows] = -y * np.log(y / mean[rows]) - (1 - y) * np.log((1 - y) / rest[rows])
            fits[rows] -= np.maximum(beyond, 0) - y * beyond
        deviance = -2 * float(self.outcome.weights @ fits)
        return Point(coefficients, eta, mean, deviance if deviance < np.inf else np.inf, rest)

    @cached_property
    def _shares(self) -> Ints:
        """The rows whose outcome is neither 0 nor 1."""
        return np.flatnonzero((self.outcome.y > 0) & (self.outcome.y < 1))

    def _working(self, point: Point) -> tuple[Floats, Floats]:
        y, mean = self.outcome.y, point.mean
        if point.rest is not None:
            response = self._mirrors / mean
            if len(rows := self._shares):
                response[rows] = y[rows] / mean[rows] - (1 - y[rows]) / point.rest[rows]
            return self.outcome.weights * mean * point.rest, response
        slope, variance = self.family.link.slope(point.eta), self.family.variance(mean)
        return self.outcome.weights * slope * (slope / variance), (y - mean) / slope


def slack(deviance: Any) -> Any:
    """The change in deviance under which R stops."""
    return TOLERANCE * (abs(deviance) + 0.1)


def _step(origin: Floats, weights: Floats, response: Floats, reduced: Floats) -> Step:
    from scipy.linalg.lapack import dtrtrs

    triangle = reduced[:, :-1]
    change, singular = dtrtrs(triangle, reduced[:, -1]) if len(origin) else (origin, False)
    if singular:
        raise FitError(
            "The fit broke down, since some rows outweigh the rest by too much. "
            "Rescale the predictors, or look for extreme values."
        )
    return Step(origin, weights, response, triangle, change)
