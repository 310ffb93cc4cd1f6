"""Monte Carlo cross-validation: many independent random splits."""

from tidycv.arguments import check_count, check_level, check_type
from tidycv.errors import counted
from tidycv.frames import FrameLike
from tidycv.resampling.holdout import check_parts, draw_shares
from tidycv.resampling.population import Population, check_size
from tidycv.resampling.randomness import start_drawing
from tidycv.resampling.resamples import Resamples
from tidycv.seeds import Seed


def mc_cv(
    data: FrameLike,
    prop: float = 3 / 4,
    times: int = 25,
    *,
    strata: str | None = None,
    breaks: int = 4,
    group: str | None = None,
    seed: Seed = None,
) -> Resamples:
    """Split the rows at random many times over. A row may be held out often, or never.

    Parameters
    ----------
    data, strata, breaks, group, seed
        As for `vfold_cv`.
    prop
        The share of the rows to fit on.
    times
        The number of splits.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> splits = tc.mc_cv(pl.DataFrame({"x": range(20)}), prop=0.8, times=3, seed=1)
    >>> [len(split.assessment_rows) for split in splits]
    [4, 4, 4]
    """
    prop, times = check_level("prop", prop), check_count("times", times)
    rows = Population.of(data, strata, group, breaks)
    check_size((2 * rows.data.height + 64) * times, "Use fewer `times`.")
    draws, record = start_drawing(seed)
    samples = draw_shares(rows, prop, times, draws)
    check_parts(rows, prop, samples, rows.n)
    return Resamples(
        **rows.fields(),
        **record,
        folds=rows.place_draws(samples, prop),
        design="mc",
        scheme=(
            f"Monte Carlo cross-validation ({prop:.3g}/{1 - prop:.3g}) "
            f"with {counted(times, 'resample')}"
        ),
    )


def group_mc_cv(
    data: FrameLike,
    group: str,
    prop: float = 3 / 4,
    times: int = 25,
    *,
    strata: str | None = None,
    seed: Seed = None,
) -> Resamples:
    """Split whole groups at random many times over.

    Parameters
    ----------
    data, prop, times, strata, seed
        As for `mc_cv`.
    group
        The column whose rows must stay together.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> visits = pl.DataFrame({"patient": list("aabbccdd")})
    >>> [len(s.assessment_rows) for s in tc.group_mc_cv(visits, "patient", times=2, seed=1)]
    [2, 2]
    """
    check_type("group", group, str, "the name of one column")
    return mc_cv(data, prop, times, strata=strata, group=group, seed=seed)
