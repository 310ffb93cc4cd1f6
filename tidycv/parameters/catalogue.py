"""The usual tuning parameters, with the default ranges of R's dials.

Each takes `range`, in transformed units, and `id`, the name given in `tune("id")`.
"""

from collections.abc import Iterable

from attrs import evolve

from tidycv.parameters.ranges import Parameter, Range, parameter

_KERNELS = (
    "rectangular",
    "triangular",
    "epanechnikov",
    "biweight",
    "triweight",
    "cos",
    "inv",
    "gaussian",
    "rank",
)


def penalty(range: Range = (-10, 0), *, id: str | None = None) -> Parameter:
    """The total amount of regularisation, from 1e-10 to 1.

    `range` is in log10 units.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.penalty(range=(-4, 0))
    Amount of regularisation (penalty): from -4 to 0 on the log10 scale
    """
    return Parameter(
        name="penalty", label="Amount of regularisation", transform="log10", simpler=1
    ).updated(range, id)


def mixture(range: Range = (0, 1), *, id: str | None = None) -> Parameter:
    """The lasso's share of the penalty, from 0 (ridge) to 1 (lasso).

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.mixture(range=(0.5, 1))
    Share of lasso penalty (mixture): from 0.5 to 1
    """
    return Parameter(name="mixture", label="Share of lasso penalty").updated(range, id)


def cost_complexity(range: Range = (-10, -1), *, id: str | None = None) -> Parameter:
    """A tree's cost of each further split (rpart's cp), from 1e-10 to 0.1.

    `range` is in log10 units.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.cost_complexity(range=(-4, -1))
    Cost-complexity parameter (cost_complexity): from -4 to -1 on the log10 scale
    """
    return Parameter(
        name="cost_complexity", label="Cost-complexity parameter", transform="log10", simpler=1
    ).updated(range, id)


def tree_depth(range: Range = (1, 15), *, id: str | None = None) -> Parameter:
    """The greatest depth of a tree, from 1 to 15.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.tree_depth(range=(2, 6))
    Tree depth (tree_depth): from 2 to 6, whole numbers
    """
    return Parameter(name="tree_depth", label="Tree depth", integer=True, simpler=-1).updated(
        range, id
    )


def min_n(range: Range = (2, 40), *, id: str | None = None) -> Parameter:
    """The fewest rows in a node that may be split, from 2 to 40.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.min_n(range=(2, 6))
    Minimal node size (min_n): from 2 to 6, whole numbers
    """
    return Parameter(name="min_n", label="Minimal node size", integer=True, simpler=1).updated(
        range, id
    )


def mtry(range: Range | None = None, *, id: str | None = None) -> Parameter:
    """How many predictors each split may choose from. A grid needs its `range`.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.mtry(range=(2, 6))
    Predictors tried at each split (mtry): from 2 to 6, whole numbers
    """
    return Parameter(
        name="mtry", label="Predictors tried at each split", integer=True, simpler=-1
    ).updated(range, id)


def trees(range: Range = (1, 2000), *, id: str | None = None) -> Parameter:
    """The number of trees in an ensemble, from 1 to 2,000.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.trees(range=(100, 500))
    Number of trees (trees): from 100 to 500, whole numbers
    """
    return Parameter(name="trees", label="Number of trees", integer=True, simpler=-1).updated(
        range, id
    )


def learn_rate(range: Range = (-10, -1), *, id: str | None = None) -> Parameter:
    """The size of each boosting step, from 1e-10 to 0.1.

    `range` is in log10 units.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.learn_rate(range=(-3, -1))
    Learning rate (learn_rate): from -3 to -1 on the log10 scale
    """
    return Parameter(
        name="learn_rate", label="Learning rate", transform="log10", simpler=-1
    ).updated(range, id)


def neighbors(range: Range = (1, 10), *, id: str | None = None) -> Parameter:
    """The number of nearest neighbours, from 1 to 10.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.neighbors(range=(2, 6))
    Number of neighbours (neighbors): from 2 to 6, whole numbers
    """
    return Parameter(
        name="neighbors", label="Number of neighbours", integer=True, simpler=1
    ).updated(range, id)


