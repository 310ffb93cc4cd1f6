"""Probabilities that are equal but for a solver's rounding.

A logistic or multinomial model of factors gives levels with the same share of a class the same
probability. Left to its last digits, a rank metric would order those levels by chance.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats, Ints

_TIED_LOGITS, _WIDEST = 1e-6, 10
# A model has few cells if its first predictions repeat. Among many, near ties would be real.
_GLANCE, _MOST_CELLS = 256, 200


def join_ties(probabilities: Floats, *, shrunk: bool) -> None:
    """Make such probabilities equal, in one fold's, which lie by candidate, row and class.

    A penalty shrinks real differences too, so if they are `shrunk` the gap follows their range.
    """
    # Of two classes, the first decides for both.
    is_binary = probabilities.shape[2] == 2
    glance = np.sort(probabilities[:, :_GLANCE, : 1 if is_binary else None], axis=1)
    for at, level in zip(*(glance[:, 1:] == glance[:, :-1]).any(axis=1).nonzero(), strict=True):
        own = probabilities[at] if is_binary else probabilities[at, :, level, None]
        with np.errstate(all="ignore"):
            logits = np.log((own[:, 1] if is_binary else 1 - own[:, 0]) / own[:, 0])
            sources = _one_of_each_tie(logits, shrunk)
        if sources is not None:
            own[:] = own.take(sources, axis=0)


def _one_of_each_tie(logits: Floats, shrunk: bool) -> Ints | None:
    """For each row, the row that stands for its tie. None where near values may really differ."""
    cells = np.unique(logits)
    finite = cells[np.isfinite(cells)]
    gap = _TIED_LOGITS * (min(np.ptp(finite), 1) if shrunk and len(finite) else 1)
    leaders = cells[~(np.diff(cells, prepend=np.nan) < gap)]
    if len(leaders) > _MOST_CELLS:
        return None
    groups = leaders.searchsorted(logits, "right") - 1
    # A long chain of near values is a real, gentle slope.
    if (logits - leaders[groups] > _WIDEST * gap).any():
        return None
    sample = np.empty(len(leaders), dtype=np.intp)
    sample[groups] = np.arange(len(logits))
    return sample.take(groups)
