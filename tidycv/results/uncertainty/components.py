"""Principal components whose signs, which are arbitrary, follow those found from all the rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import asdict, evolve, field, frozen

from tidycv.evaluation.job import Job
from tidycv.fitting.training import learn_encoding
from tidycv.notes import collecting
from tidycv.recipes import Recipe
from tidycv.recipes.contract import Context
from tidycv.recipes.steps.pca import Components, Pca
from tidycv.recipes.table import Table


@frozen(eq=False, repr=False)
class _Matched(Pca):
    """Turns each component that points away from its counterpart in `like`."""

    like: Components = field(kw_only=True)

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Components]:
        for own in super().learn(table, names, context):
            _, ours, theirs = np.intersect1d(own.inputs, self.like.inputs, return_indices=True)
            count, loadings = min(len(own.loadings), len(self.like.loadings)), own.loadings.copy()
            agreement = np.vecdot(loadings[:count, ours], self.like.loadings[:count, theirs])
            loadings[:count][agreement < 0] *= -1
            yield evolve(own, loadings=loadings)


def has_components(job: Job) -> bool:
    recipe = job.task.plan.recipe
    return recipe is not None and any(isinstance(step, Pca) for step in recipe.steps)


def with_matched_signs(job: Job) -> Recipe:
    """The recipe of a job that `has_components`, to learn from samples of its rows."""
    recipe = job.task.plan.recipe
    assert recipe is not None
    with collecting():
        prepped = learn_encoding(job.task, recipe, None, job.seed).encoding.recipe
    assert prepped is not None
    steps = list(recipe.steps)
    for action in prepped.actions:
        if isinstance(action.transform, Components):
            arguments = asdict(action.step, recurse=False)
            steps[action.number - 1] = _Matched(**arguments, like=action.transform)
    return evolve(recipe, steps=tuple(steps))
