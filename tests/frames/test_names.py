import pandas as pd
import polars as pl
import pytest

from tidycv import frames
from tidycv.errors import DataError
from tidycv.notes import collecting

NAMES = pytest.mark.parametrize("name", ["^a$", "*", "", "hair Hg", "größe"])


@NAMES
@pytest.mark.parametrize(
    "dtype", [pl.Int8, pl.Float32, pl.String, pl.Categorical, pl.Enum(["0", "1"])], ids=str
)
def test_any_string_is_a_column_name(name, dtype):
    series = pl.Series(["1", None, "0"]).cast(dtype).alias(name)
    assert frames.blank_rows(series.to_frame()).tolist() == [False, True, False]
    frames.check_labels(series)
    rebuilt = frames.to_factor(series).to_series(name)
    assert (rebuilt.name, rebuilt.to_list()) == (name, ["1", None, "0"])
    codes = frames.codes_for(series, ["0"])
    assert codes.tolist() == [frames.NOVEL, frames.MISSING, 0]
    with collecting() as notes:
        frames.note_novel(name, series, codes)
    assert repr(name) in notes[0].message


@NAMES
def test_any_name_reaches_the_messages(name):
    with pytest.raises(DataError, match="must hold numbers") as caught:
        frames.to_floats(pl.Series(name, ["a", None]))
    assert repr(name) in str(caught.value)


@NAMES
@pytest.mark.parametrize("dtype", ["category", "str"])
def test_any_name_comes_through_from_pandas(name, dtype):
    frame = frames.as_frame(pd.DataFrame({name: pd.Series(["a", None], dtype=dtype)}))
    assert frame.to_dict(as_series=False) == {name: ["a", None]}
