"""Coverage of the default intervals, and the error rates of `compare`, as a Markdown table.

Run it with `python -m tests.benchmarks.coverage`.
"""

import argparse
from itertools import product

import numpy as np
from joblib import Parallel, delayed

from tests.benchmarks.coverage_study import SPECS, Setting, study

SIZES = (100, 1_000)
SETTINGS = [
    *(
        Setting(model, rows, design, clustered)
        for model, rows, clustered, design in product(
            SPECS, SIZES, (False, True), ("10-fold", "10-fold x 3")
        )
    ),
    *(Setting(model, rows, "last_fit") for model, rows in product(SPECS, SIZES)),
    Setting("lm", 100, "last_fit", clustered=True),
    *(Setting("lm", 100, design) for design in ("Monte Carlo", "bootstrap", "sliding")),
    *(Setting(model, rows, "leave-one-out") for model, rows in product(("lm", "logistic"), SIZES)),
    Setting("lm", 1_000, "leave-one-group-out", clustered=True),
]
LEGEND = """\
Coverage is of nominal 95% intervals, in percent, with the naive interval (t on `std_err`) in
brackets. The truth is the procedure's expected score on new data at the folds' training size; for
`last_fit` it is the fitted model's own score. Clusters have 5 rows and are kept together. The
sliding design has autocorrelated rows. False positives and power are those of `compare` at 5% on
the first metric: against an equally good model, and against one with a further true predictor.
Bold marks a miss: coverage outside 92 to 98, or false positives above 7.
"""
HEADER = """\
| Model | Rows | Design | Clusters | Coverage (naive) | False positives | Power |
|---|--:|---|---|---|--:|--:|"""
REFITTED_HEADER = """\
The methods that refit, wherever the default missed. `compare` uses the conservative z.
Trees get a third of the replicates.

| Model | Rows | Design | Clusters | Conservative z | Nested | False positives | Power |
|---|--:|---|---|---|---|--:|--:|"""


def percent(share, low=0, high=100):
    if np.isnan(share):
        return ""
    text = f"{100 * share:.1f}"
    return text if low <= float(text) <= high else f"**{text}**"


def labels_of(setting):
    clusters = "yes" if setting.clustered else "no"
    return [setting.model, f"{setting.rows:,}", setting.design, clusters]


def coverage_cell(found, method, beside=None):
    others = found.coverage.get(beside, np.full(len(found.metrics), np.nan))
    return ", ".join(
        f"{metric} {percent(own, 92, 98)}" + ("" if np.isnan(other) else f" ({percent(other)})")
        for metric, own, other in zip(found.metrics, found.coverage[method], others, strict=True)
        if not np.isnan(own)
    )


def print_row(setting, found, *coverage):
    rates = [percent(found.false_positives, high=7), percent(found.power)]
    print(f"| {' | '.join([*labels_of(setting), *coverage, *rates])} |", flush=True)


def misses(found):
    coverage = found.coverage["default"]
    return bool(((coverage < 0.92) | (coverage > 0.98)).any() or found.false_positives > 0.07)


def studies(settings, replicates, seed, refit=False):
    """Each setting with its findings, from every core."""
    calls = (
        delayed(study)(setting, replicates, seed + SETTINGS.index(setting), refit)
        for setting in settings
    )
    return zip(settings, Parallel(-1, return_as="generator")(calls), strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--replicates", type=int, default=1_000)
    add("--refitted", type=int, default=300, help="replicates of the methods that refit; 0 skips")
    add("--seed", type=int, default=1_000)
    add("--models", nargs="+", choices=SPECS, default=SPECS)
    options = parser.parse_args()
    error = percent(np.sqrt(0.05 * 0.95 / options.replicates))
    print(f"{LEGEND}With {options.replicates} replicates, a rate has an error of {error} points.\n")
    print(HEADER)
    chosen, missed = [each for each in SETTINGS if each.model in options.models], []
    for setting, found in studies(chosen, options.replicates, options.seed):
        print_row(setting, found, coverage_cell(found, "default", "naive"))
        if misses(found) and setting.can_refit and options.refitted:
            missed.append(setting)
    if missed:
        print(f"\n{REFITTED_HEADER}")
        for setting, found in studies(missed, options.refitted, options.seed, refit=True):
            print_row(setting, found, *(coverage_cell(found, name) for name in found.coverage))


if __name__ == "__main__":
    main()
