"""Strata: which rows are alike, so that each part of a split gets its share of them."""

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Ints
from tidycv.errors import DataError, counted
from tidycv.frames import Factor, is_missing, kind_of, spelling_clash, to_factor, to_floats, unnamed
from tidycv.notes import note

# As in rsample: up to five distinct numbers are classes, and a bin needs twenty rows.
_MOST_CLASSES = 5
_ROWS_PER_BIN = 20
# rsample pools a class with less than this share of the rows.
_POOLED_SHARE = 0.1


@frozen(eq=False)
class Strata:
    """A code for each row, from 0 up, with no code unused."""

    name: str
    codes: Ints
    labels: tuple[str, ...]
    counts: Ints
    binned: bool

    @property
    def has_rare_class(self) -> bool:
        """Whether rsample would pool a class, so that there is no answer of R's to follow."""
        return not self.binned and bool(self.counts.min() / len(self.codes) < _POOLED_SHARE)

    def note_fewer_than(self, needed: int, counts: Ints, unit: str, consequence: str) -> None:
        """Make the `rare-stratum` note for the strata whose count is below `needed`."""
        rare = np.flatnonzero(counts < needed)
        if len(rare):
            shown = ", ".join(
                f"{self.labels[code]!r} ({counted(int(counts[code]), unit)})" for code in rare[:5]
            )
            more = f" and {len(rare) - 5:,} more" if len(rare) > 5 else ""
            note(
                "rare-stratum",
                f"Column {self.name!r} has rare strata: {shown}{more}. {consequence}",
            )


def make_strata(series: pl.Series, breaks: int) -> Strata | None:
    """Classes as they are, and numbers in `breaks` quantile bins. Missing is a stratum too."""
    kind = kind_of(series.dtype)
    if kind == "other":
        raise DataError(
            f"`strata` must name a column of classes or numbers, but {series.name!r} has type "
            f"{series.dtype}. Choose another column."
        )
    if kind == "temporal":
        series, kind = unnamed(series).to_physical().alias(series.name), "numeric"
    binned = kind == "numeric" and _has_many_values(unnamed(series))
    bins = min(breaks, len(series) // _ROWS_PER_BIN)
    if binned and bins < 2:
        note(
            "too-few-to-stratify",
            f"{counted(len(series), 'row')} are too few to cut {series.name!r} into strata, which "
            f"takes {2 * _ROWS_PER_BIN}, so the rows were drawn without. Leave `strata` out.",
        )
        return None
    factor = _quantile_bins(series, bins) if binned else to_factor(series)
    if (kind == "numeric" and not binned) or isinstance(series.dtype, pl.Enum):
        # rsample takes classes in the order of their text, whatever their levels: 10 before 2.
        factor = to_factor(factor.to_series(series.name).cast(pl.String))
    if clash := spelling_clash(series):
        note("similar-strata", f"{clash} As it is, each spelling is a stratum of its own.")
    labels = (*factor.levels, "missing")
    codes = np.where(factor.codes < 0, len(factor.levels), factor.codes)
    counts = np.bincount(codes)
    used = np.flatnonzero(counts)
    if len(used) < len(counts):
        codes = (np.cumsum(counts > 0) - 1)[codes]
    return Strata(series.name, codes, tuple(labels[code] for code in used), counts[used], binned)


def order_by_code(codes: Ints, n_codes: int) -> Ints:
    """Positions sorted by code, ascending within each. Narrow codes get numpy's radix sort."""
    return np.argsort(codes.astype(np.min_scalar_type(n_codes), copy=False), kind="stable")


def members(codes: Ints) -> list[Ints]:
    """The ascending positions of each code."""
    counts = np.bincount(codes)
    return np.split(order_by_code(codes, len(counts)), np.cumsum(counts)[:-1])


def _has_many_values(series: pl.Series) -> bool:
    def distinct(part: pl.Series) -> int:
        return int((~is_missing(part.unique())).sum())

    return distinct(series.head(100)) > _MOST_CLASSES or distinct(series) > _MOST_CLASSES


def _quantile_bins(series: pl.Series, bins: int) -> Factor:
    values = to_floats(series)
    missing = np.isnan(values)
    edges = np.unique(np.quantile(values[~missing], np.arange(bins + 1) / bins))
    codes = np.where(missing, -1, np.searchsorted(edges[1:-1], values))
    return Factor(codes, tuple(f"up to {edge:g}" for edge in edges[1:]))
