"""Probabilities that are equal but for a solver's rounding.

With no penalty, a logistic model of factors gives levels with the same share of events the same
probability. Left to its last digits, a rank metric would order those levels by chance. A penalty
can shrink real differences just as far, so penalised models are not to come here.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats

_TIED_LOGITS = 1e-6
# A model has few cells if its first predictions repeat. Among many, near ties would be real.
_GLANCE, _MOST_CELLS = 256, 200


def join_ties(probabilities: Floats) -> None:
    """Make such probabilities equal, in one fold's, which lie by candidate, row and class."""
    glance = np.sort(probabilities[:, :_GLANCE, 0])
    for at in (glance[:, 1:] == glance[:, :-1]).any(axis=1).nonzero()[0]:
        own = probabilities[at]
        with np.errstate(all="ignore"):
            logits = np.log(own[:, 1] / own[:, 0])
            cells = np.unique(logits)
            leaders = cells[~(np.diff(cells, prepend=np.nan) < _TIED_LOGITS)]
        if len(leaders) > _MOST_CELLS:
            continue
        groups = leaders.searchsorted(logits, "right") - 1
        sample = np.empty(len(leaders), dtype=np.intp)
        sample[groups] = np.arange(len(own))
        own[:] = own.take(sample.take(groups), axis=0)
