"""Coverage of the default intervals, and the error rates of `compare`, as a Markdown table.

Run it with `python -m tests.benchmarks.coverage`.
"""

import argparse
from functools import partial
from itertools import product

import numpy as np

from tests.benchmarks.coverage_study import SPECS, Setting, refitted, study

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
    *(Setting(model, 100, "leave-one-out") for model in ("lm", "logistic")),
]
# Where the default misses: twice on the narrow side, and twice on the wide side.
MISSES = [
    Setting("lm", 100, "10-fold x 3", clustered=True),
    Setting("tree", 1_000, "10-fold x 3"),
    Setting("lm", 1_000, "10-fold"),
    Setting("logistic", 100, "10-fold"),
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


def percent(share, low=0, high=100):
    text = f"{100 * share:.1f}"
    return text if low <= float(text) <= high else f"**{text}**"


def labels_of(setting):
    clusters = "yes" if setting.clustered else "no"
    return [setting.model, f"{setting.rows:,}", setting.design, clusters]


def print_other_methods(replicates, seed):
    """The first metric's coverage under the methods that refit, where the default misses."""
    print("| Model | Rows | Design | Clusters | Default | Conservative z | Nested |")
    print("|---|--:|---|---|--:|--:|--:|")
    for setting in MISSES:
        others = {method: partial(refitted, method) for method in ("conservative", "nested")}
        found = study(setting, replicates, seed + SETTINGS.index(setting), others).coverage
        rates = [percent(found[method][0], 92, 98) for method in ("default", *others)]
        print(f"| {' | '.join([*labels_of(setting), *rates])} |", flush=True)


def table_row(setting, found):
    cells = zip(found.metrics, found.coverage["default"], found.coverage["naive"], strict=True)
    coverage = [
        f"{metric} {percent(default, 92, 98)}" + ("" if np.isnan(naive) else f" ({percent(naive)})")
        for metric, default, naive in cells
        if not np.isnan(default)
    ]
    rates = [percent(found.false_positives, high=7), percent(found.power)]
    return f"| {' | '.join([*labels_of(setting), ', '.join(coverage), *rates])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1_000)
    parser.add_argument("--models", nargs="+", choices=SPECS, default=SPECS)
    parser.add_argument("--others", action="store_true", help="try other methods on the misses")
    options = parser.parse_args()
    error = percent(np.sqrt(0.05 * 0.95 / options.replicates))
    print(f"{LEGEND}With {options.replicates} replicates, a rate has an error of {error} points.\n")
    if options.others:
        print_other_methods(options.replicates, options.seed)
        return
    print(HEADER)
    for number, setting in enumerate(SETTINGS):
        if setting.model in options.models:
            found = study(setting, options.replicates, options.seed + number)
            print(table_row(setting, found), flush=True)


if __name__ == "__main__":
    main()
