"""The algebra of terms: what `+ - * : / ^ %in% .` make of a formula's right side."""

from collections.abc import Iterable, Sequence

from tidycv.errors import FormulaError
from tidycv.formula.syntax import Call, Chain, Constant, Dot, Node, name_node, shorten, unwrap
from tidycv.limits import FORMULA_STEPS, FORMULA_TERMS, check_limit
from tidycv.notes import note

# A term is a set of positions in the list of variables. A dict serves as an ordered set of them.
_Term = frozenset[int]
_TermSet = dict[_Term, None]

_OPERATORS = frozenset({"+", "-", "*", ":", "/", "^", "%in%"})
_FEWER = "Use fewer columns, or interactions of a lower order."


def expand_terms(
    right: Node, others: Sequence[str]
) -> tuple[list[Node], list[tuple[int, ...]], bool]:
    """The variables, the terms in R's order, and whether there is an intercept.

    `others` are the columns that `.` stands for.
    """
    expansion = _Expansion(others)
    terms = sorted(expansion.terms(right, adding=True), key=len)
    return expansion.variables, [tuple(sorted(term)) for term in terms], expansion.intercept


class _Expansion:
    def __init__(self, others: Sequence[str]) -> None:
        self.others = others
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.intercept = True
        self.steps = 0

    def terms(self, node: Node, adding: bool) -> _TermSet:
        if isinstance(node, Dot):
            self.spend(10 * len(self.others))
            return self.checked({self.variable(name_node(name)): None for name in self.others})
        if isinstance(node, Constant):
            if node.text not in ("0", "1"):
                raise _not_a_term(node)
            self.intercept = (node.text == "1") == adding
            return {}
        if isinstance(node, Call) and node.function in ("(", "+", "-"):
            removing = node.function == "-"
            inner = self.terms(node.children[0], adding != removing)
            return {} if removing else inner
        if isinstance(node, Chain) and node.operators[0] == "|":
            raise FormulaError(
                f"{shorten(node.text)} looks like a random effect, which tidycv does not fit. "
                "To keep groups together in resampling use group_vfold_cv(). For a logical or, "
                "write I(a | b)."
            )
        if isinstance(node, Chain) and _OPERATORS.issuperset(node.operators):
            return self.chain(node, adding)
        return {self.variable(node): None}

    def variable(self, node: Node) -> _Term:
        position = self.positions.setdefault(node.text, len(self.variables))
        if position == len(self.variables):
            self.variables.append(node)
        return frozenset((position,))

    def chain(self, node: Chain, adding: bool) -> _TermSet:
        left = self.terms(node.children[0], adding)
        for operator, operand in zip(node.operators, node.children[1:], strict=True):
            if operator == "^":
                return self.power(node, left)
            right = self.terms(operand, adding != (operator == "-"))
            if operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == "+":
                left.update(right)
            elif not left or not right:
                raise FormulaError(
                    f"In {shorten(node.text)}, {operator} needs a column on each side. "
                    "For arithmetic, write it inside I()."
                )
            elif operator == ":":
                left = self.cross(left, right)
            elif operator == "%in%":
                left = self.cross(left, _merged(right))
            elif operator == "/":
                left.update(self.cross(_merged(left), right))
            else:
                left.update(right | self.cross(left, right))
            self.checked(left)
        return left

    def power(self, node: Chain, base: _TermSet) -> _TermSet:
        exponent = unwrap(node.children[1])
        if not exponent.text.isdigit() or not isinstance(exponent, Constant) or not exponent.value:
            raise FormulaError(
                f"In {shorten(node.text)}, ^ gives the order of interactions, so it needs a whole "
                "number of at least 1. For a power, write it inside I()."
            )
        if len(base) == 1:
            note(
                "formula-power",
                f"{shorten(node.text)} is the same as {shorten(node.children[0].text)}, since ^ "
                f"makes interactions in a formula. For a power, write I({shorten(node.text)}).",
            )
        result = base
        for _ in range(min(int(exponent.value), len(base)) - 1):
            result = self.cross(base, result)
        return result

    def cross(self, left: _TermSet, right: _TermSet) -> _TermSet:
        result: _TermSet = {}
        size = sum(map(len, right))
        for first in left:
            self.spend(size + len(first) * len(right))
            result.update(dict.fromkeys(first | second for second in right))
            self.checked(result)
        return result

    def spend(self, steps: int) -> None:
        self.steps += steps
        check_limit("The steps taken to expand the formula", self.steps, FORMULA_STEPS, _FEWER)

    @staticmethod
    def checked(terms: _TermSet) -> _TermSet:
        check_limit("The formula's terms", len(terms), FORMULA_TERMS, _FEWER)
        return terms


def _merged(terms: Iterable[_Term]) -> _TermSet:
    return {frozenset[int]().union(*terms): None}


def _not_a_term(node: Constant) -> FormulaError:
    if isinstance(node.value, str):
        fix = f"Name a column without quotes, or in backticks: `{shorten(node.value)}`."
    else:
        fix = "Write arithmetic inside I(), as in I(x / 2), and such a column's name in backticks."
    return FormulaError(f"{shorten(node.text)} cannot be a term. {fix}")
