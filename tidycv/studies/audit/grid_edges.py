"""A best candidate at the edge of its grid, where a better one may lie beyond."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Real

import numpy as np

from tidycv.display import format_value
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.evaluation.summary import summarise
from tidycv.notes import Note
from tidycv.parameters import Tunable

# Where an argument can go no further. Any other stops at 0, or at 1 if it is a count.
_LOWEST = {"min_n": 2, "num_breaks": 2, "min_samples_split": 2, "dist_power": 1, "degree": 1}
_SHARES = ("mixture", "threshold", "learn_rate", "l1_ratio", "subsample")
_HIGHEST = {"tree_depth": 30, **dict.fromkeys(_SHARES, 1)}
_COUNTS_PREDICTORS = ("mtry", "num_comp", "k")
# A penalty this small is none at all.
_NEARLY_ZERO = 1e-8
# A smaller relative gain over the inner candidates is a plateau, which a wider grid only extends.
_FLAT = 1e-4


def find_grid_edges(job: Job, ledger: Ledger, best: int, predictors: int) -> Iterator[Note]:
    """A finding for each parameter, of three values or more, whose best is an open end."""
    if not job.tuned:
        return
    loss = job.metrics[0].loss_of(summarise(job, ledger).mean[:, 0])
    for tunable in job.task.plan.tunables():
        given = [candidate.params[tunable.id] for candidate in job.candidates]
        if not all(isinstance(value, Real) for value in given) or len(set(given)) < 3:
            continue
        values, value = np.array(given), given[best]
        lowest, highest = _bounds(tunable, values.dtype.kind == "i", predictors)
        if value == values.min() and not 0 <= value <= lowest:
            end, beyond = "smallest", "smaller"
        elif value == values.max() and value < highest:
            end, beyond = "largest", "larger"
        else:
            continue
        if not (loss[values != value] <= loss[best] + _FLAT * abs(loss[best])).any():
            yield Note(
                "grid-edge",
                f"The best {tunable.id}, {format_value(value)}, is the {end} in the grid, so a "
                f"better one may lie beyond it. Tune again with {beyond} values.",
            )


def _bounds(tunable: Tunable, whole: bool, predictors: int) -> tuple[float, float]:
    argument = tunable.argument
    lowest = _LOWEST.get(argument, 1 if whole and argument != "penalty" else _NEARLY_ZERO)
    if (tunable.owner, argument) == ("step_bs", "deg_free"):
        lowest = 3
    highest = predictors if argument in _COUNTS_PREDICTORS else _HIGHEST.get(argument, math.inf)
    return lowest, highest
