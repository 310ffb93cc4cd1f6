"""Probabilities that are equal but for a solver's rounding.

A logistic model of factors gives levels with the same counts the same probability. Left to its last
digits, a rank metric would order those levels by chance.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats

_TIED_LOGITS, _WIDEST = 1e-6, 10
# A model has few cells if its first predictions repeat. Among many, near ties would be real.
_GLANCE, _MOST_CELLS = 256, 200


def join_ties(probabilities: Floats, *, shrunk: bool) -> None:
    """Make such probabilities equal, in one fold's, which lie by candidate, row and class.

    A penalty shrinks real differences too, so if they are `shrunk` the gap follows their range.
    """
    glance = np.sort(probabilities[:, :_GLANCE, 0])
    for at in (glance[:, 1:] == glance[:, :-1]).any(axis=1).nonzero()[0]:
        own = probabilities[at]
        with np.errstate(all="ignore"):
            logits = np.log(own[:, 1] / own[:, 0])
            cells = np.unique(logits)
            finite = cells[np.isfinite(cells)]
            gap = _TIED_LOGITS * (min(np.ptp(finite), 1) if shrunk and len(finite) else 1)
            leaders = cells[~(np.diff(cells, prepend=np.nan) < gap)]
            if len(leaders) > _MOST_CELLS:
                continue
            groups = leaders.searchsorted(logits, "right") - 1
            # A long chain of near values is a real, gentle slope.
            if (logits - leaders[groups] > _WIDEST * gap).any():
                continue
        sample = np.empty(len(leaders), dtype=np.intp)
        sample[groups] = np.arange(len(own))
        own[:] = own.take(sample.take(groups), axis=0)
