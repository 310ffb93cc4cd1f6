"""The recipe: roles for the columns, and the steps that turn them into predictors."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl
from attrs import evolve, field, frozen

from tidycv.arguments import check_type
from tidycv.arrays import Floats, Ints
from tidycv.display import Part, Printable
from tidycv.errors import TidycvError, UsageError, listing
from tidycv.formula import parse_formula
from tidycv.frames import FrameLike, KnownColumns, as_frame, check_labels, gather, require_columns
from tidycv.notes import collecting
from tidycv.parameters import Tunable
from tidycv.recipes.actions import Action, in_step, learn_step, plain_inputs, trace
from tidycv.recipes.contract import Context, Step, checked
from tidycv.recipes.describe import role_lines, steps_table
from tidycv.recipes.prepped import PreppedRecipe
from tidycv.recipes.selection import Selection, as_selector
from tidycv.recipes.sharing import Sharing, nested_steps, sharing_of
from tidycv.recipes.steps import AllSteps
from tidycv.recipes.steps.sampling import Sample
from tidycv.recipes.table import CARRIED, OUTCOME, PREDICTOR, Table
from tidycv.recipes.truth import fixed_outcome
from tidycv.seeds import Seed, as_integer_seed


@frozen(eq=False, repr=False)
class Recipe(AllSteps, Printable):
    """Preprocessing that is learned afresh from each set of training rows. See `recipe`."""

    data: pl.DataFrame
    roles: Mapping[str, str]
    steps: tuple[Step, ...] = ()
    # The values that `finalize` gave, and the step number of each nested id among them.
    _tuned: Mapping[str, Any] = field(factory=dict)
    _nested: Mapping[str, int] = field(factory=dict)

    @cached_property
    def outcome(self) -> str | None:
        """The outcome's name, if there is one."""
        return next((name for name, role in self.roles.items() if role == OUTCOME), None)

    def columns_with_role(self, role: str) -> tuple[str, ...]:
        """The input columns that have a role."""
        return tuple(name for name, given in self.roles.items() if given == role)

    def columns(self, *columns: Selection) -> list[str]:
        """The input columns that a selection stands for, before any step has run."""
        return checked(as_selector(columns), self._table(self.data, self.roles), None)

    def update_role(self, *columns: Selection, new_role: str = "predictor") -> Self:
        """Give columns another role. Any role but predictor and outcome keeps them from the model.

        Parameters
        ----------
        columns
            Names or selectors. A column that the formula left out can be brought in by name.
        new_role
            `"predictor"`, `"outcome"`, or a name of your own such as `"id"`.
        """
        check_type("new_role", new_role, str, "a role's name, such as 'id'")
        if not columns:
            raise UsageError("update_role() needs columns: update_role('cid', new_role='id').")
        selector = as_selector(columns)
        require_columns(self.data.columns, selector.named(), "update_role()")
        known = {**dict.fromkeys(selector.named(excluded=False), new_role), **self.roles}
        chosen = selector.select(self._table(self.data, known))
        return evolve(self, roles=_one_outcome({**self.roles, **dict.fromkeys(chosen, new_role)}))

    def tidy(self) -> pl.DataFrame:
        """List the steps."""
        return steps_table(self.steps, trained=False)

    def summary(self) -> pl.DataFrame:
        """List the input columns, with the type and the role of each."""
        types = [str(self.data.schema[name].base_type()) for name in self.roles]
        roles = list(self.roles.values())
        return pl.DataFrame({"variable": list(self.roles), "type": types, "role": roles})

    def prep(self, data: FrameLike | None = None, seed: Seed = 0) -> PreppedRecipe:
        """Learn every step. A workflow does this for you, inside each fold.

        Parameters
        ----------
        data
            The training rows. The default is the frame that the recipe was made with.
        seed
            For the steps that draw at random.
        """
        frame = self.data if data is None else as_frame(data)
        prepped = self.learn(frame, seed=as_integer_seed(seed), check=True)
        prepped.table.forget_source()
        used = {*prepped.predictors, self.outcome}
        for series in prepped.training.iter_columns():
            if series.name in used:
                check_labels(series)
        return prepped

    def learn(
        self,
        frame: pl.DataFrame,
        *,
        seed: int,
        check: bool,
        carry: Sequence[str] = (),
        units: Ints | None = None,
        made: Mapping[str, Floats] | None = None,
    ) -> PreppedRecipe:
        """The inner form of `prep`.

        `check` looks for misread text. Columns in `carry` pass through untouched and are not
        predictors. Rows with the same value in `units` stay together in any inner folds.
        `made` has columns of floats that the frame lacks.
        """
        if marked := [item.id for item in self.tunables()]:
            raise UsageError(
                f"The recipe still has tune() in place of {listing(marked)}. Tune it with "
                "tune_grid(), or give values with finalize()."
            )
        roles = {**self.roles, **dict.fromkeys(carry, CARRIED)}
        table = self._table(frame, roles, made)
        doomed = frozenset(self._removed_by_name() if check else ())
        actions = [
            action
            for number, step in enumerate(self.steps, 1)
            for action in learn_step(step, table, Context(seed, number, check, units, doomed))
        ]
        for name in carry:
            column = frame.get_column(name)
            table.columns[name] = column if table.origin is None else gather(column, table.origin)
            table.roles[name] = CARRIED
        outcome, predictors = self.outcome, tuple(table.with_role(PREDICTOR))
        live, needed = trace(actions, predictors, outcome)
        floats = compress(frame.columns, (type(own) is pl.Float64 for own in frame.dtypes))
        known = KnownColumns.of(frame, plain_inputs(live, needed), {*floats, *(made or ())})
        # A column can be removed and still live on in others, such as its indicators.
        for name in doomed.intersection(known.text):
            readers = (action.step for action in live if name in action.transform.inputs)
            if any("categorical" in (step.accepts or ()) for step in readers):
                check_labels(known.text[name])
        return PreppedRecipe(
            outcome=outcome,
            predictors=predictors,
            steps=self.steps,
            actions=tuple(actions),
            known=known,
            inputs=tuple(roles),
            height=frame.height,
            live=live,
            required=tuple(name for name in roles if name in needed),
            table=table,
            tuned=self._tuned,
            nested=self._nested,
        )

    def truth(self, frame: pl.DataFrame) -> pl.Series:
        """The outcome as it is scored: with its fixed transforms, and never imputed."""
        if self.outcome is None:
            raise UsageError("The recipe has no outcome. Name one in its formula: 'y ~ x'.")
        return fixed_outcome(self.steps, self.roles, self.outcome, frame)

    def tunables(self) -> tuple[Tunable, ...]:
        """The step arguments that are marked with `tune()`."""
        return tuple(
            Tunable(name, argument, step.title)
            for step in self.steps
            for argument, name in step.marks().items()
        )

    def finalize(self, params: Mapping[str, Any]) -> Self:
        """Replace `tune()` marks with the values of their ids. Other ids are ignored."""
        steps, tuned = [], dict(self._tuned)
        for step in self.steps:
            marks = {argument: name for argument, name in step.marks().items() if name in params}
            tuned.update({name: params[name] for name in marks.values()})
            values = {argument: params[name] for argument, name in marks.items()}
            try:
                steps.append(step.with_arguments(values) if values else step)
            except TidycvError as error:
                raise in_step(step, error) from None
        return evolve(
            self, steps=tuple(steps), tuned=tuned, nested={**self._nested, **self._nestable}
        )

    @cached_property
    def _nestable(self) -> dict[str, int]:
        return nested_steps(self.steps, self.roles)

    def nested_ids(self) -> tuple[str, ...]:
        """The tuning ids for which a prep at the largest value holds every smaller one."""
        return tuple(self._nestable)

    @property
    def resamples_rows(self) -> bool:
        """Whether a step changes the balance of the classes."""
        return any(step.name in ("downsample", "upsample", "smote") for step in self.steps)

    def without_sampling(self) -> Self:
        """The recipe less its down-sampling and up-sampling."""
        steps = tuple(step for step in self.steps if not isinstance(step, Sample))
        numbers = {name: steps.index(self.steps[n - 1]) + 1 for name, n in self._nested.items()}
        return evolve(self, steps=steps, nested=numbers)

    def sample_rows(self, classes: Ints, seed: int) -> Ints:
        """The positions that `learn` would keep, given the outcome's codes."""
        rows = np.arange(len(classes))
        for number, step in enumerate(self.steps, 1):
            if isinstance(step, Sample):
                rows = rows[step.draw(classes[rows], Context(seed, number).generator())]
        return rows

    def sharing(self, frame: pl.DataFrame) -> Sharing:
        """What one prep of `without_sampling()` on the whole frame can stand in for.

        `"fixed"`: any rows that have every level would give the same predictors. `"scaled"`: the
        same but for each one's centre and scale. `"filled"`: also but for the `fills` of the
        prepped recipe. `"span"`: the same span, with an intercept, but for those fills.
        `"learned"`: each fold needs its own prep.
        """
        if not self.steps:
            return "fixed"
        # An error or a note belongs to the folds that have it.
        with collecting() as notes, suppress(TidycvError):
            if self.may_share:
                prepped = self.without_sampling().learn(frame, seed=0, check=False)
                return "learned" if notes else self.sharing_given(prepped)
        return "learned"

    @property
    def may_share(self) -> bool:
        """False where `sharing` would be `"learned"` for any frame."""
        return all(step.shareable for step in self.steps) and not self.tunables()

    def sharing_given(self, prepped: PreppedRecipe) -> Sharing:
        """`sharing`, from a prep of `without_sampling()` that is at hand."""
        if not self._samples_by_truth(prepped.actions):
            return "learned"
        return sharing_of(prepped.actions, prepped.predictors, self.outcome)

    def _samples_by_truth(self, actions: Sequence[Action]) -> bool:
        """Whether sampling goes by the truth alone, and comes after any imputation."""
        changes = [
            action.step
            for action in actions
            if self.outcome in action.made or action.transform.variation() == "filled"
        ]
        return all(
            step.selects_only(self.outcome)
            and not any(later in changes for later in self.steps[index:])
            for index, step in enumerate(self.steps)
            if isinstance(step, Sample)
        )

    def _removed_by_name(self) -> list[str]:
        removals = (step for step in self.steps if step.name == "rm")
        return [name for step in removals for name in step.selector.named(excluded=False)]

    def _with_step(self, step: Step) -> Self:
        return evolve(self, steps=(*self.steps, step), nested={})

    @staticmethod
    def _table(
        frame: pl.DataFrame, roles: Mapping[str, str], made: Mapping[str, Floats] | None = None
    ) -> Table:
        require_columns([*frame.columns, *(made or ())], roles, "The recipe")
        table = Table.of(frame, roles, made)
        table.roles = dict(roles)
        return table

    def _parts(self) -> Sequence[Part]:
        steps = (f"{number}. {step!r}" for number, step in enumerate(self.steps, 1))
        return ["Recipe", *role_lines(self.roles), *steps]


