"""Areas under the ROC curve, against a count of every pair."""

import numpy as np
import pytest

import tidycv as tc
from tidycv.metrics.ranking import areas_under_roc

SIZES = np.array([2, 40, 7, 1, 30])
VALUES = {
    "untied": np.random.default_rng(0).random(10_000),
    "tied": [0.0, 0.25, 1.0],
    "a last bit apart": [0.5, np.nextafter(0.5, 1), np.nextafter(0.5, 0)],
    "signed zeros": [0.0, -0.0, 5e-324],
    "any numbers": [-np.inf, -2.5, 0.0, 3.0, 1e308, np.inf],
}


def share_of_pairs(is_event, score, weights):
    above, below = score[is_event, None], score[~is_event]
    pairs = np.outer(weights[is_event], weights[~is_event])
    return (pairs * ((above > below) + (above == below) / 2)).sum() / pairs.sum()


@np.errstate(all="ignore")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", VALUES)
def test_each_sample_gets_the_share_of_its_own_pairs(kind, weighted):
    generator, count = np.random.default_rng(1), SIZES.sum()
    is_event, scores = generator.random(count) < 0.4, generator.choice(VALUES[kind], (3, count))
    weights = generator.integers(1, 5, count) * 1.0 if weighted else np.ones(count)
    samples = np.split(np.arange(count), SIZES.cumsum()[:-1])
    expected = [
        [share_of_pairs(is_event[rows], score[rows], weights[rows]) for rows in samples]
        for score in scores
    ]
    found = areas_under_roc(is_event, scores, weights if weighted else None, SIZES)
    np.testing.assert_array_equal(found, expected)


def test_hand_and_till_average_the_pairs_of_classes_that_have_rows():
    generator = np.random.default_rng(2)
    truth, shares = generator.choice([0, 1, 3], 60), generator.dirichlet(np.ones(4), 60).round(1)
    areas = []
    for level, rival in [(0, 1), (0, 3), (1, 0), (1, 3), (3, 0), (3, 1)]:
        rows = np.isin(truth, [level, rival])
        areas.append(share_of_pairs(truth[rows] == level, shares[rows, level], np.ones(rows.sum())))
    assert tc.roc_auc.score(truth, shares[None], n_classes=4) == pytest.approx([np.mean(areas)])
