"""Text columns that a file reader misread, caught before they are fitted as categories."""

import re
import unicodedata

import polars as pl

from tidycv.errors import DataError, listing
from tidycv.frames.names import unnamed

_MARKERS = frozenset({
    "", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NULL",
    "null", "Null", "\\N", ".", "..", "-", "--", "\u2013", "\u2014", "?", "#N/A", "#NA", "#DIV/0!",
    "#VALUE!", "#NULL!", "#NUM!", "#REF!", "#NAME?",
})  # fmt: skip
_NUMBER = re.compile(
    r"['(]?[-+\u2212]?[$€£¥]?\s?[-+\u2212]?(\d+([,.'\u2019\s]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?"
    r"\s?[%$€£¥]?[-)]?"
)
_PLAIN_INTEGER = re.compile(r"-?\d+")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{2,4})([ T].*)?"
)
# Past this many labels, a sample of them settles whether they are numbers or dates.
_SAMPLE = 2_000
# A suggested line spells out at most this many labels.
_MOST_LISTED = 30
# Colour codes, spaces, invisible characters and a final full stop do not make another label.
_INVISIBLE = r"\x1b\[[\d;]*m|[\s\x00-\x1f\u200b-\u200d\ufeff]|\b[.,;]\s*$"


def check_labels(series: pl.Series) -> None:
    """Refuse a text column that is about to be used as a category but does not look like one.

    An Enum declares that its labels are meant, and passes.
    """
    if not isinstance(series.dtype, pl.String | pl.Categorical):
        return
    labels = labels_in(series)
    declare = (
        " If these are the labels that you mean, declare them with an Enum, "
        f"factor() in the formula or step_factor({series.name!r})."
    )
    # Two whole numbers fit the same either way, and a Categorical of them was made on purpose.
    meant = len(labels) <= 2 or isinstance(series.dtype, pl.Categorical)
    if meant and all(_PLAIN_INTEGER.fullmatch(label) for label in labels):
        return
    problem = (
        _dates(series.name, labels)
        or _numbers(series.name, labels)
        or _identifier(series, labels)
        or _markers(series.name, labels)
        or _near_duplicates(series.name, labels)
    )
    if problem:
        raise DataError(problem + declare)


def check_new_labels(series: pl.Series, known: list[str]) -> None:
    """Refuse new labels that are missing-value markers, or other spellings of `known` ones."""
    if not isinstance(series.dtype, pl.String | pl.Categorical):
        return
    novel = set(labels_in(series)).difference(known)
    if not novel:
        return
    name, labels = series.name, [*known, *sorted(novel)]
    markers = [label for label in _find_markers(labels) if label in novel]
    by_key = {_spelling_key(label): label for label in known}
    renames = {new: by_key[key] for new in sorted(novel) if (key := _spelling_key(new)) in by_key}
    if markers:
        problem = (
            f"a missing-value marker that would pass for a new level: {listing(markers)}. "
            f"Read the file with pl.read_csv(..., null_values={markers!r})."
        )
    elif renames:
        shown = dict(list(renames.items())[:_MOST_LISTED])
        problem = (
            f"labels that differ only in case or spaces from those of training: {listing(renames)} "
            f"for {listing(renames.values())}. Unify them with "
            f"data.with_columns(pl.col({name!r}).cast(pl.String).replace({shown!r}))."
        )
    else:
        return
    raise DataError(
        f"In the new data, column {name!r} has {problem} If these are the labels that you mean, "
        "declare them with an Enum."
    )


def spelling_clash(series: pl.Series) -> str | None:
    """What to say of a text column that spells one label in two ways, or None if it does not."""
    if not isinstance(series.dtype, pl.String | pl.Categorical):
        return None
    return _near_duplicates(series.name, labels_in(series))


def check_number_text(series: pl.Series) -> None:
    """Where numbers are needed and text was given, name the misreading if there is one."""
    problem = _numbers(series.name, labels_in(series))
    if problem:
        raise DataError(problem)


def labels_in(series: pl.Series) -> list[str]:
    """The different values of a text column."""
    return sorted(label for label in unnamed(series).unique().to_list() if label is not None)


def _find_markers(labels: list[str]) -> list[str]:
    # Beside a plus, a minus is a test result and not a gap.
    markers = _MARKERS - {"-", "--"} if "+" in labels else _MARKERS
    return [label for label in labels if label.strip() in markers]


