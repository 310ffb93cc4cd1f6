"""The descriptions that plain and prepped recipes share."""

from collections.abc import Mapping, Sequence

import polars as pl

from tidycv.errors import listing
from tidycv.recipes.contract import Step
from tidycv.recipes.table import OUTCOME, PREDICTOR


def role_lines(roles: Mapping[str, str]) -> list[str]:
    """The columns of each role, the outcome first."""
    by_role: dict[str, list[str]] = {OUTCOME: [], PREDICTOR: []}
    for name, role in roles.items():
        by_role.setdefault(role, []).append(name)
    return [f"{role}: {listing(names)}" for role, names in by_role.items() if names]


def steps_table(steps: Sequence[Step], *, trained: bool) -> pl.DataFrame:
    """One row for each step."""
    schema = {"number": pl.Int64, "type": pl.String, "terms": pl.String, "trained": pl.Boolean}
    rows = [(number, step.name, step.terms(), trained) for number, step in enumerate(steps, 1)]
    return pl.DataFrame(rows, schema=schema, orient="row")
