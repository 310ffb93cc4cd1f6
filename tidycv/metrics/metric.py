"""A metric: an array function, with what is needed to label, rank and call it."""

from __future__ import annotations

import importlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from attrs import evolve, field, fields, frozen
from numpy.typing import ArrayLike, NDArray

from tidycv.arguments import check_choice, check_type
from tidycv.arrays import Floats
from tidycv.errors import UsageError, listing
from tidycv.frames import FrameLike
from tidycv.metrics.batch import Batch
from tidycv.metrics.scoring import score_frame

Kind = Literal["numeric", "class", "prob"]
Direction = Literal["minimize", "maximize", "target"]
ArrayFunction = Callable[..., NDArray[Any]]

BUILT_IN: dict[str, Metric] = {}


@frozen(repr=False, slots=False, kw_only=True)
class Metric:
    """A measure of predictions against the truth. Call it on a frame, or name it in `metrics=`.

    Attributes
    ----------
    name
        What the `.metric` column shows.
    kind
        What it scores: `"numeric"` predictions, predicted `"class"` labels, or `"prob"`abilities.
    direction
        `"minimize"`, `"maximize"`, or `"target"` when the best value is `target`.
    bounds
        The lowest and highest values that it can take.
    undefined_when
        When it has no value, in words.
    """

    name: str
    kind: Kind
    direction: Direction
    target: float | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    undefined_when: str = "there are no complete rows"
    # The ways to cover more than two classes, the default first. Empty if there is none.
    estimators: tuple[str, ...] = ("multiclass",)
    uses_event: bool = False
    # True if any score that orders the rows will do in place of a probability.
    ranks_only: bool = False
    # True if its `function` can score a `Batch` of several samples.
    takes_samples: bool = False
    # Without a `function`, the value is `finish` of the mean of `losses`.
    function: ArrayFunction | None = None
    losses: ArrayFunction | None = None
    finish: Callable[[Any], Any] = np.positive
    checks: Mapping[str, Callable[[str, Any], Any]] = field(factory=dict, eq=False)
    options: Mapping[str, Any] = field(factory=dict, hash=False)
    estimator: str | None = None
    # The decorated function behind a built-in metric.
    source: ArrayFunction | None = None

    def __attrs_post_init__(self) -> None:
        if self.source is not None:
            # help(), doctest and the reference pages read these from the instance.
            vars(self).update(
                __doc__=self.source.__doc__,
                __module__=self.source.__module__,
                __name__=self.name,
                __wrapped__=self.source,
                __signature__=inspect.signature(self.__call__),
            )

    def __call__(
        self,
        data: FrameLike,
        truth: str,
        estimate: str | Sequence[str] | None = None,
        *,
        event: object = None,
        case_weights: str | None = None,
        by: str | Sequence[str] | None = None,
        estimator: str | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Score a frame of predictions, skipping incomplete rows.

        Parameters
        ----------
        data
            A frame such as `augment()` or `collect_predictions()` gives.
        truth
            The column of observed outcomes.
        estimate
            The column of predictions, or a list with a column of probabilities for each class.
            By default `.pred`, `.pred_class` or the `.pred_<level>` columns.
        event
            Which of two classes is the event. One `.pred_<level>` column names it too.
        case_weights
            A column of weights.
        by
            Columns whose groups are scored apart.
        estimator
            How to cover several classes, such as `"macro"`, `"macro_weighted"` or `"micro"`.
        **options
            The metric's own options, such as `beta` for `f_meas`.

        Returns
        -------
        polars.DataFrame
            The `by` columns, `.metric`, `.estimator` and `.estimate`, which is null if undefined.
        """
        if estimator is not None:
            options["estimator"] = estimator
        chosen = self.with_options(**options) if options else self
        return score_frame(
            (chosen,), data, truth, {self.kind: estimate}, event=event, weights=case_weights, by=by
        )

    def with_options(self, name: str | None = None, **options: Any) -> Metric:
        """This metric with options fixed, and perhaps a new name, for use in a `metric_set`.

        Examples
        --------
        >>> import tidycv as tc
        >>> tc.f_meas.with_options("f2", beta=2)
        <metric f2(beta=2.0): class, maximize>
        """
        estimator = options.pop("estimator", self.estimator)
        if estimator is not None:
            allowed = ("standard",) if self.kind == "numeric" else ("binary", *self.estimators)
            check_choice("estimator", estimator, allowed)
        unknown = [key for key in options if key not in self.checks]
        if unknown:
            hint = " Name the event with event=<level>." if "event_level" in unknown else ""
            raise UsageError(
                f"{self.name} has no option {listing(unknown)}. "
                f"Its options are {listing(['estimator', *self.checks])}.{hint}"
            )
        checked = {key: self.checks[key](key, value) for key, value in options.items()}
        name = self.name if name is None else check_type("name", name, str, "a string")
        return evolve(self, name=name, estimator=estimator, options={**self.options, **checked})

    def for_frequency_weights(self) -> Metric:
        """This metric for case weights that count repeated rows. To most, that is no change."""
        return self.with_options(frequency=True) if "frequency" in self.checks else self

    def estimator_for(self, n_classes: int) -> str:
        """The `.estimator` label for an outcome with this many classes; 0 means regression."""
        if self.kind == "numeric" or n_classes == 0:
            return "standard"
        if n_classes <= 2:
            return self.estimator or "binary"
        if self.estimator == "binary" or not self.estimators:
            fix = f"set estimator to one of {listing(self.estimators)}"
            raise UsageError(
                f"The binary form of {self.name} needs two classes, but the outcome has "
                f"{n_classes}. Recode the outcome, or "
                f"{fix if self.estimators else 'choose another metric'}."
            )
        return self.estimator or self.estimators[0]

    def needs_event(self, n_classes: int) -> bool:
        """Whether the value depends on which class is the event."""
        return self.uses_event and self.estimator_for(n_classes) == "binary"

    def loss_of(self, values: ArrayLike) -> Floats:
        """Values of this metric, turned so that smaller is better."""
        array = np.asarray(values, dtype=np.float64)
        if self.target is not None:
            return np.abs(array - self.target)
        return -array if self.direction == "maximize" else array

    def score(
        self,
        truth: NDArray[Any],
        estimate: NDArray[Any],
        *,
        weights: Floats | None = None,
        n_classes: int = 0,
        event: int = 1,
    ) -> Floats:
        """The value for each of C candidates, from complete arrays; NaN where it is undefined.

        `truth` is `[n]` numbers or class positions. `estimate` is `[C, n]` numbers or class
        positions, or `[C, n, K]` probabilities in level order.
        """
        if weights is not None and not weights.all():
            kept = weights > 0
            truth, estimate, weights = truth[kept], estimate[:, kept], weights[kept]
        if not len(truth):
            return np.full(len(estimate), np.nan)
        batch = Batch(truth, estimate, weights, n_classes, event, self.estimator_for(n_classes))
        return self._value(batch)

    def score_samples(self, batch: Batch) -> Floats:
        """The value for each candidate (down) on each of the batch's samples (across)."""
        if self.function is None or self.takes_samples:
            return self._value(batch)
        return np.column_stack([self._value(sample) for sample in batch.samples()])

    def _value(self, batch: Batch) -> Floats:
        with np.errstate(all="ignore"):
            if self.function is not None:
                return self.function(batch, **self.options)
            assert self.losses is not None
            return self.finish(batch.mean(self.losses(batch, **self.options)))

    def row_losses(
        self, truth: NDArray[Any], estimate: NDArray[Any], *, n_classes: int = 0, event: int = 1
    ) -> Floats | None:
        """Each row's loss, `[C, n]`, or None if the metric is not a function of their mean."""
        if self.losses is None:
            return None
        batch = Batch(truth, estimate, None, n_classes, event, self.estimator_for(n_classes))
        with np.errstate(all="ignore"):
            return self.losses(batch, **self.options)

    def from_mean_loss(self, mean: ArrayLike) -> Floats:
        """The metric's value, given the mean of `row_losses`."""
        with np.errstate(all="ignore"):
            return self.finish(np.asarray(mean, dtype=np.float64))

    def __repr__(self) -> str:
        options = {**self.options, **({"estimator": self.estimator} if self.estimator else {})}
        shown = ", ".join(f"{key}={value!r}" for key, value in options.items())
        call = f"{self.name}({shown})" if shown else self.name
        aim = self.direction if self.target is None else f"best at {self.target:g}"
        return f"<metric {call}: {self.kind}, {aim}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source is None:
            return _rebuild, ({item.name: getattr(self, item.name) for item in fields(Metric)},)
        # The function's own name now holds the metric, so pickle could not find it.
        changes = {"name": self.name, "options": self.options, "estimator": self.estimator}
        return _restore, (self.source.__module__, self.source.__name__, changes)


def metric(
    kind: Kind, direction: Direction, *, of_rows: bool = False, **traits: Any
) -> Callable[[ArrayFunction], Metric]:
    """Make a built-in metric of a function of a `Batch`.

    The function gives a value for each candidate or, with `of_rows`, a loss for each row.
    """

    def register(source: ArrayFunction) -> Metric:
        name = source.__name__
        traits["losses" if of_rows else "function"] = source
        BUILT_IN[name] = Metric(name=name, kind=kind, direction=direction, source=source, **traits)
        return BUILT_IN[name]

    return register


def alias(name: str, original: Metric) -> Metric:
    """A built-in metric under a second name."""
    BUILT_IN[name] = original.with_options(name)
    # Without this, doctest would run the original's example a second time.
    del vars(BUILT_IN[name])["__wrapped__"]
    return BUILT_IN[name]


def _rebuild(values: dict[str, Any]) -> Metric:
    return Metric(**values)


def _restore(module: str, name: str, changes: dict[str, Any]) -> Metric:
    return evolve(getattr(importlib.import_module(module), name), **changes)
