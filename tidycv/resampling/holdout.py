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
    """`times` samples of about `prop` of the real rows. None is empty, and none takes them all."""
    rows.note_rare_strata(2, "They cannot be on both sides of a split. Merge rare classes.")
    if rows.groups is not None:
        samples = _draw_groups(rows.groups, rows.strata, prop, times, draws)
    elif rows.strata is not None:
        samples = _draw_strata(rows.strata, prop, times, draws)
    else:
        samples = [draws.sample(rows.n, math.floor(rows.n * prop)) for _ in range(times)]
    for sample in samples:
        check_parts(rows, prop, len(sample), rows.n - len(sample))
    return samples


def check_parts(rows: Population, prop: object, *sizes: int) -> None:
    """Refuse a proportion that leaves a part of a split empty."""
    if min(sizes) < 1:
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
    pools = [np.arange(len(sizes))]
    if strata is not None:
        block = max(math.ceil(1 / min(prop, 1 - prop)), len(sizes) // 10)
        pools = members(strata_of_groups(groups, strata, block))
    samples = []
    for _ in range(times):
        chosen = np.zeros(len(sizes), dtype=bool)
        for pool in pools:
            shuffled = pool[draws.sample(len(pool), len(pool))]
            count = closest_count(sizes[shuffled], int(sizes[pool].sum()), prop)
            chosen[shuffled[: max(1, min(count, len(pool) - 1))]] = True
        samples.append(np.flatnonzero(chosen[groups]))
    return samples
