"""Each resampler, up to the row positions of both sides of every split."""

from collections import deque
from datetime import date
from functools import partial

import polars as pl
from sklearn import model_selection as sk

import tidycv as tc
from tests.benchmarks.data import Arrays, Data
from tests.benchmarks.feature import SMALL, Sides, at_sizes

DATA = Data(SMALL, 1, "binary", groups=200)
SHUFFLED = {"shuffle": True, "random_state": 0}


def seeded(resampler, **options):
    return partial(resampler, seed=1, **options)


def rolling(frame):
    size = frame.height // 11
    return tc.rolling_origin(frame, initial=size, assess=size, skip=size - 1)


def sliding(frame):
    size = frame.height // 11
    return tc.sliding_window(frame, lookback=size - 1, assess_stop=size, step=size)


def three_way(frame):
    return tc.validation_set(tc.initial_validation_split(frame, seed=1))


RESAMPLERS = {
    "initial_split": (seeded(tc.initial_split), sk.ShuffleSplit(1, test_size=0.25)),
    "initial_split, strata": (
        seeded(tc.initial_split, strata="y"),
        sk.StratifiedShuffleSplit(1, test_size=0.25),
    ),
    "initial_time_split": (tc.initial_time_split, None),
    "validation_set": (three_way, None),
    "vfold_cv": (seeded(tc.vfold_cv), sk.KFold(10, **SHUFFLED)),
    "vfold_cv, r_seed": (lambda frame: tc.vfold_cv(frame, seed=tc.r_seed(1)), None),
    "vfold_cv, strata": (seeded(tc.vfold_cv, strata="y"), sk.StratifiedKFold(10, **SHUFFLED)),
    "vfold_cv, repeats": (
        seeded(tc.vfold_cv, repeats=5),
        sk.RepeatedKFold(n_splits=10, n_repeats=5),
    ),
    "vfold_cv, strata and groups": (
        seeded(tc.vfold_cv, strata="y", group="g"),
        sk.StratifiedGroupKFold(10, **SHUFFLED),
    ),
    "group_vfold_cv": (seeded(tc.group_vfold_cv, group="g", v=10), sk.GroupKFold(10, **SHUFFLED)),
    "mc_cv": (seeded(tc.mc_cv), sk.ShuffleSplit(25, test_size=0.25)),
    "group_mc_cv": (seeded(tc.group_mc_cv, group="g"), sk.GroupShuffleSplit(25, test_size=0.25)),
    "bootstraps": (seeded(tc.bootstraps), None),
    "group_bootstraps": (seeded(tc.group_bootstraps, group="g"), None),
    "rolling_origin": (rolling, sk.TimeSeriesSplit(10)),
    "sliding_window": (sliding, None),
    "sliding_period": (partial(tc.sliding_period, index="day", period="month"), None),
}


def splitting(resampler, peer, frame):
    days = pl.int_range(pl.len()) * 1000 // pl.len()
    frame = frame.with_columns(day=pl.lit(date(2020, 1, 1)) + pl.duration(days=days))
    y = Arrays.of(frame).y
    groups = frame["g"].to_numpy() if "Group" in type(peer).__name__ else None

    def ours():
        made = resampler(frame)
        splits = [made] if isinstance(made, tc.Split) else made
        deque(((split.analysis_rows, split.assessment_rows) for split in splits), maxlen=0)

    return Sides(ours, peer and (lambda: deque(peer.split(y, y, groups), maxlen=0)))


FEATURES = [
    *at_sizes(
        "resampler", "loo_cv", DATA, partial(splitting, tc.loo_cv, sk.LeaveOneOut()), sizes=(SMALL,)
    ),
    *[
        feature
        for title, sides in RESAMPLERS.items()
        for feature in at_sizes("resampler", title, DATA, partial(splitting, *sides))
    ],
]
