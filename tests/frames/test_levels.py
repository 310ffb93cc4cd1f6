import numpy as np
import polars as pl
import pytest

from tests.support import r_answers
from tidycv.errors import UsageError
from tidycv.frames import MISSING, NOVEL, codes_for, find_event, note_novel, to_factor
from tidycv.notes import collecting


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical], ids=str)
@pytest.mark.parametrize("direction", [1, -1])
def test_text_sorts_as_in_r_whatever_the_order_of_the_rows(dtype, direction):
    answers = r_answers("resampling")
    series = pl.Series("x", [*answers["labels"][::direction], None], dtype=dtype)
    factor = to_factor(series)
    assert list(factor.levels) == answers["levels"]
    assert factor.to_series("x").to_list() == series.to_list()


def test_an_enum_keeps_its_order_and_drops_levels_with_no_rows():
    series = pl.Series(["a", "z", None, "a"], dtype=pl.Enum(["z", "m", "a"]))
    factor = to_factor(series)
    assert (factor.levels, factor.codes.tolist()) == (("z", "a"), [1, 0, MISSING, 1])
    assert factor.counts.tolist() == [1, 2]
    assert to_factor(series, keep_unused=True).levels == ("z", "m", "a")


def test_numbers_sort_by_value_and_agree_to_fifteen_digits():
    factor = to_factor(pl.Series([10.0, 2, np.nan, 0.1 + 0.2, 0.3, -0.0, 0.0]))
    assert factor.levels == ("0", "0.3", "2", "10")
    assert factor.codes.tolist() == [3, 2, MISSING, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "dtype", [pl.Int8, pl.Float64, pl.String, pl.Categorical, pl.Enum(["3", "2", "1"])], ids=str
)
def test_new_data_of_any_type_gets_the_learned_codes(dtype):
    series = pl.Series(["2", None, "3", "1"]).cast(dtype)
    assert codes_for(series, ("1", "2")).tolist() == [1, MISSING, NOVEL, 0]


def test_a_novel_level_is_noted_with_its_column_and_count():
    series = pl.Series(["a", "c", "c", None])
    with collecting() as notes:
        note_novel("site", series, codes_for(series, ("a", "b")))
        note_novel("site", series, codes_for(series, ("a", "c")))
    (only,) = notes
    assert only.code == "novel-level"
    assert "'site'" in only.message and "'c' (2 rows)" in only.message


@pytest.mark.parametrize(
    ("levels", "named", "event"),
    [
        (("0", "1"), None, 1),
        (("False", "True"), None, 1),
        (("YES", "no"), None, 0),
        (("1", "2"), None, None),
        (("case", "control"), None, None),
        (("maybe", "no", "yes"), None, None),
        (("case", "control"), "case", 0),
        (("0", "1"), 0.0, 0),
        (("False", "True"), np.False_, 0),
        (("False", "True"), "TRUE", 1),
    ],
)
def test_the_event_is_named_or_self_evident(levels, named, event):
    assert find_event(levels, named, "y") == event


def test_an_event_that_is_no_level_lists_the_levels():
    with pytest.raises(UsageError, match="'Case' is not a level of 'y'.*Did you mean 'case'"):
        find_event(("case", "control"), "Case", "y")
