"""Running steps: learning them from training rows, and replaying them on new ones."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Self

from attrs import evolve, frozen

from tidycv.errors import DataError, TidycvError, UsageError, listing
from tidycv.recipes.columnwise import Columnwise
from tidycv.recipes.contract import Context, Step, Transform
from tidycv.recipes.table import OUTCOME, PREDICTOR, Table


@frozen(eq=False)
class Action:
    """A transform, the step that learned it, and the columns that it made and removed."""

    step: Step
    number: int
    transform: Transform
    made: tuple[str, ...]
    dropped: tuple[str, ...]

    def among(self, names: Container[str]) -> Self:
        """The part for these columns, if it treats each column alone. Otherwise all of it."""
        if not isinstance(self.transform, Columnwise):
            return self
        part = self.transform.among(names)
        return self if part is self.transform else evolve(self, transform=part, made=part.inputs)


def changing(action: Action) -> Action:
    """An action without the columns whose training rows it leaves as they are."""
    idle = action.transform.idle() if isinstance(action.transform, Columnwise) else ()
    return action.among(set(action.made).difference(idle)) if idle else action


def in_step(step: Step, error: TidycvError) -> TidycvError:
    """The same error, with the step's name in front."""
    return type(error)(f"In {step.title}(): {error}")


def learn_step(
    step: Step, table: Table, context: Context, names: list[str] | None = None
) -> Iterator[Action]:
    """Learn one step from the table, and leave the table as the step makes it."""
    keeps_inputs = getattr(step, "keep_original_cols", True)
    try:
        names = step.choose(table, context) if names is None else names
        for transform in step.learn(table, names, context):
            made = transform.train(table)
            spent = transform.removes() + (() if keeps_inputs else transform.inputs)
            dropped = tuple(name for name in spent if name not in made)
            _check_changes(step, table, transform, made, dropped)
            table.update(made, dropped)
            table.removed.update(dict.fromkeys(dropped, step.title))
            for name in dropped:
                del table.roles[name]
            for name in made:
                table.roles.setdefault(name, PREDICTOR)
            yield Action(step, context.number, transform, tuple(made), dropped)
    except TidycvError as error:
        raise in_step(step, error) from error.__cause__


def replay(actions: Iterable[Action], table: Table) -> None:
    """Apply actions to new rows. One whose inputs are absent leaves its columns absent too."""
    for whole in actions:
        action = whole.among(table.columns)
        if not all(name in table.columns for name in action.transform.inputs):
            table.update({}, action.made + action.dropped)
            continue
        try:
            table.update(action.transform.apply(table), action.dropped)
        except TidycvError as error:
            raise in_step(action.step, error) from error.__cause__


def trace(
    actions: Sequence[Action], predictors: Iterable[str], outcome: str | None
) -> tuple[tuple[Action, ...], set[str]]:
    """The actions and the input columns behind the predictors. The outcome may not be one."""
    needed, live = set(predictors), []
    for whole in reversed(actions):
        action = whole.among(needed)
        if not action.transform.guards and needed.isdisjoint(action.made):
            continue
        if outcome in action.transform.inputs:
            raise UsageError(
                f"In {action.step.title}(): {listing(action.made)} would be computed from the "
                f"outcome {outcome!r}, which gives the answer away and is unknown for new data. "
                "Use predictors only, as all_numeric_predictors() does."
            )
        needed.difference_update(action.made)
        needed.update(action.transform.inputs)
        live.append(action)
    return tuple(reversed(live)), needed


def plain_inputs(live: Iterable[Action], needed: set[str]) -> list[str]:
    """The input columns behind the predictors, less those that a user's own code converts."""
    own = (action for action in live if action.step.name in ("mutate", "custom"))
    return sorted(needed.difference(*(action.transform.inputs for action in own)))


def _check_changes(
    step: Step, table: Table, transform: Transform, made: Iterable[str], dropped: Iterable[str]
) -> None:
    for name in dropped:
        if table.roles[name] == OUTCOME:
            raise UsageError(
                f"It would remove the outcome {name!r}. Select predictors only, as "
                "all_numeric_predictors() and all_nominal_predictors() do."
            )
    inputs = set(transform.inputs)
    taken = [name for name in made if name not in inputs and name in table.columns]
    if taken and not step.overwrites:
        raise DataError(
            f"It would make {listing(taken)}, which the data already has. Rename or remove "
            "what is there first."
        )
