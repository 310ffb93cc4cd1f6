"""Each misread column is refused, and the line that the message offers is run to see it work."""

import ast
import csv
import io
import re

import polars as pl
import pytest

from tidycv.errors import DataError
from tidycv.frames import KnownColumns, check_labels


def read(cells, **options):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([("x", "n"), *((cell, 1) for cell in cells)])
    return pl.read_csv(file.getvalue().encode(), **options)


def refusal(data, cause):
    with pytest.raises(DataError, match=f"Column 'x'.*{cause}") as caught:
        check_labels(data["x"])
    return str(caught.value)


def offered_lines(message, data):
    lines = re.findall(r"data\.(?:with_columns|drop)\(.*?\)(?=\. [A-Z]|, or )", message)
    return [eval(line, {"pl": pl, "data": data}) for line in lines]


def offered_null_values(message):
    return ast.literal_eval(re.search(r"null_values=(\[.*?\])[).]", message)[1])


@pytest.mark.parametrize("marker", ["NA", "N/A", ".", "#N/A", " ", "NULL", "-", "?", " NA", "\\N"])
def test_missing_value_markers_among_numbers(marker):
    cells = ["1.5", marker, "2.25"]
    message = refusal(read(cells), "missing-value markers were read as text")
    assert read(cells, null_values=offered_null_values(message))["x"].to_list() == [1.5, None, 2.25]


@pytest.mark.parametrize("words", [["refused"], [f"code {letter}" for letter in "abcdefgh"]])
def test_stray_words_among_numbers(words):
    numbers = [i + 0.5 for i in range(20)]
    message = refusal(read(numbers + words), "read as text, because of the values")
    fixed = read(numbers + words, null_values=offered_null_values(message))
    assert fixed["x"].drop_nulls().to_list() == numbers


@pytest.mark.parametrize(
    ("cells", "line", "numbers"),
    [
        (["1,5", "2,25"], 0, [1.5, 2.25]),
        (["1.200,5", "3,5"], 0, [1200.5, 3.5]),
        (["1,200", "950"], 1, [1200, 950]),
        (["$1,200.50", "$3"], 1, [1200.5, 3]),
        ([" 3.5", "4 "], 0, [3.5, 4]),
        (["12%", "7.5 %"], 0, [12, 7.5]),
        (["1 200", "1\u00a0300"], 0, [1200, 1300]),
        (["1'200", "5"], 0, [1200, 5]),
        (["(5)", "6"], 0, [-5, 6]),
        (["\u22125", "6"], 0, [-5, 6]),
        (["5-", "6"], 0, [-5, 6]),
    ],
)
def test_numbers_read_as_text(cells, line, numbers):
    data = read(cells)
    message = refusal(data, "numbers that were read as text")
    assert repr(cells[0]) in message
    assert offered_lines(message, data)[line]["x"].to_list() == numbers


def test_the_reader_option_for_decimal_commas():
    assert "decimal_comma=True" in refusal(read(["1,5", "2,25"]), "read as text")
    assert read(["1,5", "2,25"], decimal_comma=True)["x"].to_list() == [1.5, 2.25]


def test_decorated_numbers_with_markers_need_both_fixes():
    cells = ["12%", "NA", "7%"]
    message = refusal(read(cells), "read as text")
    data = read(cells, null_values=offered_null_values(message))
    assert offered_lines(message, data)[0]["x"].to_list() == [12, None, 7]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical], ids=str)
@pytest.mark.parametrize(
    "spellings",
    [
        ["Male", "male", "Male "],
        ["New York", "New  York", "New\u00a0York"],
        ["New York", "NewYork"],
        ["caf\u00e9", "cafe\u0301"],
        ["Male", "\ufeffMale", "Male\u200b"],
        ["Stra\u00dfe", "STRASSE"],
    ],
)
def test_labels_that_differ_only_in_case_or_spaces(spellings, dtype):
    data = read([*spellings, "other"] * 3).cast({"x": dtype})
    (fixed,) = offered_lines(refusal(data, "differ only in case or spaces"), data)
    assert fixed["x"].n_unique() == 2
    check_labels(fixed["x"])


def test_many_labels_with_two_spellings():
    data = read([spelling.format(i) for i in range(40) for spelling in ("Site {}", "site{} ")] * 3)
    (fixed,) = offered_lines(refusal(data, "differ only in case or spaces"), data)
    assert fixed["x"].n_unique() == 40


def test_a_marker_that_would_become_a_level():
    cells = ["f", "m", "NA"]
    message = refusal(read(cells), "marker that would become a level: 'NA'")
    assert read(cells, null_values=offered_null_values(message))["x"].to_list() == ["f", "m", None]


def test_an_identifier():
    data = read([f"person {i}" for i in range(30)])
    (fixed,) = offered_lines(refusal(data, "identifier, not a predictor"), data)
    assert fixed.columns == ["n"]


def test_dates_read_as_text():
    cells = [f"2024-01-{day:02}" for day in range(1, 9)]
    assert "try_parse_dates=True" in refusal(read(cells), "identifier, not a predictor")
    assert read(cells, try_parse_dates=True)["x"].dtype == pl.Date


@pytest.mark.parametrize(
    "labels",
    [
        ["f", "m"],
        ["0", "1", "2", "3+"],
        ["+", "-"],
        ["18-24", "25-34", "65+"],
        ["None", "Mild"],
        ["0", "1"],
        ["4", "6", "8"],
        [f"{month:02}" for month in range(1, 13)],
        ["AA", "Aa", "aa"],
        ["AaBb", "AABb", "aabb"],
        ["-", "++", "+++"],
        ["-", "1+", "2+"],
        ["50-", "55-", "60-"],
        ["10-10-10", "20-10-10", "5-10-10"],
        ["2020-03-01", "2021-03-01"],
        ["A", "A+", "A-"],
        ["<5", "5-9", "10+"],
        ["0-9g/day", "10-19", "30+"],
        ["1st", "2nd", "Crew"],
    ],
)
def test_real_categories_pass(labels):
    assert check_labels(pl.Series("x", [*labels, None] * 5)) is None


@pytest.mark.parametrize("labels", [["1.5", "NA"], ["Male", "male"], list("abcdefgh")])
def test_an_enum_declares_that_the_labels_are_meant(labels):
    assert "Enum" in refusal(pl.DataFrame({"x": labels}), "")
    assert check_labels(pl.Series("x", labels, dtype=pl.Enum(labels))) is None


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["AA", "aa", "BB"], "differ only in case"),
        (["Aa", "Aa ", "aa"], "differ only in case"),
        (["M", "m", "F"], "differ only in case"),
        (["18-24", "65+", "-"], "missing-value marker"),
        (["2020-03-01", "2021-03-01", "NA"], "missing-value marker"),
        ([str(age) for age in range(20, 40)], "numbers that were read as text"),
    ],
)
def test_what_only_resembles_a_real_category_is_refused(labels, cause):
    refusal(pl.DataFrame({"x": labels * 5}), cause)


@pytest.mark.parametrize(
    ("known", "new"), [(["AA", "Aa"], "aa"), (["A", "B"], "A+"), (["++", "+++"], "-")]
)
def test_a_new_level_may_resemble_a_known_one(known, new):
    frame = pl.DataFrame({"x": [new]})
    assert KnownColumns.of(pl.DataFrame({"x": known}), ["x"]).admit(frame) is frame
