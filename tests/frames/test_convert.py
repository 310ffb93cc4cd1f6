import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tidycv.errors import DataError
from tidycv.frames import as_frame, check_labels, to_factor

FRAME = pl.DataFrame({"x": [1.5, None], "label": ["a", "b"]})


class ArrowTable:
    """All that the Arrow protocol promises of a table."""

    def __arrow_c_stream__(self, requested_schema=None):
        return FRAME.__arrow_c_stream__(requested_schema)


def test_polars_and_arrow_tables():
    assert as_frame(FRAME) is FRAME
    assert as_frame(FRAME.lazy()).equals(FRAME)
    assert as_frame(ArrowTable()).equals(FRAME)


@pytest.mark.parametrize(
    ("column", "dtype", "values"),
    [
        (pd.Series([1, 2], dtype="uint8"), pl.UInt8, [1, 2]),
        (pd.Series([1.5, np.nan], dtype="float32"), pl.Float32, [1.5, None]),
        (pd.Series([True, False]), pl.Boolean, [True, False]),
        (pd.Series([1, None], dtype="Int32"), pl.Int64, [1, None]),
        (pd.Series([1.5, None], dtype="Float64"), pl.Float64, [1.5, None]),
        (pd.Series([True, None], dtype="boolean"), pl.Boolean, [True, None]),
        (pd.Series(["a", None]), pl.String, ["a", None]),
        (pd.Series(["a", np.nan], dtype=object), pl.String, ["a", None]),
        (pd.Series([1, 2.5], dtype=object), pl.Float64, [1.0, 2.5]),
        (pd.Series([True, 2.5], dtype=object), pl.Float64, [1.0, 2.5]),
        (pd.Series([1.5, "NA"], dtype=object), pl.String, ["1.5", "NA"]),
        (pd.Series([Decimal("1.5"), None]), pl.Decimal, [Decimal("1.5"), None]),
        (
            pd.Series([pd.Timestamp("2024-01-02"), None]),
            pl.Datetime,
            [datetime.datetime(2024, 1, 2), None],
        ),
        (pd.Series([pd.Timedelta(days=1), None]), pl.Duration, [datetime.timedelta(1), None]),
        (pd.Series(np.array([1.5, 2], dtype=">f8")), pl.Float64, [1.5, 2]),
        (pd.Series([1.5, 2], dtype=np.longdouble), pl.Float64, [1.5, 2]),
        (pd.Series([0, 1.5], dtype=pd.SparseDtype(float, 0)), pl.Float64, [0, 1.5]),
        (pd.Series([None, None], dtype="category"), pl.Enum, [None, None]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_pandas_columns(column, dtype, values):
    converted = as_frame(pd.DataFrame({"x": column}))["x"]
    assert converted.dtype == dtype
    assert converted.to_list() == values


def test_pandas_categories_keep_their_order():
    column = pd.Categorical(["high", None, "low"], categories=["low", "mid", "high"])
    series = as_frame(pd.DataFrame({"x": column}, index=[9, 3, 5]))["x"]
    assert series.to_list() == ["high", None, "low"]
    assert to_factor(series, keep_unused=True).levels == ("low", "mid", "high")


def test_pandas_bins_are_categories():
    series = as_frame(pd.DataFrame({"x": pd.cut([1, 12], [0, 5, 10, 15])}))["x"]
    assert to_factor(series).levels == ("(0, 5]", "(10, 15]")


def test_a_pandas_frame_is_copied_and_its_names_become_text():
    source = pd.DataFrame(np.zeros((2, 2)))
    frame = as_frame(source)
    source.iloc[0, 0] = 9
    assert frame.to_dict(as_series=False) == {"0": [0, 0], "1": [0, 0]}


def test_numbers_mixed_with_text_in_pandas_are_caught():
    with pytest.raises(DataError, match="missing-value markers"):
        check_labels(as_frame(pd.DataFrame({"x": [1.5, "NA", 2.25]}))["x"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("file.csv", "not a str"),
        ({"x": [1]}, "not a dict"),
        (np.zeros((2, 2)), "not a ndarray"),
        (FRAME["x"], "not a Series"),
        (pd.Series([1]), "not a Series"),
        (FRAME.clear(), "no rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' appear twice"),
        (pd.DataFrame({"x": pd.Categorical([1, "1"])}), "'x' has categories that read the same"),
        (FRAME.lazy().select("absent"), "could not be collected.*absent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_input_is_refused(data, message):
    with pytest.raises(DataError, match=message):
        as_frame(data)


def test_an_empty_frame_passes_on_request():
    assert as_frame(FRAME.clear(), allow_empty=True).columns == FRAME.columns
