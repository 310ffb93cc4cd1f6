"""Cases that stand on both sides of a split: copied rows, and rows that share an id."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Ints
from tidycv.errors import counted
from tidycv.evaluation.job import Job
from tidycv.evaluation.summary import honest_folds
from tidycv.frames import gather, is_missing, kind_of, unnamed
from tidycv.notes import Note

_ID_ROLE = re.compile(r"(?<![a-z])(ids?|identifiers?)(?![a-z])", re.IGNORECASE)
_MOST_FOLDS = 20
_SAMPLED_ROWS = 4_000
_MOST_COLUMNS = 12
# Columns depend on each other in more ways than the estimate of chance allows for.
_TIMES_CHANCE = 5
_FEWEST_COPIED = 3
_SMALLEST_SHARE = 0.005


def find_shared_ids(job: Job) -> Iterator[Note]:
    """A finding for each id-role column that has a value on both sides of a split."""
    for name in _id_columns(job):
        column = job.task.frame.get_column(name)
        rows = np.flatnonzero(~is_missing(column) & job.task.usable)
        codes = np.unique(_hashes([column])[rows], return_inverse=True)[1]
        if shared := int(_on_both_sides(job, rows, codes).sum()):
            yield Note(
                "shared-id",
                f"The id column {name!r} has {counted(shared, 'value')} on both sides of a split, "
                "so the model is tested on cases that it has already met, and may score worse on "
                f"new ones. To keep each together, resample with group={name!r}.",
            )


def find_duplicates(job: Job, inputs: Sequence[str]) -> Iterator[Note]:
    """A finding if splits part more identical rows than the columns' variety explains."""
    task, ids = job.task, _id_columns(job)
    modelled = [task.truth, *map(task.frame.get_column, inputs)]
    # Where the model has few columns, only the rest of the data can tell copies from twins.
    whole = [column for column in task.frame if column.name not in ids]
    for columns in (modelled, whole)[: 1 + (len(whole) > len(modelled))]:
        plain = [column for column in columns if kind_of(column.dtype) not in ("other", "empty")]
        if copied := _copied_rows(job, plain):
            yield Note(
                "duplicate-rows",
                f"{counted(copied, 'distinct row')} have an identical copy on the other side of "
                "a split, far more than chance explains. The model is tested on rows that it was "
                "fitted to, which flatters it. Remove copies made by a join or by over-sampling, "
                "as with data.unique(), or keep them together with `group=`.",
            )
            return


def _id_columns(job: Job) -> list[str]:
    recipe = job.task.plan.recipe
    roles = {} if recipe is None else recipe.roles
    return [name for name, role in roles.items() if _ID_ROLE.search(role)]


def _hashes(columns: Sequence[pl.Series]) -> Ints:
    frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    return frame.hash_rows().to_numpy().view(np.int64)


def _copied_rows(job: Job, columns: Sequence[pl.Series]) -> int:
    rows = np.flatnonzero(job.task.usable)
    hashes = _hashes(columns)[rows]
    fewest = max(_FEWEST_COPIED, _SMALLEST_SHARE * len(rows))
    if len(rows) - pl.Series(hashes).n_unique() < fewest:
        return 0
    _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    copied = int(_on_both_sides(job, rows, codes).sum())
    distinct = rows[np.sort(first)]
    sample = np.random.default_rng(0).permutation(distinct)[:_SAMPLED_ROWS]
    chance = _pair_count(len(distinct)) * _match_probability([gather(c, sample) for c in columns])
    return copied if copied >= fewest + _TIMES_CHANCE * chance else 0


def _match_probability(columns: Sequence[pl.Series]) -> float:
    """The chance that two unrelated rows agree, from rows that are all distinct.

    Each column's chance is taken given a match in the earlier column that helps it most, so
    that columns which repeat each other count once.
    """
    varied = sorted(columns, key=lambda column: -unnamed(column).n_unique())[:_MOST_COLUMNS]
    codes = [np.unique(_hashes([column]), return_inverse=True)[1] for column in varied]
    size, matches = len(codes[0]), [_matching_pairs(each) for each in codes]
    probability = 1.0
    for at, column in enumerate(codes):
        given = [
            _matching_pairs(earlier * size + column) / pairs
            for earlier, pairs in zip(codes[:at], matches, strict=False)
            if pairs >= 10
        ]
        probability *= max([(matches[at] + 1) / (_pair_count(size) + 1), *given])
    return probability


def _pair_count(count: int) -> float:
    return count * (count - 1) / 2


def _matching_pairs(codes: Ints) -> float:
    counts = np.unique(codes, return_counts=True)[1]
    return float(counts @ (counts - 1)) / 2


def _on_both_sides(job: Job, rows: Ints, codes: Ints) -> Bools:
    """For each code of `rows`, whether one of the first folds both fits and assesses it."""
    counts = np.bincount(codes)
    if counts.max(initial=0) < 2 or (job.pooled and job.folds.kept is None):
        return counts > 1
    code_of = np.full(job.folds.n_rows, len(counts))
    code_of[rows] = codes
    both = np.zeros(len(counts) + 1, dtype=bool)
    for fold in np.flatnonzero(honest_folds(job))[:_MOST_FOLDS].tolist():
        fitted = np.zeros_like(both)
        fitted[code_of[job.folds.analysis(fold)]] = True
        assessed = code_of[job.folds.assessment(fold)]
        both[assessed[fitted[assessed]]] = True
    return both[:-1]
