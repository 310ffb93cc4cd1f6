import numpy as np
import pytest

from tests.engines.tree_support import (
    OUTCOMES,
    assert_shortcut_is_exact,
    model_data,
    random_data,
    stored_data,
)
from tests.support import r_answers
from tidycv.engines import neighbors
from tidycv.engines.neighbors import NeighborsEngine
from tidycv.errors import UsageError
from tidycv.notes import collecting

ENGINE = NeighborsEngine()
STORED = r_answers("rpart")
KKNN = r_answers("kknn")
VOTE = {"weight_func": "rectangular"}


def stored_predictions(outcome, args):
    model = ENGINE.fit(stored_data(STORED["train"], outcome), args, 0)
    return model.predict(stored_data(STORED["new"], outcome))[:12]


@pytest.mark.parametrize("case", KKNN, ids=lambda case: str(list(case["args"].values())))
def test_predictions_are_kknns(case):
    ENGINE.check(case["args"], "regression")
    predictions = stored_predictions(case["outcome"], case["args"])
    np.testing.assert_allclose(predictions, case["predictions"], atol=1e-10)


def test_the_defaults_are_five_neighbours_with_optimal_weights():
    assert KKNN[0]["args"] == {"neighbors": 5, "weight_func": "optimal", "dist_power": 2}
    np.testing.assert_allclose(stored_predictions("value", {}), KKNN[0]["predictions"], atol=1e-10)


def test_rows_at_the_same_distance_share_their_places():
    data = model_data([0.2, 0.1, 0.3, 0.3, 0.9], [6, 0, 3, 9, 100])
    answers = ENGINE.predict_many(data, data, [{"neighbors": k, **VOTE} for k in (1, 2, 4)], 0)
    assert [answer[0] for answer in answers] == pytest.approx([6, (6 + 4) / 2, 18 / 4])


def test_a_tie_wider_than_the_first_search_is_found_whole():
    corners = np.array(np.meshgrid(*[[-1, 1]] * 5)).reshape(5, -1).T
    model = ENGINE.fit(model_data(corners, np.arange(32)), {"neighbors": 1}, 0)
    assert model.predict(model_data([[0] * 5, corners[3]])) == pytest.approx([15.5, 3])


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("seed, weight_kind", list(enumerate([None, "frequency", "sampling"])))
def test_one_search_gives_what_fitting_gives(seed, weight_kind, outcome):
    columns = np.arange(2 + seed)
    train = random_data(seed, outcome, weight_kind=weight_kind).select(columns)
    candidates = [
        {"neighbors": k, "weight_func": kernel, "dist_power": power}
        for k in (1, 4, 17, len(train))
        for kernel, power in (("optimal", 2), ("inv", 2), ("gaussian", 1))
    ]
    assert_shortcut_is_exact(ENGINE, train, random_data(9, outcome, 30).select(columns), candidates)


def test_many_columns_are_scanned_by_manhattan_distance():
    x, new = np.random.default_rng(0).normal(size=(2, 300, 20))
    model = ENGINE.fit(model_data(x, np.arange(300)), VOTE | {"dist_power": 1}, 0)
    nearest = np.abs((new[:, None] - x) / x.std(axis=0)).sum(axis=2).argsort(axis=1)[:, :5]
    np.testing.assert_allclose(model.predict(model_data(new, np.zeros(300))), nearest.mean(axis=1))


def test_new_rows_are_searched_in_blocks(monkeypatch):
    data = random_data(0, "three")
    model = ENGINE.fit(data, {}, 0)
    whole = model.predict(data)
    monkeypatch.setattr(neighbors, "_CELLS_AT_ONCE", 200)
    np.testing.assert_array_equal(model.predict(data), whole)


def test_more_neighbours_than_rows_are_lowered_with_a_note_of_their_own():
    data = model_data([1, 2, 4], [1, 2, 6])
    assert ENGINE.predict_many(data, data, [VOTE], 0) == [None]
    with collecting() as notes:
        assert ENGINE.fit(data, VOTE, 0).predict(data).tolist() == [3, 3, 3]
    assert [item.code for item in notes] == ["argument-lowered"]


@pytest.mark.parametrize(
    "args", [{"neighbors": 0}, {"weight_func": "uniform"}, {"dist_power": 0.5}, {"n_neighbors": 3}]
)
def test_bad_arguments_are_refused(args):
    with pytest.raises(UsageError, match=next(iter(args))):
        ENGINE.check(args, "regression")
