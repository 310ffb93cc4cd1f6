"""Groups: rows that must stay on one side of every split."""

import numpy as np
import polars as pl

from tidycv.arrays import Ints
from tidycv.errors import DataError, counted
from tidycv.frames import is_missing, kind_of, spelling_clash, unnamed
from tidycv.resampling.strata import Strata


def group_codes(series: pl.Series) -> Ints:
    """A code for each row, numbering the groups in the order in which they first appear."""
    name = series.name
    if kind_of(series.dtype) == "other":
        raise DataError(
            f"`group` must name a column of labels, numbers or dates, but {name!r} has type "
            f"{series.dtype}. Choose another column."
        )
    missing = int(is_missing(series).sum())
    if missing:
        raise DataError(
            f"The group column {name!r} is missing in {counted(missing, 'row')}, which could "
            "belong to any group. Fill those in, or drop them with "
            f"data.drop_nulls({name!r}){f'.drop_nans({name!r})' * series.dtype.is_float()}."
        )
    if clash := spelling_clash(series):
        raise DataError(
            f"{clash} As it is, one group could be on both sides of a split. If they are "
            "different groups, cast the column to an Enum."
        )
    return by_first_appearance(series)


def by_first_appearance(series: pl.Series) -> Ints:
    """Codes from 0 up for the values of a column that has no nulls."""
    values = unnamed(series).to_physical()
    if values.dtype.is_float():
        values = values + 0.0  # -0.0 is 0.0
    seen = values.unique(maintain_order=True)
    if seen.dtype.is_integer() and len(seen) and 0 <= seen.min() <= seen.max() <= 4 * len(values):  # type: ignore[operator]
        # A table of small numbers is ten times quicker than a join.
        table = np.empty(4 * len(values) + 1, dtype=np.int64)
        table[seen.cast(pl.Int64).to_numpy()] = np.arange(len(seen))
        return table[values.cast(pl.Int64).to_numpy()]
    places = pl.Series(np.arange(len(seen)))
    return values.replace_strict(seen, places, return_dtype=pl.Int64).to_numpy()


def groups_per_stratum(groups: Ints, strata: Strata) -> Ints:
    """The number of groups that have a row in each stratum."""
    n_strata = len(strata.counts)
    return np.bincount(np.unique(groups * n_strata + strata.codes) % n_strata)


def strata_of_groups(groups: Ints, strata: Strata, block: int | None = None) -> Ints:
    """A stratum for each group: the rarest one that it has a row in, so that it gets spread.

    Where groups span strata, `block` cuts each stratum into runs of that many groups with a like
    share of it, so that the mix is balanced too.
    """
    sizes = np.bincount(groups)
    by_rarity = np.argsort(strata.counts, kind="stable")
    rarity = np.argsort(by_rarity)[strata.codes]
    rarest = np.full(len(sizes), len(by_rarity))
    np.minimum.at(rarest, groups, rarity)
    share = np.bincount(groups, rarity == rarest[groups]) / sizes
    codes = by_rarity[rarest]
    if block is not None and (share < 1).any():
        # Groups with equal shares stay in one run, so that chance decides among them.
        order = np.lexsort((share, codes))
        place = np.arange(len(order))
        new_stratum = np.diff(codes[order], prepend=-1) != 0
        rank = place - np.maximum.accumulate(np.where(new_stratum, place, 0))
        new_run = (rank % block == 0) & (np.diff(share[order], prepend=-1) != 0)
        codes[order] = np.cumsum(new_stratum | new_run)
    return np.unique(codes, return_inverse=True)[1]
