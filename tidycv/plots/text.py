"""Users' text, made ready for matplotlib to draw as it was written."""

import textwrap
from collections.abc import Iterable
from functools import cache
from typing import Any

from tidycv.display import format_value

# matplotlib ships the first. The others, where installed, cover the scripts that it lacks.
_FAMILIES = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
)


@cache
def font_families() -> tuple[str, ...]:
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return tuple(family for family in _FAMILIES if family in installed)


@cache
def _drawable() -> frozenset[int]:
    from matplotlib.font_manager import findfont, get_font

    return frozenset(
        code for family in font_families() for code in get_font(findfont(family)).get_charmap()
    )


def _glyph(character: str) -> str:
    if character.isspace():
        return " "
    return character if ord(character) in _drawable() else f"<U+{ord(character):04X}>"


def plain(value: object, most: int = 70, wrap: int | None = None) -> str:
    """A value as literal text of about `most` characters, in lines of `wrap` if that is given.

    Long text loses its middle, since names tend to differ at their ends. A character that no
    installed font has is spelt out, as in `<U+1F9EA>`.
    """
    text = format_value(value)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
    text = "".join(map(_glyph, text))
    if wrap is not None:
        text = textwrap.fill(text, wrap, break_on_hyphens=False)
    # Between two bare dollar signs matplotlib reads mathematics.
    return text.replace("$", r"\$")


def distinct_labels(values: Iterable[Any], wrap: int | None = None) -> list[str]:
    """A label for each value. Values that would read the same are numbered, to stay apart."""
    labels: dict[str, None] = {}
    for value in values:
        label = stem = plain(value, wrap=wrap)
        copies = 1
        while label in labels:
            copies += 1
            label = f"{stem} ({copies})"
        labels[label] = None
    return list(labels)


def inches_wide(label: str, points: float) -> float:
    """The width of one line that `plain` made, at a font size."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(family=list(font_families()), size=points)
    return text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] / 72


def tick_labels(breaks: Iterable[float]) -> list[str]:
    """Ticks in full. plotnine's own labels can round a tick at 4.025 to 4.02."""
    return [f"{tick:,.10g}" if 1e4 <= abs(tick) < 1e9 else f"{tick + 0:.8g}" for tick in breaks]


def percent(share: float) -> str:
    """A share as a whole percentage that reads 0% or 100% only when it is exactly so."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"
