"""The first split: a training set, and a testing set kept for the end."""

from tidycv.arguments import check_level, check_type
from tidycv.frames import FrameLike
from tidycv.resampling.holdout import check_parts, draw_shares
from tidycv.resampling.population import Population, complement
from tidycv.resampling.randomness import start_drawing
from tidycv.resampling.split import Split
from tidycv.seeds import Seed


def initial_split(
    data: FrameLike,
    prop: float = 3 / 4,
    *,
    strata: str | None = None,
    breaks: int = 4,
    group: str | None = None,
    seed: Seed = None,
) -> Split:
    """Split the rows at random into a training set and a testing set.

    Parameters
    ----------
    data
        A polars, pandas or Arrow table.
    prop
        The share of the rows to train on, rounded down.
    strata
        A column whose classes both sets should share alike. A rare class is spread, not pooled.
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
    >>> tc.initial_split(pl.DataFrame({"x": range(100)}), seed=tc.r_seed(1))
    Split
    Training/Testing/Total: 75/25/100
    Seed: r_seed(1)
    """
    prop = check_level("prop", prop)
    rows = Population.of(data, strata, group, breaks)
    draws, record = start_drawing(seed)
    (drawn,) = draw_shares(rows, prop, 1, draws)
    check_parts(rows, prop, [drawn], rows.n)
    training, testing = rows.place_parts([drawn, complement(rows.n, drawn)], [prop])
    return Split(**rows.fields(), **record, analysis_rows=training, assessment_rows=testing)


def group_initial_split(
    data: FrameLike,
    group: str,
    prop: float = 3 / 4,
    *,
    strata: str | None = None,
    seed: Seed = None,
) -> Split:
    """Split whole groups into a training set and a testing set.

    Parameters
    ----------
    data, strata, seed
        As for `initial_split`.
    group
        The column whose rows must stay together.
    prop
        The share of the rows to train on, as nearly as whole groups allow.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> visits = pl.DataFrame({"patient": list("aabbccdd")})
    >>> tc.group_initial_split(visits, "patient", seed=1).testing()["patient"].n_unique()
    1
    """
    check_type("group", group, str, "the name of one column")
    return initial_split(data, prop, strata=strata, group=group, seed=seed)
