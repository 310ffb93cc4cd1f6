"""Shortcut for one fold's logit or log-linear fit: its predictions, without statsmodels."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.data import ModelData
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.fitting import fit_glm
from tidycv.engines.linear.maximum import SLOW
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.outcome import as_prediction
from tidycv.engines.linear.pure_levels import PureFits, find_pure_levels
from tidycv.engines.linear.separation import is_given_away
from tidycv.engines.linear.starts import warm_start

# In a smaller design, setting pure levels apart saves nothing.
_FEWEST_CELLS = 2**13
# Steps this long suggest separation. If they mislead, R's steps cost one fit little more.
_LONGEST = 1.0
# A QR factor leaves about nine digits.
_MOST_QR_INFLATION = 1e14


@np.errstate(all="ignore")
def predict_glm(
    train: ModelData, new: ModelData, family: Family, *, troubled: bool
) -> Floats | None:
    """The predictions and notes of `fit`, or None if they cannot be vouched for."""
    means = None if is_given_away(train) else _by_newton(train, new, family, troubled)
    if means is None:
        means = _by_scoring(train, new, family)
    return None if means is None else as_prediction(means, train.classes, train.event)


def _by_newton(train: ModelData, new: ModelData, family: Family, troubled: bool) -> Floats | None:
    counts, weights = Counts.of(train, family)
    if (pure := find_pure_levels(train, counts, weights)) is not None:
        is_large = len(train) * len(train.names) >= _FEWEST_CELLS
        fits = PureFits.of(train, family, counts, pure) if is_large else None
        return None if fits is None else fits.predict(new)
    if troubled:
        return None
    if (found := counts.maximise(weights, warm_start(counts, weights), longest=_LONGEST)) is None:
        return None
    return family.link.mean(counts.basis.combine(new.x, found, new.offset))


def _by_scoring(train: ModelData, new: ModelData, family: Family) -> Floats | None:
    """A slow fit takes these very steps in `fit`. A quick one must reach a clear maximum."""
    fit = fit_glm(train, family, None, direct=True)
    if fit.iterations <= SLOW:
        squares = np.square(fit.triangle).sum(axis=0)
        inflation = np.square(fit.inverse_triangle()).sum(axis=1) @ squares
        if fit.separation or not (fit.converged and inflation < _MOST_QR_INFLATION):
            return None
    return fit.mean(new)