def recipe(formula: str, data: FrameLike) -> Recipe:
    """Start a recipe: name the outcome and the predictors, then add steps.

    Parameters
    ----------
    formula
        Column names joined by `+`, with `.` for all other columns and `-` to leave one out.
        Transforms and interactions are steps, not terms. `"~ ."` has no outcome.
    data
        Gives the names and types. `prep()` learns from it by default; a workflow never does.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = (
    ...     tc.recipe("body_mass_g ~ flipper_length_mm + species", data=tc.datasets.penguins())
    ...     .step_normalize(tc.all_numeric_predictors())
    ...     .step_dummy(tc.all_nominal_predictors())
    ... )
    >>> rec.prep().bake(None).columns
    ['flipper_length_mm', 'body_mass_g', 'species_Chinstrap', 'species_Gentoo']
    """
    check_type("formula", formula, str, "a formula such as 'y ~ x + z'")
    frame = as_frame(data, allow_empty=True)
    parsed = parse_formula(formula)
    if not parsed.is_plain:
        raise UsageError(
            f"A recipe's formula only names columns, but {formula[:200]!r} does more. Use steps "
            "such as step_log(), step_poly() and step_interact(), or give the formula to "
            "add_formula()."
        )
    terms = parsed.expand(dict(zip(frame.columns, frame.dtypes, strict=True)))
    roles = dict.fromkeys(terms.predictor_columns, PREDICTOR)
    return Recipe(frame, _one_outcome(roles | dict.fromkeys(terms.outcome_columns, OUTCOME)))


def _one_outcome(roles: dict[str, str]) -> dict[str, str]:
    outcomes = [name for name, role in roles.items() if role == OUTCOME]
    if len(outcomes) > 1:
        raise UsageError(
            f"A recipe has one outcome, but this one would have {listing(outcomes)}. "
            "Give the others another role with update_role()."
        )
    return roles
