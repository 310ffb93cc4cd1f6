"""What is known about a marked argument: its default range, its scale and its simpler end."""

from attrs import evolve

from tidycv.errors import UsageError
from tidycv.parameters import catalogue
from tidycv.parameters.marks import Tunable
from tidycv.parameters.ranges import Parameter

# The owner whose arguments mean whatever its estimator says, even under a familiar name.
SKLEARN_OWNER = "sklearn_model"

_BY_ARGUMENT = {
    known.name: known
    for known in (
        catalogue.penalty(),
        catalogue.mixture((0.05, 1)),
        catalogue.cost_complexity(),
        catalogue.tree_depth(),
        catalogue.min_n(),
        catalogue.mtry(),
        catalogue.trees(),
        catalogue.learn_rate((-3, -0.5)),
        catalogue.neighbors(),
        catalogue.weight_func(),
        catalogue.dist_power(),
        catalogue.degree(),
        catalogue.num_comp((1, 4)),
        catalogue.under_ratio(),
        catalogue.over_ratio(),
        catalogue.num_breaks(),
    )
}
_BY_OWNER = {
    ("nearest_neighbor", "neighbors"): catalogue.neighbors((1, 15)),
    ("step_ns", "deg_free"): catalogue.deg_free((1, 15)),
    # A cubic B-spline basis has at least three columns.
    ("step_bs", "deg_free"): catalogue.deg_free((3, 15)),
    ("step_bs", "degree"): catalogue.degree((1, 2)),
    ("step_other", "threshold"): evolve(catalogue.threshold((0, 0.1)), simpler=1),
    ("step_corr", "threshold"): evolve(catalogue.threshold(), simpler=-1),
    ("step_pca", "threshold"): evolve(catalogue.threshold((0.05, 1)), simpler=-1),
    ("step_filter_missing", "threshold"): evolve(catalogue.threshold((0.05, 1)), simpler=-1),
    ("step_select_best", "k"): catalogue.top_k(),
    # A threshold of 0 or 1 puts every row in one class.
    ("set_threshold", "threshold"): catalogue.threshold((0.05, 0.95)),
}


def default_parameter(tunable: Tunable, n_predictors: int | None) -> Parameter:
    """The range to search when the grid is only a count, named by the tunable's id."""
    known = _known(tunable)
    fix = f"Give its values, as in `grid={{{tunable.id!r}: [...]}}`."
    if known is None:
        raise UsageError(f"`{tunable.argument}` of {tunable.owner}() has no default range. {fix}")
    if known.range is not None or known.values is not None:
        return known.updated(id=tunable.id)
    if n_predictors is None:
        raise UsageError(
            f"The range of `{tunable.argument}` in {tunable.owner}() depends on the number of "
            f"predictors, which is not known here. {fix}"
        )
    return known.updated((1, max(n_predictors, 1)), tunable.id)


def simpler_direction(tunable: Tunable) -> int:
    """+1 if larger values give the simpler model, -1 if smaller ones do, and 0 if unknown."""
    known = _known(tunable)
    return 0 if known is None else known.simpler


def is_log_scaled(tunable: Tunable) -> bool:
    """Whether the argument's values are best spread, and plotted, on a log scale."""
    known = _known(tunable)
    return known is not None and known.transform is not None


def _known(tunable: Tunable) -> Parameter | None:
    if tunable.owner == SKLEARN_OWNER:
        return None
    return _BY_OWNER.get((tunable.owner, tunable.argument), _BY_ARGUMENT.get(tunable.argument))
