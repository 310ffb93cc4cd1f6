"""The formula functions that learn from the training rows, or that make categories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.arrays import Floats
from tidycv.errors import DataError, FormulaError, counted, listing, suggestion
from tidycv.formula.bases import BSpline, NaturalSpline, PolyBasis, cut_codes, cut_labels
from tidycv.formula.values import (
    Constants,
    Value,
    factor_of,
    finite,
    is_logical,
    level_name,
    numbers,
    rows_of,
)
from tidycv.frames import MISSING, Factor
from tidycv.limits import DUMMY_COLUMNS, check_limit


class Transform(Protocol):
    """What a function learned, ready for any rows."""

    def apply(self, x: Any) -> Value: ...


@frozen
class Options:
    """A call's arguments other than `x`. None of them may be a column."""

    given: Mapping[str, Value]

    def constants(self, name: str) -> Constants | None:
        value = self.given.get(name)
        if value is not None and not isinstance(value, tuple):
            raise FormulaError(f"`{name}` must be written out, and cannot be a column.")
        return value

    def numbers(self, name: str) -> Floats | None:
        value = self.constants(name)
        return None if value is None else numbers(value)

    def labels(self, name: str) -> tuple[str, ...] | None:
        value = self.constants(name)
        return None if value is None else tuple(map(level_name, value))

    def single(self, name: str, default: Any = None) -> Any:
        value = self.constants(name) or (default,)
        if len(value) > 1:
            raise FormulaError(f"`{name}` must be one value, not {listing(value)}.")
        return value[0]

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.single(name, default)
        if value not in (True, False):
            raise FormulaError(f"`{name}` must be TRUE or FALSE, not {value!r}.")
        return bool(value)


@frozen
class Scaling:
    """R's `scale`."""

    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def learn(cls, x: Floats, options: Options) -> Scaling:
        x = x[~np.isnan(x)]
        centre, spread = options.single("center", True), options.single("scale", True)
        if isinstance(centre, bool):
            # The mean of equal values can be off by a rounding error, which scaling would inflate.
            centre = float(np.clip(x.mean(), x.min(), x.max())) if centre and len(x) else 0.0
        centre = float(numbers((centre,))[0])
        if isinstance(spread, bool):
            squares = float(np.square(x - centre).sum()) if spread else 0.0
            spread = (squares / max(1, len(x) - 1)) ** 0.5 or 1.0
        spread = float(numbers((spread,))[0])
        if not (np.isfinite([centre, spread]).all() and spread):
            raise DataError(f"values cannot be centred on {centre:g} and divided by {spread:g}.")
        return cls(centre, spread)

    def apply(self, x: Floats) -> Floats:
        return (x - self.centre) / self.spread

    def undo(self, x: Floats) -> Floats:
        return x * self.spread + self.centre


@frozen
class Summary:
    """A mean, a quantile or the like, which keeps its training value on new data."""

    values: Constants

    @classmethod
    def learn(cls, function: str, x: Floats, options: Options) -> Summary:
        x = x[~np.isnan(x)]
        if len(x) < 1 + (function == "sd"):
            raise DataError(f"{function}() cannot be computed from {counted(len(x), 'value')}.")
        if function != "quantile":
            return cls((float(x.std(ddof=1) if function == "sd" else getattr(np, function)(x)),))
        shares = options.numbers("probs")
        shares = np.linspace(0, 1, 5) if shares is None else shares
        if not ((shares >= 0) & (shares <= 1)).all():
            raise FormulaError(f"`probs` must be from 0 to 1, not {listing(shares.tolist())}.")
        return cls(tuple(np.quantile(x, shares).tolist()))

    def apply(self, x: Floats) -> Constants:
        return self.values


@frozen(eq=False)
class Cut:
    """R's `cut`. With no labels it gives each interval's number."""

    breaks: Floats
    right: bool
    include_lowest: bool
    labels: tuple[str, ...] | None

    @classmethod
    def learn(cls, x: Floats, options: Options) -> Cut:
        breaks = numbers(options.constants("breaks") or ())
        if len(breaks) == 1:
            breaks = _even_breaks(x[~np.isnan(x)], check_count("breaks", float(breaks[0]), 2))
        right, include_lowest = options.flag("right", True), options.flag("include.lowest")
        digits = check_count("dig.lab", options.single("dig.lab", 3))
        intervals = cut_labels(breaks, right, include_lowest, digits)
        given = options.constants("labels")
        if given is not None and is_logical(given) and given == (False,):
            return cls(breaks, right, include_lowest, None)
        return cls(breaks, right, include_lowest, _matching(options.labels("labels"), intervals))

    def apply(self, x: Floats) -> Value:
        codes = cut_codes(x, self.breaks, self.right, self.include_lowest)
        if self.labels is None:
            return np.where(codes == MISSING, np.nan, codes + 1.0)
        return _relabelled(codes, self.labels, self.labels)


