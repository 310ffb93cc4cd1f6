"""Regular, random and space-filling grids of candidates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tidycv.arguments import check_count, check_type
from tidycv.arrays import Floats
from tidycv.errors import UsageError, listing
from tidycv.parameters.ranges import Parameter
from tidycv.parameters.tables import as_values, check_size, crossed, distinct_rows
from tidycv.seeds import Seed, as_integer_seed

# How many distances between candidates the search for a well-spread design may work out.
_SEARCH_DISTANCES = 500_000
_MOST_DESIGNS = 500


def grid_regular(
    *parameters: Parameter, levels: int | Sequence[int] | Mapping[str, int] = 3
) -> pl.DataFrame:
    """Every combination of evenly spaced values.

    Parameters
    ----------
    *parameters
        Such as `penalty()` or `tree_depth(range=(1, 8))`.
    levels
        How many values each takes: one count, a count for each, or a dict by name. A parameter
        with a list of values takes the first of them.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.grid_regular(tc.penalty(range=(-2, 0)))["penalty"].to_list()
    [0.01, 0.1, 1.0]
    """
    _check_parameters(parameters)
    counts = _level_counts(levels, [item.name for item in parameters])
    return crossed(
        {item.name: _evenly(item, count) for item, count in zip(parameters, counts, strict=True)}
    )


def grid_random(*parameters: Parameter, size: int = 5, seed: Seed = 0) -> pl.DataFrame:
    """Candidates drawn uniformly from each parameter's range, on its transformed scale.

    Parameters
    ----------
    *parameters
        Such as `penalty()` or `tree_depth(range=(1, 8))`.
    size
        How many candidates to draw. Repeats are dropped, so there may be fewer.
    seed
        The same seed gives the same grid.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.grid_random(tc.penalty(), tc.mixture(), size=8).shape
    (8, 2)
    """
    size, rng = _checked(parameters, size, seed)
    return distinct_rows({item.name: _at(item, rng.random(size)) for item in parameters})


def grid_space_filling(*parameters: Parameter, size: int = 5, seed: Seed = 0) -> pl.DataFrame:
    """Candidates that cover each range evenly and lie far from one another.

    It is the best of many Latin hypercubes, judged by Audze and Eglais's criterion.

    Parameters
    ----------
    *parameters
        Such as `penalty()` or `tree_depth(range=(1, 8))`.
    size
        How many candidates to make. Repeats are dropped, so there may be fewer.
    seed
        The same seed gives the same grid.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.grid_space_filling(tc.mixture(), size=5)["mixture"].to_list()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    size, rng = _checked(parameters, size, seed)
    if math.prod(map(_count_values, parameters)) <= size:
        return crossed({item.name: _evenly(item, int(_count_values(item))) for item in parameters})
    shares = _spread_hypercube(size, len(parameters), rng) if size > 1 else None
    return distinct_rows(
        {
            item.name: _at(item, np.array([0.5]) if shares is None else shares[axis])
            for axis, item in enumerate(parameters)
        }
    )


def _check_parameters(parameters: Sequence[Parameter]) -> None:
    if not parameters:
        raise UsageError("A grid needs at least one parameter, such as penalty().")
    for item in parameters:
        check_type("parameters", item, Parameter, "made by a call such as penalty() or parameter()")
    names = [item.name for item in parameters]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise UsageError(f"Two parameters are named {listing(repeated)}. Give each its own `id`.")


def _checked(
    parameters: Sequence[Parameter], size: int, seed: Seed
) -> tuple[int, np.random.Generator]:
    _check_parameters(parameters)
    size = check_count("size", size)
    check_size(size)
    return size, np.random.default_rng(as_integer_seed(seed))


def _level_counts(levels: object, names: Sequence[str]) -> list[int]:
    if isinstance(levels, Mapping):
        if set(levels) != set(names):
            raise UsageError(f"`levels` must name {listing(names, 20)}, not {listing(levels, 20)}.")
        levels = [levels[name] for name in names]
    counts = [check_count("levels", count) for count in as_values(levels)]
    if len(counts) not in (1, len(names)):
        raise UsageError(
            f"`levels` must be one count, or one for each of {listing(names, 20)}, not {levels!r}."
        )
    return counts if len(counts) == len(names) else counts * len(names)


def _count_values(item: Parameter) -> float:
    """How many values an even spread can reach. It is infinite if that has no simple answer."""
    if item.values is not None:
        return len(item.values)
    low, high = item.limits()
    return high - low + 1 if item.integer and item.transform is None else math.inf


def _evenly(item: Parameter, count: int) -> list[Any]:
    if item.values is not None:
        return list(item.values[:count])
    count = int(min(count, _count_values(item)))
    check_size(count)
    values = item.natural(np.linspace(*item.limits(), count))
    if not item.integer:
        return values.tolist()
    # dials rounds a transformed whole number and truncates a plain one.
    return (values.round() if item.transform else np.floor(values)).astype(np.int64).tolist()


def _at(item: Parameter, shares: Floats) -> list[Any]:
    """The values at these shares of the range. Whole numbers and listed values share it equally."""
    count = _count_values(item)
    if math.isfinite(count):
        steps = np.minimum(shares * count, count - 1).astype(np.int64).tolist()
        if item.values is not None:
            return [item.values[step] for step in steps]
        return [int(item.limits()[0]) + step for step in steps]
    low, high = item.limits()
    values = item.natural(np.clip(low * (1 - shares) + high * shares, low, high))
    return (values.round().astype(np.int64) if item.integer else values).tolist()


def _spread_hypercube(size: int, axes: int, rng: np.random.Generator) -> Floats:
    """Shares from 0 to 1, a row for each axis, that use each of `size` even steps once."""
    steps = np.linspace(0, 1, size)
    tries = max(1, min(_MOST_DESIGNS, _SEARCH_DISTANCES // (size**2 * axes))) if axes > 1 else 1
    designs = np.tile(steps, (tries, axes, 1))
    designs[:, 1:] = rng.permuted(designs[:, 1:], axis=2)
    if tries == 1:
        return designs[0]
    first, second = np.triu_indices(size, 1)
    squared = ((designs[:, :, first] - designs[:, :, second]) ** 2).sum(axis=1)
    return designs[np.argmin((1 / squared).sum(axis=1))]
