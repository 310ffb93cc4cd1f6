"""Several workflows, to be run on the same folds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import polars as pl
from attrs import evolve, field, frozen

from tidycv.arguments import check_choice, check_type
from tidycv.display import Part, Printable
from tidycv.errors import UsageError, counted, listing
from tidycv.evaluation.control import Control
from tidycv.evaluation.interruption import interrupted_note, keeping
from tidycv.evaluation.ledger import NOT_RUN
from tidycv.fitting.plan import Preprocessor, describe_preprocessor
from tidycv.fitting.spec import ModelSpec
from tidycv.metrics import MetricsLike
from tidycv.notes import Note
from tidycv.resampling import Resamples
from tidycv.results.kinds import Results
from tidycv.seeds import Seed
from tidycv.studies.tuning import Grid
from tidycv.workflows.sets.results import WorkflowSetResults, look_up
from tidycv.workflows.sets.running import OPTIONS, Verb, labelled, plan_runs, run_all
from tidycv.workflows.workflow import Workflow, workflow


@frozen(repr=False, eq=False)
class WorkflowSet(Printable, Mapping[str, Workflow]):
    """A mapping of ids to workflows. Made by `workflow_set` or `as_workflow_set`."""

    workflows: Mapping[str, Workflow]
    options: Mapping[str, Mapping[str, Any]] = field(factory=dict)

    def __getitem__(self, id: str) -> Workflow:
        return look_up(self.workflows, id)

    def __iter__(self) -> Iterator[str]:
        return iter(self.workflows)

    def __len__(self) -> int:
        return len(self.workflows)

    def extract_workflow(self, id: str) -> Workflow:
        """One of the workflows."""
        return self[id]

    def option_add(self, id: str | Sequence[str] | None = None, **options: Any) -> WorkflowSet:
        """Give some workflows their own arguments, in place of `workflow_map`'s.

        Parameters
        ----------
        id
            One id or several. None means every workflow.
        **options
            `grid`, `seed` or `control` and, for a race, `burn_in` or `alpha`.
        """
        for name in options:
            check_choice("option", name, OPTIONS)
        merged = dict(self.options)
        names: Any = self if id is None else id if isinstance(id, list | tuple) else [id]
        for name in names:
            plan = self[name]._plan("option_add")
            if id is not None and "grid" in options and not plan.tunables():
                raise UsageError(
                    f"The workflow {name!r} has nothing marked with tune(), so it takes no grid."
                )
            merged[name] = {**merged.get(name, {}), **options}
        return evolve(self, options=merged)

    def workflow_map(
        self,
        fn: Verb = "tune_grid",
        *,
        resamples: Resamples,
        grid: Grid = 10,
        metrics: MetricsLike | None = None,
        seed: Seed = None,
        control: Control | None = None,
    ) -> WorkflowSetResults:
        """Run every workflow on the same folds.

        All are checked before any is fitted, and they must agree on the outcome, its scale, the
        event and the case weights. If one then fails in every fold, the rest stand and it leaves
        a `workflow-failed` note. After Ctrl-C, `interrupted_results()` has those that finished,
        and the finished folds of the one that was running.

        Parameters
        ----------
        fn
            `"tune_grid"`, `"tune_race"` or `"fit_resamples"`. A workflow with nothing to tune
            is simply resampled.
        resamples, grid, metrics, seed, control
            As in `tune_grid`. `option_add` gives a workflow a grid of its own. Each workflow
            gets the result that it would get alone.
        """
        plans = {name: each._plan("workflow_map") for name, each in self.items()}
        shared = {"grid": grid, "seed": seed, "control": control}
        runs = plan_runs(plans, fn, resamples, metrics, shared, self.options)
        results, failures = dict[str, Results](), dict[str, Note]()

        def stopped() -> WorkflowSetResults | None:
            whole = sum((run.ledger.status != NOT_RUN).all() for run in results.values())
            cause = interrupted_note(whole + len(failures), len(runs), "workflows")
            notes = [*failures.items(), (None, cause)]
            return WorkflowSetResults.of(self.workflows, results, notes) if results else None

        with keeping(stopped):
            run_all(runs, results, failures)
        return WorkflowSetResults.of(self.workflows, results, failures.items())

    def _parts(self) -> Sequence[Part]:
        plans = [each._plan("workflow_set") for each in self.values()]
        table = {
            "wflow_id": list(self),
            "model": [plan.spec.title for plan in plans],
            "preprocessor": [describe_preprocessor(plan.preprocessor) for plan in plans],
        }
        if self.options:
            table["options"] = [", ".join(self.options.get(name, ())) for name in self]
        title = f"A set of {counted(len(self), 'workflow')}. Run it with workflow_map()."
        return [title, pl.DataFrame(table)]


def workflow_set(
    preproc: Mapping[str, Preprocessor], models: Mapping[str, ModelSpec], cross: bool = True
) -> WorkflowSet:
    """Combine preprocessors and models into workflows, each with the id `<preproc>_<model>`.

    Parameters
    ----------
    preproc
        A dict of formulas or recipes.
    models
        A dict of model specifications.
    cross
        Make every combination. False pairs them in order.

    Examples
    --------
    >>> import tidycv as tc
    >>> models = tc.workflow_set(
    ...     {"small": "Fertility ~ Education", "large": "Fertility ~ Education + Catholic"},
    ...     {"lm": tc.linear_reg(), "tree": tc.decision_tree()},
    ... )
    >>> list(models)
    ['small_lm', 'small_tree', 'large_lm', 'large_tree']
    """
    _check_names("preproc", preproc, "{'plain': 'y ~ x'}")
    _check_names("models", models, "{'lm': tc.linear_reg()}")
    pairs = list(product(preproc, models))
    if not check_type("cross", cross, bool, "True or False") and len(pairs) > 1:
        if len(preproc) == len(models):
            pairs = list(zip(preproc, models, strict=True))
        elif 1 not in (len(preproc), len(models)):
            raise UsageError(
                f"cross=False pairs them in order, but there are {len(preproc)} preprocessors and "
                f"{len(models)} models. Give as many of each, or use cross=True."
            )
    ids = [f"{steps}_{model}" for steps, model in pairs]
    if clashes := [name for name, count in Counter(ids).items() if count > 1]:
        raise UsageError(f"Two workflows would have the id {listing(clashes)}. Change a name.")
    workflows = {}
    for name, (steps, model) in zip(ids, pairs, strict=True):
        with labelled(name):
            workflows[name] = workflow(preproc[steps], models[model])
    return as_workflow_set(workflows)


def as_workflow_set(
    workflows: Mapping[str, Workflow] | None = None, /, **named: Workflow
) -> WorkflowSet:
    """A workflow set from workflows that you have built, as a dict or as named arguments.

    Examples
    --------
    >>> import tidycv as tc
    >>> line = tc.workflow("Fertility ~ Education", tc.linear_reg())
    >>> list(tc.as_workflow_set({"line": line, "mean": line.update_model(tc.null_model())}))
    ['line', 'mean']
    """
    if workflows is not None or not named:
        _check_names("workflows", workflows, "{'line': my_workflow}")
    members = {**(workflows or {}), **named}
    for name, each in members.items():
        with labelled(name):
            check_type(name, each, Workflow, "made by workflow()")._plan("as_workflow_set")
    return WorkflowSet(members)


def workflow_map(
    workflows: WorkflowSet, fn: Verb = "tune_grid", **options: Any
) -> WorkflowSetResults:
    """As `WorkflowSet.workflow_map`.

    Examples
    --------
    >>> import tidycv as tc
    >>> models = tc.workflow_set({"plain": "Fertility ~ Education"}, {"lm": tc.linear_reg()})
    >>> list(tc.workflow_map(models, resamples=tc.loo_cv(tc.datasets.swiss())))
    ['plain_lm']
    """
    check_type("workflows", workflows, WorkflowSet, "made by workflow_set()")
    return workflows.workflow_map(fn, **options)


def rank_results(results: WorkflowSetResults, *args: Any, **options: Any) -> pl.DataFrame:
    """As `WorkflowSetResults.rank_results`.

    Examples
    --------
    >>> import tidycv as tc
    >>> models = tc.workflow_set(
    ...     {"plain": "Fertility ~ Education"}, {"mean": tc.null_model(), "lm": tc.linear_reg()}
    ... )
    >>> results = models.workflow_map(resamples=tc.loo_cv(tc.datasets.swiss()), metrics="rmse")
    >>> tc.rank_results(results)["wflow_id"].to_list()
    ['plain_lm', 'plain_mean']
    """
    check_type("results", results, WorkflowSetResults, "what workflow_map() returns")
    return results.rank_results(*args, **options)


def _check_names(argument: str, given: object, example: str) -> None:
    if not isinstance(given, Mapping) or not given or not all(isinstance(k, str) for k in given):
        raise UsageError(f"`{argument}` must be a dict with a name for each, such as {example}.")
