"""R's link functions. Means stop just short of their bounds, as they do in R."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats

EPSILON = float(np.finfo(float).eps)
Curve = Callable[[Floats], Floats]


@frozen
class Link:
    """`apply` maps a mean to the linear predictor, `mean` maps back, and `slope` is d mean."""

    apply: Curve
    mean: Curve
    slope: Curve
    # Whether a mean of 0, or of 1, is reached only at infinity: what separation needs.
    open_below: bool = False
    open_above: bool = False
    positive: bool = False


def _inside(share: Floats) -> Floats:
    return np.minimum(np.maximum(share, EPSILON), 1 - EPSILON)


def _floored(values: Floats) -> Floats:
    return np.maximum(values, EPSILON)


def _exp(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 700.0))


def _logistic_slope(eta: Floats) -> Floats:
    tail = np.exp(-np.abs(eta))
    return _floored(tail / (1 + tail) ** 2)


def _normal_share(eta: Floats) -> Floats:
    from scipy.special import ndtr

    return _inside(ndtr(eta))


def _normal_quantile(mean: Floats) -> Floats:
    from scipy.special import ndtri

    return ndtri(mean)


LINKS = {
    "identity": Link(np.positive, np.positive, np.ones_like),
    "log": Link(np.log, lambda eta: _floored(np.exp(eta)), lambda eta: _floored(np.exp(eta)), True),
    "logit": Link(
        lambda mean: np.log(mean / (1 - mean)),
        lambda eta: _inside(1 / (1 + _exp(-eta))),
        _logistic_slope,
        True,
        True,
    ),
    "probit": Link(
        _normal_quantile,
        _normal_share,
        lambda eta: _floored(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)),
        True,
        True,
    ),
    "cauchit": Link(
        lambda mean: np.tan(np.pi * (mean - 0.5)),
        lambda eta: _inside(np.arctan2(1, -eta) / np.pi),
        lambda eta: _floored(1 / (np.pi * (1 + eta**2))),
        True,
        True,
    ),
    "cloglog": Link(
        lambda mean: np.log(-np.log1p(-mean)),
        lambda eta: _inside(-np.expm1(-_exp(eta))),
        lambda eta: _floored(np.exp(eta - _exp(eta))),
        True,
        True,
    ),
    "sqrt": Link(np.sqrt, np.square, lambda eta: 2 * eta, positive=True),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda eta: -1 / eta**2),
    "1/mu^2": Link(
        lambda mean: 1 / mean**2,
        lambda eta: 1 / np.sqrt(eta),
        lambda eta: -0.5 / eta**1.5,
        positive=True,
    ),
}
