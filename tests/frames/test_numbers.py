"""Many numeric columns read together, at each length that is read in its own way."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tidycv.frames import read_numbers


@pytest.fixture(params=[50, 4000, 40_000])
def values(request):
    return np.arange(request.param * 30.0).reshape(-1, 30) % 97


def test_mixed_types_and_gaps_are_read_alike(values):
    values[[3, 7], [0, 1]] = np.nan
    frame = pl.DataFrame(values).fill_nan(None).cast({"column_1": pl.Int8, "column_2": pl.Float32})
    found = read_numbers(frame, frame.columns, {})
    np.testing.assert_array_equal(found.matrix(), values)
    assert np.flatnonzero(found.gaps).tolist() == [3, 7]


def test_an_infinite_value_is_refused_by_name(values):
    values[5, 20] = np.inf
    frame = pl.DataFrame(values)
    with pytest.raises(tc.DataError, match="'column_20' is infinite in 1 row, first at row 5"):
        read_numbers(frame, frame.columns, {})
