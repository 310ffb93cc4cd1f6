"""Each family's loss and derivatives. `eta` has a row for each linear predictor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import combinations_with_replacement
from typing import Any, ClassVar, Self

import numpy as np
from attrs import asdict, evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.lines import Lines
from tidycv.pieces import each_piece

# exp overflows past 709. A trial step that goes so far is refused anyway.
_LARGEST_EXPONENT = 600.0


@frozen(eq=False)
class Evaluation:
    """Half the weighted deviance, and what its derivatives need, at one `eta`."""

    loss: float
    residual: Floats
    curvature: Floats


@frozen(eq=False)
class Likelihood(ABC):
    """`shares` are the rows' weights."""

    shares: Floats

    is_quadratic: ClassVar[bool] = False

    @property
    def predictors(self) -> int:
        """The number of rows in `eta`."""
        return 1

    @property
    def is_identified(self) -> bool:
        """Whether every change in `eta` changes the fit."""
        return True

    def on(self, rows: slice | Ints, shares: Floats) -> Self:
        """The likelihood of some rows, with other weights."""
        taken = {name: own[rows] for name, own in self._arrays().items()}
        return evolve(self, **taken | {"shares": shares})

    def in_single(self) -> Self:
        """The same in single precision, for `residuals`."""
        floats = {name: own for name, own in self._arrays().items() if own.dtype.kind == "f"}
        return evolve(self, **{name: own.astype(np.float32) for name, own in floats.items()})

    def _arrays(self) -> dict[str, Any]:
        return asdict(self, recurse=False, filter=lambda _, own: isinstance(own, np.ndarray))

    def residuals(self, eta: Floats, rows: slice) -> Floats:
        """Unweighted, in place of a stack of `eta`, for folds that step together. May overflow."""
        raise NotImplementedError

    @abstractmethod
    def evaluate(self, eta: Floats) -> Evaluation: ...

    @abstractmethod
    def intercepts(self, offset: Floats | None) -> Floats:
        """Where to start: the intercepts of a model with no predictors, or near them."""

    def hessian(self, design: Lines, curvature: Floats) -> Floats:
        """Second derivatives by coefficient."""
        return design.products(curvature)

    def distance(self, step: Floats) -> float:
        """How far a change in `eta` moves the fit."""
        return float(np.abs(step).max())


@frozen(eq=False)
class Gaussian(Likelihood):
    y: Floats

    is_quadratic = True

    def evaluate(self, eta: Floats) -> Evaluation:
        error = self.y - eta
        residual = self.shares * error
        return Evaluation(float(residual[0] @ error[0]) / 2, residual, self.shares)

    def intercepts(self, offset: Floats | None) -> Floats:
        return np.array([self.shares @ self.y])


@frozen(eq=False)
class Binomial(Likelihood):
    """`signs` is +1 for the event and -1 otherwise."""

    signs: Floats

    def residuals(self, eta: Floats, rows: slice) -> Floats:
        eta *= self.signs[rows]
        np.exp(eta, out=eta)
        eta += 1
        return np.divide(self.signs[rows], eta, out=eta)

    def evaluate(self, eta: Floats) -> Evaluation:
        # Working from the odds against each row's own class keeps tiny residuals exact.
        against = np.exp(np.minimum(-self.signs * eta[0], _LARGEST_EXPONENT))
        right = 1 / (1 + against)
        wrong = self.shares * against * right
        loss = float(self.shares @ np.log1p(against))
        return Evaluation(loss, (self.signs * wrong)[None], wrong * right)

    def intercepts(self, offset: Floats | None) -> Floats:
        others, events = np.bincount(self.signs > 0, self.shares, 2)
        return np.array([np.log(events / others) - (0 if offset is None else self.shares @ offset)])


@frozen(eq=False)
class Poisson(Likelihood):
    y: Floats
    log_y: Floats

    def residuals(self, eta: Floats, rows: slice) -> Floats:
        return np.subtract(self.y[rows], np.exp(eta, out=eta), out=eta)

    def evaluate(self, eta: Floats) -> Evaluation:
        mean = np.exp(np.minimum(eta[0], _LARGEST_EXPONENT))
        error = self.y - mean
        loss = float(self.shares @ (self.y * (self.log_y - eta[0]) - error))
        return Evaluation(loss, (self.shares * error)[None], self.shares * mean)

    def intercepts(self, offset: Floats | None) -> Floats:
        offset = np.zeros(len(self.y)) if offset is None else offset
        exposure = self.shares @ np.exp(offset - offset.max())
        return np.array([np.log(self.shares @ self.y / exposure) - offset.max()])


@frozen(eq=False)
class Multinomial(Likelihood):
    """Each of the `classes` occurs. With `reference`, class 0 has no row in `eta`."""

    codes: Ints
    reference: bool
    classes: int

    @property
    def predictors(self) -> int:
        return self.classes - self.reference

    @property
    def is_identified(self) -> bool:
        return self.reference

    def residuals(self, eta: Floats, rows: slice) -> Floats:
        odds = np.exp(eta, out=eta)
        odds *= 1 / (odds.sum(axis=-2, keepdims=True) + self.reference)
        marks = self.codes[rows] == np.arange(self.reference, self.classes)[:, None]
        return np.subtract(marks.astype(odds.dtype), odds, out=odds)

    def evaluate(self, eta: Floats) -> Evaluation:
        size = len(self.codes)
        own = self.codes * size + np.arange(size)
        odds = np.zeros((len(eta) + self.reference, size))
        odds[int(self.reference) :] = eta
        odds -= odds.take(own)
        np.exp(np.minimum(odds, _LARGEST_EXPONENT, out=odds), out=odds)
        # Working from the odds against each row's own class keeps tiny residuals exact.
        odds.put(own, 0)
        against = odds.sum(axis=0)
        right = 1 / (1 + against)
        odds *= right
        residual = odds * -self.shares
        residual.put(own, self.shares * against * right)
        odds.put(own, right)
        modelled = slice(int(self.reference), None)
        loss = float(self.shares @ np.log1p(against))
        return Evaluation(loss, residual[modelled], odds[modelled])

    def intercepts(self, offset: Floats | None) -> Floats:
        logs = np.log(np.bincount(self.codes, self.shares, self.classes))
        return logs[1:] - logs[0] if self.reference else logs - logs.mean()

    def hessian(self, design: Lines, curvature: Floats) -> Floats:
        classes, width = len(curvature), design.width
        first = curvature[:, :1]
        if np.abs(curvature - first).max() < 1e-15:
            # Every fit starts here, with the same probabilities in each row.
            among = np.diag(first[:, 0]) - first * first.T
            return np.asarray(np.kron(among, design.products(self.shares)))

        def between(pair: tuple[int, int]) -> Floats:
            one, other = pair
            weights = curvature[one] * (1 - curvature[one] if one == other else curvature[other])
            block = design.products(self.shares * weights)
            return block if one == other else -block

        pairs = list(combinations_with_replacement(range(classes), 2))
        total = np.empty((classes, width, classes, width))
        for (one, other), block in zip(pairs, each_piece(between, pairs), strict=True):
            total[one, :, other] = total[other, :, one] = block
        return total.reshape(classes * width, -1)

    def distance(self, step: Floats) -> float:
        # A shift that all the classes share changes no probability.
        return float(np.abs(step if self.reference else step - step[0]).max())
