"""The functions that make model specifications."""

from typing import Any, TypeAlias

from tidycv.engines.data import Mode
from tidycv.engines.estimator import SklearnEngine, mode_of
from tidycv.engines.estimator_kernel import is_radial
from tidycv.engines.estimator_radial import RadialEngine
from tidycv.fitting.catalog import CATALOG, ModelKind
from tidycv.fitting.spec import ModelSpec
from tidycv.parameters import Tune

Number: TypeAlias = float | Tune | None
Count: TypeAlias = int | Tune | None


def linear_reg(
    mode: Mode | None = None,
    *,
    penalty: Number = None,
    mixture: Number = None,
    engine: str | None = None,
) -> ModelSpec:
    """Linear regression: least squares, or the lasso, ridge or elastic net.

    Parameters
    ----------
    mode
        The model has only one, so this can be left out.
    penalty
        The amount of shrinkage, on glmnet's scale. Predictors are standardised inside.
    mixture
        The lasso's share of the penalty: 1, the default, is the lasso and 0 is ridge.
    engine
        `"lm"`, `"glm"` or `"glmnet"`. The default is `"lm"`, or `"glmnet"` with a penalty.

    Examples
    --------
    >>> import tidycv as tc
    >>> fit = tc.linear_reg().fit("Fertility ~ Education", tc.datasets.swiss())
    >>> fit.tidy()["estimate"].round(4).to_list()
    [79.6101, -0.8624]
    """
    return _specify("linear_reg", mode, engine, penalty=penalty, mixture=mixture)


def logistic_reg(
    mode: Mode | None = None,
    *,
    penalty: Number = None,
    mixture: Number = None,
    engine: str | None = None,
) -> ModelSpec:
    """Logistic regression, for two classes or for `cbind(successes, failures)`.

    Parameters
    ----------
    mode
        The model has only one, so this can be left out.
    penalty, mixture
        As in `linear_reg`.
    engine
        `"glm"` or `"glmnet"`. The default is `"glm"`, or `"glmnet"` with a penalty.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.logistic_reg().set_engine("glm", link="probit").set_event("female")
    Logistic regression (glm, link=probit)
    Mode: classification
    Event: female
    """
    return _specify("logistic_reg", mode, engine, penalty=penalty, mixture=mixture)


def poisson_reg(
    mode: Mode | None = None,
    *,
    penalty: Number = None,
    mixture: Number = None,
    engine: str | None = None,
) -> ModelSpec:
    """Poisson regression, for counts. Give an exposure as `offset(log(time))` in the formula.

    Parameters
    ----------
    mode
        The model has only one, so this can be left out.
    penalty, mixture
        As in `linear_reg`.
    engine
        `"glm"` or `"glmnet"`. The default is `"glm"`, or `"glmnet"` with a penalty.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.poisson_reg().fit("nbaffairs ~ rate", tc.datasets.affairs()).tidy()["term"].to_list()
    ['(Intercept)', 'rate']
    """
    return _specify("poisson_reg", mode, engine, penalty=penalty, mixture=mixture)


def multinom_reg(
    mode: Mode | None = None,
    *,
    penalty: Number = None,
    mixture: Number = None,
    engine: str | None = None,
) -> ModelSpec:
    """Multinomial regression, for three or more classes.

    Parameters
    ----------
    mode
        The model has only one, so this can be left out.
    penalty, mixture
        As in `linear_reg`.
    engine
        `"nnet"` (no penalty) or `"glmnet"`. The default is `"glmnet"` where there is a penalty.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.multinom_reg(penalty=0.01)
    Multinomial regression (glmnet, penalty=0.01)
    """
    return _specify("multinom_reg", mode, engine, penalty=penalty, mixture=mixture)


def decision_tree(
    mode: Mode | None = None,
    *,
    cost_complexity: Number = None,
    tree_depth: Count = None,
    min_n: Count = None,
    engine: str | None = None,
) -> ModelSpec:
    """One tree, grown by scikit-learn and pruned as rpart prunes.

    A category is split one level against the rest, never into sets of levels.

    Parameters
    ----------
    mode
        `"regression"` or `"classification"`. By default the outcome's type decides.
    cost_complexity
        rpart's cp: the share of the root's risk that a split must save. The default is 0.01.
    tree_depth
        The greatest depth. The default is 30.
    min_n
        The fewest rows that a node needs to be split. The default is 20.
    engine
        `"sklearn"`; `"rpart"` is another name for it.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.decision_tree(cost_complexity=tc.tune(), min_n=10)
    Decision tree (sklearn, cost_complexity=tune(), min_n=10)
    """
    args = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return _specify("decision_tree", mode, engine, **args)


