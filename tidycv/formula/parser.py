"""A precedence parser for R's formula grammar. Nothing is evaluated as Python."""

from tidycv.errors import FormulaError
from tidycv.formula.signatures import check_function, match_arguments
from tidycv.formula.syntax import (
    KEYWORDS,
    Call,
    Chain,
    Constant,
    Dot,
    Node,
    name_node,
    number_text,
    operator_text,
    quote,
)
from tidycv.formula.tokens import BACKTICK_HINT, Token, error_at, tokenize
from tidycv.limits import FORMULA_LENGTH, FORMULA_NESTING, check_limit

_COMPARISON, _POWER = 4, 10
_INFIX = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _COMPARISON),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/"), 6),
    **dict.fromkeys(("%in%", "%%", "%/%"), 7),
    ":": 8,
    "^": _POWER,
}
_PREFIX = {"!": 3, "+": 9, "-": 9}
_SHAPE = "A formula reads like 'outcome ~ a + b'."
_MISPLACED = {
    "~": "A formula has only one ~.",
    ")": "This bracket closes nothing.",
    ",": "Join terms with +, not with a comma.",
    "=": f"To compare two values, write ==. {_SHAPE}",
}


def parse_sides(text: str) -> tuple[Node | None, Node]:
    """The trees on the left and the right of the `~`."""
    fix = "Use . to stand for all other columns."
    check_limit("The formula's length", len(text), FORMULA_LENGTH, fix)
    return _Parser(text).sides()


def _check_depth(depth: int) -> int:
    check_limit("The formula's nesting", depth, FORMULA_NESTING, "Compute the column beforehand.")
    return depth


def _depth_above(children: list[Node]) -> int:
    return _check_depth(1 + max(child.depth for child in children))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.waiting = tokenize(text)[::-1]

    @property
    def next(self) -> Token:
        return self.waiting[-1]

    def sides(self) -> tuple[Node | None, Node]:
        if not any(token.kind == "~" for token in self.waiting):
            raise error_at(self.text, len(self.text), f"The formula has no ~. {_SHAPE}")
        left = None if self.next.kind == "~" else self.expression(0, 0)
        self.expect("~")
        right = self.expression(0, 0)
        self.expect("end")
        return left, right

    def expect(self, kind: str) -> None:
        token = self.waiting.pop()
        if token.kind == kind:
            return
        if token.kind == "end":
            problem = "A bracket is never closed. Add a )."
        else:
            problem = _MISPLACED.get(token.kind) or (
                f"An operator such as + is missing before {token.text[:60]!r}. {BACKTICK_HINT}"
            )
        raise error_at(self.text, token.start, problem)

    def expression(self, floor: int, depth: int) -> Node:
        """Read on for as long as the operators bind tighter than `floor`."""
        node = self.operand(_check_depth(depth))
        while (level := _INFIX.get(self.next.kind, 0)) > floor:
            operands, operators, pieces = [node], list[str](), [node.text]
            while _INFIX.get(self.next.kind) == level:
                token = self.waiting.pop()
                if operators and level == _COMPARISON:
                    problem = "Comparisons cannot be chained. Write I(1 < x & x < 5)."
                    raise error_at(self.text, token.start, problem)
                # Powers group from the right.
                operands.append(self.expression(level - (level == _POWER), depth + 1))
                operators.append(token.kind)
                pieces += [operator_text(token.kind), operands[-1].text]
            node = Chain(
                "".join(pieces),
                tuple(operators),
                children=tuple(operands),
                depth=_depth_above(operands),
            )
        return node

    def operand(self, depth: int) -> Node:
        token = self.waiting.pop()
        kind, text = token.kind, token.text
        if kind == "number":
            value = float(text.removesuffix("L"))
            return Constant(number_text(value), value)
        if kind == "string":
            return Constant(quote(text, '"'), text)
        if kind == "name" and self.next.kind == "(":
            return self.call(token, depth)
        if kind == "name" and text in KEYWORDS:
            return Constant(text, KEYWORDS[text])
        if kind in ("name", "quoted"):
            return Dot(".") if (kind, text) == ("name", ".") else name_node(text)
        if kind == "(" or kind in _PREFIX:
            inner = self.expression(_PREFIX.get(kind, 0), depth + 1)
            if kind == "(":
                self.expect(")")
            text += inner.text + (")" if kind == "(" else "")
            return Call(text, kind, children=(inner,), depth=_depth_above([inner]))
        place = "at the end of the formula" if kind == "end" else f"before {text!r}"
        raise error_at(self.text, token.start, f"A column or a value is missing {place}. {_SHAPE}")

    def call(self, name: Token, depth: int) -> Call:
        function = name.text.rpartition("::")[2]
        try:
            check_function(function)
        except FormulaError as error:
            raise error_at(self.text, name.start, str(error)) from None
        keywords: list[str | None] = []
        arguments: list[Node] = []
        self.expect("(")
        while self.next.kind != ")" if not arguments else self.next.kind == ",":
            if arguments:
                self.expect(",")
            keywords.append(self.keyword())
            arguments.append(self.expression(0, depth + 1))
        self.expect(")")
        try:
            parameters = match_arguments(function, keywords)
        except FormulaError as error:
            raise error_at(self.text, name.start, str(error)) from None
        inside = ", ".join(
            f"{keyword} = {argument.text}" if keyword else argument.text
            for keyword, argument in zip(keywords, arguments, strict=True)
        )
        return Call(
            f"{name.text}({inside})",
            function,
            parameters,
            children=tuple(arguments),
            depth=_depth_above(arguments),
        )

    def keyword(self) -> str | None:
        if self.next.kind != "name" or self.waiting[-2].kind != "=":
            return None
        keyword = self.waiting.pop().text
        self.expect("=")
        return keyword
