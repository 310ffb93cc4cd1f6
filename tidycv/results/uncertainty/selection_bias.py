"""The score of a tuning run's winner, without the luck that made it win."""

from __future__ import annotations

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError
from tidycv.evaluation.ledger import DONE, NOT_RUN
from tidycv.evaluation.summary import honest_folds, saved_predictions, summarise
from tidycv.frames import float_series
from tidycv.inference.draws import percentile_limits
from tidycv.inference.spread import known_mean
from tidycv.metrics import Metric
from tidycv.notes import note
from tidycv.results.base import Run
from tidycv.results.uncertainty.evidence import draw_seed, in_stretches, is_ordered
from tidycv.results.uncertainty.sample import Sample, held_out_sample, shared_entries
from tidycv.studies.ranking import best_candidate


def selection_bias_table(run: Run, position: int, times: int, level: float) -> pl.DataFrame:
    """Bootstrap bias-corrected cross-validation, by the run's metric at `position`."""
    job, ledger, metric = run.job, run.ledger, run.job.metrics[position]
    best, means = best_candidate(job, ledger, position), summarise(job, ledger).mean[:, position]
    rivals = _rivals(run, best, means)
    keep = shared_entries(job, saved_predictions(ledger)[rivals])
    sample = held_out_sample(job, ledger, rivals, keep)
    sample = in_stretches(sample) if is_ordered(job) else sample
    # All copies of a row were held out by one fit, so they are drawn together.
    sample = evolve(sample, copies=None)
    scores = np.concatenate(
        [_winners_scores(sample, metric, w) for w in sample.bootstrap(times, draw_seed(job))]
    )
    estimate, apparent = known_mean(scores[None]), means[[best]]
    if np.isnan(estimate[0]):
        raise DataError(
            f"selection_bias() could not score {metric.name} on the rows that its draws left "
            "out. It needs more held-out rows or groups, or another metric."
        )
    lower, upper = percentile_limits(scores[None], (1 - level) / 2)
    return pl.DataFrame(
        [
            pl.Series(".metric", [metric.name]),
            float_series("apparent", apparent),
            float_series("optimism", apparent - estimate),
            float_series(".estimate", estimate),
            float_series(".lower", lower),
            float_series(".upper", upper),
            pl.Series(".method", ["BBC-CV"]),
            run._config_column(np.array([best])),
        ]
    )


def _rivals(run: Run, best: int, means: Floats) -> Ints:
    """The candidates that could have won: those with a score, and with the winner's folds."""
    job, ledger = run.job, run.ledger
    done = (ledger.status == DONE)[:, honest_folds(job)]
    unrun = ledger.status == NOT_RUN
    if (unrun != unrun[best]).any():
        note(
            "selection-bias",
            "Candidates that left the race early lack predictions, so only the choice among the "
            "finishers is corrected for. Use tune_grid() or tune_nested() to correct for all.",
        )
    return np.flatnonzero((done >= done[best]).all(axis=1) & ~np.isnan(means))


def _winners_scores(sample: Sample, metric: Metric, drawn: Floats) -> Floats:
    """For each draw, the score on the rows left out of the candidate that is best on the rest."""
    losses = metric.loss_of(sample.scores(metric, drawn))
    winners = np.where(np.isnan(losses), np.inf, losses).argmin(axis=0)
    left_out = (drawn == 0) * sample.weights[:, None]
    scores = np.empty(len(winners))
    for winner in np.unique(winners):
        alone = sample.of_candidates(np.array([winner]))
        scores[winners == winner] = alone.scores(metric, left_out[:, winners == winner])[0]
    return scores
