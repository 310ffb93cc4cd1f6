"""What every built-in step is: a `Step` says what to do, and learns `Transform`s that do it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Literal, Self, TypeAlias

import attrs
import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_flag
from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError, UsageError, listing, suggestion
from tidycv.frames import Kind
from tidycv.frames.misreads import check_number_text
from tidycv.parameters import Tune
from tidycv.recipes.selection import Names, Selection, Selector, as_selector
from tidycv.recipes.table import Columns, Table

NUMBERS: tuple[Kind, ...] = ("numeric", "boolean", "empty")
LABELS: tuple[Kind, ...] = ("categorical", "boolean", "empty")

# How a transform would differ if it were learned from other rows: not at all (`identity` changes
# nothing), in the number that fills gaps, by a shift and a scale, by another basis of the same
# span, or in any way.
Variation: TypeAlias = Literal["identity", "fixed", "filled", "affine", "basis", "learned"]
# What a step means for an outcome that it selects. Truth gets the `fixed` ones, predictions have
# the `undone` ones reversed, the `ignored` ones leave truth alone, and the rest are refused.
OnOutcome: TypeAlias = Literal["fixed", "undone", "ignored", "refused"]
Facts: TypeAlias = list[dict[str, Any]]


@frozen(eq=False)
class Context:
    """What a step may know besides its training rows."""

    seed: int = 0
    number: int = 0
    check: bool = False
    units: Ints | None = None
    # Columns that a step will remove, whose labels need no check.
    doomed: frozenset[str] = frozenset()

    def generator(self) -> np.random.Generator:
        """A stream that depends only on the seed and the step's place in the recipe."""
        return np.random.default_rng([self.seed, self.number])


@frozen(eq=False)
class Transform:
    """Something learned. It reads `inputs`, and gives new or replacement columns."""

    inputs: tuple[str, ...]

    # A guard marks the rows that cannot be predicted, so it runs even if its columns go unused.
    guards: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """The first input, which for most transforms is the only one."""
        return self.inputs[0]

    def apply(self, table: Table) -> Columns:
        """The columns for any rows. A row's values depend on that row alone."""
        raise NotImplementedError

    def train(self, table: Table) -> Columns:
        """The columns for the rows that this was learned from."""
        return self.apply(table)

    def removes(self) -> tuple[str, ...]:
        """Columns to remove, besides inputs that the step does not keep."""
        return ()

    def invert(self, values: Floats) -> Floats:
        """Values on the input's scale, for steps that are undone in predictions."""
        raise NotImplementedError

    def beyond(self, size: int) -> tuple[str, ...]:
        """The columns that would be absent had the step's nested argument been `size`."""
        raise NotImplementedError

    def variation(self) -> Variation:
        """How this depends on the rows that it was learned from."""
        return "learned"

    def facts(self) -> Facts:
        """The rows of `tidy`."""
        return [{"terms": name} for name in self.inputs]


@frozen(eq=False, repr=False)
class Step:
    """A step as the user wrote it. Its other fields are its arguments, which may be `Tune`."""

    selector: Selector

    name: ClassVar[str]
    accepts: ClassVar[tuple[Kind, ...] | None] = NUMBERS
    on_outcome: ClassVar[OnOutcome] = "refused"
    # Whether any transform of this step can be shared between folds.
    shareable: ClassVar[bool] = False
    # Whether it reads only the columns that it selects, and leaves the rows alone.
    local: ClassVar[bool] = True
    # Whether a new column may take the place of one that the step did not read.
    overwrites: ClassVar[bool] = False
    # Whether a prep on all rows can find a fault that no fold would, even in data with no text.
    checks_all_rows: ClassVar[bool] = False
    # Whether a model's standard errors are too small after it: it adds rows, or uses the outcome.
    flatters: ClassVar[bool] = False
    # The argument whose smaller values give a subset of the columns that a larger one gives.
    nested: ClassVar[str | None] = None

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        """Learn from the training rows. Each transform is applied before the next is learned."""
        for name in names:
            yield self.learn_column(table, name)

    def learn_column(self, table: Table, name: str) -> Transform:
        """Learn from one column, for steps that treat each column alone."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        """The name of the method that adds this step."""
        return f"step_{self.name}"

    def arguments(self) -> dict[str, Any]:
        """The arguments by name."""
        return {item.name: getattr(self, item.name) for item in attrs.fields(type(self))[1:]}

    def with_arguments(self, values: Mapping[str, Any]) -> Self:
        """A copy with other arguments, which are checked."""
        return attrs.evolve(self, **values)

    def marks(self) -> dict[str, str]:
        """The tuning id of each argument that is marked with `tune()`."""
        return {
            name: value.id or name
            for name, value in self.arguments().items()
            if isinstance(value, Tune)
        }

    def terms(self) -> str:
        """The selection as it prints."""
        return repr(self.selector)

    def choose(self, table: Table, context: Context) -> list[str]:
        """The selected columns, once it is certain that the step can take them."""
        return checked(
            self.selector, table, self.accepts, labels=context.check, exempt=context.doomed
        )

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.arguments().items())
        return f"{self.title}({', '.join([self.terms(), *given])})"


class TakesSteps:
    """The base of the mixins that give `Recipe` its `step_` methods."""

    __slots__ = ()

    def _with_step(self, step: Step) -> Self:
        raise NotImplementedError

    def _add(self, kind: type[Step], columns: Selection, *arguments: Any) -> Self:
        try:
            if isinstance(columns, tuple) and not columns:
                raise UsageError("Name its columns, or give a selector such as all_predictors().")
            step = kind(as_selector(columns), *arguments)
        except UsageError as error:
            raise UsageError(f"In step_{kind.name}(): {error}") from None
        return self._with_step(step)


def argument(check: Callable[..., Any], *limits: Any, optional: bool = False, **rule: Any) -> Any:
    """A step's field, checked by `check(name, value, *limits)` as soon as it has a value."""

    def convert(value: Any, field: Any) -> Any:
        if isinstance(value, Tune) or (optional and value is None):
            return value
        return check(field.name, value, *limits, **rule)

    return attrs.field(converter=attrs.Converter(convert, takes_field=True))