def rand_forest(
    mode: Mode | None = None,
    *,
    mtry: Count = None,
    trees: Count = None,
    min_n: Count = None,
    engine: str | None = None,
) -> ModelSpec:
    """A random forest of scikit-learn's trees, with ranger's defaults.

    Parameters
    ----------
    mode
        As in `decision_tree`.
    mtry
        How many columns each split may choose from. The default is the root of their number.
    trees
        The number of trees. The default is 500.
    min_n
        The fewest rows that a node needs to be split.
    engine
        `"sklearn"`; `"ranger"` is another name for it.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.rand_forest(trees=100)
    Random forest (sklearn, trees=100)
    """
    return _specify("rand_forest", mode, engine, mtry=mtry, trees=trees, min_n=min_n)


def boost_tree(
    mode: Mode | None = None,
    *,
    mtry: Count = None,
    trees: Count = None,
    min_n: Count = None,
    tree_depth: Count = None,
    learn_rate: Number = None,
    engine: str | None = None,
) -> ModelSpec:
    """scikit-learn's histogram gradient boosting, with early stopping off.

    Parameters
    ----------
    mode
        As in `decision_tree`.
    mtry
        How many columns each split may choose from. The default is all.
    trees
        The number of boosting rounds.
    min_n
        The fewest rows in a leaf.
    tree_depth
        The greatest depth of each tree.
    learn_rate
        The weight of each new tree.
    engine
        `"sklearn"`.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.boost_tree(trees=50, learn_rate=0.05)
    Boosted trees (sklearn, trees=50, learn_rate=0.05)
    """
    args = {"trees": trees, "min_n": min_n, "tree_depth": tree_depth, "learn_rate": learn_rate}
    return _specify("boost_tree", mode, engine, mtry=mtry, **args)


def nearest_neighbor(
    mode: Mode | None = None,
    *,
    neighbors: Count = None,
    weight_func: str | Tune | None = None,
    dist_power: Number = None,
    engine: str | None = None,
) -> ModelSpec:
    """Nearest neighbours. Predictors are standardised inside, on the training rows.

    Parameters
    ----------
    mode
        As in `decision_tree`.
    neighbors
        How many neighbours vote. The default is 5.
    weight_func
        How votes fall off with distance, by kknn's names, such as `"rectangular"` or `"inv"`.
    dist_power
        The power of the Minkowski distance. The default is 2.
    engine
        `"sklearn"`; `"kknn"` is another name for it.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.nearest_neighbor(neighbors=7)
    Nearest neighbours (kknn, neighbors=7)
    """
    args: dict[str, Any] = {"weight_func": weight_func, "dist_power": dist_power}
    return _specify("nearest_neighbor", mode, engine, neighbors=neighbors, **args)


def null_model(mode: Mode | None = None) -> ModelSpec:
    """The baseline that ignores the predictors: the mean, or the classes' shares.

    Examples
    --------
    >>> import tidycv as tc
    >>> swiss = tc.datasets.swiss()
    >>> round(tc.null_model().fit("Fertility ~ 1", swiss).predict(swiss)[".pred"][0], 2)
    70.14
    """
    return _specify("null_model", mode, None)


def sklearn_model(estimator: Any, **params: Any) -> ModelSpec:
    """Any scikit-learn regressor or classifier.

    Parameters
    ----------
    estimator
        It is cloned for each fit. An unset `random_state` is seeded.
    **params
        Its parameters, any of which may be `tune()`.

    Examples
    --------
    >>> import tidycv as tc
    >>> from sklearn.svm import SVR
    >>> tc.sklearn_model(SVR(), C=tc.tune())
    SVR (sklearn, C=tune())
    """
    modes = (mode_of(estimator),)
    engine = (RadialEngine if is_radial(estimator) else SklearnEngine)(estimator)
    kind = ModelKind(type(estimator).__name__, modes, (), {"sklearn": engine})
    return ModelSpec("sklearn_model", kind, params)


def _specify(model: str, mode: Mode | None, engine: str | None, **args: Any) -> ModelSpec:
    spec = ModelSpec(model, CATALOG[model]).set_args(**args)
    spec = spec if mode is None else spec.set_mode(mode)
    return spec if engine is None else spec.set_engine(engine)
