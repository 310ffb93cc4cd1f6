"""Time tidycv beside its peers, and print Markdown tables.

tidycv is timed with its default settings, from the frame to collect_metrics(), making the folds and
the workflow included. scikit-learn is handed arrays and the same folds, computes the same metrics,
and is timed in its fastest spelling (solver and n_jobs, with warm workers) whose scores agree.
Each time is the best of interleaved runs after a warm-up. A ratio above 1 is a win for tidycv.
"""

import argparse
import re
import shutil
import sys
import warnings
from functools import partial

from tests.benchmarks import (
    features,
    headline,
    memory,
    report,
    resampling,
    scaling,
    shapes,
    survey,
    trouble,
)
from tests.benchmarks.r import R
from tests.benchmarks.timing import profile

_DEFAULT_SUITES = ("headline", "survey", "shapes", "trouble", "features")
_SUITES = (*_DEFAULT_SUITES, "scaling")


def parse():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    add = parser.add_argument
    add("--suite", choices=(*_SUITES, "all"), help="default: all but scaling")
    add("--only", metavar="PATTERN", default="", help="a regular expression to find in job names")
    add("--quick", action="store_true", help="only check, on tiny data, that the sides agree")
    add("--profile", action="store_true", help="profile tidycv's side, and time nothing")
    add("--verbose", action="store_true", help="list every feature, not only the worst")
    add("--rscript", default=shutil.which("Rscript"), help="default: from PATH; '' leaves R out")
    add("--r-limit", type=float, default=60, metavar="SECONDS", help="for each R job (default 60)")
    return parser.parse_args()


def main():
    options = parse()
    suites = {None: _DEFAULT_SUITES, "all": _SUITES}.get(options.suite, (options.suite,))

    def chosen(suite, items):
        wanted = re.compile(options.only, re.IGNORECASE).search
        return [item for item in items if suite in suites and wanted(item.name)]

    tables = {
        "Resampling": chosen("headline", headline.JOBS) + chosen("survey", survey.JOBS),
        "Awkward shapes": chosen("shapes", shapes.JOBS),
        "Troublesome data": chosen("trouble", trouble.JOBS),
    }
    jobs = [job for table in tables.values() for job in table]
    singles = chosen("features", features.FEATURES)
    scaled = chosen("scaling", headline.JOBS)
    if not (jobs or singles or scaled):
        return f"No job in {', '.join(suites)} matches {options.only!r}."
    if options.profile:
        for job in jobs or scaled:
            profile(job.name, partial(job.ours, job.data.frame()))
        for single in singles:
            profile(single.name, single.sides().ours)
        return None

    with_r = options.rscript and not options.quick and any(job.r for job in jobs)
    r = R(options.rscript, options.r_limit) if with_r else None
    disagreeing = []
    if jobs:
        disagreeing += resampling.check(jobs) if options.quick else resampling.measure(tables, r)
    if singles and options.quick:
        disagreeing += features.check(singles)
    elif singles:
        disagreeing += features.measure(singles, options.verbose)
    if scaled and memory.MEASURABLE and not options.quick:
        scaling.measure(scaled)
    print(f"\n{report.machine()}", r.versions() if r else "")
    return f"The sides disagree on: {'; '.join(disagreeing)}." if disagreeing else None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(main())
