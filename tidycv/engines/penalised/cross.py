"""Penalised fits for every fold, on a design that is standardised once.

A fold would scale its own columns. Weighting each column's penalty by that scale is the same fit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, islice

import numpy as np

from tidycv.arrays import Bools, Floats
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.fills import with_indicators
from tidycv.engines.penalised.gaps import Gaps
from tidycv.engines.penalised.gaussian import solve_sums, sums_by_fold
from tidycv.engines.penalised.likelihoods import Gaussian, Poisson
from tidycv.engines.penalised.moments import LEAST_SPREAD, fold_moments, net_outcome, row_shares
from tidycv.engines.penalised.penalties import Penalty, paths
from tidycv.engines.penalised.problems import Family, Problem, suits_sums
from tidycv.engines.penalised.quadratic import NEAR_FLOOR
from tidycv.engines.penalised.together import LEAST_SHARE, FoldGroup, shares_in_groups
from tidycv.engines.penalised.working import WorkingSets
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.pieces import BLOCK_CELLS

# In any linear predictor.
_TOLERANCE = 5e-7
_MANY_COLUMNS, _SAMPLED_ROWS, _FEW_ENTRANTS = 256, 32, 0.25


def cross_solve(
    family: Family, data: ModelData, folds: Folds, penalties: Sequence[Penalty], fills: Fills | None
) -> Iterator[tuple[int, Floats, Bools]]:
    """Folds, each with coefficients for every penalty and whether they hold."""
    tall = suits_sums(*data.design.shape)
    if family != "gaussian":
        return _on_one_design(family, data, folds, penalties, fills) if tall else iter(())
    if fills is not None:
        data = with_indicators(data, fills)
        return _from_sums(data, folds, penalties, fills) if suits_sums(*data.x.shape) else iter(())
    spread = float(net_outcome(data).std())
    if all(_selects(each, spread) for each in penalties) and (
        not tall or _few_enter(data, penalties)
    ):
        return _on_one_design(family, data, folds, penalties, None)
    return _from_sums(data, folds, penalties, None) if tall else iter(())


def _from_sums(
    data: ModelData, folds: Folds, penalties: Sequence[Penalty], fills: Fills | None
) -> Iterator[tuple[int, Floats, Bools]]:
    wanted, width = np.ones(len(penalties), dtype=bool), len(data.names)
    if width - (0 if fills is None else len(fills.columns)) >= folds.analysis_sizes.min():
        # With too few rows, rounding decides much of what a slight penalty leaves open.
        least = NEAR_FLOOR * net_outcome(data).std()
        wanted &= [each.amount >= least for each in penalties]
    if not wanted.any():
        return
    by_fold = enumerate(sums_by_fold(data, folds, fills))
    sound = ((fold, sums) for fold, sums in by_fold if sums is not None)
    together = BLOCK_CELLS * 2 // (width + 1) ** 2 + 1
    while group := dict(islice(sound, together)):
        found, firm = solve_sums(
            list(group.values()), data.intercept, [*compress(penalties, wanted)]
        )
        # A penalty that is not wanted borrows another's answer, which is not vouched for.
        places = wanted.cumsum() - 1
        for fold, solved, held in zip(group, found[:, places], firm[:, places], strict=True):
            yield fold, solved[:, None], held & wanted


def _selects(penalty: Penalty, spread: float) -> bool:
    """Whether it has a lasso part, and no part so weak that the ridge floor would show."""
    return penalty.l1 > NEAR_FLOOR * spread and not 0 < penalty.l2 < NEAR_FLOOR * spread


def _few_enter(data: ModelData, penalties: Sequence[Penalty]) -> bool:
    """Whether a lasso looks set to use so few of many columns that the rest need no products."""
    if len(data.names) < _MANY_COLUMNS or isinstance(data.design, Lines):
        return False
    sample = data.x[:: len(data) // _SAMPLED_ROWS + 1]
    outcome = net_outcome(data)
    slopes = np.abs((outcome - outcome.mean()) @ data.x) / len(data)
    entering = slopes >= min(each.l1 for each in penalties) * sample.std(axis=0)
    return bool(entering.mean() < _FEW_ENTRANTS)


def _on_one_design(
    family: Family, data: ModelData, folds: Folds, penalties: Sequence[Penalty], fills: Fills | None
) -> Iterator[tuple[int, Floats, Bools]]:
    weights = row_shares(data)
    problem = Problem.of(family, data, weights, sets=True)
    design = problem.design if data.intercept else problem.design.select(slice(1, None))
    if not design.width:
        return
    gaps = None
    if fills is not None:
        scaling = problem.scaling
        directions = (fills.columns[:, None] == scaling.columns) / scaling.scale
        if not directions.any(axis=1).all():
            return
        gaps = Gaps.of(fills, np.pad(directions, ((0, 0), (int(data.intercept), 0))))
    scaled = [problem.scaled(penalty) for penalty in penalties]
    for members, shares in shares_in_groups(folds, weights):
        scales, sound = _scales(problem, data, shares, gaps and gaps.of_folds(members))
        if family == "poisson":
            sound &= shares @ data.y > 0
        if not sound.all():
            members, shares, scales = members[sound], shares[sound], scales[sound]
        if not len(members):
            continue
        scales = scales[:, int(not data.intercept) :]
        if isinstance(problem.likelihood, Gaussian):
            coef, held = _on_working_sets(problem, design, shares, scales, scaled)
        else:
            shares /= problem.size
            own = gaps and gaps.of_folds(members)
            group = FoldGroup(
                problem.likelihood, design, data.intercept, problem.offset, shares, own
            )
            coef, held = _together(group, scales, scaled)
        yield from zip(members.tolist(), problem.restore(coef), held, strict=True)


def _scales(
    problem: Problem, data: ModelData, shares: Floats, gaps: Gaps | None
) -> tuple[Floats, Bools]:
    """Each fold's deviation of each line of the design, and the folds where those are accurate."""
    means, squares = fold_moments(problem.design, shares)
    variances = squares - means**2
    filled = np.arange(0)
    if gaps is not None:
        filled = gaps.directions.argmax(axis=1) + (not data.intercept)
        marks, moves = gaps.marks.dense, gaps.shifts * gaps.directions.max(axis=1)
        share, values = shares @ marks.T, problem.design.select(filled).matrix
        covariances = shares @ (values * marks.T) - share * means[:, filled]
        variances[:, filled] += moves * (2 * covariances + moves * share * (1 - share))
    doubtful = ~(variances > LEAST_SPREAD * squares)
    doubtful[:, 0], variances[:, 0] = False, 0
    # Only its own fold can word the note for a filled column that is constant.
    sound = np.isfinite(squares.sum(axis=1)) & ~doubtful[:, filled].any(axis=1)
    for fold in np.flatnonzero(doubtful.any(axis=1) & sound):
        columns = problem.scaling.columns[doubtful[fold, 1:]]
        # Beside an intercept, a constant column gets no coefficient under any penalty.
        values = data.select(columns).x[shares[fold] > 0]
        sound[fold] = data.intercept and not np.ptp(values, axis=0).any()
    return np.sqrt(np.where(doubtful, 1.0, variances)), sound


