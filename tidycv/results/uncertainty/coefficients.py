"""Bootstrap percentile intervals of a model's coefficients."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from tidycv.arguments import check_level, check_type
from tidycv.arrays import Floats
from tidycv.engines.contract import TidyOptions
from tidycv.errors import UsageError, counted, listing
from tidycv.evaluation.branches import Branch, plan_branches
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE
from tidycv.evaluation.summary import honest_folds
from tidycv.fitting.training import fit_engine, learn_encoding
from tidycv.frames import float_series
from tidycv.inference.draws import percentile_limits
from tidycv.inference.spread import known_mean
from tidycv.notes import collecting, note
from tidycv.results.base import Run
from tidycv.results.uncertainty.components import has_components, with_matched_signs

_ENOUGH_SAMPLES = 1_000


def int_pctl(results: Run, alpha: float | Sequence[float] = 0.05) -> pl.DataFrame:
    """Percentile intervals for the coefficients of a model that was fitted to bootstrap samples.

    If the run's `extract` returned frames with the columns `term` and `estimate`, as `tc.tidy`
    does, those are used, so any statistic can have an interval. Otherwise the model is fitted
    again to each sample. The apparent sample is never used. With fewer than 1,000 samples the
    limits are unsteady, and there is a note.

    A principal component's sign is arbitrary, so in each refit it is turned to match that of all
    the rows. Extracts are used as they are.

    Parameters
    ----------
    results
        What `fit_resamples` returned for `bootstraps`.
    alpha
        One less the confidence level, or a list of such values.

    Returns
    -------
    polars.DataFrame
        `term`, `.lower`, `.estimate` (the mean over the samples), `.upper`, `.alpha` and
        `.method`, as in rsample. Terms are in the model's order, where rsample sorts them.

    Examples
    --------
    >>> import tidycv as tc
    >>> samples = tc.bootstraps(tc.datasets.swiss(), times=1000, seed=1)
    >>> results = tc.workflow("Fertility ~ Education", tc.linear_reg()).fit_resamples(samples)
    >>> table = tc.int_pctl(results)
    >>> table["term"].to_list(), table[".upper"][1] < 0
    (['(Intercept)', 'Education'], True)
    """
    job = check_type("results", results, Run, "the results of fit_resamples()").job
    given = alpha if isinstance(alpha, list | tuple) and alpha else [alpha]
    alphas = [check_level("alpha", each) for each in given]
    if job.resamples.design != "bootstrap":
        raise UsageError(
            f"int_pctl() needs bootstrap samples, but these are: {job.resamples.title}. "
            "Use fit_resamples(bootstraps(data, times=2000)), or conf_int() for the metrics."
        )
    if job.task.plan.tunables():
        raise UsageError(
            "int_pctl() needs one model, but these results are of tuning. "
            "Finalize the workflow, then use fit_resamples()."
        )
    counts = job.frequency_weights
    if counts is not None and job.task.units is None and counts.max() > 1:
        raise UsageError(
            "These bootstraps drew whole rows, but the frequency weights make each row stand for "
            "several cases, so the intervals would be too wide. Repeat each row by its count "
            "before bootstraps(), and leave the weights out."
        )
    terms, estimates = _by_term(_tidy_frames(results))
    _note_gaps(terms, estimates, int(honest_folds(job).sum()))
    tables = []
    for each in alphas:
        lower, upper = percentile_limits(estimates, each / 2)
        columns = [
            pl.Series("term", terms, dtype=pl.String),
            float_series(".lower", lower),
            float_series(".estimate", known_mean(estimates)),
            float_series(".upper", upper),
            float_series(".alpha", np.full(len(terms), each)),
            pl.Series(".method", ["percentile"] * len(terms), dtype=pl.String),
        ]
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def _tidy_frames(results: Run) -> list[pl.DataFrame]:
    job, ledger = results.job, results.ledger
    folds = np.flatnonzero(honest_folds(job) & (ledger.status[0] == DONE)).tolist()
    extracts = [ledger.extracts[fold, 0] for fold in folds if (fold, 0) in ledger.extracts]
    if extracts and all(map(_is_tidy, extracts)):
        if has_components(job):
            note(
                "arbitrary-sign",
                "A principal component's sign can flip from sample to sample, which makes its "
                "interval far too wide. Run without `extract`, and the signs are matched.",
            )
        return extracts
    threads = job.suits_threads(plain=True)
    branch = Branch(with_matched_signs(job), (0,)) if has_components(job) else plan_branches(job)[0]
    common = job, branch
    found = dict(
        dispatch(_refit, common, folds, job.control, releases_gil=threads, label="Samples")
    )
    return [found[fold] for fold in folds]


def _is_tidy(value: object) -> bool:
    if not isinstance(value, pl.DataFrame) or not {"term", "estimate"} <= set(value.columns):
        return False
    return value["estimate"].dtype.is_numeric()


def _refit(common: tuple[Job, Branch], fold: int) -> tuple[int, pl.DataFrame]:
    """One sample's coefficients. The run has already reported what this fit has to say."""
    job, branch = common
    seed = job.fold_seed(fold)
    with collecting():
        parts = None if branch.shared is None else branch.shared.split(job, fold)
        if parts is None:
            rows = job.folds.analysis(fold)
            data = learn_encoding(job.task, branch.preprocessor, rows, seed).fitted_data()
        else:
            data = parts[0]
        table = fit_engine(job.task, data, job.task.plan.spec.args, seed).tidy(TidyOptions())
    if not _is_tidy(table):
        raise UsageError(
            f"{job.task.plan.spec.model}() has no coefficients. Give control_resamples() an "
            "`extract` that returns a frame with the columns `term` and `estimate`."
        )
    return fold, table


def _by_term(frames: list[pl.DataFrame]) -> tuple[list[str], Floats]:
    """A row of estimates for each term, with NaN where a sample has none."""
    samples = []
    for frame in frames:
        names = list(map(str, frame["term"].to_list()))
        # A model of several classes has each term once for each class.
        for column in {"class", "y.level"}.intersection(frame.columns):
            names = [f"{level}: {name}" for level, name in zip(frame[column], names, strict=True)]
        samples.append(dict(zip(names, frame["estimate"].to_list(), strict=True)))
        if len(samples[-1]) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise UsageError(
                f"One sample's extract has the term {repeated!r} more than once. "
                "Give each statistic a name of its own."
            )
    terms = list(dict.fromkeys(name for sample in samples for name in sample))
    values = [[sample.get(name) for sample in samples] for name in terms]
    return terms, np.array(values, dtype=np.float64).reshape(len(terms), len(samples))


def _note_gaps(terms: list[str], estimates: Floats, samples: int) -> None:
    if samples < _ENOUGH_SAMPLES:
        note(
            "few-samples",
            f"Percentile limits from {counted(samples, 'bootstrap sample')} are unsteady. "
            f"Use bootstraps(times={_ENOUGH_SAMPLES}) or more.",
        )
    known = np.isfinite(estimates).sum(axis=1)
    if partial := [name for name, count in zip(terms, known, strict=True) if count < samples]:
        note(
            "missing-terms",
            f"Up to {samples - known.min():,} of {counted(samples, 'sample')} gave no estimate of "
            f"{listing(partial)}, and the intervals rest on the others. A sample that lacks a "
            "reference level also changes what the other levels' terms mean: merge rare levels.",
        )
