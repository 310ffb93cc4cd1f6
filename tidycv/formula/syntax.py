"""A formula as a tree. Each node's `text` is what R prints for it, and serves as its identity."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping

from attrs import field, frozen

Scalar = float | str | bool

KEYWORDS: dict[str, Scalar] = {"TRUE": True, "FALSE": False, "Inf": math.inf, "NA": math.nan}
# These are constants only where no column has the name.
DEFAULT_NAMES: dict[str, Scalar] = {
    "T": True, "F": False, "True": True, "False": False, "pi": math.pi,
}  # fmt: skip

_RESERVED = frozenset({
    *KEYWORDS, "NULL", "NaN", "if", "else", "repeat", "while", "function", "for", "in", "next",
    "break", ".",
})  # fmt: skip
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_ESCAPED = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})


@frozen(eq=False)
class Node:
    """A piece of a formula."""

    text: str
    children: tuple[Node, ...] = field(default=(), kw_only=True, repr=False)
    depth: int = field(default=0, kw_only=True, repr=False)

    def walk(self) -> Iterator[Node]:
        """This node and all below it, from left to right."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))


@frozen(eq=False)
class Dot(Node):
    """Every column that the outcome does not use."""


@frozen(eq=False)
class Name(Node):
    """A column."""

    name: str


@frozen(eq=False)
class Constant(Node):
    """A number, a quoted text, TRUE or FALSE."""

    value: Scalar


@frozen(eq=False)
class Call(Node):
    """A function, a prefix operator or `(`. `parameters` names each child, if it has a name."""

    function: str
    parameters: tuple[str, ...] = ()

    @property
    def arguments(self) -> Mapping[str, Node]:
        """The arguments by parameter."""
        return dict(zip(self.parameters, self.children, strict=False))


@frozen(eq=False)
class Chain(Node):
    """Operands joined by operators of one precedence. Flat, so a long sum needs no recursion."""

    operators: tuple[str, ...]


def unwrap(node: Node, *functions: str) -> Node:
    """What stands inside any brackets, and inside any calls to these functions."""
    while isinstance(node, Call) and node.function in ("(", *functions):
        node = node.children[0]
    return node


def name_node(name: str) -> Name:
    """The node for a column, in backticks where R would use them."""
    plain = _SYNTACTIC.fullmatch(name) and name not in _RESERVED
    return Name(name if plain else quote(name, "`"), name)


def variable_name(node: Node) -> str:
    """A bare column's own name, without backticks, or else the variable as R prints it."""
    return node.name if isinstance(node, Name) else node.text


def quote(text: str, mark: str) -> str:
    """Text between quotation marks, escaped as R does."""
    return mark + text.translate(_ESCAPED).replace(mark, "\\" + mark) + mark


def number_text(value: float) -> str:
    """A number as R prints it: 15 digits at most, with an exponent only if that is shorter."""
    if math.isinf(value):
        return "Inf"
    mantissa, exponent = f"{value:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{value:.{decimals}f}", f"{mantissa}e{exponent}", key=len)


def operator_text(operator: str) -> str:
    """An infix operator with R's spacing."""
    return operator if operator in ("/", "^", ":", "%%", "%/%") else f" {operator} "


def shorten(text: str) -> str:
    """A piece of a formula, cut to fit in a message."""
    return text if len(text) <= 80 else f"{text[:77]}..."
