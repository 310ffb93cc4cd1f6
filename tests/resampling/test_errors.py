import polars as pl
import pytest

from tidycv import resampling as rs
from tidycv.errors import DataError, LimitError, UsageError

DATA = pl.DataFrame(
    {
        "x": range(8),
        "site": list("aabbccdd"),
        "messy": ["a", "A ", *"bbccdd"],
        "gappy": [1.0, float("nan"), None, 2, 2, 3, 3, 3],
        "name": list("abcdefgh"),
        "same": 1,
        "nested": [[1]] * 8,
    }
)


@pytest.mark.parametrize(
    ("scheme", "options", "error", "message"),
    [
        (rs.vfold_cv, {}, UsageError, "`v` is 10.*only 8 rows.*v=8"),
        (rs.vfold_cv, {"v": 1}, UsageError, "`v` must be"),
        (rs.vfold_cv, {"v": 2, "repeats": 0}, UsageError, "`repeats` must be"),
        (rs.vfold_cv, {"v": 8, "repeats": 2}, UsageError, "every repeat would be the same"),
        (rs.vfold_cv, {"v": 5, "group": "site"}, UsageError, "only 4 groups"),
        (rs.vfold_cv, {"strata": "Site"}, DataError, "Did you mean 'site'"),
        (rs.vfold_cv, {"strata": ["site"]}, UsageError, "name of one column"),
        (rs.vfold_cv, {"strata": DATA["site"]}, UsageError, "name of one column"),
        (rs.vfold_cv, {"strata": "nested"}, DataError, "classes or numbers"),
        (rs.vfold_cv, {"group": "nested"}, DataError, "labels, numbers or dates"),
        (rs.vfold_cv, {"group": "gappy"}, DataError, "'gappy' is missing in 2 rows"),
        (rs.vfold_cv, {"group": "messy"}, DataError, "only in case or spaces.*'A ', 'a'"),
        (rs.vfold_cv, {"group": "same"}, DataError, "has one value"),
        (rs.vfold_cv, {"v": 2, "seed": "1"}, UsageError, "`seed` must be"),
        (rs.group_vfold_cv, {"group": None}, UsageError, "name of one column"),
        (rs.group_vfold_cv, {"group": "site", "balance": "rows"}, UsageError, "`balance`"),
        (rs.initial_split, {"prop": 75}, UsageError, "`prop` must be"),
        (rs.initial_split, {"prop": 0.1}, UsageError, "empty"),
        (rs.initial_validation_split, {"prop": 0.6}, UsageError, "two shares"),
        (rs.initial_validation_split, {"prop": (0.8, 0.2)}, UsageError, "two shares"),
        (rs.initial_validation_split, {"prop": (0.9, 0.05)}, UsageError, "empty"),
        (rs.initial_validation_split, {"prop": (0.5, 0.05)}, UsageError, r"\(0.5, 0.05\).*8 rows"),
        (rs.initial_validation_split, {"prop": (0.05, 0.5)}, UsageError, "empty"),
        (rs.bootstraps, {"strata": "name"}, UsageError, "the data itself"),
        (rs.bootstraps, {"apparent": "yes"}, UsageError, "`apparent`"),
        (rs.validation_set, {}, UsageError, "initial_validation_split"),
        (rs.single_resample, {}, UsageError, "initial_split"),
        (rs.sliding_window, {"assess_start": 3, "assess_stop": 2}, UsageError, "at least 3"),
        (rs.sliding_period, {"index": "x", "period": "day"}, DataError, "dates or datetimes"),
        (rs.sliding_period, {"index": "x", "period": "months"}, UsageError, "mean 'month'"),
        (rs.vfold_cv, {"v": 2, "repeats": 10**9}, LimitError, "fewer `repeats`"),
        (rs.mc_cv, {"times": 10**9}, LimitError, "fewer `times`"),
        (rs.bootstraps, {"times": 10**9}, LimitError, "fewer `times`"),
    ],
)
def test_bad_arguments_name_the_cause(scheme, options, error, message):
    with pytest.raises(error, match=message):
        scheme(DATA, **options)


@pytest.mark.parametrize("scheme", [rs.initial_split, rs.loo_cv, rs.bootstraps, rs.rolling_origin])
def test_too_little_data(scheme):
    with pytest.raises(DataError, match="no rows"):
        scheme(DATA.clear())
    with pytest.raises(DataError, match="1 row with values"):
        scheme(pl.DataFrame({"x": [1, None, None]}))
