import json

import numpy as np
import polars as pl
import pytest

from tests.support import shared_path
from tidycv.errors import UsageError
from tidycv.resampling import manual_rset, manual_split

DATA = pl.DataFrame({"x": range(4)})


@pytest.mark.parametrize(
    "rows", [[0, 2], range(0, 4, 2), np.array([0.0, 2.0]), pl.Series([True, False, True, False])]
)
def test_positions_come_in_many_forms(rows):
    assert manual_split(DATA, training=rows).testing()["x"].to_list() == [1, 3]
    assert manual_split(DATA, testing=rows).training()["x"].to_list() == [1, 3]


def test_the_positions_are_copied():
    rows = np.array([2, 0])
    split = manual_split(DATA, rows)
    rows[0] = 1
    assert split.analysis_rows.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("options", "design", "repeats", "implied"),
    [
        ({"assessment": [[0, 1], [2, 3]]}, "vfold", 1, True),
        ({"analysis": [[2, 3], [0, 1], [1], [0, 2, 3]]}, "vfold", 2, True),
        ({"analysis": [[3, 2], [0, 1]]}, "vfold", 1, False),
        ({"assessment": [[0], [1], [2], [3]]}, "loo", 1, True),
        ({"assessment": [[0]]}, "manual", 1, True),
        ({"assessment": [[0, 1], [1, 2]]}, "manual", 1, True),
        ({"assessment": [[0, 1], [1, 2], [0], [3]], "repeats": 2}, "manual", 2, True),
        ({"assessment": [[0, 1], [2, 3]], "analysis": [[2, 2, 3], [0]]}, "manual", 1, False),
    ],
)
def test_the_design_is_recognised(options, design, repeats, implied):
    made = manual_rset(DATA, **options)
    assert (made.design, made.repeats, made.folds.kept is None) == (design, repeats, implied)


def test_ids_come_from_an_argument_or_from_keys():
    assert manual_rset(DATA, [[0], [1]], ids=["p", "q"]).ids().rows() == [("p",), ("q",)]
    made = manual_rset(DATA, {"p": [0], "q": [1]}, {"q": [3], "p": [2]})
    assert [(split.label, split.analysis_rows.tolist()) for split in made] == [
        ("p", [2]),
        ("q", [3]),
    ]


def test_carets_stored_folds():
    stored = json.loads(shared_path("splits/swiss.json").read_text())
    made = manual_rset(pl.DataFrame({"x": range(47)}), stored["repeated_folds"])
    assert made.title == "10-fold cross-validation repeated 3 times"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the rows"),
        ({"assessment": []}, "for each fold"),
        ({"assessment": [0, 1]}, "for each fold"),
        ({"assessment": [[1], [4]]}, r"`assessment\[1\]` has the positions 4.*subtract 1"),
        ({"assessment": [[-1]]}, "rows are 0 to 3"),
        ({"assessment": [[0.5]]}, "whole row positions"),
        ({"assessment": [[0, None]]}, "whole row positions"),
        ({"assessment": [[0, [1]]]}, "whole row positions"),
        ({"assessment": [[True, False]]}, "a Boolean for each"),
        ({"assessment": [[]]}, "has no rows"),
        ({"assessment": [[1, 1]]}, "more than once"),
        ({"assessment": [range(4)]}, "has every row"),
        ({"analysis": [range(4)]}, "has every row"),
        ({"assessment": [[0, 1]], "analysis": [[1, 2]]}, "rows 1 are in both"),
        ({"assessment": [[0], [1]], "analysis": [[2]]}, "`analysis` has 1 fold"),
        ({"assessment": {"p": [0]}, "analysis": {"p": [1], "q": [2]}}, "same keys"),
        ({"assessment": [[0, 1], [2, 3]], "repeats": 2}, "each row 1 time"),
        ({"assessment": [[0], [1]], "ids": ["p", "p"]}, "a different label"),
    ],
)
def test_bad_positions_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        manual_rset(DATA, **options)
