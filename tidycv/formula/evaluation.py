"""The value of a formula's variable on some rows."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.errors import FormulaError, TidycvError, counted
from tidycv.formula import operators
from tidycv.formula.signatures import SUMMARIES
from tidycv.formula.syntax import DEFAULT_NAMES, Call, Chain, Constant, Name, Node, shorten
from tidycv.formula.transforms import Options, Transform, learn_transform, transform_input
from tidycv.formula.values import Rows, Value, finite, missing_rows, rows_of
from tidycv.frames import is_missing
from tidycv.limits import DUMMY_COLUMNS, check_limit
from tidycv.notes import note

_TRANSFORMS = frozenset({
    "scale", "poly", "ns", "bs", "cut", "factor", "as.factor", "relevel", "quantile", *SUMMARIES,
})  # fmt: skip


@frozen(eq=False)
class Evaluator:
    """Evaluates on `columns`. A transform that is not yet in `learned` is learned and put there."""

    columns: Mapping[str, pl.Series]
    learned: dict[str, Transform]

    def variable(self, node: Node) -> Rows:
        """One value for each row. Infinity is an error, and a value made missing gets a note."""
        if isinstance(node, Name) and node.name in self.columns:
            return self.columns[node.name]
        try:
            with np.errstate(all="ignore"):
                value = rows_of(self._value(node))
            if isinstance(value, np.ndarray):
                finite(value)
        except TidycvError as error:
            raise type(error)(f"In {shorten(node.text)}: {error}") from None
        self._note_lost_rows(node, value)
        return value

    def _note_lost_rows(self, node: Node, value: Rows) -> None:
        lost = missing_rows(value)
        if not lost.any():
            return
        for name in {part.name for part in node.walk() if isinstance(part, Name)}:
            if name in self.columns:
                lost = lost & ~is_missing(self.columns[name])
        if lost.any():
            note(
                "made-missing",
                f"{shorten(node.text)} has no value in {counted(int(lost.sum()), 'row')} where "
                "the data has one, as with the log of a negative number or a value outside the "
                "breaks or levels. Those rows count as missing.",
            )

    def _value(self, node: Node) -> Value:
        if isinstance(node, Name):
            known = node.name in self.columns
            return self.columns[node.name] if known else (DEFAULT_NAMES[node.name],)
        if isinstance(node, Constant):
            return (node.value,)
        if isinstance(node, Call):
            return self._call(node)
        if not isinstance(node, Chain):
            raise FormulaError("the dot stands for many columns, so it cannot be used here.")
        value = self._value(node.children[0])
        for operator, operand in zip(node.operators, node.children[1:], strict=True):
            value = operators.infix(operator, value, self._value(operand))
        return value

    def _call(self, node: Call) -> Value:
        function, values = node.function, [self._value(child) for child in node.children]
        named = dict(zip(node.parameters, values, strict=False))
        if function in _TRANSFORMS:
            x = transform_input(function, named.pop("x"))
            if node.text not in self.learned:
                self.learned[node.text] = learn_transform(function, x, Options(named))
            return self.learned[node.text].apply(x)
        match function:
            case "(" | "I":
                return values[0]
            case "c":
                return _concatenate(values)
            case "log":
                return operators.logarithm(named["x"], named.get("base"))
            case "round":
                digits = check_count("digits", Options(named).single("digits", 0), -15)
                return operators.rounded(named["x"], digits)
            case "pmin" | "pmax":
                return operators.extreme(function, values)
            case "ifelse":
                return operators.if_else(named["test"], named["yes"], named["no"])
            case "seq":
                return operators.sequence(named["from"], named["to"], named.get("by"))
            case "is.na":
                return pl.Series(missing_rows(rows_of(values[0])))
            case "offset":
                raise FormulaError("offset() must be a term by itself, on the right of the ~.")
            case "cbind":
                raise FormulaError("cbind() must be the whole outcome, on the left of the ~.")
        return operators.unary(function, values[0])


def _concatenate(values: list[Value]) -> Value:
    lists = [value for value in values if isinstance(value, tuple)]
    if len(lists) < len(values):
        raise FormulaError("c() lists constants, and cannot hold a column. Join columns with +.")
    check_limit("the length of a list", sum(map(len, lists)), DUMMY_COLUMNS, "List fewer values.")
    return tuple(item for value in lists for item in value)
