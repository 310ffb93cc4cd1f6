"""Coverage of the default intervals, and the error rates of `compare`, as a Markdown table.

Run it with `python -m tests.benchmarks.coverage`.
"""

import argparse
from itertools import product

import numpy as np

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
    *(Setting(model, 100, "leave-one-out") for model in SPECS),
]
LEGEND = """\
Coverage is of nominal 95% intervals, in percent, with the naive interval (t on `std_err`) in
brackets. The truth is the procedure's expected score on new data at the folds' training size; for
`last_fit` it is the fitted model's own score. Clusters have 5 rows and are kept together. The
sliding design has autocorrelated rows. False positives and power are those of `compare` at 5% on
the first metric: against an equally good model, and against one with a further true predictor.
Bold marks a miss: coverage outside 92 to 98, or false positives above 7. The last column has, in
brackets, the Monte Carlo standard error of a rate near 95% or 5%, in points.
"""
HEADER = """\
| Model | Rows | Design | Clusters | Coverage (naive) | False positives | Power | Replicates |
|---|--:|---|---|---|--:|--:|--:|"""


def percent(share, low=0, high=100):
    text = f"{100 * share:.1f}"
    return text if low <= float(text) <= high else f"**{text}**"


def table_row(setting, found, replicates):
    cells = zip(found.metrics, found.coverage["default"], found.coverage["naive"], strict=True)
    coverage = [
        f"{metric} {percent(default, 92, 98)}" + ("" if np.isnan(naive) else f" ({percent(naive)})")
        for metric, default, naive in cells
        if not np.isnan(default)
    ]
    labels = [
        setting.model,
        f"{setting.rows:,}",
        setting.design,
        "yes" if setting.clustered else "no",
    ]
    rates = [percent(found.false_positives, high=7), percent(found.power)]
    runs = f"{replicates:,} ({percent(np.sqrt(0.05 * 0.95 / replicates))})"
    return f"| {' | '.join([*labels, ', '.join(coverage), *rates, runs])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1_000)
    parser.add_argument("--models", nargs="+", choices=SPECS, default=SPECS)
    options = parser.parse_args()
    print(f"{LEGEND}The seed is {options.seed}.\n\n{HEADER}")
    for number, setting in enumerate(SETTINGS):
        if setting.model in options.models:
            found = study(setting, options.replicates, options.seed + number)
            print(table_row(setting, found, options.replicates), flush=True)


if __name__ == "__main__":
    main()
