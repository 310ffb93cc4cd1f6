"""The selectors that users call: by role, by type and by name."""

import re

from tidycv.arguments import check_choice, check_type
from tidycv.errors import UsageError
from tidycv.recipes.selection import EVERYTHING, Matching, Selector
from tidycv.recipes.table import OUTCOME, PREDICTOR

_TYPES = (
    "numeric", "integer", "double", "nominal", "string", "factor", "logical", "date", "datetime",
)  # fmt: skip


def everything() -> Selector:
    """Every column, the outcome included.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.everything() - tc.all_predictors())
    ['species']
    """
    return EVERYTHING


def all_predictors() -> Selector:
    """The columns whose role is predictor.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_predictors() & "sex")
    ['sex']
    """
    return Matching("all_predictors()", PREDICTOR)


def all_outcomes() -> Selector:
    """The outcome.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_outcomes())
    ['species']
    """
    return Matching("all_outcomes()", OUTCOME)


def all_numeric() -> Selector:
    """Numeric columns of any role, the outcome included.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_numeric() & tc.contains("mass"))
    ['body_mass_g']
    """
    return Matching("all_numeric()", type="numeric")


def all_nominal() -> Selector:
    """Text, Enum and Categorical columns of any role, the outcome included.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_nominal())
    ['island', 'sex', 'species']
    """
    return Matching("all_nominal()", type="nominal")


def all_numeric_predictors() -> Selector:
    """Numeric predictors, including the indicators that earlier steps made.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_numeric_predictors() & "sex")
    []
    """
    return Matching("all_numeric_predictors()", PREDICTOR, "numeric")


def all_nominal_predictors() -> Selector:
    """Text, Enum and Categorical predictors.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_nominal_predictors())
    ['island', 'sex']
    """
    return Matching("all_nominal_predictors()", PREDICTOR, "nominal")


def all_date_predictors() -> Selector:
    """Predictors of type Date. For date-times, use `has_type("datetime")`.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.all_date_predictors())
    []
    """
    return Matching("all_date_predictors()", PREDICTOR, "date")


def has_role(match: str = "predictor") -> Selector:
    """The columns that have a role, such as one given by `update_role`.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.has_role("outcome"))
    ['species']
    """
    return Matching(f"has_role({match!r})", check_type("match", match, str, "a role's name"))


def has_type(match: str = "numeric") -> Selector:
    """The columns of a type.

    The types are numeric, integer, double, nominal, string, factor, logical, date and datetime.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.has_type("nominal"))
    ['island', 'sex', 'species']
    """
    return Matching(f"has_type({match!r})", type=check_choice("match", match, _TYPES))


def starts_with(match: str, *, ignore_case: bool = True) -> Selector:
    """The columns whose names start with some text.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.starts_with("bill"))
    ['bill_length_mm', 'bill_depth_mm']
    """
    return _by_name("starts_with", match, "^{}", ignore_case)


def ends_with(match: str, *, ignore_case: bool = True) -> Selector:
    """The columns whose names end with some text.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.ends_with("_g"))
    ['body_mass_g']
    """
    return _by_name("ends_with", match, r"{}\Z", ignore_case)


def contains(match: str, *, ignore_case: bool = True) -> Selector:
    """The columns whose names contain some text.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.contains("depth"))
    ['bill_depth_mm']
    """
    return _by_name("contains", match, "{}", ignore_case)


def matches(match: str, *, ignore_case: bool = True) -> Selector:
    """The columns whose names match a regular expression.

    Examples
    --------
    >>> import tidycv as tc
    >>> rec = tc.recipe("species ~ .", tc.datasets.penguins())
    >>> rec.columns(tc.matches("^b.*h_mm$"))
    ['bill_length_mm', 'bill_depth_mm']
    """
    return _by_name("matches", match, None, ignore_case)


def _by_name(function: str, text: str, template: str | None, ignore_case: bool) -> Selector:
    check_type("match", text, str, "text")
    pattern = text if template is None else template.format(re.escape(text))
    try:
        compiled = re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except re.error as error:
        raise UsageError(
            f"{text!r} is not a regular expression: {error}. For plain text, use contains()."
        ) from None
    return Matching(f"{function}({text!r})", pattern=compiled)
