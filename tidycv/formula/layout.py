"""The columns of the design matrix: R's treatment contrasts, their names and their values."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from itertools import product
from typing import NamedTuple

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError
from tidycv.formula.values import Rows, numbers
from tidycv.frames import Numbers
from tidycv.limits import DESIGN_BYTES, DUMMY_COLUMNS, check_limit

Term = tuple[int, ...]


class Part(NamedTuple):
    """One variable's columns in one term. For a category, `first` is the first level coded."""

    variable: int
    width: int
    first: int | None


class Block(NamedTuple):
    """One term's columns: all products of its parts, the first part varying fastest."""

    label: str
    parts: tuple[Part, ...]
    width: int


class Run(NamedTuple):
    """Neighbouring terms that are each a numeric column as it stands. They are read together."""

    labels: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.labels)


def lay_out(
    parts: Sequence[Run | int],
    terms: Sequence[Term],
    labels: Sequence[str],
    values: Mapping[int, Rows],
    levels: Mapping[int, Sequence[str]],
    intercept: bool,
    one_hot: bool,
) -> tuple[Run | Block, ...]:
    """The runs, and a block for each other term. `levels` has the categorical variables."""
    contrasts = set() if one_hot or not levels else _contrasts(terms, set(levels), intercept)

    def part(place: int, variable: int) -> Part:
        if variable in levels:
            first = int((place, variable) in contrasts)
            return Part(variable, max(0, len(levels[variable]) - first), first)
        value = values[variable]
        is_basis = isinstance(value, np.ndarray) and value.ndim > 1
        return Part(variable, value.shape[-1] if is_basis else 1, None)

    def block(place: int) -> Block:
        own = tuple([part(place, variable) for variable in terms[place]])
        return Block(labels[place], own, math.prod([each.width for each in own]))

    blocks = [each if isinstance(each, Run) else block(each) for each in parts]
    wide = [block for block in blocks if isinstance(block, Block) and block.width > 1]
    if wide:
        check_limit(
            "The formula's indicator and basis columns",
            sum(block.width for block in wide),
            DUMMY_COLUMNS,
            f"The widest term is {max(wide, key=lambda block: block.width).label!r}. Leave it out, "
            "or pool rare levels with step_other().",
        )
    return tuple(blocks)


def column_terms(block: Run | Block) -> Sequence[str]:
    """The term behind each of a block's columns."""
    return block.labels if isinstance(block, Run) else [block.label] * block.width


def column_names(
    block: Run | Block, variables: Mapping[int, str], levels: Mapping[int, Sequence[str]]
) -> Sequence[str]:
    """R's names for a block's columns."""
    if isinstance(block, Run):
        return block.labels
    if not block.width:
        return []
    if block.width == len(block.parts) == 1 and block.parts[0].first is None:
        return [variables[block.parts[0].variable]]
    pieces = []
    for variable, width, first in reversed(block.parts):
        if first is not None:
            pieces.append([variables[variable] + level for level in levels[variable][first:]])
        elif width > 1:
            pieces.append([f"{variables[variable]}{k + 1}" for k in range(width)])
        else:
            pieces.append([variables[variable]])
    return [":".join(names[::-1]) for names in product(*pieces)]


def fill_matrix(
    blocks: Sequence[Run | Block],
    plain: Numbers,
    values: Mapping[int, Rows],
    codes: Mapping[int, Ints],
    rows: int,
) -> Floats:
    """The design matrix. A term is NaN throughout where any part of it has no value.

    `plain` has the columns of all the runs.
    """
    width = sum([block.width for block in blocks])
    fix = "Use fewer rows or terms, or pool rare levels with step_other()."
    check_limit("The bytes in the design matrix", 8 * rows * width, DESIGN_BYTES, fix)
    if len(blocks) == 1 and isinstance(blocks[0], Run):
        return plain.matrix()
    x = np.zeros((rows, width), order="F")
    start, lines = 0, iter(plain.lines)
    for block in blocks:
        out = x[:, start : start + block.width]
        if isinstance(block, Run):
            for column, line in zip(out.T, lines, strict=False):
                column[:] = line
        elif len(block.parts) == 1 and block.parts[0].first is None:
            out[:] = _as_matrix(values[block.parts[0].variable])
        elif block.width:
            _fill_products(out, block, values, codes)
        start += block.width
    return x


def _as_matrix(value: Rows) -> Floats:
    return value if isinstance(value, np.ndarray) and value.ndim > 1 else numbers(value)[:, None]


def _fill_products(
    out: Floats, block: Block, values: Mapping[int, Rows], codes: Mapping[int, Ints]
) -> None:
    """A row has one cell of the categories, so only that cell's columns are written."""
    coded, unknown = np.ones(len(out), dtype=bool), np.zeros(len(out), dtype=bool)
    cell: Ints | None = None
    numeric: list[list[tuple[int, Floats]]] = []
    stride = 1
    for variable, width, first in block.parts:
        if first is None:
            matrix = _as_matrix(values[variable])
            numeric.append([(k * stride, matrix[:, k]) for k in range(width)])
            unknown |= np.isnan(matrix[:, 0])
        else:
            coded &= codes[variable] >= first
            unknown |= codes[variable] < 0
            shift = (codes[variable] - first) * stride
            cell = shift if cell is None else cell + shift
        stride *= width
    rows = np.flatnonzero(coded)
    for choice in product(*numeric):
        column = sum(shift for shift, _ in choice)
        value = _product(block.label, [factor for _, factor in choice]) if choice else None
        if cell is None:
            out[:, column] = value
        else:
            out[rows, cell[rows] + column] = 1.0 if value is None else value[rows]
    if unknown.any():
        out[unknown] = np.nan


def _product(label: str, factors: Sequence[Floats]) -> Floats:
    with np.errstate(all="ignore"):
        result = math.prod(factors[1:], start=factors[0])
    if len(factors) > 1 and np.isinf(result).any():
        raise DataError(f"The product {label} is too large to hold. Rescale its columns.")
    return result


def _contrasts(
    terms: Sequence[Term], categorical: Set[int], intercept: bool
) -> set[tuple[int, int]]:
    """Where a category loses its first level, as pairs of a term's place and the variable.

    It does when an earlier term holds the rest of this one. With no intercept, the first
    category of all keeps its levels, and stands in for it.
    """
    found = {}
    holders: dict[int, set[int]] = defaultdict(set)
    relevant = {v for term in terms if not categorical.isdisjoint(term) for v in term}
    for place, term in enumerate(terms):
        if relevant.isdisjoint(term):
            continue
        for variable in term:
            if variable in categorical:
                rest = sorted((holders[other] for other in term if other != variable), key=len)
                found[place, variable] = not rest or any(
                    all(earlier in held for held in rest[1:]) for earlier in rest[0]
                )
        for variable in term:
            holders[variable].add(place)
    return {pair for pair in list(found)[0 if intercept else 1 :] if found[pair]}
