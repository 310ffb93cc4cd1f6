"""From coefficients to predictions, for many candidates at once."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData, gather_rows
from tidycv.engines.penalised.problems import Family, classes_present
from tidycv.lines import Lines, row_dots


@frozen
class Response:
    """What predictions are of. `present` holds the positions of the classes that had rows."""

    family: Family
    classes: tuple[str, ...]
    present: tuple[int, ...]
    event: int

    @classmethod
    def of(cls, family: Family, data: ModelData) -> Response:
        present = tuple(classes_present(data).tolist()) if data.classes else ()
        return cls(family, data.classes, present, data.event)

    @property
    def present_classes(self) -> list[str]:
        return [self.classes[position] for position in self.present]


def linear_predictors(coefficients: Floats, x: Floats, offset: Floats | None) -> Floats:
    """The last axis of `coefficients` (intercept first) is replaced by one for the rows of `x`."""
    flat = coefficients.reshape(-1, coefficients.shape[-1])
    eta = row_dots(flat[:, 1:], x)
    eta += flat[:, :1]
    if offset is not None:
        eta += offset
    return eta.reshape(*coefficients.shape[:-1], len(x))


def predict(response: Response, coefficients: Floats, new: ModelData) -> Floats:
    """Means or probabilities. `coefficients` ends with axes for linear predictor and term."""
    return _as_response(response, linear_predictors(coefficients, new.x, new.offset))


def _as_response(response: Response, eta: Floats) -> Floats:
    if response.family == "gaussian":
        return eta[..., 0, :]
    if response.family == "multinomial":
        odds = np.exp(eta - eta.max(axis=-2, keepdims=True))
        odds /= np.add.accumulate(odds, axis=-2)[..., -1:, :]
        shares = np.zeros((*eta.shape[:-2], eta.shape[-1], len(response.classes)))
        shares[..., response.present] = odds.swapaxes(-1, -2)
        return shares
    with np.errstate(over="ignore", divide="ignore"):
        if response.family == "poisson":
            return np.exp(eta[..., 0, :])
        odds, shares = np.exp(eta[..., 0, :]), np.empty((*eta.shape[:-2], eta.shape[-1], 2))
        shares[..., response.event] = 1 / (1 + 1 / odds)
        shares[..., 1 - response.event] = 1 / (1 + odds)
        return shares


def predict_rows(response: Response, coefficients: Floats, data: ModelData, rows: Ints) -> Floats:
    """`predict` for some rows, passing over the zeros of sets, and idle columns if most are."""
    offset = None if data.offset is None else data.offset[rows]
    if isinstance(data.design, Lines):
        lines = data.design.take(rows)
        held = lines.held(coefficients[..., 1:])
        dense = np.concatenate([coefficients[..., :1], held[..., : len(lines.dense)]], axis=-1)
        eta = linear_predictors(dense, lines.dense.T, offset)
        return _as_response(response, lines.add_sets(held, eta))
    used = np.flatnonzero(coefficients[..., 1:].any(axis=tuple(range(coefficients.ndim - 1))))
    if 2 * len(used) > len(data.names):
        x = gather_rows(data.x, rows)
    else:
        x, coefficients = data.x[np.ix_(rows, used)], coefficients[..., np.append(0, 1 + used)]
    return _as_response(response, linear_predictors(coefficients, x, offset))
