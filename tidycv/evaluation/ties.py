"""Probabilities that are equal but for a solver's rounding.

A logistic model of factors gives levels with the same share of events the same probability. Left to
its last digits, a rank metric would order those levels by chance.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats

_TIED_LOGITS = 1e-6
# A model has few cells if its first predictions repeat. Among many, near ties would be real.
_GLANCE, _MOST_CELLS = 256, 1000


def join_ties(probabilities: Floats) -> None:
    """Make such probabilities equal, in one fold's, which lie by candidate, row and class."""
    glance = np.sort(probabilities[:, :_GLANCE, 0])
    for at in (glance[:, 1:] == glance[:, :-1]).any(axis=1).nonzero()[0]:
        own = probabilities[at]
        with np.errstate(all="ignore"):
            logits = np.log(own[:, 1] / own[:, 0])
            cells = np.unique(logits)
            tied = np.diff(cells) < _TIED_LOGITS
        for cell in tied.nonzero()[0] if len(cells) <= _MOST_CELLS else ():
            own[logits == cells[cell + 1]] = own[np.argmax(logits == cells[cell])]
