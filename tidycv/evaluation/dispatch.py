"""Carrying out many independent pieces of work."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tidycv.evaluation.control import Control

Common = TypeVar("Common")
Item = TypeVar("Item")
Result = TypeVar("Result")


def dispatch(
    work: Callable[[Common, Item], Result],
    common: Common,
    items: Sequence[Item],
    control: Control,
    *,
    releases_gil: bool,
    label: str,
) -> Iterator[Result]:
    """Yield `work(common, item)` for each item, in any order. `work` is a module's function."""
    for item in items:
        yield work(common, item)
