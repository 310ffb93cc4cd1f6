"""Whether to sweep a tree down to its leaves. A wrong guess costs time and changes no answer."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats
from tidycv.engines.trees.sweep.counted import MOST_CODES

# In nanoseconds for each row of a level: what scikit-learn takes for a column and for each bit of
# its ranks, and a sweep for a sorted column, for a bit of few values and for the row itself.
_COLUMN_COST, _BIT_COST, _SORTED_COST, _COUNTED_COST, _ROW_COST = 3, 6.5, 15, 1, 25
# What all a tree's levels cost a sweep, however few their rows, in the same terms.
_TREE_COST = 520_000
# Further indicators are mostly rare ones, which soon cost scikit-learn little.
_MOST_FLAGS = 40
# Splits seldom tie in nodes of so many rows: of a measured outcome, of a tied one, or of classes.
_UNTIED_ROWS, _TIED_ROWS, _CLASS_ROWS = 16, 24, 64
# An outcome counts as tied if a tenth of a sample lies within this share of its range.
_SAMPLE, _LEAST_SPREAD = 128, 1e-4


def repays_a_tree(values: NDArray[np.float32], rows: int) -> bool:
    """Whether a sweep is quicker than scikit-learn, on columns of so many values each."""
    bits = np.log2(values)
    own = np.where(values <= MOST_CODES, _COUNTED_COST * bits, _SORTED_COST)
    spared, is_flag = _COLUMN_COST + _BIT_COST * bits - own, values <= 2
    total = spared[~is_flag].sum() + spared[is_flag][:_MOST_FLAGS].sum()
    return bool((total - _ROW_COST) * rows >= _TREE_COST)


def ties_are_rare(y: Floats, smallest: int, cp: float, classifies: bool) -> bool:
    """Whether most branches should hold no doubt. cp stops nodes at about its share of the rows."""
    sample = np.sort(y[:: max(len(y) // _SAMPLE, 1)])
    tenth = max(len(sample) // 10, 1)
    is_spread = (sample[tenth:] - sample[:-tenth] > _LEAST_SPREAD).all()
    if is_spread and 2 * np.count_nonzero(np.diff(sample)) > len(sample):
        # Copies of a row lie together. A bootstrap's are too few to make ties common.
        distinct = np.count_nonzero(np.diff(y)) / len(y)
        return max(smallest, cp * len(y)) * min(1.5 * distinct, 1) >= _UNTIED_ROWS
    return max(smallest / 3, cp * len(y)) >= (_CLASS_ROWS if classifies else _TIED_ROWS)
