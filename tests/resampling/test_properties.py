from decimal import Decimal
from functools import partial

import numpy as np
import polars as pl
import pytest

from tests.support import quietly
from tidycv import resampling as rs
from tidycv.errors import TidycvWarning
from tidycv.seeds import r_seed

SCHEMES = {
    "vfold": partial(rs.vfold_cv, v=4, repeats=2),
    "mc": partial(rs.mc_cv, times=3),
    "bootstrap": partial(rs.bootstraps, times=3),
    "initial": lambda data, **options: [rs.initial_split(data, **options)],
}
SEEDS = pytest.mark.parametrize("make_seed", [int, r_seed, np.random.default_rng])


def random_frame(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(45, 150))
    labels = rng.choice(["a", "b", "c", None], n, p=[0.6, 0.3, 0.05, 0.05]).tolist()
    x = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n))
    return pl.DataFrame({"row": range(n), "x": x, "y": labels, "g": rng.integers(20, size=n)})


def held_out(resamples):
    return [split.assessment_rows.tolist() for split in resamples]


@SEEDS
@pytest.mark.parametrize("group", [None, "g"])
@pytest.mark.parametrize("strata", [None, "x", "y"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_splits_partition_the_rows_and_groups_never_cross(scheme, strata, group, make_seed):
    for seed in range(4):
        data = random_frame(seed)
        with quietly():
            made = SCHEMES[scheme](data, strata=strata, group=group, seed=make_seed(seed))
            again = SCHEMES[scheme](data, strata=strata, group=group, seed=make_seed(seed))
        assert held_out(made) == held_out(again)
        for split in made:
            fit, assess = split.analysis_rows.tolist(), split.assessment_rows.tolist()
            assert fit and assess
            assert sorted([*set(fit), *assess]) == list(range(data.height))
            assert scheme == "bootstrap" or len(set(fit)) == len(fit)
            assert group is None or not set(split.analysis()["g"]) & set(split.assessment()["g"])
        if scheme == "vfold":
            for repeat in made.folds.held_out.reshape(2, -1):
                assert sorted(repeat) == list(range(data.height))


@pytest.mark.parametrize("options", [{}, {"strata": "y"}, {"group": "g", "strata": "y"}])
def test_three_way_splits_partition_the_rows(options):
    data = random_frame(1)
    with quietly():
        split = rs.initial_validation_split(data, seed=1, **options)
    parts = [split.training(), split.validation(), split.testing()]
    assert sorted(pl.concat(parts)["row"]) == list(range(data.height))
    if "group" in options:
        assert sum(part["g"].n_unique() for part in parts) == data["g"].n_unique()
    assert rs.validation_set(split).data.equals(pl.concat(parts[:2]))
    assert rs.single_resample(split)[0].analysis().equals(parts[0])
    assert rs.single_resample(split)[0].assessment().equals(parts[2])


def test_all_three_sets_are_stratified():
    data = pl.DataFrame({"y": ["a"] * 25 + ["b"] * 50 + ["c"] * 25}).sample(
        100, shuffle=True, seed=1
    )
    split = rs.initial_validation_split(data, strata="y", seed=r_seed(1))
    assert sorted(split.validation()["y"]) == ["a"] * 5 + ["b"] * 10 + ["c"] * 5


@SEEDS
def test_ten_events_go_one_to_each_of_ten_folds(make_seed):
    data = pl.DataFrame({"y": [1] * 10 + [0] * 190})
    folds = rs.vfold_cv(data, strata="y", seed=make_seed(1))
    assert [(s.assessment()["y"].sum(), len(s.assessment_rows)) for s in folds] == [(1, 20)] * 10


def test_fewer_events_than_folds_warns():
    data = pl.DataFrame({"y": ["yes"] * 4 + ["no"] * 96})
    with pytest.warns(TidycvWarning, match=r"rare-stratum.*'yes' \(4 rows\)"):
        folds = rs.vfold_cv(data, strata="y", seed=1)
    assert sorted((s.assessment()["y"] == "yes").sum() for s in folds) == [0] * 6 + [1] * 4


@SEEDS
def test_small_strata_leave_no_fold_empty(make_seed):
    with quietly():
        folds = rs.vfold_cv(pl.DataFrame({"y": list("abcd") * 5}), strata="y", seed=make_seed(1))
    assert folds.folds.assessment_sizes.tolist() == [2] * 10


def test_many_small_strata_keep_the_proportion():
    data = pl.DataFrame({"y": [f"level{i % 40}" for i in range(200)]})
    split = rs.initial_split(data, strata="y", seed=1)
    assert len(split.analysis_rows) == 150
    assert split.training()["y"].n_unique() == split.testing()["y"].n_unique() == 40


@pytest.mark.parametrize("values", [["a", "b", None], [1.0, 2.0, np.nan], [True, False, None]])
def test_missing_strata_are_a_stratum(values):
    folds = rs.vfold_cv(pl.DataFrame({"y": values * 10, "x": 1}), v=5, strata="y", seed=1)
    assert [int((s.assessment_rows % 3 == 2).sum()) for s in folds] == [2] * 5


def test_oddities_of_strata_are_noted():
    with pytest.warns(TidycvWarning, match="too-few-to-stratify"):
        assert rs.vfold_cv(pl.DataFrame({"x": range(30)}), strata="x", seed=1).strata is None
    with pytest.warns(TidycvWarning, match="similar-strata.*'Male', 'male'"):
        rs.initial_split(pl.DataFrame({"y": ["Male", "male"] * 9}), strata="y", seed=1)


@pytest.mark.parametrize("balance", ["groups", "observations"])
def test_groups_with_a_rare_event_are_spread(balance):
    rows = np.arange(200)
    data = pl.DataFrame({"g": rows // 4, "y": rows % 40 == 0})
    folds = rs.group_vfold_cv(data, "g", v=5, balance=balance, strata="y", seed=2)
    assert [(s.assessment()["y"].sum(), len(s.assessment_rows)) for s in folds] == [(1, 40)] * 5


def test_groups_that_all_span_the_strata_are_still_balanced():
    events = np.tile([1, 2, 5, 8], 5)
    data = pl.DataFrame(
        {"g": np.repeat(np.arange(20), 10), "y": (np.arange(10) < events[:, None]).ravel()}
    )
    folds = rs.vfold_cv(data, v=5, repeats=2, strata="y", group="g", seed=1)
    assert [split.assessment()["y"].sum() for split in folds] == [16] * 10
    assert sorted(held_out(folds)[:5]) != sorted(held_out(folds)[5:])


def test_balancing_observations_keeps_folds_within_one_group_of_each_other():
    data = pl.DataFrame({"g": np.repeat(np.arange(60), np.arange(60) % 9 + 1)})
    for seed in range(10):
        folds = rs.group_vfold_cv(data, "g", v=5, balance="observations", seed=seed)
        assert np.ptp(folds.folds.assessment_sizes) <= 9


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([True, False]),
        pl.Series([0.5, -0.0, 0.0]),
        pl.Series([2**60, 2**60 + 1]),
        pl.Series([Decimal("1.5"), Decimal("2.5")]),
        pl.Series([1, 2]).cast(pl.Date),
        pl.Series(["p", "q"], dtype=pl.Categorical),
        pl.Series(["a", "A"], dtype=pl.Enum(["unused", "a", "A"])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_groups_and_strata_of_any_plain_type(column):
    data = pl.concat([column.to_frame("^a$")] * 4)
    folds = rs.group_vfold_cv(data, "^a$", seed=1)
    assert [len(set(split.assessment()["^a$"])) for split in folds] == [1, 1]
    folds = rs.vfold_cv(data, v=4, strata="^a$", seed=1)
    assert [len(set(split.assessment()["^a$"])) for split in folds] == [2] * 4


def test_no_bootstrap_holds_out_nothing():
    samples = rs.bootstraps(pl.DataFrame({"x": [1, 2]}), times=40, seed=1)
    assert samples.folds.assessment_sizes.tolist() == [1] * 40


def with_blank_rows(data):
    return pl.concat([data.clear(1), data[:20], data.clear(3), data[20:], data.clear(9)])


def real_rows(resamples):
    return [
        [side["row"].drop_nulls().to_list() for side in (split.analysis(), split.assessment())]
        for split in resamples
    ]


@pytest.mark.parametrize("options", [{}, {"strata": "x"}, {"group": "g", "strata": "y"}])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_blank_rows_move_no_other_row(scheme, options):
    data = random_frame(3)
    with quietly():
        clean = SCHEMES[scheme](data, seed=r_seed(1), **options)
        padded = SCHEMES[scheme](with_blank_rows(data), seed=r_seed(1), **options)
    assert real_rows(padded) == real_rows(clean)
    for split in padded:
        assert len({*split.analysis_rows, *split.assessment_rows}) == data.height + 13


@pytest.mark.parametrize(
    "scheme",
    [
        rs.loo_cv,
        partial(rs.rolling_origin, initial=18, assess=3, gap=1, index="row"),
        partial(rs.sliding_window, lookback=4),
        lambda data: [rs.initial_time_split(data)],
        lambda data: rs.validation_set(rs.initial_validation_split(data, seed=1)),
        lambda data: rs.validation_set(rs.initial_validation_time_split(data)),
        lambda data: rs.inner_resamples(rs.vfold_cv(data, 3, group="g", seed=1), 0, 3),
        lambda data: rs.inner_resamples(rs.rolling_origin(data, 20, gap=2), 0, 3),
    ],
)
def test_blank_rows_move_no_other_row_in_the_other_designs(scheme):
    data = random_frame(3).head(30)
    assert real_rows(scheme(with_blank_rows(data))) == real_rows(scheme(data))
