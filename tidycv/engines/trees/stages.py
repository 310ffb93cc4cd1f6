"""A tree's splits, found by scikit-learn: in stages, where most columns are rare indicators.

scikit-learn reads every column in every node. So the large nodes get a sparse matrix, and each
branch below them only the columns that can still fill a leaf.
"""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.trees.builder import fit_tree, gaps_in

# Counting up from its bits gives distinct floats for 8e8 ranks.
RANK_ZERO = np.float32(2**23)
# Stages pay from so many rows and columns, if at most this share of the ranks are not zero.
_FEWEST_ROWS, _FEWEST_COLUMNS, _MOST_FILLED = 1024, 64, 1 / 16
# A sparse node costs as much as all the rows, so a stage ends at this share of them.
_STAGE_SHARE, _LEAST_STAGE = 1 / 8, 256
_own = threading.local()


class Splits(NamedTuple):
    """Each node's entries, as in `Nodes`, and then each row's leaf."""

    right: Ints
    column: Ints
    missing_left: Bools
    size: Ints
    leaf: Ints


def by_leaf(splits: Splits) -> Ints:
    """The rows in the order of their leaves, so that every node is one run of them."""
    # numpy sorts small integers by radix, in a tenth of the time.
    return np.argsort(splits.leaf.astype(np.min_scalar_type(len(splits.right))), kind="stable")


def mostly_rare(lines: NDArray[np.float32]) -> bool:
    """Whether these lines of ranks are many and long, and nearly all zero."""
    if len(lines) < _FEWEST_COLUMNS or lines.shape[1] < _FEWEST_ROWS:
        return False
    return bool(np.count_nonzero(lines != RANK_ZERO) <= _MOST_FILLED * lines.size)


def find_splits(
    lines: NDArray[np.float32], y: Floats, weights: Floats | None, params: dict[str, Any]
) -> Splits:
    """The unpruned tree on these columns, given a line of ranks for each."""
    rows, gaps = len(y), gaps_in(lines.T)
    smallest, enough = params["min_samples_split"], max(int(rows * _STAGE_SHARE), _LEAST_STAGE)
    if staged := enough > smallest and mostly_rare(lines):
        cells = np.flatnonzero(lines != RANK_ZERO)
        column, row = np.divmod(cells, rows)
    if staged and gaps is None:
        from scipy.sparse import csc_array

        starts = column.searchsorted(np.arange(len(lines) + 1)).astype(np.int32)
        x = csc_array((lines.take(cells), row.astype(np.int32), starts), shape=lines.T.shape)
    else:
        # Every split reads all the columns of its few rows, so those should lie together.
        x = np.ascontiguousarray(lines.T)
    own = {"random_state": _stream_from(params["random_state"])}
    own["min_samples_split"] = enough if staged else smallest
    tree = fit_tree(x, y, weights, gaps, params | own)
    top = Splits(
        np.array(tree.children_right),
        np.maximum(tree.feature, 0),
        tree.missing_go_to_left.astype(bool),
        np.array(tree.n_node_samples),
        tree.apply(x if isinstance(x, np.ndarray) else x.tocsr()),
    )
    if not staged:
        return top
    depths = params["max_depth"] + 1 - tree.compute_node_depths()
    tally = np.bincount(top.leaf[row] * len(lines) + column, minlength=len(depths) * len(lines))
    usable = tally.reshape(len(depths), -1) >= params["min_samples_leaf"]
    branches: dict[int, tuple[Ints, Splits]] = {}
    for node in np.flatnonzero((top.right < 0) & (top.size < enough) & (depths > 0)).tolist():
        members, columns = np.flatnonzero(top.leaf == node), np.flatnonzero(usable[node])
        if len(members) >= smallest and len(columns):
            branch = find_splits(
                lines.take(columns[:, None] * rows + members),
                y[members],
                None if weights is None else weights[members],
                params | {"max_depth": int(depths[node])},
            )
            branches[node] = members, branch._replace(column=columns[branch.column])
    return grafted(top, branches)


def grafted(top: Splits, branches: dict[int, tuple[Ints, Splits]]) -> Splits:
    """The tree with some of its leaves replaced, each by a branch on the given rows."""
    sizes = np.ones(len(top.right), dtype=np.intp)
    sizes[list(branches)] = [len(branch.right) for _, branch in branches.values()]
    starts = sizes.cumsum() - sizes
    top = top._replace(right=np.where(top.right < 0, -1, starts[top.right]))
    whole = Splits._make([*(np.repeat(entry, sizes) for entry in top[:-1]), starts[top.leaf]])
    for node, (members, branch) in branches.items():
        start = starts[node]
        moved = branch._replace(right=np.where(branch.right < 0, -1, branch.right + start))
        for entry, own in zip(whole[:-1], moved[:-1], strict=True):
            entry[start : start + len(own)] = own
        whole.leaf[members] += branch.leaf
    return whole


def _stream_from(seed: int) -> Any:
    """What scikit-learn would make of the seed. A new generator costs as much as a small tree."""
    if not hasattr(_own, "stream"):
        _own.stream = np.random.RandomState()
    _own.stream.seed(seed)
    return _own.stream
