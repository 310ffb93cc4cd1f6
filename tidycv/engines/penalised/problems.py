"""From encoded rows to coefficients: each family's likelihood, and the solver that suits it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.penalised.gaussian import Sums, solve_sums
from tidycv.engines.penalised.likelihoods import (
    Binomial,
    Gaussian,
    Likelihood,
    Multinomial,
    Poisson,
)
from tidycv.engines.penalised.moments import (
    Scaling,
    net_outcome,
    require_finite,
    row_shares,
    scale_sets,
    standardise,
)
from tidycv.engines.penalised.newton import Descent
from tidycv.engines.penalised.penalties import Penalty, paths, stepping_stones
from tidycv.engines.penalised.quadratic import NEAR_FLOOR
from tidycv.errors import DataError, FitError, UsageError, listing
from tidycv.lines import Lines
from tidycv.notes import Note

Family = Literal["gaussian", "binomial", "poisson", "multinomial"]
# A row of coefficients (intercept first) for each linear predictor, and what went wrong.
Solution = tuple[Floats, Note | None]

_NOT_CONVERGED = Note(
    "not-converged",
    "The penalised fit did not converge, so its numbers are not final. Use a larger `penalty`.",
)
_SEPARATION = Note(
    "separation",
    "Separation: some rows are predicted perfectly, so with a `penalty` of 0 the coefficients "
    "have no finite value. Use a positive `penalty`.",
)
_FEW_COLUMNS = 300
_MOST_GRAM_COLUMNS = 2000


def suits_sums(rows: int, columns: int) -> bool:
    """Whether the cross-products of all the columns are worth forming."""
    return columns <= max(_FEW_COLUMNS, min(rows, _MOST_GRAM_COLUMNS))


def classes_present(data: ModelData) -> Ints:
    """The positions of the classes that have rows, of which there must be two or more."""
    present = np.flatnonzero(np.bincount(data.y.astype(np.intp), data.weights))
    if len(present) < 2:
        raise FitError(
            f"The outcome {data.outcome!r} has only the class "
            f"{listing(data.classes[code] for code in present)} in the rows to fit. A classifier "
            "needs two or more: add rows, or resample with `strata`."
        )
    return present


def multinomial_of(data: ModelData, shares: Floats, *, reference: bool) -> Multinomial:
    if data.offset is not None:
        raise UsageError("Multinomial regression takes no offset. Remove it from the formula.")
    present = classes_present(data)
    # A row of no weight may hold a class that no other has.
    codes = np.minimum(np.searchsorted(present, data.y), len(present) - 1)
    return Multinomial(shares, codes, reference, len(present))


def likelihood_of(family: Family, data: ModelData, shares: Floats) -> Likelihood:
    """The family's likelihood, once the outcome is known to suit it."""
    if family == "gaussian":
        return Gaussian(shares, net_outcome(data))
    if family == "multinomial":
        return multinomial_of(data, shares, reference=False)
    if family == "binomial":
        if len(data.classes) > 2:
            raise DataError(
                f"Logistic regression needs two classes, but {data.outcome!r} has "
                f"{listing(data.classes)}. Use multinom_reg()."
            )
        classes_present(data)
        return Binomial(shares, np.where(data.y == data.event, 1.0, -1.0))
    if data.y.min() < 0:
        raise DataError(
            f"Poisson regression needs counts, but {data.outcome!r} has {data.y.min():g}. "
            "Correct the negative values, or use linear_reg()."
        )
    if not data.y.any():
        raise FitError(f"{data.outcome!r} is 0 in every row to fit. Add rows with other counts.")
    return Poisson(shares, data.y, np.log(np.where(data.y > 0, data.y, 1)))


@frozen(eq=False)
class Problem:
    """A fit on standardised columns, with its loss at a scale near 1, where tolerances are set.

    The outcome was less `origin` and over `unit`, and the loss over `size`.
    """

    likelihood: Likelihood
    scaling: Scaling
    design: Lines
    intercept: bool
    offset: Floats | None
    origin: float
    unit: float
    size: float

    @classmethod
    def of(cls, family: Family, data: ModelData, shares: Floats, *, sets: bool = False) -> Problem:
        """With `sets`, the indicators of large factors are not written out."""
        likelihood, offset = likelihood_of(family, data, shares), data.offset
        origin, unit, size = 0.0, 1.0, 1.0
        if isinstance(likelihood, Gaussian):
            origin = float(shares @ likelihood.y) * data.intercept
            with np.errstate(over="ignore"):
                variance = shares[None] @ (likelihood.y - origin) ** 2
            require_finite(variance, (data.outcome,))
            unit = size = float(np.sqrt(variance[0])) or 1.0
            likelihood, offset = Gaussian(shares, (likelihood.y - origin) / unit), None
        elif isinstance(likelihood, Poisson):
            size = float(shares @ data.y)
            likelihood = Poisson(shares / size, likelihood.y, likelihood.log_y)
        scaling, design = (scale_sets(data, shares) if sets else None) or standardise(data, shares)
        return cls(likelihood, scaling, design, data.intercept, offset, origin, unit, size)

    def scaled(self, penalty: Penalty) -> Penalty:
        return Penalty(penalty.amount / self.size, penalty.mixture)

    def restore(self, coef: Floats) -> Floats:
        """Coefficients on the data's own scale. The last two axes are for predictor and term."""
        coef = self.unit * coef
        restored = self.scaling.restore(coef[..., 0] + self.origin, coef[..., 1:])
        if isinstance(self.likelihood, Multinomial):
            restored[..., 0] -= restored[..., 0].mean(axis=-1, keepdims=True)
        return restored


