"""A parsed formula, and its expansion against the columns of a frame."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import polars as pl
from attrs import field, frozen

from tidycv.arguments import check_type
from tidycv.errors import FormulaError
from tidycv.formula.expansion import expand_terms
from tidycv.formula.layout import Term
from tidycv.formula.outcome import Outcome
from tidycv.formula.parser import parse_sides
from tidycv.formula.syntax import DEFAULT_NAMES, Call, Chain, Dot, Name, Node, shorten, unwrap
from tidycv.formula.terms import Terms
from tidycv.frames import Kind, kind_of, require_columns
from tidycv.notes import Note, collecting, note, report

Schema = Mapping[str, Kind]

_CONVERSIONS = ("factor", "as.factor", "as.numeric")


@frozen
class Formula:
    """A formula that has been read, but not yet matched to any data."""

    text: str
    _left: Node | None = field(eq=False, repr=False)
    _right: Node = field(eq=False, repr=False)

    @property
    def has_outcome(self) -> bool:
        """Whether anything stands before the `~`."""
        return self._left is not None

    @property
    def is_plain(self) -> bool:
        """Whether it only lists columns: bare names, `.`, `+` and `-`, or a lone `1` for none."""
        listed = self._right.text == "1" or all(map(_only_lists, self._right.walk()))
        return listed and (self._left is None or isinstance(self._left, Name))

    def expand(self, schema: Mapping[str, pl.DataType], not_in_dot: Collection[str] = ()) -> Terms:
        """The terms that the formula has for a frame with these columns."""
        kinds = tuple(map(kind_of, schema.values()))
        terms, notes = _expanded(self, tuple(schema), kinds, tuple(not_in_dot))
        report(notes)
        return terms

    def _expand(self, schema: Schema, not_in_dot: Collection[str]) -> Terms:
        outcome = None
        if self._left is not None:
            outcome = Outcome.of(self._left, _columns([self._left], schema))
        taken = outcome.columns if outcome else ()
        dot = [name for name in schema if name not in taken and name not in not_in_dot]
        nodes, terms, intercept = expand_terms(self._right, dot)
        # Subtracted columns are checked too: a misspelt one would otherwise stay in the model.
        require_columns(schema, [*taken, *_columns(nodes, schema)], "The formula")
        terms, offsets = _split_offsets(nodes, _without_outcome(nodes, terms, self._left))
        used = sorted({at for term in terms for at in term})
        variables = [nodes[at] for at in used]
        predictors = _columns([*variables, *offsets], schema)
        _check_variables([*variables, *offsets], schema)
        if len(taken) == 1 and taken[0] in predictors:
            raise FormulaError(
                f"The outcome's column {taken[0]!r} is also used on the right of the ~, which "
                "would give the answer away. Take it out of the predictors."
            )
        position = {at: new for new, at in enumerate(used)}
        computed = [outcome.fixed] if outcome and not isinstance(outcome.fixed, Name) else []
        return Terms(
            labels=tuple(":".join([nodes[at].text for at in term]) for term in terms),
            intercept=intercept,
            predictor_columns=predictors,
            label_columns=_label_columns([*variables, *offsets], schema),
            numeric_columns=frozenset(name for name in predictors if schema[name] == "numeric"),
            variables=tuple(variables),
            members=tuple(tuple([position[at] for at in term]) for term in terms),
            offsets=tuple(offsets),
            outcome=outcome,
            outcome_labels=_label_columns(computed, schema),
        )


def parse_formula(text: str) -> Formula:
    """Read a formula in R's notation.

    Examples
    --------
    >>> import polars as pl
    >>> schema = {"y": pl.Float64(), "age": pl.Int64(), "sex": pl.String()}
    >>> parse_formula("log(y) ~ sex * I((age-50)^2)").expand(schema).labels
    ('sex', 'I((age - 50)^2)', 'sex:I((age - 50)^2)')
    """
    return _parse(check_type("formula", text, str, "text such as 'y ~ a + b'"))


@lru_cache(maxsize=256)
def _parse(text: str) -> Formula:
    return Formula(text, *parse_sides(text))


@lru_cache(maxsize=16)
def _expanded(
    formula: Formula, names: tuple[str, ...], kinds: tuple[Kind, ...], not_in_dot: tuple[str, ...]
) -> tuple[Terms, list[Note]]:
    """Simulations and nested runs expand one formula for thousands of like frames."""
    with collecting() as notes:
        return formula._expand(dict(zip(names, kinds, strict=True)), not_in_dot), notes


def _only_lists(node: Node) -> bool:
    if isinstance(node, Chain):
        return node.operators[0] in ("+", "-")
    return (
        node.function in ("(", "+", "-") if isinstance(node, Call) else isinstance(node, Name | Dot)
    )


def _columns(nodes: Iterable[Node], schema: Schema) -> tuple[str, ...]:
    """The columns that these variables name. A name that stands alone is never a constant."""
    names: dict[str, None] = {}
    for node in nodes:
        if isinstance(node, Name):
            names[node.name] = None
            continue
        for part in node.walk():
            if isinstance(part, Dot):
                raise FormulaError(
                    f"In {shorten(node.text)}, the dot has no meaning. It stands for all other "
                    "columns only as a term on the right of the ~. Name the column."
                )
            if isinstance(part, Name) and (part.name in schema or part.name not in DEFAULT_NAMES):
                names[part.name] = None
    return tuple(names)


def _label_columns(nodes: Iterable[Node], schema: Schema) -> tuple[str, ...]:
    """The text columns that are read as they stand, and not through `factor()` or the like."""
    names: dict[str, None] = {}
    for node in nodes:
        if not isinstance(node, Name):
            declares = isinstance(node, Call) and node.function in _CONVERSIONS
            read = [c for c in node.children if not (declares and isinstance(unwrap(c), Name))]
            names.update(dict.fromkeys(_label_columns(read, schema)))
        elif node.name in schema and schema[node.name] == "categorical":
            names[node.name] = None
    return tuple(names)


def _check_variables(variables: Iterable[Node], schema: Schema) -> None:
    for node in variables:
        if not isinstance(node, Name) and not _columns([node], schema):
            raise FormulaError(
                f"{shorten(node.text)} uses no column, so it cannot be a term. Write a column's "
                'name without quotes, and a test inside I(), as in I(x %in% c("a", "b")).'
            )


def _without_outcome(nodes: list[Node], terms: list[Term], left: Node | None) -> list[Term]:
    if left is None:
        return terms
    kept = [term for term in terms if len(term) > 1 or nodes[term[0]].text != left.text]
    if len(kept) < len(terms):
        message = (
            f"The outcome {shorten(left.text)} was also listed as a predictor, and was dropped."
        )
        note("outcome-as-predictor", message)
    return kept


def _split_offsets(nodes: list[Node], terms: list[Term]) -> tuple[list[Term], list[Node]]:
    marked = {
        at for at, node in enumerate(nodes) if isinstance(node, Call) and node.function == "offset"
    }
    offsets = [term for term in terms if not marked.isdisjoint(term)]
    if any(len(term) > 1 for term in offsets):
        raise FormulaError("An offset() cannot be part of an interaction. Add it with +.")
    kept = [term for term in terms if marked.isdisjoint(term)]
    return kept, [nodes[term[0]].children[0] for term in offsets]
