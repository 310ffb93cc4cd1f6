"""The rows of a grid as finished plans."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl
from attrs import evolve, frozen

from tidycv.arrays import Ints
from tidycv.fitting.plan import Plan, Preprocessor
from tidycv.parameters.tables import parameter_column, value_key
from tidycv.pieces import grouped


@frozen(eq=False)
class Candidate:
    """Candidates with the same `preprocessor` number share one; with the same `fit`, a model."""

    config: str
    params: Mapping[str, Any]
    plan: Plan
    preprocessor: int
    fit: int


def only_candidate(plan: Plan) -> tuple[Candidate, ...]:
    """A plan with nothing to tune."""
    return (Candidate("Preprocessor1_Model1", {}, plan, 0, 0),)


def grid_candidates(plan: Plan, grid: pl.DataFrame) -> tuple[Candidate, ...]:
    """The grid's candidates, in the order of `.config`."""
    step_ids = [t.id for t in plan.recipe.tunables()] if plan.recipe else []
    fit_ids = [t.id for t in plan.tunables() if t.owner != "set_threshold"]
    rows = grid.to_dicts()
    groups = grouped(range(len(rows)), lambda index: key_of(rows[index], step_ids))

    fits: dict[Hashable, int] = {}
    candidates = []
    for number, members in enumerate(groups):
        steps: Preprocessor = plan.finalize(rows[members[0]]).preprocessor
        for model, index in enumerate(members):
            params = rows[index]
            config = (
                f"Preprocessor{_padded(number, len(groups))}_Model{_padded(model, len(members))}"
            )
            finished = evolve(plan, preprocessor=steps, spec=plan.spec.finalize(params))
            fit = fits.setdefault(key_of(params, fit_ids), len(fits))
            candidates.append(Candidate(config, params, finished, number, fit))
    return tuple(candidates)


def parameter_columns(candidates: Sequence[Candidate], chosen: Ints) -> list[pl.Series]:
    """The parameters of the `chosen` candidates. Made on demand: Object columns do not pickle."""
    return [
        parameter_column(name, [candidate.params[name] for candidate in candidates], chosen)
        for name in candidates[0].params
    ]


def key_of(params: Mapping[str, Any], ids: Iterable[str]) -> Hashable:
    """Equal for candidates that agree on `ids`."""
    return tuple(value_key(params[name]) for name in ids)


def _padded(index: int, count: int) -> str:
    return str(index + 1).zfill(len(str(count)))
