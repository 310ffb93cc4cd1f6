"""Names, coefficients and predictions, against what R's lm() gave."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import quietly, r_answers
from tidycv.formula import parse_formula
from tidycv.frames import to_floats

R = r_answers("formulas")
TRAIN = pl.DataFrame(R["train"], strict=False).cast({"dose": pl.Enum(["low", "mid", "high"])})
NEW = pl.DataFrame(R["new"], strict=False)
each_fit = pytest.mark.parametrize("fit", R["fits"], ids=lambda fit: fit["formula"])


def with_intercept(encoder, design):
    ones = np.ones((len(design.x), int(encoder.intercept)))
    return np.hstack([ones, design.x])


def independent_columns(x):
    kept = []
    x = x / np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    for column in range(x.shape[1]):
        if np.linalg.matrix_rank(x[:, [*kept, column]], tol=1e-9) > len(kept):
            kept.append(column)
    return kept


def learn(formula, frame=TRAIN):
    terms = parse_formula(formula).expand(frame.schema)
    y = to_floats(terms.truth(frame))
    return terms, y, *terms.learn(frame, ~np.isnan(y))


@each_fit
def test_names_match_r(fit):
    terms, _, encoder, _ = learn(fit["formula"])
    assert list(terms.labels) == fit["labels"]
    assert ["(Intercept)"] * encoder.intercept + list(encoder.names) == fit["names"]
    assert list(encoder.terms) == [fit["labels"][term - 1] for term in fit["assign"] if term]
    assert terms.outcome.name == fit["outcome"]


@each_fit
def test_coefficients_and_predictions_match_r(fit):
    terms, y, encoder, design = learn(fit["formula"])
    assert design.complete.sum() == fit["rows"]
    x = with_intercept(encoder, design)[design.complete]
    y = (y - design.offset if terms.has_offset else y)[design.complete]
    kept = independent_columns(x)
    sizes = np.linalg.norm(x[:, kept], axis=0)
    found = np.full(x.shape[1], np.nan)
    found[kept] = np.linalg.lstsq(x[:, kept] / sizes, y)[0] / sizes
    assert_allclose(found, np.array(fit["coefficients"], dtype=float), rtol=1e-8)
    if fit["predictions"] is not None:
        with quietly():
            new = encoder.evaluate(NEW.select(terms.predictor_columns[::-1] or "x")).design()
        predicted = with_intercept(encoder, new) @ np.nan_to_num(found)
        predicted += new.offset if terms.has_offset else 0
        expected = np.array(fit["predictions"], dtype=float)
        assert_allclose(predicted, expected, rtol=1e-8, atol=1e-12)
        assert_array_equal(new.complete, ~np.isnan(expected))


@each_fit
def test_a_row_is_encoded_alone_as_it_was_in_training(fit):
    _, _, encoder, design = learn(fit["formula"])
    encoder = pickle.loads(pickle.dumps(encoder))
    assert design.x.flags.f_contiguous
    assert_allclose(encoder.evaluate(TRAIN[7:8]).design().x, design.x[7:8], rtol=1e-12, atol=1e-14)
    assert encoder.evaluate(TRAIN.clear()).design().x.shape == (0, len(encoder.names))


@pytest.mark.parametrize(
    "fit",
    [fit for fit in R["fits"] if learn(fit["formula"])[0].sharing != "learned"],
    ids=lambda fit: fit["formula"],
)
def test_sharing_keeps_its_promise(fit):
    terms, _, encoder, design = learn(fit["formula"])
    from_part = learn(fit["formula"], TRAIN[15:])[2].evaluate(TRAIN).design()
    if terms.sharing == "fixed":
        assert_array_equal(from_part.x, design.x)
    else:
        whole, part = (with_intercept(encoder, d)[design.complete] for d in (design, from_part))
        assert_allclose(whole @ np.linalg.lstsq(whole, part)[0], part, atol=1e-9)
