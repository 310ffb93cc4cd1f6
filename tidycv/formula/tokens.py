"""A formula's text as tokens, and errors that point at a place in it."""

import re
import unicodedata
from typing import NamedTuple

from tidycv.errors import FormulaError

BACKTICK_HINT = "If that is part of a column's name, put the name in backticks: `my column`."

_TOKEN = re.compile(
    r"""(?P<space>\s+)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?(?![\w.]))
    |(?P<name>(?:(?:splines|stats|base)::)?(?:[\w.]|[^\x00-\x7f\s])+)
    |(?P<quoted>`(?:[^`\\]|\\.)*+`)
    |(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    |(?P<mark>%in%|%/%|%%|[<>=!]=|(?!\*\*|&&|\|\||::)[-+*/^:~()<>=!&|,])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", **{mark: mark for mark in "\\`'\""}}
_HINTS = {
    ("**",): "Write a power with ^, inside I(): I(x^2).",
    ("&&", "||"): "Use a single & or |.",
    ("::",): "Write a function's name without its package.",
    ("$", "["): f"Name a column by itself, without its frame. {BACKTICK_HINT}",
    ("`", "'", '"'): "The quote is never closed.",
    tuple("\u2018\u2019\u201c\u201d\u201e\u00b4"): (
        "That is a curly quote, as word processors make. Type a straight one: \" or ' around "
        "text, ` around a column's name."
    ),
    tuple("\u2212\u2013\u2014\u223c\u02dc\uff5e\u00d7"): (
        "That is a typeset sign, as in pasted text. Type a plain -, ~ or * in its place."
    ),
}


class Token(NamedTuple):
    """`kind` is number, name, quoted, string or end, or else the operator or bracket itself."""

    kind: str
    text: str
    start: int


def tokenize(text: str) -> list[Token]:
    """The tokens of a formula, with quotes removed, closed by an `end` token."""
    if broken := re.search("[\ud800-\udfff]", text):
        raise _unreadable(text, broken.start())
    tokens, start = [], 0
    while start < len(text):
        match = _TOKEN.match(text, start)
        if match is None:
            raise _unreadable(text, start)
        kind, found = str(match.lastgroup), match.group()
        if kind == "name":
            _check_name(text, found, start)
        elif kind in ("quoted", "string"):
            found = re.sub(r"\\(.)", lambda pair: _ESCAPES.get(pair[1], pair[0]), found[1:-1])
        if kind != "space":
            tokens.append(Token(found if kind == "mark" else kind, found, start))
        start = match.end()
    return [*tokens, Token("end", "", len(text))]


def error_at(text: str, position: int, problem: str) -> FormulaError:
    """An error that shows the formula around `position`, with a mark under that place."""
    first = max(0, position - 50)
    shown = "".join(c if c.isprintable() else " " for c in text[first : position + 30])
    lead, tail = "..." if first else "", "..." if position + 30 < len(text) else ""
    mark = " " * (len(lead) + position - first) + "^"
    return FormulaError(f"{problem}\n    {lead}{shown}{tail}\n    {mark}")


def _check_name(text: str, name: str, start: int) -> None:
    if not name.isascii():
        for offset, character in enumerate(name):
            if not character.isascii() and unicodedata.category(character)[0] not in "LMN":
                raise _unreadable(text, start + offset)
    if re.match(r"\.?[0-9]", name):
        raise error_at(text, start, f"{name[:60]!r} is not a number. {BACKTICK_HINT}")


def _unreadable(text: str, position: int) -> FormulaError:
    for marks, hint in _HINTS.items():
        for mark in marks:
            if text.startswith(mark, position):
                return error_at(text, position, f"The formula cannot be read at {mark!r}. {hint}")
    problem = f"The formula cannot be read at {text[position]!r}. {BACKTICK_HINT}"
    return error_at(text, position, problem)
