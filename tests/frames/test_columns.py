import io

import numpy as np
import polars as pl
import pytest

from tidycv.errors import DataError
from tidycv.frames import (
    blank_rows,
    float_series,
    is_missing,
    require_columns,
    require_usable,
    to_factor,
    to_floats,
    to_weights,
)

NUMBERS = [
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128),
    *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128),
    *(pl.Float16, pl.Float32, pl.Float64, pl.Decimal(10, 2)),
]


@pytest.mark.parametrize("dtype", [*NUMBERS, pl.Boolean], ids=str)
def test_every_width_of_number(dtype):
    series = pl.Series("x", [1, None, 0]).cast(dtype)
    assert to_floats(series).dtype == np.float64
    np.testing.assert_array_equal(to_floats(series), [1, np.nan, 0])
    assert is_missing(series).tolist() == [False, True, False]
    factor = to_factor(series)
    assert factor.codes.tolist() == [1, -1, 0]
    assert factor.levels == (("False", "True") if dtype == pl.Boolean else ("0", "1"))


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Float64], ids=str)
def test_a_column_with_no_values_is_missing_throughout(dtype):
    series = pl.Series("x", [None, None], dtype=dtype)
    assert np.isnan(to_floats(series)).all()
    assert (to_factor(series).codes.tolist(), to_factor(series).levels) == ([-1, -1], ())


def test_nan_is_missing():
    assert is_missing(pl.Series([1.0, np.nan, None])).tolist() == [False, True, True]
    assert float_series("x", np.array([1.0, np.nan])).to_list() == [1.0, None]


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64], ids=str)
def test_infinity_names_the_column_and_the_row(dtype):
    with pytest.raises(DataError, match="'dose' is infinite in 1 row, first at row 1"):
        to_floats(pl.Series("dose", [1.0, -np.inf], dtype=dtype))


def test_text_is_not_numbers():
    with pytest.raises(DataError, match="'x' must hold numbers.*step_dummy"):
        to_floats(pl.Series("x", ["a", "b"]))
    with pytest.raises(DataError, match="null_values"):
        to_floats(pl.Series("x", ["1.5", "NA"]))


def test_weights_may_be_missing_but_not_negative():
    np.testing.assert_array_equal(to_weights(pl.Series([0, None, 2])), [0, np.nan, 2])
    with pytest.raises(DataError, match="'w' must not be negative"):
        to_weights(pl.Series("w", [1, -2]))


@pytest.mark.parametrize(
    ("series", "step"),
    [
        (pl.Series([1]).cast(pl.Date), "step_date"),
        (pl.Series([1]).cast(pl.Datetime), "step_date"),
        (pl.Series([1]).cast(pl.Duration), "total_seconds"),
        (pl.Series([1]).cast(pl.Time), "hour"),
        (pl.Series([[1]]), "step_mutate"),
        (pl.Series([[1]], dtype=pl.Array(pl.Int64, 1)), "step_mutate"),
        (pl.Series([{"a": 1}]), "step_mutate"),
        (pl.Series([b"a"]), "step_rm"),
        (pl.Series([object()]), "step_rm"),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
@pytest.mark.parametrize("use", [require_usable, to_floats, to_factor])
def test_dates_and_nested_types_name_the_step_to_use(use, series, step):
    with pytest.raises(DataError, match=f"'when'.*{step}"):
        use(series.alias("when"))


def test_rows_that_are_null_throughout():
    assert blank_rows(pl.read_csv(b"y,x\n1,a\n,\n2,\n,\n")).tolist() == [False, True, False, True]
    assert blank_rows(pl.read_csv(b"y,x\n1,\n,a\n")) is None


def test_absent_columns_list_those_present_and_the_nearest():
    with pytest.raises(DataError, match="'agee'.*columns are 'Age', 'y'. Did you mean 'Age'"):
        require_columns(["Age", "y"], ["y", "agee"], "The formula")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("y;x;z\n1;2;3\n", {"separator": ";"}),
        ("y\tx\n1\t2\n", {"separator": "\t"}),
        ("Survey of 2024,,\ny,x,z\n1,2,3\n", {"skip_rows": 1}),
        ("Survey of 2024,\ny,x\n1,2\n", {"skip_rows": 1}),
        ('"Survey, by region",,\ny,x,z\n1,2,3\n', {"skip_rows": 1}),
    ],
)
def test_a_misread_header_suggests_a_fix_that_works(text, fix):
    with pytest.raises(DataError, match="needs the columns 'y', 'x'") as caught:
        require_columns(pl.read_csv(io.StringIO(text)).columns, ["y", "x"], "The formula")
    ((name, value),) = fix.items()
    assert f"{name}={value!r}" in str(caught.value)
    assert pl.read_csv(io.StringIO(text), **fix).select("y", "x").row(0) == (1, 2)
