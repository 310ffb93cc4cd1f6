"""A stand-in for a multinomial Hessian that needs one product of the columns, not one per pair.

It supposes that the rows' covariances among the classes differ only in size. Steps on it converge
more slowly than Newton's, but to the same point.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.penalised.quadratic import Quadratic
from tidycv.lines import Lines, squared

# Contrasts whose spreads are within this ratio share one factor.
_ALIKE = 2


class Kronecker:
    """For a ridge penalty on every class. `scales` are those of one class's coefficients."""

    def __init__(
        self, design: Lines, probabilities: Floats, shares: Floats, scales: Floats
    ) -> None:
        among = np.diag(probabilities @ shares) - squared(probabilities * np.sqrt(shares))
        sizes = shares * np.maximum(1 - np.square(probabilities).sum(axis=0), 0)
        gram = design.products(sizes)
        # A shift that all the classes share changes no probability, so the penalty keeps it at 0.
        contrasts = np.linalg.eigh(np.eye(len(among)) - 1 / len(among))[1][:, 1:]
        spreads, turn = np.linalg.eigh(contrasts.T @ among @ contrasts / among.trace())
        self._axes = contrasts @ turn
        spreads = np.maximum(spreads, 0)
        if spreads[-1] < _ALIKE * spreads[0]:
            spreads = spreads.mean(keepdims=True)
        self._blocks = [Quadratic(spread * gram, scales) for spread in spreads]
        self._diagonal = np.outer(among.diagonal() / among.trace(), gram.diagonal()).ravel()

    def diagonal(self) -> Floats:
        return self._diagonal

    def solve(self, right: Floats, l2: float) -> Floats:
        """As `Quadratic.solve`."""
        width = len(right) // len(self._axes)
        turned = self._axes.T @ right.reshape(len(self._axes), -1)
        # By block, right-hand side and coefficient.
        sides = turned.reshape(len(turned), width, -1).swapaxes(1, 2)
        pairs = zip(self._blocks, sides.reshape(len(self._blocks), -1, width), strict=True)
        # A lone right-hand side is solved sooner as a vector.
        solved = np.array(
            [block.solve(own[0] if len(own) == 1 else own.T, l2).T for block, own in pairs]
        )
        turned = solved.reshape(sides.shape).swapaxes(1, 2).reshape(turned.shape)
        return (self._axes @ turned).reshape(right.shape)