def dist_power(range: Range = (1, 2), *, id: str | None = None) -> Parameter:
    """The order of the Minkowski distance, from 1 (Manhattan) to 2 (Euclidean).

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.dist_power(range=(1, 3))
    Minkowski distance order (dist_power): from 1 to 3
    """
    return Parameter(name="dist_power", label="Minkowski distance order").updated(range, id)


def degree(range: Range = (1, 3), *, id: str | None = None) -> Parameter:
    """A polynomial's degree: whole numbers from 1 to 3, as dials' `degree_int`.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.degree(range=(2, 6))
    Polynomial degree (degree): from 2 to 6, whole numbers
    """
    return Parameter(name="degree", label="Polynomial degree", integer=True, simpler=-1).updated(
        range, id
    )


def deg_free(range: Range = (1, 5), *, id: str | None = None) -> Parameter:
    """A spline's degrees of freedom, from 1 to 5.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.deg_free(range=(2, 6))
    Degrees of freedom (deg_free): from 2 to 6, whole numbers
    """
    return Parameter(name="deg_free", label="Degrees of freedom", integer=True, simpler=-1).updated(
        range, id
    )


def num_comp(range: Range | None = None, *, id: str | None = None) -> Parameter:
    """The number of principal components. A grid needs its `range`.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.num_comp(range=(2, 6))
    Number of components (num_comp): from 2 to 6, whole numbers
    """
    return Parameter(
        name="num_comp", label="Number of components", integer=True, simpler=-1
    ).updated(range, id)


def threshold(range: Range = (0, 1), *, id: str | None = None) -> Parameter:
    """A threshold of a step or of a predicted probability, from 0 to 1.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.threshold(range=(0.2, 0.8))
    Threshold (threshold): from 0.2 to 0.8
    """
    return Parameter(name="threshold", label="Threshold").updated(range, id)


def under_ratio(range: Range = (0.8, 1.2), *, id: str | None = None) -> Parameter:
    """Each class's size after down-sampling, as a ratio to the smallest, from 0.8 to 1.2.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.under_ratio(range=(1, 2))
    Down-sampling ratio (under_ratio): from 1 to 2
    """
    return Parameter(name="under_ratio", label="Down-sampling ratio").updated(range, id)


def over_ratio(range: Range = (0.8, 1.2), *, id: str | None = None) -> Parameter:
    """Each class's size after up-sampling, as a ratio to the largest, from 0.8 to 1.2.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.over_ratio(range=(0.5, 1))
    Up-sampling ratio (over_ratio): from 0.5 to 1
    """
    return Parameter(name="over_ratio", label="Up-sampling ratio").updated(range, id)


def num_breaks(range: Range = (2, 10), *, id: str | None = None) -> Parameter:
    """The number of bins that a column is cut into, from 2 to 10.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.num_breaks(range=(2, 6))
    Number of bins (num_breaks): from 2 to 6, whole numbers
    """
    return Parameter(name="num_breaks", label="Number of bins", integer=True, simpler=-1).updated(
        range, id
    )


def top_k(range: Range | None = None, *, id: str | None = None) -> Parameter:
    """How many predictors `step_select_best` keeps. A grid needs its `range`.

    Its column is `k`, after that step's argument.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.top_k(range=(2, 6))
    Number of predictors kept (k): from 2 to 6, whole numbers
    """
    return Parameter(name="k", label="Number of predictors kept", integer=True, simpler=-1).updated(
        range, id
    )


def weight_func(values: Iterable[str] = _KERNELS, *, id: str | None = None) -> Parameter:
    """The kernel that turns a neighbour's distance into its weight.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.weight_func(["rectangular", "gaussian"])
    Distance weighting (weight_func): 'rectangular', 'gaussian'
    """
    return evolve(parameter("weight_func", values=values, id=id), label="Distance weighting")
