"""R's arithmetic, comparisons and logic, row by row. Missing values spread as they do in R."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
import polars as pl

from tidycv.arrays import Floats
from tidycv.errors import FormulaError
from tidycv.formula.values import (
    Constants,
    Value,
    check_single,
    combine,
    factor_of,
    is_logical,
    is_text,
    level_name,
    logical,
    numbers,
)
from tidycv.limits import DUMMY_COLUMNS, check_limit

_ARITHMETIC: dict[str, Callable[..., Floats]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "%%": np.mod, "%/%": np.floor_divide,
}  # fmt: skip
_COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater,
    ">=": np.greater_equal,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Floats]] = {
    "-": np.negative, "+": np.positive, "as.numeric": np.positive, "sqrt": np.sqrt, "exp": np.exp,
    "expm1": np.expm1, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "abs": np.abs,
    "sign": np.sign, "floor": np.floor, "ceiling": np.ceil, "sin": np.sin, "cos": np.cos,
    "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "trunc": np.trunc,
    "as.integer": np.trunc,
}  # fmt: skip


def infix(operator: str, left: Value, right: Value) -> Value:
    """The value of `left operator right`."""
    if operator in _ARITHMETIC:
        return combine(_ARITHMETIC[operator], [left, right])
    if operator == ":":
        return sequence(left, right, None)
    if operator == "%in%":
        return _is_in(left, right)
    if operator in ("&", "|"):
        return logical(combine(partial(_connect, operator == "|"), [left, right]))
    if is_text(left) or is_text(right):
        return _compare_labels(operator, left, right)
    return logical(combine(partial(_compare, _COMPARISONS[operator]), [left, right]))


def unary(function: str, value: Value) -> Value:
    """A prefix operator, or a function of one number."""
    if function == "!":
        return infix("==", combine(np.positive, [value]), (0.0,))
    return combine(_FUNCTIONS[function], [value])


def logarithm(value: Value, base: Value | None) -> Value:
    """R's `log`, exact at powers of 2 and 10."""
    if base is None:
        return combine(np.log, [value])
    if isinstance(base, tuple) and base in ((2,), (10,)):
        return unary(f"log{base[0]:.0f}", value)
    return infix("/", logarithm(value, None), logarithm(base, None))


def rounded(value: Value, digits: int) -> Value:
    """R's `round`: the nearer of the two candidates as floats, or the even one if they tie."""
    power = 10.0 ** min(digits, 300)

    def nearest(x: Floats) -> Floats:
        steps = np.floor(x * power)
        below, above = steps / power, np.ceil(x * power) / power
        down = (x - below < above - x) | ((x - below == above - x) & (steps % 2 == 0))
        return np.where(np.abs(steps) < 2**53, np.where(down, below, above), x)

    return combine(nearest, [value])


def extreme(function: str, values: list[Value]) -> Value:
    """R's `pmin` and `pmax`."""
    pick = np.minimum if function == "pmin" else np.maximum
    return combine(lambda *arrays: reduce(pick, arrays), values)


def if_else(test: Value, yes: Value, no: Value) -> Value:
    """R's `ifelse`, for numbers or labels."""
    if is_text(yes) or is_text(no):
        if isinstance(test, tuple):
            raise FormulaError("the test of ifelse() must use a column.")
        holds = numbers(test)
        chosen = np.where(
            np.isnan(holds), np.array(None), np.where(holds != 0, *map(_labels, (yes, no)))
        )
        return pl.Series(chosen.tolist(), dtype=pl.String)
    result = combine(
        lambda holds, a, b: np.where(np.isnan(holds), np.nan, np.where(holds != 0, a, b)),
        [test, yes, no],
    )
    return logical(result) if is_logical(yes) and is_logical(no) else result


def sequence(first: Value, last: Value, by: Value | None) -> Constants:
    """R's `first:last` and `seq`."""
    start, stop = _one_number(first), _one_number(last)
    step = math.copysign(1, stop - start) if by is None else _one_number(by)
    if not step or (stop - start) / step < 0:
        raise FormulaError(f"steps of {step:g} never lead from {start:g} to {stop:g}.")
    count = int(min((stop - start) / step + 1e-10, 1e18)) + 1
    check_limit("the length of a sequence", count, DUMMY_COLUMNS, "Use larger steps.")
    values = start + step * np.arange(count)
    return tuple(np.clip(values, min(start, stop), max(start, stop)).tolist())


def _one_number(value: Value) -> float:
    if not isinstance(value, tuple) or len(value) != 1 or not np.isfinite(numbers(value)[0]):
        raise FormulaError(
            "a sequence needs single finite numbers, as in 1:3. For a product of columns, use *."
        )
    return float(value[0])


def _compare(test: np.ufunc, left: Floats, right: Floats) -> Floats:
    return np.where(np.isnan(left) | np.isnan(right), np.nan, test(left, right))


def _connect(decisive: bool, left: Floats, right: Floats) -> Floats:
    """`|` or `&`. One decisive side settles the result, even if the other is missing."""
    settled = [~np.isnan(side) & ((side != 0) == decisive) for side in (left, right)]
    otherwise = np.where(np.isnan(left) | np.isnan(right), np.nan, not decisive)
    return np.where(settled[0] | settled[1], decisive, otherwise)


def _labels(value: Value) -> np.ndarray:
    """Labels as an array of objects, with None for missing."""
    check_single(value)
    if isinstance(value, tuple):
        return np.array([level_name(value[0]) if value[0] == value[0] else None], dtype=object)
    factor = factor_of(value)
    return np.array([*factor.levels, None], dtype=object)[factor.codes]


def _compare_labels(operator: str, left: Value, right: Value) -> Value:
    if operator not in ("==", "!="):
        # A column of numbers that was read as text gets its own explanation.
        for side in (left, right):
            if isinstance(side, pl.Series) and isinstance(side.dtype, pl.String):
                numbers(side)
        raise FormulaError(f"labels cannot be compared with {operator}. Use ==, != or %in%.")
    if isinstance(left, tuple) and isinstance(right, tuple):
        raise FormulaError("a comparison must use a column. Name it without quotes.")
    first, second = _labels(left), _labels(right)
    missing = np.equal(first, np.array(None)) | np.equal(second, np.array(None))
    return logical(np.where(missing, np.nan, _COMPARISONS[operator](first, second)))


def _is_in(value: Value, options: Value) -> Value:
    if not isinstance(options, tuple):
        raise FormulaError('%in% needs a list of values on its right, such as c("a", "b").')
    with_missing = any(option != option for option in options)
    if is_text(value) or is_text(options):
        factor, wanted = factor_of(value), set(map(level_name, options))
        found = [*(level in wanted for level in factor.levels), with_missing]
        return pl.Series(np.array(found)[factor.codes])
    listed = numbers(options)
    return logical(combine(lambda x: np.isin(x, listed) | (np.isnan(x) & with_missing), [value]))
