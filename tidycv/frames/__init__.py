"""The one gate for incoming data: frames, types, levels, missing values and misread text."""

from tidycv.frames.columns import (
    Kind,
    blank_rows,
    float_series,
    is_missing,
    kind_of,
    many_float_series,
    require_columns,
    require_usable,
    take_rows,
    to_floats,
    to_weights,
)
from tidycv.frames.convert import FrameLike, as_frame
from tidycv.frames.events import find_event, level_index
from tidycv.frames.known import KnownColumns, conform
from tidycv.frames.levels import (
    MISSING,
    NOVEL,
    Factor,
    codes_for,
    label_of,
    note_novel,
    sort_labels,
    to_factor,
)
from tidycv.frames.misreads import (
    Labels,
    check_classes,
    check_label_columns,
    check_labels,
    is_undeclared,
    spelling_clash,
)
from tidycv.frames.names import frame_of, gather, unnamed
from tidycv.frames.numbers import Numbers, read_numbers
from tidycv.frames.separated import Separated

__all__ = [
    "MISSING",
    "NOVEL",
    "Factor",
    "FrameLike",
    "Kind",
    "KnownColumns",
    "Labels",
    "Numbers",
    "Separated",
    "as_frame",
    "blank_rows",
    "check_classes",
    "check_label_columns",
    "check_labels",
    "codes_for",
    "conform",
    "find_event",
    "float_series",
    "frame_of",
    "gather",
    "is_missing",
    "is_undeclared",
    "kind_of",
    "label_of",
    "level_index",
    "many_float_series",
    "note_novel",
    "read_numbers",
    "require_columns",
    "require_usable",
    "sort_labels",
    "spelling_clash",
    "take_rows",
    "to_factor",
    "to_floats",
    "to_weights",
    "unnamed",
]
