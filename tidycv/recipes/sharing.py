"""Which work a recipe lets folds and candidates share. In doubt, the answer is none."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

from tidycv.recipes.actions import Action, changing
from tidycv.recipes.contract import LABELS, Step
from tidycv.recipes.selection import Names
from tidycv.recipes.steps.dummies import Indicators
from tidycv.recipes.steps.filters import Constants, ZeroVariance
from tidycv.recipes.steps.sampling import Sample
from tidycv.recipes.steps.scaling import Range, Standardize, Unscaled

Sharing: TypeAlias = Literal["fixed", "scaled", "filled", "span", "learned"]


def sharing_of(
    actions: Sequence[Action], predictors: Sequence[str], outcome: str | None
) -> Sharing:
    """How the predictors would differ had the recipe been prepped on some of its rows."""
    shifted: set[str] = set()
    bases: set[str] = set()
    filled: set[str] = set()
    changed: set[str] = set()
    # A fold in which one of these is constant would remove it.
    watched: set[str] = set()
    for action in map(changing, actions):
        variation, inputs = action.transform.variation(), action.transform.inputs
        if variation == "learned" or not bases.isdisjoint(action.dropped):
            return "learned"
        if variation == "identity":
            continue
        if isinstance(action.transform, Constants):
            watched.update(action.transform.varying)
            continue
        if isinstance(action.transform, Indicators):
            # Folds are held to having every level.
            watched.difference_update(inputs)
        elif variation not in ("affine", "filled") and not watched.isdisjoint(inputs + action.made):
            return "learned"
        if variation == "filled" and not changed.isdisjoint(inputs):
            return "learned"
        changed.update(action.made)
        if variation == "fixed":
            if any(name in shifted or name in bases for name in inputs + action.made):
                return "learned"
        elif outcome in action.made:
            return "learned"
        elif variation in ("affine", "filled"):
            shifted.update(action.made)
            filled.update(action.made if variation == "filled" else ())
        elif bases.isdisjoint(inputs) and filled.isdisjoint(inputs):
            bases.update(action.made)
        else:
            return "learned"
    # A fold notes a scaled column that is constant, even if no model would show it to be.
    if not bases and not shifted.difference(filled).issubset(predictors):
        return "learned"
    if not watched.issubset(predictors):
        return "learned"
    filters = any(isinstance(action.transform, Constants) for action in actions)
    if (shifted | bases).isdisjoint(predictors) and not filters:
        return "fixed"
    return "span" if bases else "filled" if filled else "scaled"


def without_scaling(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps, with a stand-in for each scaling whose values no later step depends on."""
    found = list(steps)
    for at, step in reversed(list(enumerate(steps))):
        if isinstance(step, Standardize | Range) and step.shareable:
            found[at] = Unscaled(step.selector, step)
        elif not (isinstance(step, ZeroVariance) or (step.local and step.accepts == LABELS)):
            break
    return tuple(found)


def nested_steps(steps: Sequence[Step], inputs: Collection[str]) -> dict[str, int]:
    """The tuning ids whose largest value holds all smaller ones, each with its step's number."""
    uses = Counter(name for step in steps for name in step.marks().values())
    found = {}
    for number, step in enumerate(steps, 1):
        name = step.marks().get(step.nested or "")
        if name is None or uses[name] > 1 or getattr(step, "threshold", None) is not None:
            continue
        # A filter decides the fate of the data's own columns; other steps only of their new ones.
        safe = () if step.on_outcome == "ignored" else inputs
        if all(_keeps_nesting(later, safe) for later in steps[number:]):
            found[name] = number
    return found


def _keeps_nesting(step: Step, safe: Collection[str]) -> bool:
    if isinstance(step, Sample) or (step.local and step.accepts == LABELS):
        return True
    if not all(name in safe for name in step.selector.named()):
        return False
    return isinstance(step, Standardize) or (step.local and isinstance(step.selector, Names))
