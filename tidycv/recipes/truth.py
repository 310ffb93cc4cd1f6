"""The outcome that predictions are scored against, which is the same in every fold."""

from collections.abc import Mapping, Sequence

import polars as pl

from tidycv.errors import UsageError, listing
from tidycv.frames import require_columns
from tidycv.recipes.actions import learn_step
from tidycv.recipes.contract import Context, Step
from tidycv.recipes.selection import Matching
from tidycv.recipes.steps.mutate import Mutate
from tidycv.recipes.table import PREDICTOR, Table

_BEFOREHAND = "change the outcome in the data, before the recipe"


def fixed_outcome(
    steps: Sequence[Step], roles: Mapping[str, str], outcome: str, frame: pl.DataFrame
) -> pl.Series:
    """The outcome after its fixed transforms alone."""
    require_columns(frame.columns, [outcome], "The recipe")
    if all(map(_takes_predictors_only, steps)):
        return frame.get_column(outcome)
    present = set(frame.columns)
    table = Table.of(frame, (name for name in roles if name in present))
    table.roles = dict(roles)
    sources = _sources(steps, outcome)
    # Columns whose values differ by fold, each with the step that made them so.
    learned: dict[str, Step] = {}
    for step in steps:
        if isinstance(step, Mutate):
            _mutate(step, table, sources, learned, outcome)
            continue
        if step.on_outcome == "ignored" and sources == {outcome}:
            continue
        names = [name for name in step.selector.select(table) if name in sources]
        if outcome in names:
            _check_step(step, outcome, learned.get(outcome))
        if step.on_outcome == "fixed" and not step.marks():
            list(learn_step(step, table, Context(), [n for n in names if n not in learned]))
        elif step.on_outcome != "ignored":
            learned.update(dict.fromkeys(names, step))
        elif step.name.startswith("impute"):
            learned.update({name: step for name in names if name != outcome})
    return table.series(outcome)


def _takes_predictors_only(step: Step) -> bool:
    chosen = step.selector
    return (
        not isinstance(step, Mutate) and isinstance(chosen, Matching) and chosen.role == PREDICTOR
    )


def _sources(steps: Sequence[Step], outcome: str) -> set[str]:
    sources = {outcome}
    for step in reversed(steps):
        if isinstance(step, Mutate):
            for formula in reversed(step.formulas):
                if formula.output in sources:
                    sources.update(formula.inputs)
    return sources


def _mutate(
    step: Mutate, table: Table, sources: set[str], learned: dict[str, Step], outcome: str
) -> None:
    for formula in step.formulas:
        if formula.output not in sources:
            continue
        varying = [name for name in formula.inputs if name in learned or name not in table.columns]
        if formula.output == outcome:
            _check_step(step, outcome, learned.get(outcome))
            if varying:
                raise UsageError(
                    f"step_mutate() computes the outcome {outcome!r} from {listing(varying)}, "
                    "which the data lacks or an earlier step learned, so the truth would differ by "
                    f"fold. Move step_mutate() to the front, or {_BEFOREHAND}."
                )
        if varying:
            learned[formula.output] = step
        else:
            list(learn_step(step.with_arguments({"formulas": (formula,)}), table, Context()))


def _check_step(step: Step, outcome: str, earlier: Step | None) -> None:
    if step.on_outcome == "refused":
        raise UsageError(
            f"{step.title}() selects the outcome {outcome!r}, whose values or classes would then "
            "differ by fold. Select predictors only, as all_nominal_predictors() and "
            f"all_numeric_predictors() do, or {_BEFOREHAND}."
        )
    if step.on_outcome != "fixed":
        return
    if step.marks():
        raise UsageError(
            f"{step.title}() tunes {listing(step.marks())} for the outcome {outcome!r}, so the "
            "candidates would be scored on different scales. Give it a fixed value."
        )
    if earlier is not None:
        raise UsageError(
            f"{step.title}() changes the outcome {outcome!r} after {earlier.title}(), which then "
            f"cannot be undone in the predictions. Put {step.title}() first, or leave the outcome "
            f"out of {earlier.title}()."
        )
