"""The results of every workflow in a set, read together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeVar

import polars as pl
from attrs import evolve, frozen

from tidycv import plots
from tidycv.arguments import check_flag
from tidycv.display import Part, Printable
from tidycv.errors import UsageError, counted, listing, suggestion
from tidycv.evaluation.summary import metric_position
from tidycv.fitting.fit import Fit
from tidycv.metrics import Metric, MetricsLike
from tidycv.notes import Note, notes_table, report
from tidycv.results.base import design_line, notes_line, table_of
from tidycv.results.kinds import Results
from tidycv.results.uncertainty.comparison import compare
from tidycv.workflows.sets.ranking import on_common_rows, rank_runs
from tidycv.workflows.workflow import Workflow

if TYPE_CHECKING:
    from plotnine import ggplot

T = TypeVar("T")


class UnknownIdError(UsageError, KeyError):
    """Also a KeyError, so that `in` and `get` work as on any mapping."""

    __str__ = Exception.__str__


def look_up(members: Mapping[str, T], name: str) -> T:
    """The member with this id."""
    if not isinstance(name, str) or name not in members:
        raise UnknownIdError(
            f"The set has no workflow {name!r}, only {listing(members, 20)}."
            f"{suggestion(str(name), members)}"
        )
    return members[name]


@frozen(repr=False, eq=False)
class WorkflowSetResults(Printable, Mapping[str, Results]):
    """A mapping of ids to results, without the workflows that failed. Made by `workflow_map`.

    It goes wherever a dict of results does, as in `compare` and `plot_roc`.
    """

    workflows: Mapping[str, Workflow]
    results: Mapping[str, Results]
    notes: tuple[tuple[str | None, Note], ...]
    comparable: Mapping[str, Results] | None

    @classmethod
    def of(
        cls,
        workflows: Mapping[str, Workflow],
        results: Mapping[str, Results],
        trouble: Iterable[tuple[str | None, Note]],
    ) -> WorkflowSetResults:
        """Gather finished runs, and rescore them on their common rows."""
        notes = list(trouble)
        comparable, lost = on_common_rows(results) or (None, 0)
        message = None
        if lost:
            message = (
                f"Some workflows could not predict {counted(lost, 'held-out row')}. So that "
                "dropping hard rows cannot win, the set scores every workflow without them. "
                "results[id] has a workflow's scores on its own rows."
            )
        elif comparable is None and len(results) > 1:
            message = (
                "Some held-out rows were not scored, and with save_pred=False each workflow is "
                "scored on its own rows, which may differ. Save the predictions to compare them."
            )
        if message is not None:
            notes.append((None, Note("common-rows", message)))
            report([notes[-1][1]])
        return cls(workflows, results, tuple(notes), comparable)

    def __getitem__(self, id: str) -> Results:
        for name, failure in self.notes:
            if name is not None and name == id:
                raise UnknownIdError(f"The workflow {id!r} has no results. {failure.message}")
        return look_up(self.results, id)

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def extract_workflow(self, id: str) -> Workflow:
        """A workflow as it was given, with any `tune()` marks."""
        return look_up(self.workflows, id)

    def extract_workflow_set_result(self, id: str) -> Results:
        """One workflow's own results. `results[id]` is the same."""
        return self[id]

    def collect_metrics(self, summarize: bool = True) -> pl.DataFrame:
        """Every candidate's scores, on the held-out rows that all of them predicted.

        `results[id].collect_metrics()` scores a workflow on all of its own rows.
        """
        runs = self.comparable or self.results
        return self._stack(
            {id: _without_parameters(run).collect_metrics(summarize) for id, run in runs.items()}
        )

    def collect_predictions(
        self,
        summarize: bool = True,
        *,
        select_best: bool = False,
        metric: str | Metric | None = None,
    ) -> pl.DataFrame:
        """Every workflow's held-out predictions.

        Parameters
        ----------
        summarize
            Average each row's predictions over the resamples that held it out, as workflowsets
            does by default.
        select_best, metric
            Keep only each workflow's best candidate by `metric`.
        """
        best = check_flag("select_best", select_best)
        ranked = self.comparable or self.results
        picks = {
            name: run.select_best(metric)[".config"][0] for name, run in ranked.items() if best
        }
        return self._stack(
            {
                name: _without_parameters(run).collect_predictions(
                    picks.get(name), summarize=summarize
                )
                for name, run in self.items()
            }
        )

    def collect_notes(self) -> pl.DataFrame:
        """Each oddity of each run. A null `wflow_id` means the whole set."""
        tables = [
            *((name, run.collect_notes()) for name, run in self.items()),
            *((name, notes_table([item])) for name, item in self.notes),
        ]
        stacked = pl.concat(
            [table.with_columns(wflow_id=pl.lit(name, pl.String)) for name, table in tables],
            how="diagonal",
        )
        places = [name for name in stacked.columns if name not in ("wflow_id", "code", "message")]
        return stacked.select("wflow_id", *places, "code", "message")

    def rank_results(
        self, rank_metric: str | Metric | None = None, select_best: bool = False
    ) -> pl.DataFrame:
        """Every candidate's scores, best first, on the held-out rows that all of them predicted.

        A candidate that lacks some folds comes after the complete ones. The winner's score is
        optimistic, the more so the more candidates there are: confirm it with `last_fit`.

        Parameters
        ----------
        rank_metric
            The metric to rank by. The default is the first.
        select_best
            Keep only each workflow's best candidate.
        """
        ranked = self._in_rank_order(self.collect_metrics(), rank_metric, select_best)
        scores = ".config", ".metric", "mean", "std_err", "n"
        return ranked.select(
            "wflow_id", *scores, pl.col.preproc.alias("preprocessor"), "model", "rank"
        )

    def fit_best(self, metric: str | Metric | None = None) -> Fit:
        """Fit the first of `rank_results(metric)` to all the resampled rows."""
        name, _ = self._order(metric, best=True)[0]
        return self._comparable()[name].fit_best(metric)

    def compare(
        self,
        metric: MetricsLike | None = None,
        *,
        level: float = 0.95,
        method: Literal["conservative"] | None = None,
        times: int = 50,
    ) -> pl.DataFrame:
        """Paired differences between the workflows, as `tidycv.compare` gives them."""
        return compare(self, metric, level=level, method=method, times=times)

    def autoplot(
        self,
        rank_metric: str | Metric | None = None,
        metric: str | Metric | None = None,
        *,
        select_best: bool = False,
    ) -> ggplot:
        """The candidates in rank order, with the intervals of `conf_int()`.

        Parameters
        ----------
        rank_metric, select_best
            As in `rank_results`. The default `rank_metric` is `metric`.
        metric
            Show only this metric.
        """
        runs = self._comparable()
        table = self._stack(
            {name: _without_parameters(run).conf_int() for name, run in runs.items()}
        )
        table = self._in_rank_order(table, rank_metric or metric, select_best)
        if metric is not None:
            table = table.filter(table[".metric"] == self._metric(metric).name)
        labels = []
        for name, config in table.select("wflow_id", ".config").iter_rows():
            alone = select_best or len(runs[name].job.candidates) == 1
            labels.append(name if alone else f"{name} ({config})")
        return plots.plot_ranking(table.with_columns(model=pl.Series(labels)))

    @property
    def _first(self) -> Results:
        return next(iter(self.values()))

    def _metric(self, metric: str | Metric | None) -> Metric:
        return self._first.job.metrics[metric_position(self._first.job, metric)]

    def _comparable(self) -> Mapping[str, Results]:
        if self.comparable is None:
            raise UsageError(
                "Some held-out rows were not scored, and ranking the workflows on the same rows "
                "needs their predictions. Run again without control_resamples(save_pred=False)."
            )
        return self.comparable

    def _order(self, metric: str | Metric | None, best: bool) -> list[tuple[str, int]]:
        return rank_runs(self._comparable(), metric_position(self._first.job, metric), best)

    def _in_rank_order(
        self, table: pl.DataFrame, metric: str | Metric | None, best: bool
    ) -> pl.DataFrame:
        ranks = {
            (name, self[name].job.candidates[index].config): rank
            for rank, (name, index) in enumerate(self._order(metric, best), 1)
        }
        found = [ranks.get(key) for key in table.select("wflow_id", ".config").iter_rows()]
        ranked = table.with_columns(rank=pl.Series(found, dtype=pl.Int64))
        return ranked.drop_nulls("rank").sort("rank", maintain_order=True)

    def _stack(self, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        """One table, in which each row starts with its workflow's labels."""
        parts = []
        for name, table in tables.items():
            plan = self[name].plan
            labels = {"preproc": "recipe" if plan.recipe else "formula", "model": plan.spec.model}
            front = [pl.Series(k, [v] * table.height, pl.String) for k, v in labels.items()]
            front[:0] = [pl.Series("wflow_id", [name] * table.height, pl.String), table[".config"]]
            parts.append(table_of([*front, *(c for c in table if c.name != ".config")]))
        return pl.concat(parts, how="diagonal_relaxed")

    def _parts(self) -> Sequence[Part]:
        job = self._first.job
        parts: list[Part] = [
            f"A set of {counted(len(self.workflows), 'workflow')}",
            design_line(job.resamples),
            job.task.outcome.heading(),
        ]
        if self.comparable is not None:
            unscored, total = min(
                (run._unscored_rows() for run in self.comparable.values()), key=lambda n: -n[1]
            )
            parts.append(
                f"Each workflow's best, ranked by {job.metrics[0].name} on the "
                f"{total - unscored:,} of {total:,} held-out rows that all predicted:"
            )
            ranked = self.rank_results(select_best=True)
            parts.append(ranked.select("rank", "wflow_id", "model", ".metric", "mean", "n"))
            if "fold-failed" in self.collect_notes()["code"]:
                parts.append("A failed fold is left out only where it failed, as `n` shows.")
        if failed := [name for name, _ in self.notes if name is not None]:
            parts.append(f"Failed: {listing(failed)}")
        return [*parts, *notes_line(self.collect_notes()["code"])]


def _without_parameters(run: Results) -> Results:
    """The run, with tables that leave out the tuned parameters: those differ by workflow."""
    return evolve(run, job=evolve(run.job, tuned=False))