def solve(family: Family, data: ModelData, penalties: Sequence[Penalty]) -> list[Solution]:
    """A solution for each penalty."""
    if family == "gaussian" and suits_sums(*data.design.shape):
        sums = [Sums.of(data)]
        # Wide, uncentred products can round away a slight penalty, and a warm start would show.
        apart = not data.intercept and len(data.names) >= len(data)
        groups = [[each] for each in penalties] if apart else [penalties]
        by_group = (solve_sums(sums, data.intercept, group)[0] for group in groups)
        return [(row[None], None) for (rows,) in by_group for row in rows]

    problem = Problem.of(family, data, row_shares(data))
    scaled = [problem.scaled(penalty) for penalty in penalties]
    solved: dict[int, Solution] = {}
    for path in paths(scaled):
        found = _follow(problem, [scaled[at] for at in path])
        solved.update(zip(path, found, strict=True))
    restored = problem.restore(np.array([solved[at][0] for at in range(len(penalties))]))
    return [(rows, solved[at][1]) for at, rows in enumerate(restored)]


def _follow(problem: Problem, path: Sequence[Penalty]) -> list[Solution]:
    """Standardised coefficients, with a place for the intercept, down one mixture's penalties."""
    likelihood = problem.likelihood
    design, first, back = problem.design, int(not problem.intercept), None
    columns, rows = design.width - 1, design.rows
    if columns > rows and path[0].l1 == 0:
        # A ridge solution lies in the span of the rows, and its penalty ignores rotation.
        back, rotated = _rotation(design.dense[1:], centred=problem.intercept)
        design = Lines(np.vstack([design.dense[:1], rotated]))
    used = design.select(slice(1, None)) if first else design
    descent = Descent(likelihood, used, problem.intercept, problem.offset)
    crowded = 2 * columns > rows
    top = reached = descent.slopes().max(initial=0) if crowded else 0.0
    found: list[Solution] = []
    for goal in path:
        for stone in stepping_stones(top, reached, goal):
            descent.solve(stone.l1, stone.l2)
        trouble, reached = None if descent.solve(goal.l1, goal.l2) else _NOT_CONVERGED, goal.l1
        slight = goal.amount < NEAR_FLOOR and isinstance(likelihood, Poisson)
        if found and crowded and slight and descent.is_extreme():
            # Means that vanish hardly pull on the fit, so where it stops depends on its start.
            found += _follow(problem, [goal])
            continue
        if goal.amount == 0 and not isinstance(likelihood, Gaussian) and descent.separates():
            trouble = _SEPARATION
        coef = np.zeros((len(descent.coef), design.width))
        coef[:, first:] = descent.coef
        if back is not None:
            coef = np.hstack([coef[:, :1], back(coef[:, 1:])])
        found.append((coef, trouble))
    return found


def _rotation(lines: Floats, *, centred: bool) -> tuple[Callable[[Floats], Floats], Floats]:
    """What turns coefficients back, and as few lines as have the same products between rows."""
    if not centred:
        # A column far from zero would swamp the others in those products.
        basis, upper = np.linalg.qr(lines)
        return lambda coef: coef @ basis.T, upper
    from scipy.linalg import lapack, solve_triangular

    factor, order, rank, _ = lapack.dpstrf(np.dot(lines.T, lines))
    upper, rotated = np.triu(factor[:rank]), np.empty((rank, lines.shape[1]))
    rotated[:, order - 1] = upper

    def back(coef: Floats) -> Floats:
        by_row = np.zeros((len(coef), lines.shape[1]))
        by_row[:, order[:rank] - 1] = solve_triangular(upper[:, :rank], coef.T).T
        return by_row @ lines.T

    return back, rotated
