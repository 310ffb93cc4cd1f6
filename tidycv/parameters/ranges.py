"""A tuning parameter: the range or the list that its values come from."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_choice, check_number, check_type
from tidycv.arrays import Floats
from tidycv.errors import UsageError, listing
from tidycv.parameters.tables import as_values

Transform = Literal["log10", "log2", "log"]
Range = Sequence[float]

_BASES = {"log10": 10.0, "log2": 2.0, "log": math.e}
# Past this, floats no longer tell whole numbers apart.
_LARGEST_WHOLE = 2**53


@frozen(repr=False, kw_only=True)
class Parameter:
    """The values that one tuned argument may take.

    It has either `values` or a `range` in transformed units. It has neither while the range
    depends on data not yet seen. `simpler` is +1 if larger values give the simpler model, -1 if
    smaller ones do, and 0 if that is unknown.
    """

    name: str
    label: str
    range: tuple[float, float] | None = None
    transform: Transform | None = None
    integer: bool = False
    values: tuple[Any, ...] | None = None
    simpler: int = 0

    def __repr__(self) -> str:
        if self.values is not None:
            span = listing(self.values, 12)
        elif self.range is None:
            span = "from 1 to a limit that depends on the data"
        else:
            scale = f" on the {self.transform} scale" if self.transform else ""
            whole = ", whole numbers" if self.integer else ""
            span = f"from {self.range[0]:g} to {self.range[1]:g}{scale}{whole}"
        return f"{self.label} ({self.name}): {span}"

    def updated(self, range: Range | None = None, id: str | None = None) -> Parameter:
        """A copy with another range, another name, or both."""
        name = self.name if id is None else check_type("id", id, str, "a string")
        return evolve(self, name=name, range=self.range if range is None else self._checked(range))

    def limits(self) -> tuple[float, float]:
        """The range, which must be known."""
        if self.range is None:
            raise UsageError(
                f"The range of {self.name!r} depends on the number of predictors. "
                "Give it one, such as `range=(1, 5)`."
            )
        return self.range

    def natural(self, transformed: Floats) -> Floats:
        """Values in transformed units, as the model takes them."""
        if self.transform is None:
            return transformed
        # Python's own power gives exactly 1e-05 for 10 ** -5, which numpy's may not.
        return np.array([_BASES[self.transform] ** power for power in transformed.tolist()])

    def _checked(self, given: Range) -> tuple[float, float]:
        ends = as_values(given)
        if len(ends) != 2:
            raise UsageError(
                f"`range` of {self.name!r} must be a lower and an upper limit, not {given!r}."
            )
        low, high = (check_number("range", end) for end in ends)
        if low > high:
            raise UsageError(f"`range` of {self.name!r} must run from low to high, not {given!r}.")
        largest = _LARGEST_WHOLE if self.integer else 1e300
        if self.transform and high > math.log(largest, _BASES[self.transform]):
            raise UsageError(
                f"`range` of {self.name!r} is in {self.transform} units, so {high:g} is too "
                "large. Give the logarithms of the limits."
            )
        if self.transform is None and max(-low, high) > largest:
            raise UsageError(f"`range` of {self.name!r} must stay within {largest:g} of zero.")
        if self.integer and self.transform is None and not (low.is_integer() and high.is_integer()):
            raise UsageError(f"`range` of {self.name!r} must be whole numbers, not {given!r}.")
        return low, high


def parameter(
    name: str,
    *,
    range: Range | None = None,
    values: Iterable[Any] | None = None,
    transform: Transform | None = None,
    integer: bool | None = None,
    id: str | None = None,
) -> Parameter:
    """Describe any tuned argument that has no constructor of its own.

    Parameters
    ----------
    name
        The argument's name, which is its column in a grid unless `id` gives another.
    range
        The lower and upper limits, in transformed units.
    values
        In place of a range, the values to choose from.
    transform
        `"log10"`, `"log2"` or `"log"`, to spread values evenly on that scale.
    integer
        Whether values are whole numbers. By default they are if there is no transform and
        both limits are written as integers: `(1, 10)`, but not `(0.0, 1.0)`.

    Examples
    --------
    >>> import tidycv as tc
    >>> tc.parameter("C", range=(-2, 2), transform="log10")
    C (C): from -2 to 2 on the log10 scale
    """
    check_type("name", name, str, "a string")
    if (range is None) == (values is None):
        raise UsageError(f"Give {name!r} either a `range` or `values`.")
    if transform is not None:
        check_choice("transform", transform, _BASES)
    if values is not None:
        options = tuple(as_values(values))
        if not options:
            raise UsageError(f"`values` of {name!r} is empty. Give at least one.")
        if transform is not None or integer is not None:
            raise UsageError("`transform` and `integer` apply to a `range`, not to `values`.")
        return Parameter(name=name, label=name, values=options).updated(id=id)
    if integer is None:
        integer = transform is None and all(isinstance(end, int) for end in as_values(range))
    return Parameter(name=name, label=name, transform=transform, integer=integer).updated(range, id)
