"""Predictions that are equal but for an engine's rounding.

A model of factors gives levels with the same share of a class the same probability. Left to its
last digits, a rank metric would order those levels by chance, and `rsq` would find a trend.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats, Ints

_WIDEST = 10
# The gap narrows until so few pairs of different cells would fall within it by chance.
_CHANCE_PAIRS = 0.01
# The gap stops growing with a mean count at this one, so that no real trend in huge counts is lost.
_LARGEST_MEAN = 1000
# A model has few cells if some of its first predictions repeat, or this share all but do. Among
# many cells, near ties would be real.
_GLANCE, _NEAR_SHARE, _MOST_CELLS = 256, 0.1, 200


def join_ties(predictions: Floats, gaps: Floats) -> None:
    """Make such predictions equal, in one sample's, which lie by candidate, row and any class.

    `gaps` has each candidate's `Engine.rounding`.
    """
    if predictions.ndim == 2:
        _flatten(predictions, gaps)
        return
    # Of two classes, the first decides for both.
    is_binary = predictions.shape[2] == 2
    for at, level in _near_ties(predictions.swapaxes(1, 2), gaps[:, None, None], is_binary):
        own = predictions[at] if is_binary else predictions[at, :, level, None]
        with np.errstate(all="ignore"):
            logits = np.log((own[:, 1] if is_binary else 1 - own[:, 0]) / own[:, 0])
            sources = _one_of_each_tie(logits, gaps[at])
        if sources is not None:
            own[:] = own.take(sources, axis=0)


@np.errstate(all="ignore")
def _flatten(means: Floats, gaps: Floats) -> None:
    """Give one value to each candidate whose means all lie within its gap."""
    low, high = (end.reduce(means, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
    for at in (high - low < gaps * np.minimum(low, _LARGEST_MEAN)).nonzero()[0]:
        means[at, ~np.isnan(means[at])] = low[at]


def _near_ties(lines: Floats, gaps: Floats, is_binary: bool) -> list[list[int]]:
    """The candidates and classes that have few cells, and some that are near but not equal."""
    glance = _sorted(lines[:, : 1 if is_binary else None, :_GLANCE])
    steps = glance[..., 1:] - glance[..., :-1]
    if not (steps <= gaps).any():
        return []
    has_cells = (steps == 0).any(axis=2) | (_near(glance, gaps).mean(axis=2) >= _NEAR_SHARE)
    if not has_cells.any():
        return []
    near = _near(_sorted(lines), gaps).reshape(*has_cells.shape, -1)
    return np.argwhere(has_cells & near.any(axis=2)).tolist()


def _sorted(lines: Floats) -> Floats:
    """Unlike `np.sort`, this lays each line out in one piece, where it sorts and reads sooner."""
    ordered = lines.copy()
    ordered.sort()
    return ordered


def _near(ordered: Floats, gaps: Floats) -> Bools:
    """The probabilities whose log-odds pass those of the one before by less than the gap."""
    low, high = ordered[..., :-1], ordered[..., 1:]
    return (low < high) & (high - low < gaps * high * (1 - low))


def _one_of_each_tie(logits: Floats, gap: float) -> Ints | None:
    """For each row, the row that stands for its tie. None where near values may really differ."""
    cells = np.unique(logits)
    steps, finite = np.diff(cells, prepend=np.nan), cells[np.isfinite(cells)]
    leaders = cells[~(steps < gap)]
    if len(leaders) > _MOST_CELLS:
        return None
    # A long chain of near values is a real, gentle slope.
    if (cells - leaders[leaders.searchsorted(cells, "right") - 1] > _WIDEST * gap).any():
        return None
    if len(finite) and (span := np.ptp(finite)) > gap:
        leaders = cells[~(steps < min(gap, _CHANCE_PAIRS * span / len(leaders) ** 2))]
    groups = leaders.searchsorted(logits, "right") - 1
    sample = np.empty(len(leaders), dtype=np.intp)
    sample[groups] = np.arange(len(logits))
    return sample.take(groups)
