"""Checking, and then running, every workflow of a set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias, get_args

from attrs import evolve

from tidycv.arguments import check_choice, check_type
from tidycv.errors import FitError, TidycvError
from tidycv.evaluation.branches import check_data
from tidycv.evaluation.interruption import WorkerError, kept_by
from tidycv.evaluation.job import Job, bind_to_resamples, make_job, run_seed
from tidycv.evaluation.progress import one_bar
from tidycv.evaluation.run import run_as
from tidycv.fitting.plan import Plan
from tidycv.metrics import MetricsLike
from tidycv.notes import Note, collecting, report
from tidycv.resampling import Resamples
from tidycv.results.kinds import ResampleResults, Results, TuneResults
from tidycv.results.raced import race_results
from tidycv.results.uncertainty.pairing import common_job
from tidycv.studies.race import Race, plan_race
from tidycv.studies.tuning import tuning_job

Verb: TypeAlias = Literal["tune_grid", "tune_race", "fit_resamples"]
_RACE_OPTIONS = ("burn_in", "alpha")
OPTIONS = ("grid", "seed", "control", *_RACE_OPTIONS)


@contextmanager
def labelled(name: str) -> Iterator[None]:
    """Say in any error of the block which workflow it is about."""
    try:
        yield
    except TidycvError as error:
        raise type(error)(f"In the workflow {name!r}: {error}") from None


def plan_runs(
    plans: Mapping[str, Plan],
    verb: Verb,
    resamples: Resamples,
    metrics: MetricsLike | None,
    shared: Mapping[str, Any],
    options: Mapping[str, Mapping[str, Any]],
) -> dict[str, Job | Race]:
    """A run for each plan, checked against the data and against the others."""
    check_choice("fn", verb, get_args(Verb))
    check_type("resamples", resamples, Resamples, "made by vfold_cv(), bootstraps() or the like")
    # A stream is drawn from once, so that the order of the workflows does not matter.
    shared = {**shared, "seed": run_seed(resamples, shared["seed"])}
    settings = {name: {**shared, **options.get(name, {})} for name in plans}
    jobs = {}
    for name, plan in plans.items():
        with labelled(name):
            jobs[name] = _job(plan, verb, resamples, metrics, settings[name])
    common_job(jobs)
    # Default metrics are fewer for a model that gives no probabilities.
    common = min((job.metrics for job in jobs.values()), key=len)
    runs: dict[str, Job | Race] = {}
    checked: set[int] = set()
    for name, job in jobs.items():
        runs[name] = job = evolve(job, metrics=common)
        with labelled(name):
            if verb == "tune_race" and job.tuned:
                rules = {key: settings[name][key] for key in _RACE_OPTIONS if key in settings[name]}
                runs[name] = plan_race(job, **rules)
            if id(plans[name].preprocessor) not in checked:
                checked.add(id(plans[name].preprocessor))
                check_data(job)
    return runs


def _job(
    plan: Plan,
    verb: Verb,
    resamples: Resamples,
    metrics: MetricsLike | None,
    settings: Mapping[str, Any],
) -> Job:
    given = {"metrics": metrics, "seed": settings["seed"], "control": settings["control"]}
    if verb == "fit_resamples":
        plan.require_final(verb)
    if plan.tunables():
        return tuning_job(plan, resamples, grid=settings["grid"], **given)
    return make_job(bind_to_resamples(plan, resamples), resamples, **given)


def run_all(
    runs: Mapping[str, Job | Race], results: dict[str, Results], failures: dict[str, Note]
) -> None:
    """Add to `results` or to `failures` as each run ends, so that an interruption loses neither."""
    heard = []
    job = next(run.job if isinstance(run, Race) else run for run in runs.values())
    with one_bar(job.control, "Folds", len(runs) * len(job.folds)):
        for name, run in runs.items():
            with collecting() as notes:
                try:
                    results[name] = _run(run)
                except (KeyboardInterrupt, WorkerError) as stop:
                    if (part := kept_by(stop)) is not None:
                        results[name] = part
                    raise
                except TidycvError as error:
                    failures[name] = Note("workflow-failed", str(error))
                    notes.append(failures[name])
            heard += [Note(n.code, f"In the workflow {name!r}: {n.message}") for n in notes]
    if not results:
        name, failure = next(iter(failures.items()))
        raise FitError(f"Every workflow failed. In {name!r}: {failure.message}")
    report(heard)


def _run(run: Job | Race) -> Results:
    if isinstance(run, Race):
        return race_results(run)
    return run_as(TuneResults if run.tuned else ResampleResults, run)
