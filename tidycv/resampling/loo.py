"""Leave-one-out cross-validation."""

from typing import Any

import numpy as np

from tidycv.arrays import Ints
from tidycv.folds import Folds
from tidycv.frames import FrameLike
from tidycv.resampling.population import Population
from tidycv.resampling.randomness import start_drawing
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.vfold import folds_from_labels
from tidycv.seeds import Seed


def loo_cv(data: FrameLike, *, seed: Seed = None) -> Resamples:
    """Hold out each row in turn. Metrics then come from the pooled predictions.

    Parameters
    ----------
    data
        A polars, pandas or Arrow table.
    seed
        Without one, the folds follow the order of the rows. With one they are shuffled, as
        rsample's are.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> [split.analysis_rows.tolist() for split in tc.loo_cv(pl.DataFrame({"x": [5, 6, 7]}))]
    [[1, 2], [0, 2], [0, 1]]
    """
    rows = Population.of(data)
    order: Ints = np.arange(rows.n)
    labels = order.copy()
    record: dict[str, Any] = {}
    if seed is not None:
        draws, record = start_drawing(seed)
        labels = draws.sample(rows.n, rows.n)
        order[labels] = order.copy()
    if rows.real is None:
        folds = Folds(rows.n, order, np.arange(rows.n + 1))
    else:
        folds = folds_from_labels([rows.place_labels(labels, rows.n)], rows.n)
    return Resamples(
        **rows.fields(),
        **record,
        folds=folds,
        design="loo",
        scheme="Leave-one-out cross-validation",
    )
