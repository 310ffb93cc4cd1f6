"""Write the reference pages from the docstrings of every public name."""

import inspect
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tidycv
from sitetools.docstrings import describe, signature, summary
from sitetools.topics import PLUMBING, TOPICS

_INTRODUCTION = (
    "Every public name, by topic. The examples assume `import tidycv as tc`, and run as tests."
)


def write_reference(folder: Path) -> None:
    """One page for each topic, and an index of them all."""
    pages: dict[str, dict[str, Any]] = {page: {} for page in TOPICS}
    for name, item in sorted(_public().items(), key=lambda pair: _depth(pair[1])):
        pages[_page_of(item)][name] = item
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    index = [_INTRODUCTION]
    for order, (page, items) in enumerate(pages.items(), start=1):
        title = TOPICS[page][0]
        entries = [block for name, item in items.items() for block in _entry(name, item)]
        _write(folder / f"{page}.qmd", title, order, entries)
        rows = [
            f"| [`{name}`]({page}.qmd#{name}) | {summary(item)} |" for name, item in items.items()
        ]
        table = "\n".join(["| Name | Purpose |", f"|{'-' * 35}|{'-' * 65}|", *rows])
        index += [f"## {title}", table]
    _write(folder / "index.qmd", "All names", 0, index)


def _public() -> dict[str, Any]:
    """`tidycv.__all__`, with the names of a public module in place of the module."""
    found: dict[str, Any] = {}
    for name in tidycv.__all__:
        item = getattr(tidycv, name)
        if inspect.ismodule(item):
            found |= {f"{name}.{inner}": getattr(item, inner) for inner in item.__all__}
        else:
            found[name] = item
    return found


def _depth(item: Any) -> int:
    """Functions come first, then classes, each after those that it inherits from."""
    return sum(base.__name__ in tidycv.__all__ for base in getattr(item, "__mro__", ()))


def _page_of(item: Any) -> str:
    if inspect.isclass(item) and issubclass(item, Exception):
        return "errors"
    if inspect.isfunction(item) and item.__name__.startswith("plot_"):
        return "plots"
    matches = [
        (len(module), page)
        for page, (_, modules) in TOPICS.items()
        for module in modules
        if f"{item.__module__}.".startswith(f"tidycv.{module}.")
    ]
    if not matches:
        sys.exit(f"No reference page holds {item.__module__}. Add it to sitetools/topics.py.")
    return max(matches)[1]


def _entry(name: str, item: Any) -> Iterator[str]:
    if not inspect.getdoc(item):
        sys.exit(f"tidycv.{name} has no docstring, so the reference cannot describe it.")
    yield f"## {name} {{#{name}}}"
    if not inspect.isclass(item):
        yield from (signature(f"tc.{name}", item), describe(item))
        return
    yield describe(item)
    parent = next((base for base in item.__mro__[1:] if base.__name__ in tidycv.__all__), None)
    if parent:
        link = f"{_page_of(parent)}.qmd#{parent.__name__}"
        yield f"It inherits from [`{parent.__name__}`]({link})."
    for member, value in _members(item, parent):
        yield f"### {member} {{#{name}.{member}}}"
        if not isinstance(value, property):
            yield signature(f"{name}.{member}", value)
        yield describe(value)


def _members(owner: type, parent: type | None) -> Iterator[tuple[str, Any]]:
    """A class's methods and properties, less plumbing and what its public parent documents."""
    hidden = PLUMBING.get(owner.__name__, "").split()
    for name, value in inspect.getmembers(owner):
        is_own = name[0] != "_" and name not in hidden and value != getattr(parent, name, None)
        function = value.fget if isinstance(value, property) else value
        if is_own and inspect.isfunction(function) and function.__module__.startswith("tidycv"):
            yield name, value


def _write(path: Path, title: str, order: int, blocks: list[str]) -> None:
    header = f"---\ntitle: {title}\norder: {order}\nbody-classes: reference\n---"
    path.write_text("\n\n".join([header, *blocks]) + "\n", encoding="utf-8")