def _spread(labels: list[str]) -> list[str]:
    return labels[:: len(labels) // _SAMPLE + 1]


def _numbers(name: str, labels: list[str]) -> str | None:
    markers = _find_markers(labels)
    values = [label for label in _spread(labels) if label not in markers]
    numbers = [label for label in values if _NUMBER.fullmatch(label.strip())]
    if not numbers:
        return None
    words = sorted(set(values) - set(numbers))
    if words:
        # Counts with a top class, such as 0, 1, 2 and 3+, are real categories.
        counts = len(numbers) <= 10 and all(_PLAIN_INTEGER.fullmatch(n) for n in numbers)
        if counts or len(numbers) < 2 * len(words):
            return None
        return (
            f"Column {name!r} holds numbers that were read as text, because of the values "
            f"{listing(words + markers)}. Correct those or, if they mean missing, read the file "
            f"with pl.read_csv(..., null_values={(words + markers)[:_MOST_LISTED]!r})."
        )
    decorated = [label for label in numbers if not _is_plain_number(label)]
    if markers and not decorated:
        return (
            f"Column {name!r} holds numbers, but missing-value markers were read as text: "
            f"{listing(markers)}. Read the file with pl.read_csv(..., null_values={markers!r})."
        )
    also = f" Mark its missing values with null_values={markers!r}." if markers else ""
    return (
        f"Column {name!r} holds numbers that were read as text: {listing(decorated or numbers)}. "
        f"{_number_fix(name, decorated)}{also}"
    )


def _is_plain_number(label: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", label) is not None


def _number_fix(name: str, decorated: list[str]) -> str:
    def convert(cleaning: str) -> str:
        return f"data.with_columns(pl.col({name!r}).cast(pl.String){cleaning}.cast(pl.Float64))"

    text = "".join(label.strip() for label in decorated)
    marks = "".join(sorted(set(re.sub(r"[\d.,eE+\-()\u2212]", "", text))))
    cleaning = ".str.strip_chars()" if any(label != label.strip() for label in decorated) else ""
    if marks:
        cleaning += f".str.replace_all({f'[{marks}]'!r}, '')"
    if "\u2212" in text:
        cleaning += ".str.replace('\u2212', '-')"
    if "(" in text:
        cleaning += r".str.replace(r'\((.*)\)', '-$1')"
    if any(label.strip().endswith("-") for label in decorated):
        cleaning += ".str.replace(r'(.*)-$', '-$1')"
    if "," not in text:
        return f"Convert it with {convert(cleaning)}."
    decimal = convert(cleaning + ".str.replace_all('.', '', literal=True).str.replace(',', '.')")
    thousands = convert(cleaning + ".str.replace_all(',', '')")
    return (
        "If the comma is the decimal mark, read the file with pl.read_csv(..., decimal_comma=True) "
        f"or use {decimal}. If it separates thousands, use {thousands}."
    )


def _dates(name: str, labels: list[str]) -> str | None:
    sample = _spread(labels)
    dates = [label for label in sample if _DATE.fullmatch(label.strip())]
    if 2 * len(dates) <= len(sample):
        return None
    return (
        f"Column {name!r} holds dates that were read as text: {listing(dates, 3)}. As text, a date "
        "is an identifier, not a predictor. Leave it out, or read the file with "
        f"pl.read_csv(..., try_parse_dates=True) and add step_date({name!r})."
    )


def _identifier(series: pl.Series, labels: list[str]) -> str | None:
    rows = len(series) - series.null_count()
    if len(labels) < 5 or len(labels) < 0.8 * rows:
        return None
    return (
        f"Column {series.name!r} has {len(labels):,} different values in {rows:,} rows "
        f"({listing(labels, 3)}), so it is an identifier, not a predictor. Leave it out with "
        f"data.drop({series.name!r}), or keep it aside in a recipe with "
        f"update_role({series.name!r}, new_role='id')."
    )


def _markers(name: str, labels: list[str]) -> str | None:
    markers = _find_markers(labels)
    if not markers:
        return None
    return (
        f"Column {name!r} has a missing-value marker that would become a level: "
        f"{listing(markers)}. Read the file with pl.read_csv(..., null_values={markers!r})."
    )


def _spelling_key(label: str) -> str:
    return re.sub(_INVISIBLE, "", unicodedata.normalize("NFKC", label)).casefold()


def _near_duplicates(name: str, labels: list[str]) -> str | None:
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(_spelling_key(label), []).append(label)
    clashes = [group for group in spellings.values() if len(group) > 1]
    if not clashes:
        return None
    renames: dict[str, str] = {}
    for group in clashes:
        shortest = min(group, key=len)
        renames |= {label: shortest for label in group if label != shortest}
    fix = f".replace({renames!r})"
    if len(renames) > _MOST_LISTED:
        fix = f".str.normalize('NFKC').str.replace_all(r'{_INVISIBLE}', '').str.to_uppercase()"
    return (
        f"Column {name!r} has labels that differ only in case or spaces (or a final stop): "
        f"{listing(label for group in clashes for label in group)}. "
        f"Unify them with data.with_columns(pl.col({name!r}).cast(pl.String){fix})."
    )
