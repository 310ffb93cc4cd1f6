"""A user's own metric."""

import inspect
import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arguments import check_choice, check_number, check_type
from tidycv.arrays import Floats
from tidycv.errors import TidycvError, UsageError
from tidycv.metrics.batch import Batch
from tidycv.metrics.metric import Direction, Kind, Metric


@frozen
class _EachCandidate:
    """Calls a plain function once for each candidate of a batch."""

    name: str
    function: Callable[..., Any]
    takes_weights: bool

    def __call__(self, batch: Batch) -> Floats:
        if batch.weights is not None and not self.takes_weights:
            raise UsageError(
                f"There are case weights, which the metric {self.name!r} would ignore. "
                "Give its function the argument `weights=None`."
            )
        truth, estimates = batch.truth, batch.estimate
        if batch.n_classes == 2:
            truth = (truth == batch.event).astype(np.int64)
            if estimates.ndim == 3:
                estimates = estimates[:, :, batch.event]
            else:
                estimates = (estimates == batch.event).astype(np.int64)
        return np.array([self._value(truth, estimate, batch.weights) for estimate in estimates])

    def _value(self, truth: NDArray[Any], estimate: NDArray[Any], weights: Floats | None) -> float:
        # Copies, so that a function that sorts in place cannot spoil the other metrics.
        extra = {} if weights is None else {"weights": weights.copy()}
        try:
            value = self.function(truth.copy(), estimate.copy(), **extra)
        except TidycvError:
            raise
        except Exception as error:
            raise UsageError(
                f"The function of the metric {self.name!r} raised {type(error).__name__}: {error}. "
                "It must take the numpy arrays (truth, estimate) and return one number."
            ) from error
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if value is not None and not isinstance(value, Real):
            raise UsageError(
                f"The function of the metric {self.name!r} must return one number, not a "
                f"{type(value).__name__}. Reduce it, for example with np.mean()."
            )
        return math.nan if value is None else float(value)


def new_metric(
    name: str,
    function: Callable[..., Any],
    *,
    direction: Direction,
    kind: Kind = "numeric",
    target: float | None = None,
) -> Metric:
    """Make a metric of your own, which works wherever the built-in ones do.

    Parameters
    ----------
    name
        What the `.metric` column shows.
    function
        Takes the numpy arrays `(truth, estimate)`, with no missing values, and returns a number,
        or NaN if there is none. To accept case weights it needs the argument `weights=None`.
        With two classes, the event is 1, the other class is 0, and a probability is the event's.
        With more, classes are positions in level order, and probabilities have a column for each.
    direction
        `"minimize"`, `"maximize"`, or `"target"` if the best value is `target`.
    kind
        `"numeric"`, `"class"` for predicted classes, or `"prob"` for probabilities.
    target
        The best value, where `direction` is `"target"`.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> def largest_error(truth, estimate):
    ...     return abs(truth - estimate).max()
    >>> worst = tc.new_metric("worst", largest_error, direction="minimize")
    >>> worst(pl.DataFrame({"y": [1, 2], ".pred": [2, 5]}), truth="y").row(0)
    ('worst', 'standard', 3.0)
    """
    check_type("name", name, str, "a string")
    check_choice("direction", direction, ("minimize", "maximize", "target"))
    check_choice("kind", kind, ("numeric", "class", "prob"))
    if not callable(function) or isinstance(function, Metric):
        raise UsageError(
            f"`function` must be a function of (truth, estimate), not a {type(function).__name__}. "
            "To vary a metric that exists, use its with_options()."
        )
    if (direction == "target") != (target is not None):
        raise UsageError("`target` and direction='target' go together. Give both or neither.")
    return Metric(
        name=name,
        kind=kind,
        direction=direction,
        target=None if target is None else check_number("target", target),
        undefined_when="its function returns no value",
        uses_event=kind != "numeric",
        function=_EachCandidate(name, function, _takes_weights(function)),
    )


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        return "weights" in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False
