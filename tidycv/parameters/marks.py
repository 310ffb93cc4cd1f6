"""The mark that leaves an argument to be tuned."""

from attrs import frozen

from tidycv.arguments import check_type
from tidycv.errors import UsageError

_TAKEN = frozenset({
    "id", "id2", "mean", "n", "std_err", ".config", ".metric", ".estimator", ".estimate", ".row",
    ".pred", ".pred_class", ".lower", ".upper", ".method", ".set",
})  # fmt: skip


@frozen(repr=False)
class Tune:
    """Stands in for an argument's value until tuning supplies one."""

    id: str | None = None

    def __repr__(self) -> str:
        return "tune()" if self.id is None else f"tune({self.id!r})"


@frozen
class Tunable:
    """A marked argument. `id` is its grid column; `owner` is a name such as `step_poly`."""

    id: str
    argument: str
    owner: str


def tune(id: str | None = None) -> Tune:
    """Mark a model's or a step's argument for tuning.

    Parameters
    ----------
    id
        The name of its column in grids and results. The default is the argument's own name.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.tune("age_degree")
    tune('age_degree')
    """
    if id is not None and check_type("id", id, str, "a name such as 'age_degree'") in _TAKEN:
        raise UsageError(f"Results have a column {id!r} of their own. Give tune() another name.")
    return Tune(id)
