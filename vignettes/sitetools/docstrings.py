"""Signatures and numpy-style docstrings, as Markdown."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_LISTS_OF_TERMS = {"Parameters", "Attributes", "Returns", "Raises"}
_LINE_WIDTH = 88


def signature(name: str, function: Callable[..., Any]) -> str:
    """A call as users type it: arguments and defaults, without `self` and annotations."""
    parts: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in parts):
            parts.append("*")
        if parameter.name != "self":
            parts.append(_argument(parameter))
    call = f"{name}({', '.join(parts)})"
    if len(call) > _LINE_WIDTH:
        call = "\n".join([f"{name}(", *(f"    {part}," for part in parts), ")"])
    return _code(call)


def summary(item: object) -> str:
    """The first paragraph of a docstring, on one line."""
    return _prose(" ".join((inspect.getdoc(item) or "").split("\n\n")[0].split()))


def describe(item: object) -> str:
    """A whole docstring."""
    opening, *sections = _HEADING.split(inspect.getdoc(item) or "")
    blocks = [_prose(opening)]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        blocks += [f"**{heading}**", _terms(body) if heading in _LISTS_OF_TERMS else _mixed(body)]
    return "\n\n".join(blocks)


def _argument(parameter: inspect.Parameter) -> str:
    bare = parameter.replace(annotation=parameter.empty, default=parameter.empty)
    if parameter.default is parameter.empty:
        return str(bare)
    return f"{bare}={getattr(parameter.default, '__name__', None) or repr(parameter.default)}"


def _terms(body: str) -> str:
    """Unindented names, each with its indented meaning, as a definition list."""
    entries = []
    for entry in re.split(r"\n(?=\S)", body.strip()):
        term, _, meaning = entry.partition("\n")
        text = textwrap.indent(_prose(textwrap.dedent(meaning)), "    ")
        entries.append(f"`{term}`\n:{text[1:]}" if text else _prose(term))
    return "\n\n".join(entries)


def _mixed(body: str) -> str:
    """Paragraphs, of which those that start with a prompt are code."""
    paragraphs = body.strip().split("\n\n")
    return "\n\n".join(
        _code(text.replace("<BLANKLINE>", "")) if text.startswith(">>>") else _prose(text)
        for text in paragraphs
    )


def _prose(text: str) -> str:
    """Escape what Pandoc would read as mathematics, a tag or a citation, outside code spans."""
    pieces = re.split(r"(``.+?``|`[^`]+`)", text.strip())
    pieces[::2] = [re.sub(r"([$^~<@])", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def _code(text: str) -> str:
    return f"```python\n{text}\n```"
