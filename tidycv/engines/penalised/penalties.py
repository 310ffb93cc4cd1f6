"""A candidate's penalty, and the order in which to visit several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen

from tidycv.engines.contract import Args
from tidycv.pieces import grouped

_FIRST_STRIDE, _LONGEST_STRIDE = 0.125, 0.5
_DEEPEST_STONE = 1e-6


@frozen
class Penalty:
    """glmnet's `amount * (mixture * |b| + (1 - mixture) * b^2 / 2)`."""

    amount: float
    mixture: float

    @classmethod
    def from_args(cls, args: Args) -> Penalty:
        return cls(float(args["penalty"]), float(args.get("mixture", 1)))

    @classmethod
    def of(cls, l1: float, l2: float) -> Penalty:
        return cls(l1 + l2, l1 / (l1 + l2 or 1))

    @property
    def l1(self) -> float:
        return self.amount * self.mixture

    @property
    def l2(self) -> float:
        return self.amount * (1 - self.mixture)


def paths(penalties: Sequence[Penalty]) -> list[list[int]]:
    """For each mixture, the positions of its penalties from the largest down."""
    descending = sorted(range(len(penalties)), key=lambda at: -penalties[at].amount)
    return grouped(descending, lambda at: penalties[at].mixture)


def stepping_stones(top: float, reached: float, goal: Penalty) -> Iterator[Penalty]:
    """Penalties between the `l1` already `reached` and `goal`; `top` zeroes every slope.

    With about as many columns as rows, one long stride lets in far more than can stay.
    """
    l1 = min(top * _FIRST_STRIDE, reached * _LONGEST_STRIDE)
    while goal.l1 > 0 and l1 > max(goal.l1, top * _DEEPEST_STONE):
        yield Penalty(l1 / goal.mixture, goal.mixture)
        l1 *= _LONGEST_STRIDE
