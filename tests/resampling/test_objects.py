import pickle

import numpy as np
import polars as pl
import pytest

from tidycv import resampling as rs
from tidycv.errors import DataError, UsageError
from tidycv.seeds import r_seed

DATA = pl.DataFrame({"x": np.arange(844.0), "y": np.arange(844) % 2, "g": np.arange(844) // 10})


def test_printing():
    assert repr(rs.vfold_cv(DATA, v=5, seed=r_seed(345))).splitlines() == [
        "5-fold cross-validation",
        "id     analysis/assess",
        *(f"Fold{i}  675/169" for i in range(1, 5)),
        "Fold5  676/168",
        "Seed: r_seed(345)",
    ]
    folds = rs.vfold_cv(DATA, repeats=3, strata="y", seed=1)
    assert folds.title == "10-fold cross-validation repeated 3 times, stratified by y"
    assert repr(folds[-1]).startswith(
        "Repeat3 Fold10, stratified by y\nAnalysis/Assess/Total: 760/84"
    )
    assert repr(rs.loo_cv(DATA)).endswith("... and 814 more")


def test_names_stay_text_in_html():
    folds = rs.vfold_cv(DATA.rename({"y": "<script>"}), strata="<script>", seed=1)
    assert "&lt;script&gt;" in folds._repr_html_()
    assert "<script>" not in folds._repr_html_() + folds[0]._repr_html_()


@pytest.mark.parametrize("seed", [None, np.random.default_rng(1)])
def test_the_recorded_seed_gives_the_same_folds(seed):
    folds = rs.vfold_cv(DATA, seed=seed)
    assert f"Seed: {folds.seed}" in repr(folds)
    again = rs.vfold_cv(DATA, seed=folds.seed)
    assert again.same_folds(folds)
    assert again.run_seed == folds.run_seed


def test_run_seeds():
    stream = r_seed(1)
    first, second = (rs.vfold_cv(DATA, seed=stream).run_seed for _ in range(2))
    assert first == rs.vfold_cv(DATA, seed=r_seed(1)).run_seed != second
    assert (rs.loo_cv(DATA).seed, rs.loo_cv(DATA).run_seed) == (None, 0)


def test_resamples_are_a_sequence():
    folds = rs.vfold_cv(DATA, v=4, seed=1)
    assert [split.label for split in folds[1:3]] == ["Fold2", "Fold3"]
    assert [split.label for split in reversed(folds)] == ["Fold4", "Fold3", "Fold2", "Fold1"]
    assert all(split.data is DATA for split in folds)
    assert folds.folds.kept is None
    with pytest.raises(UsageError, match="by position"):
        folds["Fold1"]


def test_labels_of_many_folds():
    data = pl.DataFrame({"x": range(2500)})
    assert rs.loo_cv(data).ids()["id"].to_list() == [f"Resample{i + 1}" for i in range(2500)]
    ids = rs.bootstraps(data.head(20), times=2100, apparent=True, seed=1).ids()["id"]
    assert [ids[0], ids[-2], ids[-1]] == ["Bootstrap0001", "Bootstrap2100", "Apparent"]
    ids = rs.vfold_cv(data.head(20), repeats=300, seed=1).ids()
    assert [ids.row(1), ids.row(-1)] == [("Repeat001", "Fold02"), ("Repeat300", "Fold10")]


def test_a_fold_for_each_row_is_leave_one_out():
    assert rs.vfold_cv(DATA.head(12), v=12, seed=1).design == "loo"


def test_same_folds_looks_at_both_sides_and_ignores_order_within_them():
    data = DATA.head(4)
    folds = rs.manual_rset(data, [[0, 1], [2, 3]])
    assert folds.same_folds(rs.manual_rset(data, [[1, 0], [3, 2]], [[3, 2], [0, 1]]))
    assert not folds.same_folds(rs.manual_rset(data, [[0, 2], [1, 3]]))
    assert not folds.same_folds(rs.manual_rset(data, [[0, 1], [2, 3]], [[2], [0]]))
    assert not folds.same_folds(rs.manual_rset(DATA, [[0, 1], [2, 3]]))


def test_units_are_the_groups():
    assert rs.vfold_cv(DATA, seed=1).units() is None
    split = rs.group_initial_split(DATA, "g", seed=5)
    single = rs.single_resample(split)
    assert single.units().tolist() == DATA["g"].to_list()
    assert (single.design, single.group, single.run_seed) == ("validation", "g", split.run_seed)
    assert single.ids().rows() == [("train/test split",)]


@pytest.mark.parametrize(
    "make",
    [
        lambda data: rs.vfold_cv(data, seed=r_seed(1)),
        lambda data: rs.bootstraps(data, 2, apparent=True, seed=1),
        lambda data: rs.initial_split(data, seed=1),
        lambda data: rs.initial_validation_split(data, seed=1),
        rs.loo_cv,
        rs.rolling_origin,
    ],
)
def test_a_pickle_holds_one_copy_of_the_data(make):
    data = pl.DataFrame(np.random.default_rng(1).normal(size=(1000, 60)))
    made = make(data)
    stored = pickle.dumps(made)
    assert len(stored) < 1.2 * len(pickle.dumps(data))
    loaded = pickle.loads(stored)
    assert repr(loaded) == repr(made)
    assert loaded.data.equals(data)
    assert not isinstance(made, rs.Resamples) or loaded.same_folds(made)


def test_the_splitter_works_in_scikit_learn():
    from sklearn.dummy import DummyRegressor
    from sklearn.model_selection import GridSearchCV, cross_validate

    samples = rs.bootstraps(DATA, times=3, apparent=True, seed=1)
    x, y = DATA.select("g").to_numpy(), DATA["x"].to_numpy()
    expected = [
        -np.abs(y[s.assessment_rows] - y[s.analysis_rows].mean()).mean() for s in samples[:3]
    ]
    options = {"cv": samples.to_sklearn(), "scoring": "neg_mean_absolute_error"}
    assert cross_validate(DummyRegressor(), x, y, **options)["test_score"] == pytest.approx(
        expected
    )
    search = GridSearchCV(DummyRegressor(), {"strategy": ["mean"]}, **options).fit(x, y)
    assert search.best_score_ == pytest.approx(np.mean(expected))
    with pytest.raises(DataError, match="844 rows.*800"):
        cross_validate(DummyRegressor(), x[:800], y[:800], **options)


def test_autoplot_is_titled_with_the_scheme():
    folds = rs.vfold_cv(DATA, v=3, repeats=2, seed=1)
    assert folds.autoplot().labels.title == "3-fold cross-validation repeated 2 times"