def flag() -> Any:
    """A step's field that is True or False."""
    return argument(check_flag)


def text() -> Any:
    """A step's field that is a piece of text."""
    return argument(_check_text)


def checked(
    selector: Selector,
    table: Table,
    accepts: tuple[Kind, ...] | None,
    *,
    labels: bool = False,
    exempt: frozenset[str] = frozenset(),
) -> list[str]:
    """Resolve a selector. Named columns must exist, and all must be of a kind in `accepts`."""
    require_present(table, list(selector.named(excluded=False)))
    spelled = [name for name in selector.named() if name not in table.removed]
    require_present(table, spelled)
    names = selector.select(table)
    if accepts is None:
        return names
    for name, kind in zip(names, table.kinds(names), strict=True):
        if kind not in accepts:
            raise _wrong_type(table, name, accepts, named=isinstance(selector, Names))
        if labels and kind == "categorical" and name not in exempt:
            table.check_labels(name)
    return names


def require_present(table: Table, names: list[str]) -> None:
    """Refuse columns that the table lacks, and say which step removed them if one did."""
    absent = [name for name in names if name not in table.columns]
    for name in absent:
        if name in table.removed:
            by = table.removed[name]
            heirs = [other for other in table.columns if other.startswith(f"{name}_")]
            instead = f"name what it became ({listing(heirs, 3)})" if heirs else "leave it out"
            raise DataError(
                f"Column {name!r} is gone, because {by}() removed it earlier. Move this step "
                f"before {by}(), or {instead}."
            )
    if absent:
        raise DataError(
            f"The recipe has no column {absent[0]!r}.{suggestion(absent[0], table.columns)} At "
            f"this step its columns are {listing(table.columns, 20)}. Name one of those, or add "
            "the column to the recipe's formula."
        )


def observed(table: Table, name: str) -> Floats:
    """The values that a numeric column has, of which there must be some."""
    values = table.floats(name)
    missing = np.isnan(values)
    gaps = np.count_nonzero(missing)
    if gaps == len(values):
        raise nothing_to_learn(name)
    return values.compress(~missing) if gaps else values


def complete_rows(table: Table, names: list[str]) -> Floats:
    """The rows that have all of these numeric columns, of which there must be some."""
    matrix = table.matrix(names)
    incomplete = np.isnan(matrix).any(axis=1)
    if incomplete.all():
        raise DataError(f"No training row has all of {listing(names)}. Impute them first.")
    return matrix[~incomplete] if incomplete.any() else matrix


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Names padded to one width, as in R: `PC1` to `PC9`, but `PC01` to `PC10`."""
    width = len(str(count))
    return tuple([prefix + str(number).zfill(width) for number in range(1, count + 1)])


def nothing_to_learn(name: str) -> DataError:
    """The error for a column that is missing throughout."""
    return DataError(
        f"Column {name!r} is missing in every training row, so nothing can be learned from it. "
        "Remove it first, with step_rm() or step_filter_missing()."
    )


def _wrong_type(table: Table, name: str, accepts: tuple[Kind, ...], *, named: bool) -> DataError:
    kind = table.kind(name)
    if "temporal" in accepts:
        wanted, fix = "dates", f"Parse it first, as in pl.col({name!r}).str.to_date()"
    elif kind in ("temporal", "other"):
        wanted = "numbers" if "numeric" in accepts else "categories"
        fix = "Take plain columns out of it first, with step_date() or step_mutate()"
    elif "numeric" in accepts:
        check_number_text(table.series(name).cast(pl.String))
        wanted, fix = "numbers", f"Make indicators first with step_dummy({name!r})"
    else:
        wanted, fix = "categories", f"Make it a category first with step_factor({name!r})"
    selector = {"numbers": "numeric", "categories": "nominal", "dates": "date"}[wanted]
    other = "leave it out of this step" if named else f"select with all_{selector}_predictors()"
    return DataError(
        f"Column {name!r} has type {table.dtype(name).base_type()}, but this step needs "
        f"{wanted}. {fix}, or {other}."
    )


def _check_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise UsageError(f"`{name}` must be text, not {value!r}.")
    return value
