"""What every kind of results holds, and how a caller names one of its candidates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from attrs import field, frozen

from tidycv.arrays import Ints
from tidycv.errors import UsageError, listing
from tidycv.evaluation.candidates import key_of, parameter_columns
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import Ledger
from tidycv.fitting.plan import Plan
from tidycv.frames import frame_of
from tidycv.metrics import Metric, MetricsLike, as_metrics
from tidycv.resampling import Resamples
from tidycv.studies.ranking import best_candidate

# "best", a `.config`, a row such as `select_best()` gives, or a dict of parameters.
Choice: TypeAlias = str | Mapping[str, Any] | pl.DataFrame


def _without_extract(job: Job) -> Job:
    """The function has done its work, and a lambda would keep the results from pickling."""
    return job if job.control.extract is None else job.with_control(extract=None)


@frozen(repr=False, eq=False)
class Run:
    """A job and its ledger. The mixins that make up `Results` all build on this."""

    job: Job = field(converter=_without_extract)
    ledger: Ledger

    @property
    def plan(self) -> Plan:
        """The preprocessor and model that were evaluated."""
        return self.job.task.plan

    def _candidate(self, choice: Choice | None) -> int:
        """The one candidate that `choice` names. None means the best by the first metric."""
        if choice is None or (isinstance(choice, str) and choice == "best"):
            return best_candidate(self.job, self.ledger, 0)
        given = {".config": choice} if isinstance(choice, str) else one_row(choice)
        wanted = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        ids = [tunable.id for tunable in self.plan.tunables()]
        # A row may come from another run, whose `.config` would name another candidate.
        keys = [name for name in ids if name in wanted] or [".config"]
        rows = [{".config": each.config, **each.params} for each in self.job.candidates]
        # To scikit-learn 1 is not 1.0, so a match of types too comes first.
        key = key_of({name: wanted.get(name) for name in keys}, keys)
        found = [at for at, row in enumerate(rows) if key_of(row, keys) == key] or [
            at
            for at, row in enumerate(rows)
            if all((row[k] == wanted.get(k)) is True for k in keys)
        ]
        if len(found) != 1:
            raise UsageError(
                f"`parameters` must name one candidate, but {wanted!r} matches {len(found)}. "
                f"Pass 'best', a row from select_best(), or values of {listing(ids or keys)}."
            )
        return found[0]

    def _parameter_columns(self, candidates: Ints) -> list[pl.Series]:
        return parameter_columns(self.job.candidates, candidates) if self.job.tuned else []

    def _config_column(self, candidates: Ints) -> pl.Series:
        return text_column(".config", [each.config for each in self.job.candidates], candidates)

    def _id_columns(self, folds: Ints) -> list[pl.Series]:
        return [column.gather(folds) for column in self.job.resamples.ids().iter_columns()]

    def _metric_columns(self, metrics: Ints) -> list[pl.Series]:
        classes = len(self.job.task.outcome.classes)
        estimators = [metric.estimator_for(classes) for metric in self.job.metrics]
        return [
            text_column(".metric", [metric.name for metric in self.job.metrics], metrics),
            text_column(".estimator", estimators, metrics),
        ]


def resolve_metrics(runs: Sequence[Run], metric: MetricsLike | None) -> tuple[Metric, ...]:
    """The metrics asked for, or the first run's first. A run's own come before built-in ones."""
    if metric is None:
        return runs[0].job.metrics[:1]
    own = {each.name: each for run in reversed(runs) for each in run.job.metrics}
    return (own[metric],) if isinstance(metric, str) and metric in own else as_metrics(metric)


def design_line(resamples: Resamples) -> str:
    """The resamples' title and seed, for printing."""
    return resamples.title + ("" if resamples.seed is None else f" (seed {resamples.seed})")


def notes_line(codes: Iterable[str]) -> list[str]:
    """A count of each kind of note, for printing. Lost rows have a line of their own."""
    counts = Counter(code for code in codes if code != "missing-rows")
    listed = ", ".join(f"{code} ({count:,})" for code, count in counts.items())
    return [f"Notes: {listed}. See collect_notes()."] if counts else []


def text_column(name: str, options: list[str], positions: Ints) -> pl.Series:
    """The option at each position."""
    if len(positions) <= 50:
        return _short_text(name, tuple(options[index] for index in positions.tolist())).clone()
    return pl.Series(name, options, dtype=pl.String).gather(positions)


@lru_cache(maxsize=64)
def _short_text(name: str, values: tuple[str, ...]) -> pl.Series:
    """The same few labels head most tables, and building them outweighs a small run's fits."""
    return pl.Series(name, values, dtype=pl.String)


def count_column(name: str, values: Ints) -> pl.Series:
    """Counts or row positions, always as Int64."""
    return pl.Series(name, values.astype(np.int64))


def one_row(params: Mapping[str, Any] | pl.DataFrame) -> Mapping[str, Any]:
    """Parameters given as a dict, or as a frame of one row."""
    if isinstance(params, Mapping):
        return params
    if isinstance(params, pl.DataFrame) and params.height == 1:
        return params.row(0, named=True)
    found = f"{params.height} rows" if isinstance(params, pl.DataFrame) else repr(params)
    raise UsageError(
        f"Parameters must be a dict or one row, such as select_best() gives, not {found}."
    )


def table_of(columns: list[pl.Series], users: Sequence[pl.Series] = ()) -> pl.DataFrame:
    """A frame in which the earlier of two columns with one name gains a dot.

    The `users`, which are the data's own among the columns, keep their names wherever they stand.
    """
    if len({column.name for column in columns}) == len(columns):
        return frame_of(columns)
    names: dict[int, str] = {}
    for column in [*users, *reversed(columns)]:
        if id(column) not in names:
            name = column.name
            while name in names.values():
                name = f".{name}"
            names[id(column)] = name
    return pl.DataFrame({names[id(column)]: column for column in columns})
