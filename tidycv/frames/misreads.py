"""Text columns that a file reader misread, caught before they are fitted as categories."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import polars as pl

from tidycv.errors import DataError, listing
from tidycv.frames.names import unnamed

# The different values of some text columns.
Labels = Mapping[str, list[str]]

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
_POSITIVE_RESULT = re.compile(r"[+±][-+/]*|1\+")
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+", re.IGNORECASE)
# This many labels are few enough to be categories, even if they look like numbers or dates.
_FEW = 10
# Past this many labels, a sample of them settles whether they are numbers or dates.
_SAMPLE = 2_000
# A suggested line spells out at most this many labels.
_MOST_LISTED = 30
_MANY_ROWS, _COMPARED = 10_000, 3
# Colour codes, spaces, invisible characters and a final full stop do not make another label.
_INVISIBLE = r"\x1b\[[\d;]*m|[\s\x00-\x1f\u200b-\u200d\ufeff]|\b[.,;]\s*$"


def check_labels(series: pl.Series, labels: list[str] | None = None) -> None:
    """Refuse a text column that is about to be used as a category but does not look like one.

    An Enum declares that its labels are meant, and passes. `labels` spares a call to `labels_in`.
    """
    if is_undeclared(series):
        found = labels_in(series) if labels is None else labels
        _refuse(series.name, _misreading(series, found, _identifier(series, found)))


def check_label_columns(frame: pl.DataFrame, columns: Iterable[str]) -> Labels:
    """`check_labels` for each of these columns. It gives the values of those that are text."""
    found = {}
    for series in filter(is_undeclared, map(frame.get_column, columns)):
        found[series.name] = labels_in(series)
        check_labels(series, found[series.name])
    return found


def check_classes(series: pl.Series, classes: Iterable[str]) -> None:
    """Refuse misread `classes` in rows that are scored. A small test set need not repeat any."""
    if is_undeclared(series):
        _refuse(series.name, _misreading(series, sorted(classes), None))


def is_undeclared(series: pl.Series) -> bool:
    """Whether a column is text whose labels are checked, as those of an Enum are not."""
    return isinstance(series.dtype, pl.String | pl.Categorical)


def _misreading(series: pl.Series, labels: list[str], identifier: str | None) -> str | None:
    name = series.name
    few = len(labels) <= _FEW and len(series) - series.null_count() >= 2 * len(labels)
    if all(_PLAIN_INTEGER.fullmatch(label) for label in labels):
        # A file reader makes numbers of these, so as text or a Categorical they are meant as codes.
        if len(labels) <= 2 or few or isinstance(series.dtype, pl.Categorical):
            return None
        if len(set(map(len, labels))) == 1 and labels[0].startswith("0"):
            return identifier
    return (
        # A few dates that repeat are the waves of a study.
        (None if few else _dates(name, labels))
        or _numbers(name, labels)
        or identifier
        or _markers(name, labels)
        or _near_duplicates(name, labels)
    )


def _refuse(name: str, problem: str | None) -> None:
    if problem:
        raise DataError(
            f"{problem} If these are the labels that you mean, declare them with an Enum, "
            f"factor() in the formula or step_factor({name!r})."
        )


def check_new_labels(series: pl.Series, known: list[str]) -> None:
    """Refuse new labels that are missing-value markers, or other spellings of `known` ones."""
    if not is_undeclared(series):
        return
    novel = set(labels_in(series)).difference(known)
    if not novel:
        return
    name, labels = series.name, [*known, *sorted(novel)]
    markers = [label for label in _find_markers(labels) if label in novel]
    keys = _spelling_keys(labels)
    by_key = {keys[label]: label for label in known}
    renames = {new: by_key[keys[new]] for new in sorted(novel) if keys[new] in by_key}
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
    return _near_duplicates(series.name, labels_in(series)) if is_undeclared(series) else None


def check_number_text(series: pl.Series) -> None:
    """Where numbers are needed and text was given, name the misreading if there is one."""
    problem = _numbers(series.name, labels_in(series))
    if problem:
        raise DataError(problem)


def labels_in(series: pl.Series) -> list[str]:
    """The different values of a text column."""
    if len(series) >= _MANY_ROWS and isinstance(series.dtype, pl.String):
        # If its first labels are few, comparing shows quickly whether they are all that it has.
        first, text = set(series[:64].to_list()) - {None}, unnamed(series)
        if len(first) <= _COMPARED:
            seen = sum(int((text == label).sum()) for label in first)
            if seen + text.null_count() == len(text):
                return sorted(first)
    # unique() runs a query, which on a short column takes longer than counting does.
    short = len(series) < _MANY_ROWS
    found = series.alias("label").value_counts().to_series() if short else unnamed(series).unique()
    return sorted(label for label in found.to_list() if label is not None)


def _find_markers(labels: list[str]) -> list[str]:
    markers = [label for label in labels if label.strip() in _MARKERS]
    if markers and any(map(_POSITIVE_RESULT.fullmatch, labels)):
        # Beside a plus, a minus is a test result and not a gap.
        return [label for label in markers if label not in ("-", "--")]
    return markers


def _spread(labels: list[str]) -> list[str]:
    return labels[:: len(labels) // _SAMPLE + 1]


def _numbers(name: str, labels: list[str]) -> str | None:
    markers = _find_markers(labels)
    values = [label for label in _spread(labels) if label not in markers]
    numbers = [label for label in values if _NUMBER.fullmatch(label.strip())]
    # Bands are often written by where they start, as in 50-, 55- and 60-.
    if all(label.endswith("-") for label in numbers):
        return None
    words = sorted(set(values) - set(numbers))
    if words:
        # Counts with a top class, such as 0, 1, 2 and 3+, are real categories.
        counts = len(numbers) <= _FEW and all(_PLAIN_INTEGER.fullmatch(n) for n in numbers)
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


def _visible(label: str) -> str:
    if label.isascii() and label.isalnum():
        return label
    return re.sub(_INVISIBLE, "", unicodedata.normalize("NFKC", label))


def _spelling_keys(labels: list[str]) -> dict[str, str]:
    """A key for each label, which its other spellings share."""
    keys = {label: _visible(label) for label in labels}
    # In genotypes, such as AA, Aa and aa, the case is the meaning.
    mixed = (key not in (key.lower(), key.upper()) for key in keys.values())
    if all(map(_GENOTYPE.fullmatch, keys.values())) and any(mixed):
        return keys
    return {label: key.casefold() for label, key in keys.items()}


def _near_duplicates(name: str, labels: list[str]) -> str | None:
    spellings: dict[str, list[str]] = {}
    for label, key in _spelling_keys(labels).items():
        spellings.setdefault(key, []).append(label)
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
