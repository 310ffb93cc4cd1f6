"""Directions that give rows positive margins, found by non-negative least squares.

`lines` has a line for each coordinate, and rows of at most unit length down its columns. A search
works on a few rows, and others join them as they turn out to matter.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats, Ints

# For directions in the unit box.
_VIOLATION = 1e-9
_MARGIN = 1e-6
_MOST_PIVOTS = 30


def separable_rows(lines: Floats, guess: Floats) -> Bools:
    """The rows that some direction gives a positive margin, while it gives none a negative one."""
    if (guess @ lines > _VIOLATION).all():
        return np.ones(lines.shape[1], dtype=bool)
    left = np.ones(lines.shape[1], dtype=bool)
    # A row that one direction separates no longer restrains the next.
    while lines.size and (gained := _best_margins(lines) > _MARGIN).any():
        left[np.flatnonzero(left)[gained]], lines = False, lines.compress(~gained, axis=1)
    return ~left


def all_separable(lines: Floats, guess: Floats, active: Ints) -> bool:
    """Whether some direction gives every row a positive margin. The search starts on `active`."""
    margins, target = guess @ lines, np.append(np.zeros(len(lines)), 1)
    while not (margins > _VIOLATION).all():
        # The best direction points to the nearest point of the rows' convex hull.
        own = np.vstack([lines.take(active, axis=1), np.ones(len(active))])
        shares = _non_negative_fit(own, target)
        margins = _stretched(own[:-1] @ shares) @ lines
        if margins[active].min() <= _VIOLATION:
            return False
        active = np.append(active, _lowest(margins, _VIOLATION, 20 + len(lines)))
    return True


def _best_margins(lines: Floats) -> Floats:
    """Margins with none negative, which are all zero only if no direction gives a positive one."""
    wanted, batch = lines.sum(axis=1), 100 + 4 * len(lines)
    active = np.arange(0, lines.shape[1], -(-lines.shape[1] // batch))
    while True:
        margins = _nearest_harmless(wanted, lines.take(active, axis=1)) @ lines
        if margins[active].min() < -_VIOLATION:  # The direction is only rounding.
            return np.zeros(len(margins))
        if not len(broken := _lowest(margins, -2 * _VIOLATION, batch)):
            return margins
        active = np.append(active, broken)


def _nearest_harmless(wanted: Floats, lines: Floats) -> Floats:
    """The direction nearest to `wanted` that lowers no row."""
    # This slack keeps a row that is zero but for rounding from blocking the way.
    lines = lines + wanted[:, None] * (_VIOLATION / 2 / (np.abs(wanted).sum() or 1.0))
    pushes = _non_negative_fit(lines, -wanted)
    direction, binding = wanted + lines @ pushes, lines.T[pushes > 0]
    if len(binding) >= len(wanted):
        return np.zeros(len(wanted))
    # That sum may cancel most of its digits, so what is left along the binding rows is taken off.
    return _stretched(direction - np.linalg.lstsq(binding, binding @ direction)[0])


def _non_negative_fit(columns: Floats, target: Floats) -> Floats:
    from scipy.optimize import nnls

    try:
        return nnls(columns, target, maxiter=_MOST_PIVOTS * sum(columns.shape))[0]
    except RuntimeError:  # It went round in circles. Callers check what they are given.
        return np.zeros(columns.shape[1])


def _stretched(direction: Floats) -> Floats:
    return direction / (np.abs(direction).max(initial=0) or 1.0)


def _lowest(margins: Floats, limit: float, count: int) -> Ints:
    """Up to `count` of the rows whose margin is at most the `limit`, the worst first."""
    rows = np.flatnonzero(margins <= limit)
    return rows[np.argsort(margins[rows])[:count]]
