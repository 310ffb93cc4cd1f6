"""A recipe that has learned from its training rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.arrays import Floats, Ints
from tidycv.display import Part, Printable
from tidycv.errors import UsageError, counted, listing
from tidycv.frames import MISSING, FrameLike, KnownColumns, as_frame, require_columns
from tidycv.recipes.actions import Action, changing, replay
from tidycv.recipes.contract import Step
from tidycv.recipes.describe import role_lines, steps_table
from tidycv.recipes.steps.dummies import Indicators
from tidycv.recipes.steps.impute import FilledNumbers
from tidycv.recipes.table import Table


@frozen(eq=False, repr=False)
class PreppedRecipe(Printable):
    """What `Recipe.prep` gives: the steps, with all that they learned from the training rows."""

    outcome: str | None
    predictors: tuple[str, ...]
    steps: tuple[Step, ...]
    actions: tuple[Action, ...]
    known: KnownColumns
    # The input's columns and height, then what the predictors need of the actions and columns.
    _inputs: tuple[str, ...]
    _height: int
    _live: tuple[Action, ...]
    _required: tuple[str, ...]
    table: Table
    # The values that `finalize` gave, and the step number of each nested id among them.
    _tuned: Mapping[str, Any]
    _nested: Mapping[str, int]

    def bake(self, new_data: FrameLike | None) -> pl.DataFrame:
        """Apply the steps to new rows, or give the processed training set for `None`.

        New data may lack the outcome and any column that no predictor needs. It keeps its rows
        and their order: steps that drop or repeat rows apply to the training set only.
        """
        if new_data is None:
            return self.training
        frame = as_frame(new_data, "new_data", allow_empty=True)
        present = set(frame.columns)
        require_columns(frame.columns, self._required, "The recipe")
        table = Table.of(
            self.known.admit(frame), (name for name in self._inputs if name in present)
        )
        replay(self.actions, table)
        return table.frame(name for name in self.table.columns if name in table.columns)

    def tidy(self, number: int | None = None) -> pl.DataFrame:
        """List the steps or, given a step's `number` (from 1), show what it learned."""
        if number is None:
            return steps_table(self.steps, trained=True)
        if check_count("number", number) > len(self.steps):
            raise UsageError(
                f"`number` is {number}, but the recipe has {counted(len(self.steps), 'step')}. "
                "Call tidy() with no number to list them."
            )
        facts = [
            row
            for action in self.actions
            if action.number == number
            for row in action.transform.facts()
        ]
        if not facts:
            return pl.DataFrame(schema={"terms": pl.String})
        return pl.DataFrame(facts, infer_schema_length=None, strict=False)

    @cached_property
    def training(self) -> pl.DataFrame:
        """The processed training set."""
        return self.table.frame(self.table.columns)

    @property
    def training_rows(self) -> Ints | None:
        """Each processed row's position in the input, -1 if synthetic; None if none moved."""
        origin, synthetic = self.table.origin, self.table.synthetic
        return origin if origin is None or synthetic is None else np.where(synthetic, -1, origin)

    @property
    def changes_outcome(self) -> bool:
        """Whether any training row's outcome may differ from that in the input."""
        made = (self.outcome in action.made for action in self.actions)
        return self.table.synthetic is not None or any(made)

    def process(self, new_data: pl.DataFrame, made: Mapping[str, Floats] | None = None) -> Table:
        """The predictors of new rows, which also marks those rows that no model may predict."""
        require_columns([*new_data.columns, *(made or ())], self._required, "The recipe")
        table = Table.of(new_data, self._required, made)
        replay(self._live, table)
        return table

    def restore_outcome(self, predictions: Floats) -> Floats:
        """Undo the learned transforms of the outcome."""
        for action in reversed(self.actions):
            if action.step.on_outcome == "undone" and self.outcome in action.made:
                predictions = action.among([self.outcome]).transform.invert(predictions)
        return predictions

    @property
    def open_levels(self) -> Mapping[str, tuple[str, ...]]:
        """For each categorical predictor, the levels to predict even with no training rows."""
        levels = self.table.open_levels
        return {name: levels[name] for name in levels if name in self.predictors}

    @property
    def indicator_groups(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """Each dummy-coded column with no open level, and its indicators, perhaps rescaled."""
        intact, groups = set(self.predictors), []
        for action in reversed(self.actions):
            coding = action.transform
            if isinstance(coding, Indicators) and not coding.open and intact >= set(action.made):
                groups.append((coding.name, action.made))
            # The steps that can be undone all keep the order of values.
            if coding.variation() != "identity" and action.step.on_outcome != "undone":
                intact.difference_update(changing(action).made)
        return tuple(group for group in reversed(groups) if group[1])

    @property
    def fills(self) -> dict[str, tuple[Callable[[Floats], float], float]]:
        """For each column whose gaps were filled with one number: its rule, and that number."""
        return {
            name: rule
            for action in self.actions
            if isinstance(action.transform, FilledNumbers)
            for name, rule in action.transform.rules().items()
        }

    @property
    def category_sources(self) -> list[Ints]:
        """The codes of each dummy-coded column and interaction cell, in the input's row order."""
        origin, sources = self.table.origin, list(self.table.codes.values())
        if origin is None:
            return sources
        placed = np.full((len(sources), self._height), MISSING)
        for row, codes in zip(placed, sources, strict=True):
            row[origin] = codes
        return list(placed)

    def predictors_at(self, params: Mapping[str, Any]) -> tuple[str, ...] | None:
        """The predictors that smaller nested arguments would give; None if it needs a new prep."""
        absent: set[str] = set()
        for name, value in self._tuned.items():
            wanted = params.get(name, value)
            if wanted == value:
                continue
            if name not in self._nested or not 1 <= wanted < value or wanted != int(wanted):
                return None
            for action in self.actions:
                if action.number == self._nested[name]:
                    absent.update(action.transform.beyond(int(wanted)))
        return tuple(name for name in self.predictors if name not in absent)

    def _parts(self) -> Sequence[Part]:
        rows = counted(self._height, "row")
        if self.table.height != self._height:
            rows += f", {self.table.height:,} after its steps"
        parts: list[Part] = [f"Recipe, prepped on {rows}", *role_lines(self.table.roles)]
        for number, step in enumerate(self.steps, 1):
            actions = [action for action in self.actions if action.number == number]
            read = list(dict.fromkeys(name for a in actions for name in a.transform.inputs))
            removed = [name for a in actions for name in a.transform.removes()]
            if step.overwrites:
                did = step.terms()
            elif removed and not read:
                did = f"removed {listing(removed)}"
            else:
                did = listing(read) or (step.terms() if actions else "no columns")
            parts.append(f"{number}. {step.title}: {did}")
        return parts
