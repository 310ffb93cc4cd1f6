"""The outcome as a family reads it, with its weights and its checks."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.families import Family
from tidycv.errors import DataError, counted, listing
from tidycv.notes import Note


@frozen(eq=False)
class Outcome:
    """`weights` is all that multiplies a row's deviance; the row stands for `copies` rows."""

    y: Floats
    weights: Floats
    copies: Floats

    @classmethod
    def of(cls, data: ModelData) -> Outcome:
        ones = np.ones(len(data))
        weights = ones if data.weights is None else data.weights
        copies = weights if data.weight_kind == "frequency" else ones
        if data.weight_kind == "sampling":
            weights = weights / weights.mean()
        if data.trials is not None:
            weights, copies = weights * data.trials, copies * (data.trials > 0)
        return cls(response_of(data), weights, copies)

    def take(self, rows: Ints) -> Outcome:
        return Outcome(self.y[rows], self.weights[rows], self.copies[rows])

    @property
    def count(self) -> float:
        """The number of observations."""
        return float(self.copies.sum())

    @property
    def mean(self) -> float:
        return float(self.weights @ self.y / self.weights.sum())

    def per_copy(self, values: Floats) -> Floats:
        """One copy's share of something that grows with the weights."""
        return values / np.where(self.copies > 0, self.copies, 1)


def response_of(data: ModelData) -> Floats:
    """The outcome as numbers: 1 marks the event."""
    if data.classes:
        return (data.y == data.event).astype(float)
    return data.y if data.trials is None else np.where(data.trials > 0, data.y, 0.0)


def as_prediction(mean: Floats, classes: tuple[str, ...], event: int) -> Floats:
    """Means as they are, or the event's probability spread over a last axis of both classes."""
    if not classes:
        return mean
    both = np.empty((*mean.shape, 2))
    both[..., event] = mean
    np.subtract(1, mean, out=both[..., 1 - event])
    return both


def check_outcome(data: ModelData, family: Family) -> None:
    """Refuse an outcome that the family cannot have."""
    name = f"The outcome {data.outcome!r}"
    if len(data.classes) > 2:
        raise DataError(
            f"{name} has {len(data.classes)} classes ({listing(data.classes)}), and a binomial "
            "model takes two. Use multinom_reg(), or merge the classes into two."
        )
    if len(data.classes) == 1:
        raise DataError(f"{name} has one class, {data.classes[0]!r}. A binomial model needs two.")
    if family.kind != "binomial" and (data.classes or data.trials is not None):
        raise DataError(
            f"{name} holds {'classes' if data.classes else 'successes and failures'}, which the "
            f"{family.name} family cannot fit. Use logistic_reg()."
        )
    if data.trials is not None and not data.trials.any():
        raise DataError(f"{name} has no successes and no failures in any row. Check the counts.")
    if data.classes or family.is_least_squares:
        return
    y = response_of(data)
    if family.kind == "binomial":
        bad, rule = (y < 0) | (y > 1), "shares from 0 to 1. For counts, use cbind(yes, no)"
    elif family.kind == "poisson":
        bad, rule = y < 0, "counts of 0 or more. Correct them, or use linear_reg()"
    elif family.kind == "gaussian" and family.link_name == "inverse":
        bad, rule = y == 0, "values other than 0. Use another link"
    else:
        bad, rule = y <= 0, "values above 0. Drop those rows, or use another family or link"
    if bad.any():
        raise DataError(
            f"{name} is {listing(np.unique(y[bad]).tolist(), 3)} in "
            f"{counted(int(bad.sum()), 'row')}, but the {family.name} family with the "
            f"{family.link_name} link needs {rule}."
        )


def fractional_counts(data: ModelData, family: Family) -> Note | None:
    """The note for counts that are not whole numbers, if there are any."""
    if data.classes or not family.fixed_dispersion:
        return None
    counts = response_of(data)
    if data.trials is not None:
        counts = counts * data.trials
    elif family.kind == "binomial" and data.weights is not None and data.weight_kind == "precision":
        # As in R, a share may be weighted by its number of trials.
        counts = np.where(counts == 1, 1, counts * data.weights)
    rows = int((np.abs(counts - np.rint(counts)) > 1e-7 * np.maximum(counts, 1)).sum())
    if not rows:
        return None
    return Note(
        "non-integer-counts",
        f"The outcome {data.outcome!r} is not a whole count in {counted(rows, 'row')}, so the "
        f"{family.name} standard errors and AIC do not hold. "
        f"Use set_engine('glm', family='quasi{family.name}').",
    )
