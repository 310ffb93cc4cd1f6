"""Single fits, predictions, and intervals."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import tidycv as tc
from tests.benchmarks.data import Arrays, Data
from tests.benchmarks.feature import SMALL, Sides, at_sizes
from tests.benchmarks.headline import RPART
from tests.benchmarks.peers import RIDGE
from tests.benchmarks.survey import BOOSTER

NUMBER, BINARY, COUNT, CLASSES = (
    Data(SMALL, 10, outcome) for outcome in ("number", "binary", "count", "classes")
)
NEWTON = {"solver": "newton-cholesky"}
FOREST = RandomForestRegressor(20, max_features="sqrt", min_samples_split=5)
BOOSTING = HistGradientBoostingRegressor(**BOOSTER, max_iter=15, early_stopping=False)
PLAIN_VOTE = tc.nearest_neighbor(weight_func="rectangular")

# The specification, the peer, the data, and whether the two predict the same.
MODELS = {
    "lm": (tc.linear_reg(), RIDGE, NUMBER, True),
    "logistic": (tc.logistic_reg(), LogisticRegression(C=np.inf, **NEWTON), BINARY, True),
    "Poisson": (tc.poisson_reg(), PoissonRegressor(alpha=0, **NEWTON), COUNT, True),
    "multinomial": (tc.multinom_reg(), LogisticRegression(C=np.inf, **NEWTON), CLASSES, True),
    "lasso": (
        tc.linear_reg(penalty=0.01),
        make_pipeline(StandardScaler(), Lasso(0.01)),
        NUMBER,
        True,
    ),
    "tree": (tc.decision_tree(cost_complexity=0), DecisionTreeRegressor(**RPART), NUMBER, False),
    "forest of 20": (tc.rand_forest(trees=20), FOREST, NUMBER, False),
    "boosting": (tc.boost_tree(), BOOSTING, NUMBER, False),
    "neighbours": (
        PLAIN_VOTE,
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
        Data(SMALL, 3),
        True,
    ),
    "null": (tc.null_model(), DummyRegressor(), NUMBER, True),
}


def fitting(spec, peer, frame):
    arrays = Arrays.of(frame)
    return Sides(
        partial(spec.fit, "y ~ .", frame), partial(clone(peer).fit, arrays.numbers, arrays.y)
    )


def predicting(spec, peer, data, frame):
    sides = fitting(spec, peer, data.frame())
    fit, model = sides.ours(), sides.theirs()
    kind, theirs = ("prob", model.predict_proba) if is_classifier(model) else (None, model.predict)
    return Sides(
        partial(fit.predict, frame, kind),
        partial(theirs, Arrays.of(frame).numbers),
        lambda table: table.to_numpy(),
    )


def inferring(spec, model, ours, theirs, columns, frame):
    """Both sides fit anew, since both keep what they have once worked out."""
    arrays = Arrays.of(frame)
    x = sm.add_constant(arrays.numbers)
    return Sides(
        lambda: ours(spec.fit("y ~ .", frame), frame),
        theirs and (lambda: theirs(model(arrays.y, x))),
        lambda table: table.select(columns).to_numpy(),
    )


OLS, LOGIT = (tc.linear_reg(), sm.OLS), (tc.logistic_reg(), sm.Logit)
LIMITS = ["conf.low", "conf.high"]
INTERVALS = {
    "lm coefficients": (
        NUMBER,
        OLS,
        lambda fit, frame: fit.tidy(conf_int=True),
        lambda model: model.fit().conf_int(),
        LIMITS,
    ),
    "lm coefficients, HC3": (
        NUMBER,
        OLS,
        lambda fit, frame: fit.tidy(conf_int=True, robust="HC3"),
        lambda model: model.fit(cov_type="HC3", use_t=True).conf_int(),
        LIMITS,
    ),
    "lm predictions": (
        NUMBER,
        OLS,
        lambda fit, frame: fit.predict(frame, "pred_int"),
        lambda model: model.fit().get_prediction().conf_int(obs=True),
        [".pred_lower", ".pred_upper"],
    ),
    "lm diagnostics": (NUMBER, OLS, lambda fit, frame: fit.diagnostics(), None, None),
    "logistic coefficients, Wald": (
        BINARY,
        LOGIT,
        lambda fit, frame: fit.tidy(conf_int=True, conf_method="wald"),
        lambda model: model.fit(disp=False).conf_int(),
        LIMITS,
    ),
    "logistic coefficients, profile": (
        BINARY,
        LOGIT,
        lambda fit, frame: fit.tidy(conf_int=True),
        None,
        None,
    ),
}


def _features():
    for title, (spec, peer, data, _) in MODELS.items():
        yield from at_sizes("fit", title, data, partial(fitting, spec, peer))
    for title, (spec, peer, data, same) in MODELS.items():
        prepare = partial(predicting, spec, peer, data)
        yield from at_sizes("predict", title, data, prepare, same, sizes=(1, 1_000_000))
    for title, (data, models, ours, theirs, columns) in INTERVALS.items():
        prepare = partial(inferring, *models, ours, theirs, columns)
        yield from at_sizes("fit and interval", title, data, prepare, theirs is not None)


FEATURES = list(_features())
