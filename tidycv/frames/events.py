"""Which of two classes is the event. It is named or self-evident, and never guessed."""

from collections.abc import Sequence

from tidycv.errors import UsageError, listing, suggestion
from tidycv.frames.levels import label_of

_SELF_EVIDENT = (("0", "1"), ("false", "true"), ("no", "yes"))


def level_index(levels: Sequence[str], level: object, outcome: str) -> int:
    """The position of a level that the user named, by its label or its value."""
    label = label_of(level)
    if label in levels:
        return levels.index(label)
    if set(levels) <= {"False", "True"} and label.capitalize() in levels:
        return levels.index(label.capitalize())
    raise UsageError(
        f"{level!r} is not a level of {outcome!r}. Name one of {listing(levels, 12)}."
        f"{suggestion(label, levels)}"
    )


def find_event(levels: Sequence[str], named: object, outcome: str) -> int | None:
    """The event's position: the level `named`, else the 1, True or yes of such a pair, if any."""
    if named is not None:
        return level_index(levels, named, outcome)
    folded = [level.casefold() for level in levels]
    for pair in _SELF_EVIDENT:
        if tuple(sorted(folded)) == pair:
            return folded.index(pair[1])
    return None
