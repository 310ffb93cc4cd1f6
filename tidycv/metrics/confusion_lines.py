"""The statistics of a confusion matrix: caret's report and yardstick's summary together."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tidycv.arrays import Floats
from tidycv.metrics import classes
from tidycv.metrics.tallies import score_counts, tally

# The metric, the estimator, the value, and the class that it is about.
Line = tuple[str, str, float, str | None]

_RATES = (
    classes.sens,
    classes.spec,
    classes.ppv,
    classes.npv,
    classes.precision,
    classes.recall,
    classes.f_meas,
    classes.bal_accuracy,
    classes.j_index,
)


def overall_lines(counts: Floats, conf_level: float, *, are_rows: bool) -> Iterator[Line]:
    """Lines about the whole table. Intervals and tests need counts that `are_rows`."""
    size, total = len(counts), counts.sum()
    commonest = counts.sum(axis=0).max() / total if total else math.nan
    lower = upper = p_value = symmetry = math.nan
    if are_rows and total:
        lower, upper, p_value = _exact_binomial(counts.trace(), total, commonest, conf_level)
        symmetry = _mcnemar(counts)
    values = {
        "accuracy": score_counts(classes.accuracy, counts, 0),
        "accuracy_lower": lower,
        "accuracy_upper": upper,
        "no_information_rate": commonest,
        "accuracy_p_value": p_value,
        "kap": score_counts(classes.kap, counts, 0),
        "mcnemar_p_value": symmetry,
        "mcc": score_counts(classes.mcc, counts, 0),
    }
    for name, value in values.items():
        yield name, classes.accuracy.estimator_for(size), value, None
    if size > 2:
        for metric in _RATES:
            yield metric.name, metric.estimator_for(size), score_counts(metric, counts, 0), None


def class_lines(counts: Floats, levels: Sequence[str], positions: Sequence[int]) -> Iterator[Line]:
    """Lines for the classes at `positions`, each set against the rest."""
    cells = np.concatenate(tally(counts[None]))
    for position in positions:
        tp, fp, fn, tn = cells[:, position]
        table = np.array([[tn, fn], [fp, tp]])
        values = {metric.name: score_counts(metric, table, 1) for metric in _RATES}
        total = table.sum() or math.nan
        values["prevalence"] = (tp + fn) / total
        values["detection_rate"] = tp / total
        values["detection_prevalence"] = (tp + fp) / total
        for name, value in values.items():
            yield name, "binary", value, levels[position]


def _exact_binomial(hits: float, total: float, null: float, level: float) -> tuple[float, ...]:
    """Clopper and Pearson's interval, and the one-sided p-value against the share `null`."""
    from scipy.special import betainc, betaincinv

    tail, misses = (1 - level) / 2, total - hits
    return (
        betaincinv(hits, misses + 1, tail) if hits else 0.0,
        betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0,
        betainc(hits, misses + 1, null) if hits else 1.0,
    )


def _mcnemar(counts: Floats) -> float:
    """McNemar's test with the continuity correction; past two classes, Bowker's without it."""
    from scipy.special import chdtrc

    upper = np.triu_indices(len(counts), 1)
    gaps, totals = np.abs(counts - counts.T)[upper], (counts + counts.T)[upper]
    if not totals.all():
        return math.nan
    if len(counts) == 2:
        gaps = np.maximum(gaps - 1, 0)
    return chdtrc(len(gaps), (gaps**2 / totals).sum())
