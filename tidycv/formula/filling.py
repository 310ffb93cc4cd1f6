"""The values of the design matrix."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import DataError
from tidycv.formula.layout import Block, Run
from tidycv.formula.values import Rows, numbers
from tidycv.frames import Numbers
from tidycv.limits import DESIGN_BYTES, check_limit
from tidycv.lines import FEWEST_IN_SET, Exclusive, Lines, Matrix, sets_pay


def fill_matrix(
    blocks: Sequence[Run | Block],
    plain: Numbers,
    values: Mapping[int, Rows],
    codes: Mapping[int, Ints],
    rows: int,
) -> Matrix:
    """The design matrix. A term is NaN throughout where any part of it has no value.

    `plain` has the columns of all the runs.
    """
    widths = [block.width for block in blocks]
    fix = "Use fewer rows or terms, or pool rare levels with step_other()."
    check_limit("The bytes in the design matrix", 8 * rows * sum(widths), DESIGN_BYTES, fix)
    if len(blocks) == 1 and isinstance(blocks[0], Run):
        return plain.matrix()
    sets = [block for block in blocks if isinstance(block, Block) and _is_set(block)]
    if not sets_pay(rows, sum([block.width for block in sets]), sum(widths)):
        return _written_out(blocks, plain, values, codes, rows)
    dense = _written_out([each for each in blocks if each not in sets], plain, values, codes, rows)
    order = np.argsort(np.repeat([block in sets for block in blocks], widths), kind="stable")
    return Lines(dense.T, tuple(_as_set(block, values, codes, rows) for block in sets), order)


def _is_set(block: Block) -> bool:
    numeric = [part.width for part in block.parts if part.first is None]
    return block.width >= FEWEST_IN_SET and len(numeric) < len(block.parts) and set(numeric) <= {1}


def _written_out(
    blocks: Sequence[Run | Block],
    plain: Numbers,
    values: Mapping[int, Rows],
    codes: Mapping[int, Ints],
    rows: int,
) -> Floats:
    x = np.zeros((rows, sum([block.width for block in blocks])), order="F")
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


def _as_set(
    block: Block, values: Mapping[int, Rows], codes: Mapping[int, Ints], rows: int
) -> Exclusive:
    places, unknown, ((_, value),) = _cells(block, values, codes, rows)
    assert places is not None
    if unknown.any():
        value = np.where(unknown, np.nan, 1.0 if value is None else value)
    return Exclusive(places, block.width, value)


def _fill_products(
    out: Floats, block: Block, values: Mapping[int, Rows], codes: Mapping[int, Ints]
) -> None:
    """A row has one cell of the categories, so only that cell's columns are written."""
    places, unknown, products = _cells(block, values, codes, len(out))
    if places is None:
        for column, value in products:
            out[:, column] = value
    else:
        # A row in no cell is zero throughout, so it can write its zero to any column.
        flat, coded = out.T.reshape(-1, copy=False), places > 0
        cells = (places - coded) * len(out) + np.arange(len(out))
        for column, value in products:
            flat[column * len(out) :][cells] = (
                coded * 1.0 if value is None else np.where(coded, value, 0.0)
            )
    if unknown.any():
        out[unknown] = np.nan


def _cells(
    block: Block, values: Mapping[int, Rows], codes: Mapping[int, Ints], rows: int
) -> tuple[Ints | None, Bools, Iterator[tuple[int, Floats | None]]]:
    """Each row's cell, as the `places` of a set, and the rows that are unknown.

    Then each product of the numeric parts, after how many columns it stands from the cell's first.
    """
    coded, unknown = np.ones(rows, dtype=bool), np.zeros(rows, dtype=bool)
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
    products = (
        (sum(shift for shift, _ in choice), _product(block.label, [own for _, own in choice]))
        for choice in product(*numeric)
    )
    return None if cell is None else (cell + 1) * coded, unknown, products


def _product(label: str, factors: Sequence[Floats]) -> Floats | None:
    if len(factors) < 2:
        return factors[0] if factors else None
    with np.errstate(all="ignore"):
        result = math.prod(factors[1:], start=factors[0])
    if np.isinf(result).any():
        raise DataError(f"The product {label} is too large to hold. Rescale its columns.")
    return result
