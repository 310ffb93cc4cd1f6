"""Drawing a share of the rows without replacement, for initial splits and Monte Carlo."""

import math

import numpy as np

from tidycv.arrays import Ints
from tidycv.errors import UsageError, counted
from tidycv.resampling.groups import strata_of_groups
from tidycv.resampling.population import Population
from tidycv.resampling.randomness import Draws
from tidycv.resampling.strata import Strata, members


def draw_shares(rows: Population, prop: float, times: int, draws: Draws) -> list[Ints]:
    """`times` samples of about `prop` of the real rows."""
    rows.note_rare_strata(2, "They cannot be on both sides of a split. Merge rare classes.")
    if rows.groups is not None:
        samples = _draw_groups(rows.groups, rows.strata, prop, times, draws)
    elif rows.strata is not None:
        samples = _draw_strata(rows.strata, prop, times, draws)
    else:
        samples = [draws.sample(rows.n, math.floor(rows.n * prop)) for _ in range(times)]
    return samples


def check_parts(rows: Population, prop: object, samples: list[Ints], among: int) -> None:
    """Refuse a `prop` whose samples take none of the rows they were drawn `among`, or all."""
    if not all(0 < len(sample) < among for sample in samples):
        raise UsageError(
            f"`prop` is {prop}, which leaves one part of a split of "
            f"{counted(rows.n_units, rows.unit)} empty. Choose a more even `prop`"
            f"{'' if rows.strata is None else ', or leave `strata` out'}."
        )


def closest_count(sizes: Ints, total: int, prop: float) -> int:
    """How many of these groups, taken in order, come closest to `prop` of `total` rows."""
    reached = np.concatenate([[0], np.cumsum(sizes)]) / total
    past = min(int(np.searchsorted(reached, prop, side="right")), len(sizes))
    return past - int(abs(reached[past - 1] - prop) < abs(reached[past] - prop))


def in_rsample_order(samples: list[Ints], draws: Draws) -> list[Ints]:
    """rsample ranks samples of groups by their first row, and then shuffles them."""
    ranked = sorted(samples, key=lambda rows: int(rows[0]))
    return [ranked[rank] for rank in np.argsort(draws.sample(len(ranked), len(ranked)))]


def _draw_strata(strata: Strata, prop: float, times: int, draws: Draws) -> list[Ints]:
    counts = strata.counts
    sizes = np.tile(np.floor(counts * prop).astype(np.int64), (times, 1))
    if strata.has_rare_class:
        # Rounding many small classes down would shrink the sample, so carry the remainders on.
        start = draws.integers(2**15, times)[:, None] / 2**15
        sizes = np.diff(np.floor(np.cumsum(counts) * prop + start), prepend=0).astype(np.int64)
        sizes = np.where(counts > 1, np.clip(sizes, 1, counts - 1), sizes)
    parts = [
        [stratum[np.sort(draws.sample(len(stratum), size))] for size in wanted.tolist()]
        for stratum, wanted in zip(members(strata.codes), sizes.T, strict=True)
    ]
    return [np.concatenate(sample) for sample in zip(*parts, strict=True)]


def _draw_groups(
    groups: Ints, strata: Strata | None, prop: float, times: int, draws: Draws
) -> list[Ints]:
    sizes = np.bincount(groups)
    pools: list[Ints] = [np.arange(len(sizes))]
    if strata is not None:
        block = max(math.ceil(1 / min(prop, 1 - prop)), len(sizes) // 10)
        pools = members(strata_of_groups(groups, strata, block))
    chosen = np.zeros((times, len(sizes)), dtype=bool)
    for pool in pools:
        for sample in chosen:
            shuffled = pool[draws.sample(len(pool), len(pool))]
            count = closest_count(sizes[shuffled], int(sizes[pool].sum()), prop)
            sample[shuffled[: max(1, min(count, len(pool) - 1))]] = True
    return in_rsample_order([np.flatnonzero(sample[groups]) for sample in chosen], draws)
