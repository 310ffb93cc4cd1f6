"""Which modes, arguments and engines each kind of model has."""

from collections.abc import Mapping

from attrs import frozen

from tidycv.engines.contract import Engine
from tidycv.engines.data import Mode
from tidycv.engines.linear import GlmEngine, LmEngine
from tidycv.engines.neighbors import NeighborsEngine
from tidycv.engines.null import NullEngine
from tidycv.engines.penalised import MultinomEngine, PenalisedEngine
from tidycv.engines.trees import BoostEngine, ForestEngine, TreeEngine


@frozen
class ModelKind:
    """The first of `engines` is the default. A later name for the same engine is R's."""

    title: str
    modes: tuple[Mode, ...]
    arguments: tuple[str, ...]
    engines: Mapping[str, Engine]


_REGRESSION: tuple[Mode, ...] = ("regression",)
_CLASSIFICATION: tuple[Mode, ...] = ("classification",)
_BOTH = _REGRESSION + _CLASSIFICATION
_PENALTY = ("penalty", "mixture")

CATALOG = {
    "linear_reg": ModelKind(
        "Linear regression",
        _REGRESSION,
        _PENALTY,
        {"lm": LmEngine(), "glm": GlmEngine("gaussian"), "glmnet": PenalisedEngine("gaussian")},
    ),
    "logistic_reg": ModelKind(
        "Logistic regression",
        _CLASSIFICATION,
        _PENALTY,
        {"glm": GlmEngine("binomial"), "glmnet": PenalisedEngine("binomial")},
    ),
    "poisson_reg": ModelKind(
        "Poisson regression",
        _REGRESSION,
        _PENALTY,
        {"glm": GlmEngine("poisson"), "glmnet": PenalisedEngine("poisson")},
    ),
    "multinom_reg": ModelKind(
        "Multinomial regression",
        _CLASSIFICATION,
        _PENALTY,
        {"nnet": MultinomEngine(), "glmnet": PenalisedEngine("multinomial")},
    ),
    "decision_tree": ModelKind(
        "Decision tree",
        _BOTH,
        ("cost_complexity", "tree_depth", "min_n"),
        dict.fromkeys(("sklearn", "rpart"), TreeEngine()),
    ),
    "rand_forest": ModelKind(
        "Random forest",
        _BOTH,
        ("mtry", "trees", "min_n"),
        dict.fromkeys(("sklearn", "ranger"), ForestEngine()),
    ),
    "boost_tree": ModelKind(
        "Boosted trees",
        _BOTH,
        ("mtry", "trees", "min_n", "tree_depth", "learn_rate"),
        {"sklearn": BoostEngine()},
    ),
    "nearest_neighbor": ModelKind(
        "Nearest neighbours",
        _BOTH,
        ("neighbors", "weight_func", "dist_power"),
        dict.fromkeys(("sklearn", "kknn"), NeighborsEngine()),
    ),
    "null_model": ModelKind(
        "Null model", _BOTH, (), dict.fromkeys(("null", "parsnip"), NullEngine())
    ),
}
