"""A preprocessor and a model together: all that is needed to fit, except the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

from attrs import evolve, field, frozen

from tidycv.engines.data import WeightKind
from tidycv.errors import UsageError, listing
from tidycv.fitting.spec import ModelSpec
from tidycv.formula import parse_formula
from tidycv.parameters import Tunable
from tidycv.recipes import Recipe

Preprocessor: TypeAlias = str | Recipe


@frozen
class CaseWeights:
    """The column that holds case weights, and what they mean."""

    column: str
    kind: WeightKind

    def heading(self) -> str:
        return f"Case weights: {self.column} ({self.kind})"


def check_preprocessor(preprocessor: object) -> Preprocessor:
    """A formula or a recipe that has an outcome."""
    if not isinstance(preprocessor, str | Recipe):
        raise UsageError(
            "A formula such as 'y ~ x', or a recipe, must come first, "
            f"not a {type(preprocessor).__name__}."
        )
    if isinstance(preprocessor, str) and not parse_formula(preprocessor).has_outcome:
        raise UsageError(f"The formula {preprocessor!r} has no outcome. Name one before the '~'.")
    if isinstance(preprocessor, Recipe) and preprocessor.outcome is None:
        raise UsageError("The recipe has no outcome. Name one, as in recipe('y ~ .', data).")
    return preprocessor


@frozen(eq=False)
class Plan:
    """What a workflow comes to once it is complete."""

    preprocessor: Preprocessor = field(converter=check_preprocessor)
    spec: ModelSpec
    weights: CaseWeights | None = None

    @property
    def recipe(self) -> Recipe | None:
        return self.preprocessor if isinstance(self.preprocessor, Recipe) else None

    def tunables(self) -> tuple[Tunable, ...]:
        """The model's marked arguments, then the recipe's."""
        found = self.spec.tunables() + (self.recipe.tunables() if self.recipe else ())
        if len({tunable.id for tunable in found}) < len(found):
            shared = [name for name, count in Counter(t.id for t in found).items() if count > 1]
            raise UsageError(
                f"More than one argument is tuned under the name {listing(shared)}. "
                "Give each its own name, as in tune('age_degree')."
            )
        return found

    def finalize(self, params: Mapping[str, Any]) -> Plan:
        """Put values in place of the `tune()` marks that `params` names."""
        preprocessor = self.recipe.finalize(params) if self.recipe else self.preprocessor
        return evolve(self, preprocessor=preprocessor, spec=self.spec.finalize(params))

    def require_final(self, verb: str) -> None:
        """Refuse a plan that still has a `tune()` mark."""
        marked = [tunable.id for tunable in self.tunables()]
        if marked:
            raise UsageError(
                f"{verb}() needs a value for {listing(marked)}, which is marked with tune(). "
                "Choose one with tune_grid() and then finalize(), or give a value in its place."
            )

    def heading(self) -> list[str]:
        """The lines that say what the plan is."""
        weights = [] if self.weights is None else [self.weights.heading()]
        return [self.spec.title, describe_preprocessor(self.preprocessor), *weights]


def describe_preprocessor(preprocessor: Preprocessor) -> str:
    """A formula, or a recipe's steps, in a line."""
    if isinstance(preprocessor, str):
        return f"Formula: {preprocessor}"
    steps = ", ".join(f"step_{name}" for name in preprocessor.tidy()["type"])
    return f"Recipe: {steps or 'no steps'}"
