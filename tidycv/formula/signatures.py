"""The functions that a formula may call, and the matching of their arguments."""

from collections.abc import Sequence

from tidycv.errors import FormulaError, listing, suggestion
from tidycv.formula.syntax import Call, Node

ELEMENTWISE = (
    "sqrt", "exp", "expm1", "log2", "log10", "log1p", "abs", "sign", "floor", "ceiling", "sin",
    "cos", "tan", "asin", "acos", "atan", "trunc", "as.integer",
)  # fmt: skip
SUMMARIES = ("mean", "median", "sd", "min", "max")

# How many parameters are required, then all of them in R's order. With none, any number pass.
_SIGNATURES: dict[str, tuple[int, tuple[str, ...]]] = {
    **dict.fromkeys((*ELEMENTWISE, "I", "offset", "as.factor", "as.numeric", "is.na"), (1, ("x",))),
    **dict.fromkeys(SUMMARIES, (1, ("x", "na.rm"))),
    **dict.fromkeys(("c", "pmin", "pmax"), (1, ())),
    "log": (1, ("x", "base")),
    "round": (1, ("x", "digits")),
    "ifelse": (3, ("test", "yes", "no")),
    "seq": (2, ("from", "to", "by")),
    "quantile": (1, ("x", "probs", "na.rm")),
    "scale": (1, ("x", "center", "scale")),
    "poly": (1, ("x", "degree", "raw")),
    "ns": (1, ("x", "df", "knots", "intercept", "Boundary.knots")),
    "bs": (1, ("x", "df", "knots", "degree", "intercept", "Boundary.knots")),
    "cut": (2, ("x", "breaks", "labels", "include.lowest", "right", "dig.lab")),
    "factor": (1, ("x", "levels", "labels")),
    "relevel": (2, ("x", "ref")),
    "cbind": (2, ("successes", "failures")),
}
# R reads further unnamed arguments of these as more data.
_MOST_UNNAMED = {**dict.fromkeys(SUMMARIES, 1), "poly": 2}
_SEVERAL_COLUMNS = {
    "min": " For each row's own, use pmin().",
    "max": " For each row's own, use pmax().",
    "poly": " Name `raw`. For two columns, write poly(a, 2) + poly(b, 2) + a:b.",
}
_OTHER_SPELLINGS = {
    "C": "factor(x)", "Q": "backticks, as in `my column`", "ln": "log(x)", "s": "ns(x, df = 4)",
    "cr": "ns(x, df = 4)", "rcs": "ns(x, df = 4)", "center": "scale(x, scale = FALSE)",
    "standardize": "scale(x)", "ordered": "factor(x, levels = ...)", "interaction": "a:b",
    "pow": "I(x^2)", "power": "I(x^2)", "as.character": "factor(x)",
}  # fmt: skip


def check_function(function: str) -> None:
    """Refuse a function that formulas do not have."""
    if function in _SIGNATURES:
        return
    bare = function.removeprefix("np.").removeprefix("numpy.").removeprefix("math.")
    other = f"{bare}(x)" if bare in _SIGNATURES else _OTHER_SPELLINGS.get(bare)
    hint = f" Use {other}." if other else suggestion(function, _SIGNATURES)
    raise FormulaError(
        f"A formula cannot call {function[:60]}().{hint} It can call "
        f"{', '.join(sorted(_SIGNATURES, key=str.lower))}. For anything else, add a column to "
        "the data first. A column whose name has brackets goes in backticks."
    )


def match_arguments(function: str, keywords: Sequence[str | None]) -> tuple[str, ...]:
    """The parameter that each argument fills: by name or its unique start, then by position."""
    required, parameters = _SIGNATURES[function]
    named = {
        place: _parameter(function, keyword, parameters)
        for place, keyword in enumerate(keywords)
        if keyword is not None
    }
    if not parameters:
        if not keywords:
            raise FormulaError(f"{function}() needs at least one value.")
        return ()
    by_position = parameters[: _MOST_UNNAMED.get(function)]
    free = [name for name in by_position if name not in named.values()]
    if len(keywords) - len(named) > len(free) or len(set(named.values())) < len(named):
        hint = _SEVERAL_COLUMNS.get(function, "")
        raise FormulaError(
            f"{function}() has too many arguments. It takes {listing(parameters)}, each once.{hint}"
        )
    matched = tuple(named.get(place) or free.pop(0) for place in range(len(keywords)))
    absent = [name for name in parameters[:required] if name not in matched]
    if absent:
        raise FormulaError(f"{function}() needs a value for {listing(absent)}.")
    return matched


def learns(node: Node) -> bool:
    """Whether this node itself, apart from its arguments, depends on the training rows."""
    if not isinstance(node, Call):
        return False
    arguments = node.arguments
    if node.function == "poly":
        return "raw" not in arguments or arguments["raw"].text not in ("TRUE", "T", "True")
    if node.function == "cut":
        breaks = arguments["breaks"]
        listed = isinstance(breaks, Call) and breaks.function in ("c", "seq")
        return not (listed and len(breaks.children) > 1)
    return node.function in ("scale", "ns", "bs", "quantile", *SUMMARIES)


def learns_anywhere(node: Node) -> bool:
    """Whether the value of this node for one row depends on the training rows."""
    return any(map(learns, node.walk()))


def _parameter(function: str, keyword: str, parameters: tuple[str, ...]) -> str:
    if keyword in parameters:
        return keyword
    start = keyword.replace("_", ".").lower()
    matches = [name for name in parameters if name.lower().startswith(start)]
    if len(matches) != 1:
        takes = listing(parameters) if parameters else "only unnamed values"
        raise FormulaError(
            f"{function}() has no argument {keyword[:60]!r}. It takes {takes}. "
            "To compare two values, write ==."
        )
    return matches[0]
