"""A formula's left side: the truth that predictions are scored against."""

from __future__ import annotations

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.errors import DataError, FormulaError
from tidycv.formula.evaluation import Evaluator
from tidycv.formula.inputs import select_columns
from tidycv.formula.signatures import learns_anywhere
from tidycv.formula.syntax import Call, Node, shorten, unwrap, variable_name
from tidycv.formula.transforms import Scaling
from tidycv.formula.values import Rows, numbers
from tidycv.frames import float_series


@frozen(eq=False)
class Outcome:
    """`fixed` is the outcome before any learned scaling, which is the call `scaled`."""

    fixed: Node
    scaled: Call | None
    columns: tuple[str, ...]

    @classmethod
    def of(cls, left: Node, columns: tuple[str, ...]) -> Outcome:
        """Split a left side into its fixed and its learned part."""
        node = unwrap(left)
        if not columns:
            raise FormulaError(
                f"The outcome {shorten(left.text)} names no column. Name one without quotes, or "
                "in backticks."
            )
        scaled = node if isinstance(node, Call) and node.function == "scale" else None
        fixed = unwrap(scaled.arguments["x"]) if scaled else node
        if learns_anywhere(fixed):
            raise FormulaError(
                f"The outcome {shorten(left.text)} would mean something else in each fold, since "
                "it depends on the training rows. Use fixed numbers in it, or scale(), which is "
                "undone in the predictions."
            )
        return cls(fixed, scaled, columns)

    @property
    def name(self) -> str:
        """The name of the truth column."""
        return variable_name(self.fixed)

    @property
    def has_trials(self) -> bool:
        """Whether the outcome is `cbind(successes, failures)`."""
        return isinstance(self.fixed, Call) and self.fixed.function == "cbind"

    def truth(self, frame: pl.DataFrame, training: pl.DataFrame | None = None) -> pl.Series:
        """The outcome on the scale that all folds share, with the levels of `training` if given."""
        if self.has_trials:
            successes, failures = self._counts(frame)
            with np.errstate(all="ignore"):
                return float_series(self.name, successes / (successes + failures))
        learned = {}
        if training is not None and any(map(_has_levels, self.fixed.walk())):
            evaluator = self._evaluator(training)
            evaluator.variable(self.fixed)
            learned = evaluator.learned
        columns = select_columns(frame, self.columns, "The outcome")
        value = Evaluator(columns, learned).variable(self.fixed)
        if isinstance(value, pl.Series):
            return value if value.name == self.name else value.alias(self.name)
        return float_series(self.name, self._single(value))

    def trials(self, frame: pl.DataFrame) -> Floats | None:
        """Successes plus failures, if the outcome has them."""
        return np.add(*self._counts(frame)) if self.has_trials else None

    def learn_scaling(self, frame: pl.DataFrame) -> Scaling | None:
        """What `scale()` learns from these rows, if the outcome has it."""
        if self.scaled is None:
            return None
        evaluator = self._evaluator(frame)
        evaluator.variable(self.scaled)
        scaling = evaluator.learned[self.scaled.text]
        assert isinstance(scaling, Scaling)
        return scaling

    def _evaluator(self, frame: pl.DataFrame) -> Evaluator:
        return Evaluator(select_columns(frame, self.columns, "The outcome"), {})

    def _counts(self, frame: pl.DataFrame) -> tuple[Floats, Floats]:
        assert isinstance(self.fixed, Call)
        evaluator, counts = self._evaluator(frame), []
        for parameter in ("successes", "failures"):
            node = self.fixed.arguments[parameter]
            counts.append(self._single(evaluator.variable(node)))
            if (counts[-1] < 0).any():
                raise DataError(
                    f"In {shorten(self.name)}, the {parameter} must not be negative, but "
                    f"{shorten(node.text)} is {np.nanmin(counts[-1]):g} at its lowest. Write "
                    "cbind(successes, failures), or cbind(successes, trials - successes)."
                )
        return counts[0], counts[1]

    def _single(self, value: Rows) -> Floats:
        if isinstance(value, np.ndarray) and value.ndim > 1:
            raise FormulaError(f"The outcome {shorten(self.name)} must be a single column.")
        return numbers(value)


def _has_levels(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("factor", "as.factor", "relevel")
