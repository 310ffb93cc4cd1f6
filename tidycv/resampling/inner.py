"""Resamples inside one fold of others, for nested tuning, with the outer design's promises kept."""

import inspect
from collections.abc import Callable

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.arguments import check_count
from tidycv.arrays import Ints
from tidycv.errors import UsageError, counted
from tidycv.folds import units_among
from tidycv.frames import blank_rows, take_rows, unnamed
from tidycv.resampling.groups import by_first_appearance
from tidycv.resampling.population import Population
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.vfold import deal_folds
from tidycv.resampling.windows import index_values, sorted_index, time_slices
from tidycv.seeds import derive_seed

# Keeps the seed that deals a fold's inner folds apart from the seed that its model is given.
_INNER_KEY = 0x1AAE7


def inner_resamples(
    outer: Resamples, fold: int, inner: int | Callable[[pl.DataFrame], Resamples]
) -> Resamples:
    """Resamples of one fold's analysis set.

    A count gives that many folds with the outer groups and strata, or that many growing slices
    in a time design. A function is called on the analysis set, and its splits are checked.
    """
    if isinstance(inner, Resamples):
        raise UsageError(
            "`inner` must be a number of folds, or a function such as vfold_cv: each outer fold "
            "needs resamples of its own rows."
        )
    positions = outer.folds.analysis(fold)
    data = take_rows(outer.data, positions)
    seed = derive_seed(outer.run_seed, _INNER_KEY, fold)
    units = units_among(outer.units(), positions)
    if callable(inner):
        made = _call(inner, data, seed)
        _check_splits(made, outer, units)
    elif outer.ordered:
        made = _growing_slices(outer, fold, data, check_count("inner", inner))
    else:
        made = _folds(outer, data, units, check_count("inner", inner, 2), seed)
    # The outer units never cross, but a function may have grouped more coarsely still.
    row_units = units if made.group in (None, outer.group) else made.units()
    return evolve(made, run_seed=seed, row_units=row_units)


def _folds(
    outer: Resamples, data: pl.DataFrame, units: Ints | None, v: int, seed: int
) -> Resamples:
    rows = Population.of(data, outer.strata, breaks=outer.breaks)
    if units is not None:
        codes = by_first_appearance(pl.Series(units[rows.place(np.arange(rows.n))]))
        rows = evolve(rows, groups=codes, group=outer.group)
    if v > rows.n_units:
        unit = "distinct row" if outer.group is None else "group"
        raise UsageError(
            f"`inner` is {v:,}, but an outer fold has only {counted(rows.n_units, unit)} to fit "
            "on. Use fewer inner folds."
        )
    return deal_folds(rows, v, 1, seed)


def _growing_slices(outer: Resamples, fold: int, data: pl.DataFrame, count: int) -> Resamples:
    """Equal blocks of times, each assessed after the outer fold's gap on a fit to all before."""
    rows, index = Population.of(data), outer.time_index
    edges = np.arange(rows.n + 1)
    if index is not None:
        times = index_values(sorted_index(rows, index))
        edges = edges[np.concatenate([[True], times[1:] != times[:-1], [True]])]
    gap = _gap(outer, fold, rows)
    n_times = len(edges) - 1
    size = (n_times - gap) // (count + 1)
    if size < 1:
        raise UsageError(
            f"`inner` is {count:,}, but an outer slice has only {counted(n_times, 'time point')} "
            f"to fit on{f', with a gap of {gap:,} to keep' * (gap > 0)}. Use fewer inner folds, "
            "or longer outer windows."
        )
    starts = n_times - size * np.arange(count, 0, -1)
    fit, assess = (
        (np.zeros_like(starts), edges[starts - gap]),
        (edges[starts], edges[starts + size]),
    )
    return time_slices(rows, "Rolling origin resampling", index, fit, assess)


def _gap(outer: Resamples, fold: int, rows: Population) -> int:
    """The number of times that an outer fold leaves out between its two sides."""
    last_fitted = outer.folds.analysis(fold)[rows.place(np.arange(rows.n))[-1]]
    between = outer.data[int(last_fitted) + 1 : int(outer.folds.assessment(fold)[0])]
    if outer.time_index is not None:
        return unnamed(between.get_column(outer.time_index)).drop_nulls().n_unique()
    blank = blank_rows(between)
    return between.height - (0 if blank is None else int(blank.sum()))


def _call(function: Callable[..., Resamples], data: pl.DataFrame, seed: int) -> Resamples:
    signature = inspect.signature(function)
    options = {"seed": seed} if "seed" in signature.parameters else {}
    try:
        signature.bind(data, **options)
    except TypeError as error:
        raise UsageError(
            f"`inner` must be a function of the data alone, or of the data and `seed` ({error}). "
            "Fix its other arguments with functools.partial."
        ) from None
    made = function(data, **options)
    if not isinstance(made, Resamples):
        raise UsageError(
            f"`inner` must return resamples, as vfold_cv() does, not a {type(made).__name__}."
        )
    if made.data is not data and not made.data.equals(data):
        raise UsageError(
            "`inner` must resample the very frame that it is given, but it returned resamples of "
            "another, which could hold the outer assessment rows. "
            "Write it as lambda data, seed: vfold_cv(data, v=5, seed=seed)."
        )
    return made


def _check_splits(made: Resamples, outer: Resamples, units: Ints | None) -> None:
    if units is None and not outer.ordered:
        return
    real = Population.of(made.data).real
    for fold in range(len(made)):
        if fold == made.apparent:
            continue
        fit, assess = made.folds.analysis(fold), made.folds.assessment(fold)
        if real is not None:
            fit, assess = np.intersect1d(fit, real), np.intersect1d(assess, real)
        if outer.ordered and fit.max() >= assess.min():
            raise UsageError(
                "`inner` fits on rows that come after those it assesses on, but the outer design "
                "is in time order. Give `inner` a count, or use rolling_origin() in it."
            )
        if units is not None and np.isin(units[assess], units[fit]).any():
            what, fix = "copies of one bootstrapped row", "which keeps them together"
            if outer.group is not None:
                what, fix = f"a group of {outer.group!r}", f"or use group={outer.group!r} in it"
            raise UsageError(
                f"`inner` puts {what} on both sides of a split. Give `inner` a count, {fix}."
            )
