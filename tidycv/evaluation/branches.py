"""Candidates grouped by the preprocessing that they can share."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Ints
from tidycv.engines.contract import Engine
from tidycv.errors import LimitError, TidycvError
from tidycv.evaluation.candidates import key_of
from tidycv.evaluation.job import Job
from tidycv.evaluation.reducing.reduction import Reduction, find_reduction
from tidycv.evaluation.sharing import Shared, may_share, share
from tidycv.evaluation.workers.lent import cores_for
from tidycv.evaluation.workers.native_threads import one_native_thread
from tidycv.fitting.encoding import Encoding
from tidycv.fitting.plan import Preprocessor
from tidycv.fitting.training import learn_encoding
from tidycv.frames import is_undeclared
from tidycv.notes import collecting
from tidycv.pieces import grouped
from tidycv.recipes import Recipe


@frozen(eq=False)
class Branch:
    """Candidates that one learned preprocessor serves.

    If `nested`, it is the largest of theirs, and each uses some of its columns: polynomial
    degrees, principal components or the best k predictors. `refusal` is why they failed the
    check of the data, which no fold repeats. If `unchecked`, the first fold to fail must call
    `check_data`. `engine` takes the job's place in a fold's shortcut on the `shared` rows.
    """

    preprocessor: Preprocessor
    members: tuple[int, ...]
    nested: bool = False
    shared: Shared | None = None
    reduction: Reduction | None = None
    refusal: str | None = None
    unchecked: bool = False
    engine: Engine | None = None


def plan_branches(job: Job, *, may_wait: bool = False) -> tuple[Branch, ...]:
    """Group the candidates, check the data once, and encode once whatever can be shared.

    With `may_wait`, a check that could only find what the folds will is left until one fails.
    """
    nested = _nested_branches(job) if job.takes_shortcuts else None
    waiting = deque(nested or plain_branches(job, range(len(job.candidates))))
    reduction = find_reduction(job)
    is_lone = len(waiting) == 1 and not nested and reduction is None
    if may_wait and is_lone and _check_can_wait(job, waiting[0].preprocessor):
        return (evolve(waiting[0], unchecked=True),)
    branches, errors, checked = [], [], False
    while waiting:
        branch = waiting.popleft()
        sharing = job.takes_shortcuts and may_share(job.task, branch.preprocessor)
        try:
            if own := reduction and reduction.for_setting(branch.preprocessor):
                branch, checked = evolve(branch, reduction=own), True
            elif sharing or not checked:
                branch = _look_at_all_rows(job, branch, sharing=sharing, check=not checked)
                checked = True
        except TidycvError as error:
            if not checked and branch.nested and not isinstance(error, LimitError):
                # The largest of nested settings may be the only one that cannot be learned.
                waiting.extendleft(reversed(plain_branches(job, branch.members)))
                continue
            if not checked and not branch.nested:
                branch = evolve(branch, refusal=str(error))
            errors.append(error)
        branches.append(branch)
    if not checked:
        raise errors[0]
    return tuple(branches)


def check_data(job: Job) -> None:
    """Raise if no candidate can be learned from the data, without preparing a run."""
    with collecting():
        plan_branches(job.with_control(shortcuts=False))


def plain_branches(job: Job, members: Iterable[int]) -> list[Branch]:
    """A branch for each distinct preprocessor among these candidates."""
    groups = grouped(members, lambda index: job.candidates[index].preprocessor)
    return [Branch(job.candidates[group[0]].plan.preprocessor, tuple(group)) for group in groups]


def sharing_a_fit(job: Job, members: Iterable[int]) -> list[list[int]]:
    """These candidates, in groups that differ only in their threshold."""
    return grouped(members, lambda index: job.candidates[index].fit)


def nested_columns(job: Job, encoding: Encoding, candidate: int, *, gaps: bool) -> Ints | None:
    """The columns of the largest setting that a candidate uses, or None if that is not certain.

    `gaps` says that rows were dropped, which a choice of fewer predictors might have kept.
    """
    assert encoding.recipe is not None
    if gaps and any(t.owner == "step_select_best" for t in job.task.plan.tunables()):
        return None
    predictors = encoding.recipe.predictors_at(job.candidates[candidate].params)
    columns: dict[str, list[int]] = {}
    for index, term in enumerate(encoding.encoder.terms):
        columns.setdefault(term, []).append(index)
    if predictors is None or not all(name in columns for name in predictors):
        return None
    return np.array([index for name in predictors for index in columns[name]], dtype=np.int64)


def _nested_branches(job: Job) -> list[Branch] | None:
    recipe = job.task.plan.recipe
    nested = recipe.nested_ids() if recipe is not None and job.tuned else ()
    if recipe is None or not nested:
        return None
    others = [tunable.id for tunable in recipe.tunables() if tunable.id not in nested]
    everyone, branches = range(len(job.candidates)), []
    for members in grouped(everyone, lambda index: key_of(job.candidates[index].params, others)):
        params: list[Mapping[str, Any]] = [job.candidates[index].params for index in members]
        largest = {name: max(each[name] for each in params) for name in nested}
        branches.append(Branch(recipe.finalize({**params[0], **largest}), tuple(members), True))
    return branches


def _check_can_wait(job: Job, preprocessor: Preprocessor) -> bool:
    """Whether the folds share no encoding, learn from every row, and meet no unchecked text."""
    if job.takes_shortcuts and may_share(job.task, preprocessor):
        return False
    if job.folds.kept is not None or job.resamples.design not in ("vfold", "loo"):
        return False
    if not isinstance(preprocessor, Recipe):  # A formula's text was checked already.
        return True
    text = {series.name for series in job.task.frame.iter_columns() if is_undeclared(series)}
    checks = any(step.checks_all_rows for step in preprocessor.steps)
    return not checks and text.intersection(preprocessor.roles) <= {preprocessor.outcome}


def _look_at_all_rows(job: Job, branch: Branch, *, sharing: bool, check: bool) -> Branch:
    """Encode every row. That finds bad data before any fold starts, and may serve them all."""
    preprocessor = branch.preprocessor
    # A recipe's products are those of a fold, and are as badly served by BLAS's threads.
    learns = isinstance(preprocessor, Recipe) and not sharing
    is_fixed = job.task.terms is not None and job.task.terms.sharing == "fixed"
    lent = cores_for(job.control, *job.task.shape, multiplies=not is_fixed)
    with collecting(), one_native_thread() if learns else lent:
        if sharing:
            return evolve(branch, shared=share(job, preprocessor, check=check))
        learn_encoding(job.task, preprocessor, None, job.seed, check=check)
        return branch
