import numpy as np
import pytest

from tests.support import r_answers
from tidycv.engines.contract import TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.penalised import SOLVER_TOLERANCE, PenalisedEngine, problems

R = r_answers("glmnet")
CLASSES = {"binomial": ("no", "yes"), "multinomial": ("a", "b", "c")}


def data_of(case):
    stored, extras = R["sets"][case["set"]], case["extras"]
    names = tuple(f"x{column}" for column in range(len(stored["x"][0])))
    return ModelData(
        x=np.array(stored["x"], dtype=float),
        names=names,
        terms=names,
        y=np.array(stored[case["family"]], dtype=float),
        classes=CLASSES.get(case["family"], ()),
        intercept="no_intercept" not in extras,
        offset=np.array(stored["offset"]) if "offset" in extras else None,
        weights=np.array(stored["weights"]) if "weights" in extras else None,
        weight_kind="precision" if "weights" in extras else None,
    )


def label(case):
    return "-".join([case["set"], case["family"], str(case["mixture"]), *case["extras"]])


def assert_matches(case):
    data, engine = data_of(case), PenalisedEngine(case["family"])
    answers = zip(case["penalties"], case["coefficients"], case["dev_ratio"], strict=True)
    for penalty, expected, ratio in answers:
        model = engine.fit(data, {"penalty": penalty, "mixture": case["mixture"]}, 0)
        expected = np.reshape(expected, (-1, 1 + len(data.names)))[:, int(not data.intercept) :]
        estimates = model.tidy(TidyOptions())["estimate"].to_numpy()
        np.testing.assert_allclose(estimates, expected.ravel(), atol=SOLVER_TOLERANCE, rtol=0)
        np.testing.assert_array_equal(estimates == 0, expected.ravel() == 0)
        glance = model.glance().row(0, named=True)
        assert glance["nulldev"] == pytest.approx(case["nulldev"], rel=1e-7)
        assert glance["dev.ratio"] == pytest.approx(ratio, abs=1e-7)


@pytest.mark.parametrize("case", R["cases"], ids=label)
def test_coefficients_and_deviance_match_glmnet(case):
    assert_matches(case)


@pytest.mark.parametrize("case", R["cases"], ids=label)
def test_the_route_for_very_wide_data_matches_glmnet(case, monkeypatch):
    monkeypatch.setattr(problems, "suits_sums", lambda rows, columns: False)
    for name in ("_FEW_COLUMNS", "_FEWEST_SPARE", "_MOST_SPARE"):
        monkeypatch.setattr(f"tidycv.engines.penalised.newton.{name}", 2)
    assert_matches(case)
