"""Checks of arguments. Each error gives the argument, the rule and the value."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

from tidycv.errors import UsageError, listing, suggestion

T = TypeVar("T")


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """A whole number of at least `minimum`. Whole floats pass, since grids often hold them."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not isinstance(value, Real) or not whole or value < minimum:
        raise UsageError(f"`{name}` must be a whole number of at least {minimum}, not {value!r}.")
    return int(math.floor(value))  # noqa: RUF046  (numpy floats floor to floats)


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, ends: bool = True
) -> float:
    """A finite number from `low` to `high`; `ends` says whether the limits themselves pass."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (low <= number <= high if ends else low < number < high):
            return number
    words = ("at least", "at most") if ends else ("above", "below")
    bounds = [f"{w} {b:g}" for w, b in zip(words, (low, high), strict=True) if math.isfinite(b)]
    rule = f"a number that is {' and '.join(bounds)}" if bounds else "a finite number"
    raise UsageError(f"`{name}` must be {rule}, not {value!r}.")


def check_level(name: str, value: object) -> float:
    """A confidence level or a proportion, strictly between 0 and 1."""
    return check_number(name, value, 0, 1, ends=False)


def check_flag(name: str, value: object) -> bool:
    """True or False. Anything else is likely a value that was meant for another argument."""
    if not isinstance(value, bool | np.bool_):
        raise UsageError(f"`{name}` must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: T, options: Collection[T]) -> T:
    """One of a few options."""
    if not any(isinstance(value, type(option)) and value == option for option in options):
        hint = suggestion(value, map(str, options)) if isinstance(value, str) else ""
        raise UsageError(f"`{name}` must be one of {listing(options, 30)}, not {value!r}.{hint}")
    return value


def check_type(name: str, value: object, expected: type[T], made_by: str) -> T:
    """An object of the right class; `made_by` tells the user where to get one."""
    if not isinstance(value, expected):
        raise UsageError(f"`{name}` must be {made_by}, not a {type(value).__name__}.")
    return value
