"""The mark that leaves an argument to be tuned."""

from attrs import frozen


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
    return Tune(id)