def _on_working_sets(
    problem: Problem, design: Lines, shares: Floats, scales: Floats, penalties: Sequence[Penalty]
) -> tuple[Floats, Bools]:
    assert isinstance(problem.likelihood, Gaussian)
    y = problem.likelihood.y
    coef = np.zeros((len(shares), len(penalties), 1, problem.design.width))
    held = np.zeros(coef.shape[:2], dtype=bool)
    variances = np.vecdot(shares, (y - (shares @ y)[:, None] * problem.intercept) ** 2)
    varies = variances > LEAST_SPREAD
    for path in paths(penalties) if varies.any() else ():
        sets = WorkingSets(design, y, shares[varies], scales[varies], np.sqrt(variances[varies]))
        for at in path:
            held[varies, at] = sets.solve(penalties[at])
            coef[varies, at, 0, -design.width :] = sets.coef
    return coef, held


def _together(
    group: FoldGroup, scales: Floats, penalties: Sequence[Penalty]
) -> tuple[Floats, Bools]:
    count, predictors, width = len(scales), group.likelihood.predictors, group.design.width
    coef = np.zeros((count, len(penalties), predictors, width + (not group.intercept)))
    held = np.zeros((count, len(penalties)), dtype=bool)
    unchecked, used = np.zeros(len(penalties), dtype=bool), np.zeros(width, dtype=bool)
    counts = isinstance(group.likelihood, Poisson)
    for path in paths(penalties):
        pooled, gaps = group.pooled(), np.zeros((count, predictors * width))
        for at in path:
            l1, l2 = penalties[at].l1, penalties[at].l2
            if not l1 + l2 > 0 or not pooled.solve(l1, l2):
                break
            # A Poisson fold sets the floor by its own mean count.
            if l1 + l2 < NEAR_FLOOR and (counts or pooled.is_extreme()):
                break
            hessian, points = (
                pooled.stand_in(l1, l2) or pooled.whole_hessian(),
                pooled.coef.ravel() + gaps,
            )
            arrived, wanted = group.settle(hessian, scales, l1, l2, points, _TOLERANCE)
            if not arrived.any():
                break
            gaps = np.where(arrived[:, None], points - pooled.coef.ravel(), 0)
            coef[arrived, at, :, -width:] = points[arrived].reshape(-1, predictors, width)
            held[:, at] = arrived
            # A ridge penalty that rivals the curvature leaves no direction flat.
            if l2 < LEAST_SHARE * hessian.diagonal().max():
                unchecked[at], used = True, used | wanted
    if used.any():
        held[:, unchecked] &= group.keep_rank(used)[:, None]
    return coef, held
