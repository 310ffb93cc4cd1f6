"""The columns of the design matrix: R's treatment contrasts and their names."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from itertools import product
from typing import NamedTuple

import numpy as np

from tidycv.formula.values import Rows
from tidycv.limits import DUMMY_COLUMNS, check_limit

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