@frozen
class Levels:
    """R's `factor` and `relevel`: the levels to put first, and what to call them."""

    levels: tuple[str, ...]
    labels: tuple[str, ...]
    # Levels that were written out are the only ones: any other value becomes missing.
    closed: bool

    @classmethod
    def learn(cls, factor: Factor, options: Options) -> Levels:
        reference = options.single("ref")
        if reference is not None:
            first = (_reference(reference, factor.levels),)
            return cls(first, first, closed=False)
        levels = options.labels("levels")
        if levels is not None and len(set(levels)) < len(levels):
            raise FormulaError(f"`levels` must all differ, but they are {listing(levels)}.")
        order = levels or tuple(
            level for level, count in zip(factor.levels, factor.counts, strict=True) if count
        )
        return cls(order, _matching(options.labels("labels"), order), closed=levels is not None)

    def apply(self, factor: Factor) -> pl.Series:
        # A new value must not pass for a known one by being spelt like that one's label.
        renamed = {} if self.closed else {label: f"{label} (new)" for label in self.labels}
        renamed.update(zip(self.levels, self.labels, strict=True))
        labels = [renamed.get(level, None if self.closed else level) for level in factor.levels]
        return _relabelled(factor.codes, labels, [*self.labels, *labels])


def transform_input(function: str, value: Value) -> Floats | Factor:
    """The first argument, in the form that this function's transform takes."""
    if function in ("factor", "as.factor", "relevel"):
        return factor_of(value)
    return finite(numbers(rows_of(value)))


def learn_transform(function: str, x: Floats | Factor, options: Options) -> Transform:
    """Learn a function from its training values."""
    if isinstance(x, Factor):
        return Levels.learn(x, options)
    if function == "scale":
        return Scaling.learn(x, options)
    if function == "cut":
        return Cut.learn(x, options)
    if function == "poly":
        return PolyBasis.learn(x, options.single("degree", 1), options.flag("raw"))
    if function not in ("ns", "bs"):
        return Summary.learn(function, x, options)
    df, knots = options.single("df"), options.numbers("knots")
    boundary, intercept = options.numbers("Boundary.knots"), options.flag("intercept")
    if function == "ns":
        return NaturalSpline.learn(x, df, knots, boundary, intercept)
    return BSpline.learn(x, df, knots, options.single("degree", 3), boundary, intercept)


def _even_breaks(x: Floats, count: int) -> Floats:
    """Intervals of equal width, with the outer two stretched by a thousandth of the range."""
    check_limit("the number of intervals", count, DUMMY_COLUMNS, "Use fewer breaks.")
    if not len(x) or x.min() == x.max():
        raise DataError("cut() needs at least two different values. Leave the column out.")
    breaks = np.linspace(x.min(), x.max(), count + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(x) / 1000
    return breaks


def _matching(labels: tuple[str, ...] | None, levels: tuple[str, ...]) -> tuple[str, ...]:
    if labels is not None and len(labels) != len(levels):
        raise DataError(
            f"`labels` needs a value for each of {listing(levels)}, but has {len(labels)}."
        )
    return labels or levels


def _reference(reference: Any, levels: tuple[str, ...]) -> str:
    if isinstance(reference, float):
        if reference.is_integer() and 1 <= reference <= len(levels):
            return levels[int(reference) - 1]
        raise DataError(
            f"a number for `ref` is a position among the levels {listing(levels)}. "
            f'To name a level, quote it: ref = "{level_name(reference)}".'
        )
    label = level_name(reference)
    if label not in levels:
        raise DataError(
            f"the reference {label!r} is not one of the levels {listing(levels)}."
            f"{suggestion(label, levels)}"
        )
    return label


def _relabelled(codes: Any, labels: Sequence[str | None], order: Sequence[str | None]) -> pl.Series:
    """An Enum of `labels[codes]`, with its levels in `order`. Equal labels merge."""
    levels = tuple(label for label in dict.fromkeys(order) if label is not None)
    position: dict[str | None, int] = {label: code for code, label in enumerate(levels)}
    recoded = np.array([*(position.get(label, MISSING) for label in labels), MISSING])[codes]
    return Factor(recoded, levels).to_series("")
