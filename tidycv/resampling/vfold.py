"""V-fold cross-validation: each row is held out once in each repeat."""

import heapq
from typing import Literal

import numpy as np

from tidycv.arguments import check_choice, check_count, check_type
from tidycv.arrays import Ints
from tidycv.errors import UsageError, counted
from tidycv.folds import Folds
from tidycv.frames import FrameLike
from tidycv.resampling.groups import strata_of_groups
from tidycv.resampling.population import Population, check_size
from tidycv.resampling.randomness import Draws, start_drawing
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.strata import members, order_by_code
from tidycv.seeds import RStream, Seed

Balance = Literal["groups", "observations"]


def vfold_cv(
    data: FrameLike,
    v: int = 10,
    repeats: int = 1,
    *,
    strata: str | None = None,
    breaks: int = 4,
    group: str | None = None,
    seed: Seed = None,
) -> Resamples:
    """Deal the rows at random into `v` folds, and hold out each fold in turn.

    Parameters
    ----------
    data
        A polars, pandas or Arrow table.
    v
        The number of folds.
    repeats
        How many times to deal.
    strata
        A column whose classes every fold should share alike. A rare class is spread, not pooled.
    breaks
        The number of quantile bins for a numeric `strata`.
    group
        A column, such as a patient's id, whose rows must stay together.
    seed
        An integer, a numpy Generator, or `r_seed(n)` for R's rows. Without one, a fresh seed is
        drawn and printed.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.vfold_cv(pl.DataFrame({"x": range(10)}), v=3, seed=1)
    3-fold cross-validation
    id     analysis/assess
    Fold1  6/4
    Fold2  7/3
    Fold3  7/3
    Seed: 1
    """
    return deal_folds(Population.of(data, strata, group, breaks), v, repeats, seed)


def group_vfold_cv(
    data: FrameLike,
    group: str,
    v: int | None = None,
    repeats: int = 1,
    balance: Balance = "groups",
    *,
    strata: str | None = None,
    seed: Seed = None,
) -> Resamples:
    """Deal whole groups into folds, so that a model is assessed on groups that it has not seen.

    Parameters
    ----------
    data, repeats, seed
        As for `vfold_cv`.
    group
        The column whose rows must stay together.
    v
        The number of folds. None holds out one group at a time.
    balance
        Whether folds get equal numbers of "groups", or nearly equal numbers of "observations".
    strata
        A column whose classes every fold should share alike. A group may span several.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> visits = pl.DataFrame({"patient": ["a", "a", "b", "c", "c", "c"]})
    >>> sorted(len(s.assessment_rows) for s in tc.group_vfold_cv(visits, "patient", seed=1))
    [1, 2, 3]
    """
    check_choice("balance", balance, ("groups", "observations"))
    rows = Population.of(data, strata, check_type("group", group, str, "the name of one column"))
    return deal_folds(rows, rows.n_units if v is None else v, repeats, seed, balance, "Resample")


def deal_folds(
    rows: Population,
    v: int,
    repeats: int,
    seed: Seed,
    balance: Balance = "groups",
    prefix: str = "Fold",
) -> Resamples:
    """V-fold resamples of a population."""
    v, repeats = check_count("v", v, 2), check_count("repeats", repeats)
    units = rows.n_units
    if v > units:
        raise UsageError(
            f"`v` is {v:,}, but the data has only {counted(units, rows.unit)}, so a fold would be "
            f"empty. Use v={units} or fewer."
        )
    if v == units and repeats > 1:
        raise UsageError(
            f"With one {rows.unit} in each of the {v:,} folds, every repeat would be the same. "
            "Use repeats=1, or a smaller `v`."
        )
    check_size(rows.data.height * repeats, "Use fewer `repeats`.")
    draws, record = start_drawing(seed)
    if v < units:
        rows.note_rare_strata(
            v,
            f"With {v} folds, some hold out none of them. Use fewer folds, or merge rare classes.",
        )
    labels = [rows.place_labels(_deal(rows, v, draws, balance), v) for _ in range(repeats)]
    return Resamples(
        **rows.fields(),
        **record,
        folds=folds_from_labels(labels, v),
        design="loo" if v == rows.n else "vfold",
        scheme=f"{v}-fold cross-validation",
        prefix=prefix,
        repeats=repeats,
        row_units=rows.row_units(),
    )


def folds_from_labels(labels: list[Ints], v: int) -> Folds:
    """Folds from each row's fold number, in one array for each repeat."""
    orders, count, numbers = [order_by_code(one, v) for one in labels], len(labels[0]), np.arange(v)
    ends = [
        at * count + one.searchsorted(numbers, "right", order)
        for at, (one, order) in enumerate(zip(labels, orders, strict=True))
    ]
    return Folds(count, np.concatenate(orders), np.concatenate([[0], *ends]))


def _deal(rows: Population, v: int, draws: Draws, balance: Balance) -> Ints:
    """A fold for each real row."""
    strata, groups = rows.strata, rows.groups
    if groups is not None:
        codes = None if strata is None else strata_of_groups(groups, strata, v)
        if balance == "observations":
            return _fill_smallest_fold(np.bincount(groups), codes, v, draws)[groups]
        return _deal_in_turn(rows.n_units, codes, v, draws)[groups]
    if strata is None:
        return _deal_in_turn(rows.n, None, v, draws)
    if isinstance(draws, RStream) and not strata.has_rare_class and strata.counts.max() >= v:
        # rsample starts every stratum at the first fold, which leaves the last folds smaller.
        labels = np.empty(rows.n, dtype=np.int64)
        for stratum in members(strata.codes):
            labels[stratum] = _deal_in_turn(len(stratum), None, v, draws)
        return labels
    return _deal_in_turn(rows.n, strata.codes, v, draws)


def _deal_in_turn(n: int, strata: Ints | None, v: int, draws: Draws) -> Ints:
    """Deal like cards, each stratum going on from the fold at which the last one stopped."""
    shuffled = draws.sample(n, n)
    turns = np.tile(np.arange(v, dtype=np.min_scalar_type(-v)), -(-n // v))[:n]
    if strata is None:
        return turns.take(shuffled)
    labels = np.empty_like(turns)
    labels[_by_stratum(shuffled, strata)] = turns
    return labels


def _fill_smallest_fold(sizes: Ints, strata: Ints | None, v: int, draws: Draws) -> Ints:
    """Give each group in turn to the fold with the fewest rows of its stratum, then in all."""
    shuffled = draws.sample(len(sizes), len(sizes))
    labels, totals = np.empty(len(sizes), dtype=np.int64), [0] * v
    for stratum in [np.arange(len(sizes))] if strata is None else members(strata[shuffled]):
        heap = sorted((0, total, fold) for fold, total in enumerate(totals))
        for group in shuffled[stratum].tolist():
            (filled, _, fold), size = heap[0], int(sizes[group])
            labels[group] = fold
            totals[fold] += size
            heapq.heapreplace(heap, (filled + size, totals[fold], fold))
    return labels


def _by_stratum(shuffled: Ints, strata: Ints) -> Ints:
    return shuffled[order_by_code(strata[shuffled], int(strata.max()))]
