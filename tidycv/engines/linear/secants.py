"""Newton steps on an old Hessian, corrected by the steps since then, as in L-BFGS."""

from __future__ import annotations

from collections.abc import Callable

from tidycv.arrays import Floats

# Each step that was taken, and the fall in the gradient over it.
Secants = list[tuple[Floats, Floats]]


def secant_step(solve: Callable[[Floats], Floats], downhill: Floats, secants: Secants) -> Floats:
    """The next step. `solve` gives the plain one, on the old Hessian."""
    weights = []
    for step, change in reversed(secants):
        weights.append(step @ downhill / (step @ change))
        downhill = downhill - weights[-1] * change
    direction = solve(downhill)
    for (step, change), weight in zip(secants, reversed(weights), strict=True):
        direction = direction + (weight - change @ direction / (step @ change)) * step
    return direction


def remember(secants: Secants, step: Floats, fall: Floats) -> None:
    """Keep a step, if the gradient fell along it as it does on a bowl."""
    if step @ fall > 0:
        secants.append((step, fall))
