"""The bootstrap: fit on rows drawn with replacement, and assess on those never drawn."""

import numpy as np

from tidycv.arguments import check_choice, check_count, check_type
from tidycv.arrays import Ints
from tidycv.errors import UsageError, counted
from tidycv.folds import Folds
from tidycv.frames import FrameLike
from tidycv.resampling.groups import strata_of_groups
from tidycv.resampling.holdout import closest_count, in_rsample_order
from tidycv.resampling.population import Population, check_size, complement
from tidycv.resampling.randomness import Draws, start_drawing
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.strata import members
from tidycv.seeds import RStream, Seed

# rsample draws far more groups than it keeps. Past this many, keeping in step is too slow.
_MOST_R_DRAWS = 10**7


def bootstraps(
    data: FrameLike,
    times: int = 25,
    *,
    strata: str | None = None,
    breaks: int = 4,
    group: str | None = None,
    apparent: bool = False,
    seed: Seed = None,
) -> Resamples:
    """Draw as many rows as there are, with replacement, and hold out the rows not drawn.

    A sample that would hold out nothing is drawn again.

    Parameters
    ----------
    data, strata, breaks, group, seed
        As for `vfold_cv`.
    times
        The number of samples.
    apparent
        Add a last split that fits and assesses on all rows. It is never averaged into metrics.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> samples = tc.bootstraps(pl.DataFrame({"x": range(30)}), times=2, apparent=True, seed=1)
    >>> samples.ids()["id"].to_list()
    ['Bootstrap1', 'Bootstrap2', 'Apparent']
    """
    times = check_count("times", times)
    check_choice("apparent", apparent, (False, True))
    rows = Population.of(data, strata, group, breaks)
    check_size((rows.data.height * 7 // 5 + 64) * times, "Use fewer `times`.")
    draws, record = start_drawing(seed)
    pools = _pools(rows)
    samples = _draw(rows, pools, times, draws)
    folds = rows.place_draws(samples, 1)
    if not folds.assessment_sizes.all():
        for fold in np.flatnonzero(folds.assessment_sizes == 0):
            while not len(complement(rows.n, samples[fold])):
                (samples[fold],) = _draw(rows, pools, 1, draws)
        folds = rows.place_draws(samples, 1)
    return Resamples(
        **rows.fields(),
        **record,
        folds=_with_apparent(folds) if apparent else folds,
        design="bootstrap",
        scheme=f"Bootstrap sampling with {counted(times, 'resample')}"
        + " and the apparent sample" * apparent,
        prefix="Bootstrap",
        apparent=times if apparent else None,
    )


def group_bootstraps(
    data: FrameLike,
    group: str,
    times: int = 25,
    *,
    apparent: bool = False,
    strata: str | None = None,
    seed: Seed = None,
) -> Resamples:
    """Draw whole groups with replacement, until there are about as many rows as in the data.

    Parameters
    ----------
    data, times, apparent, strata, seed
        As for `bootstraps`.
    group
        The column whose rows must stay together.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> visits = pl.DataFrame({"patient": list("aabbccdd")})
    >>> len(tc.group_bootstraps(visits, "patient", times=5, seed=1)[0].analysis_rows)
    8
    """
    check_type("group", group, str, "the name of one column")
    return bootstraps(data, times, strata=strata, group=group, apparent=apparent, seed=seed)


def _pools(rows: Population) -> list[Ints]:
    """The rows, or the groups, of each stratum."""
    if rows.strata is None:
        return [np.arange(rows.n_units)]
    groups = rows.groups
    pools = members(rows.strata.codes if groups is None else strata_of_groups(groups, rows.strata))
    if len(pools) == rows.n_units:
        raise UsageError(
            f"Each stratum of {rows.strata.name!r} has one {rows.unit}, so every sample would be "
            "the data itself. Leave `strata` out, or choose a column with fewer classes."
        )
    rows.note_rare_strata(2, "They are in every sample, and never assessed. Merge rare classes.")
    return pools


def _draw(rows: Population, pools: list[Ints], times: int, draws: Draws) -> list[Ints]:
    if rows.groups is not None:
        return _draw_groups(rows.groups, pools, times, draws)
    picks = (draws.integers(len(pool), times * len(pool)).reshape(times, -1) for pool in pools)
    if rows.strata is None:
        return list(next(picks))
    return list(np.hstack([pool[np.sort(pick)] for pool, pick in zip(pools, picks, strict=True)]))


def _draw_groups(groups: Ints, pools: list[Ints], times: int, draws: Draws) -> list[Ints]:
    sizes = np.bincount(groups)
    copies = np.zeros((times, len(sizes)), dtype=np.int64)
    for pool in pools:
        for sample in copies:
            sample[pool] = np.bincount(_enough_groups(sizes[pool], draws), minlength=len(pool))
    positions = np.arange(len(groups))
    return in_rsample_order([np.repeat(positions, sample[groups]) for sample in copies], draws)


def _enough_groups(sizes: Ints, draws: Draws) -> Ints:
    """Groups drawn with replacement, whose rows come closest to the number that there are."""
    n, total = len(sizes), int(sizes.sum())
    in_r = -(-n * total // int(sizes.min()))
    drawn = draws.integers(n, in_r if isinstance(draws, RStream) and in_r <= _MOST_R_DRAWS else n)
    while sizes[drawn].sum() <= total:
        drawn = np.concatenate([drawn, draws.integers(n, n)])
    return drawn[: closest_count(sizes[drawn], total, 1)]


def _with_apparent(folds: Folds) -> Folds:
    everything, each = np.arange(folds.n_rows), range(len(folds))
    return Folds.from_rows(
        folds.n_rows,
        [*map(folds.assessment, each), everything],
        [*map(folds.analysis, each), everything],
    )
