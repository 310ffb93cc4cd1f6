"""The errors and the warning that tidycv raises, and the wording they share."""

import difflib
from collections.abc import Iterable


class TidycvError(Exception):
    """The base of every error that tidycv raises."""


class DataError(TidycvError):
    """A frame, a column or a value cannot be used as it is."""


class FormulaError(TidycvError):
    """A formula cannot be read."""


class UsageError(TidycvError):
    """An argument, or the way that objects were combined, is not valid."""


class FitError(TidycvError):
    """A model could not be fitted."""


class LimitError(TidycvError):
    """A job is past one of the stated limits."""


class TidycvWarning(UserWarning):
    """The base of every warning that tidycv gives."""


def listing(values: Iterable[object], most: int = 6) -> str:
    """Quote a few values for a message: `'a', 'b' and 4 more`."""
    items = list(values)
    shown = [repr(item) for item in items[:most]]
    text = ", ".join(item if len(item) <= 60 else f"{item[:56]}...{item[-1]}" for item in shown)
    return f"{text} and {len(items) - most:,} more" if len(items) > most else text


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: `1 row`, `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known names, or nothing if none is near."""
    by_key = {option.strip().casefold(): option for option in known}
    near = difflib.get_close_matches(name.strip().casefold()[:200], by_key, n=3)
    return f" Did you mean {' or '.join(repr(by_key[key]) for key in near)}?" if near else ""
