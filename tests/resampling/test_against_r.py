import datetime
import inspect
import math

import polars as pl
import pytest

from tests.support import r_answers
from tidycv import resampling
from tidycv.seeds import r_seed

ANSWERS = r_answers("resampling")
DATA = pl.DataFrame(ANSWERS["data"], strict=False).with_columns(
    pl.col("day").str.to_date(), pl.col("moment").str.to_datetime()
)


@pytest.mark.parametrize("case", ANSWERS["cases"], ids=lambda c: f"{c['name']}-{c['seed']}")
def test_rows_and_labels_are_rsamples(case):
    function, stream = getattr(resampling, case["name"]), r_seed(case["seed"])
    arguments = dict(case["arguments"])
    if arguments.get("lookback") == "Inf":
        arguments["lookback"] = math.inf
    if "origin" in arguments:
        arguments["origin"] = datetime.date.fromisoformat(arguments["origin"])
    if "seed" in inspect.signature(function).parameters:
        arguments["seed"] = stream
    made = function(DATA.head(case["head"]), **arguments)
    if case["wrapped"]:
        made = resampling.validation_set(made)

    if "parts" in case:
        middle = [made.validation()] if len(case["parts"]) == 3 else []
        parts = [made.training(), *middle, made.testing()]
        assert [part["row"].to_list() for part in parts] == case["parts"]
    else:
        assert [split.analysis()["row"].to_list() for split in made] == case["analysis"]
        assert [split.assessment()["row"].to_list() for split in made] == case["assessment"]
        assert made.ids().to_dict(as_series=False) == case["ids"]
    assert stream.integers(10_000, 1)[0] == case["next_draw"]
