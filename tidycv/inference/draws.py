"""Bootstrap draws of held-out rows, as multipliers of their weights, and percentile intervals."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tidycv.arrays import Floats, Ints

_CELLS_AT_ONCE = 2**21
# Up to this many copies, draws are those that the repeated rows themselves would give.
_LISTED_COPIES = 50_000


def bootstrap_counts(units: Ints, copies: Floats | None, times: int, seed: int) -> Iterator[Floats]:
    """How often each entry's unit is drawn, `[entries, draws]`, a batch of draws at a time.

    `units` count from 0. A unit with several `copies` stands for that many independent rows.
    """
    generator, distinct = np.random.default_rng(seed), int(units.max()) + 1
    total = distinct if copies is None else int(copies.sum())
    listed = None
    if copies is None or total <= _LISTED_COPIES:
        listed = np.repeat(np.arange(distinct), 1 if copies is None else copies.astype(np.int64))
    step = max(1, _CELLS_AT_ONCE // max(len(units), 0 if listed is None else total))
    for start in range(0, times, step):
        size = min(step, times - start)
        if listed is None:
            assert copies is not None
            counts = generator.multinomial(total, copies / total, size).T
        else:
            drawn = listed[generator.integers(total, size=(size, total))]
            cells = drawn * size + np.arange(size)[:, None]
            counts = np.bincount(cells.ravel(), minlength=distinct * size).reshape(distinct, size)
        yield counts.astype(np.float64)[units]


def studentized_means(totals: Floats, sizes: Floats, observed: Floats, counts: Floats) -> Floats:
    """Values whose percentiles are the bootstrap-t limits of `sum(totals) / sum(sizes)`.

    `totals` is `[candidates, units]`. The sample has each unit `observed` times, and each draw as
    often as a column of `counts` says. A draw with no spread of its own gives NaN.
    """
    centre = totals @ observed / (sizes @ observed)
    gaps = totals - centre[:, None] * sizes
    error = np.sqrt(gaps**2 @ observed) / (sizes @ observed)
    drawn = sizes @ counts
    shifts, raw = gaps @ counts / drawn, gaps**2 @ counts
    squares = raw - 2 * shifts * ((gaps * sizes) @ counts) + shifts**2 * (sizes**2 @ counts)
    errors = np.sqrt(np.where(squares > 1e-12 * raw, squares, np.nan)) / drawn
    return centre[:, None] - error[:, None] * np.where(error[:, None] == 0, 0, shifts / errors)


def percentile_limits(replicates: Floats, tail: float) -> tuple[Floats, Floats]:
    """The `tail` and `1 - tail` quantiles of each row's known values, as R's default gives them."""
    limits = np.full((2, len(replicates)), np.nan)
    for index, row in enumerate(replicates):
        known = row[np.isfinite(row)]
        if len(known) > 1:
            limits[:, index] = np.quantile(known, [tail, 1 - tail])
    return limits[0], limits[1]


def expanded_tail(level: float, units: float) -> float:
    """Hesterberg's smaller tail, which gives a percentile interval the width of a t interval."""
    from scipy.special import ndtr, stdtrit

    return float(ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, (1 - level) / 2)))
