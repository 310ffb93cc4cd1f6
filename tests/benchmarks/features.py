"""The table of features: a summary of each family, then the worst ratios."""

from itertools import groupby
from statistics import geometric_mean

from attrs import frozen

from tests.benchmarks import (
    feature_fits,
    feature_plots,
    feature_scores,
    feature_splits,
    feature_steps,
)
from tests.benchmarks.feature import SMALL, Feature
from tests.benchmarks.report import duration, heading, row, times
from tests.benchmarks.timing import race

FEATURES = [
    *feature_steps.FEATURES,
    *feature_scores.FEATURES,
    *feature_splits.FEATURES,
    *feature_fits.FEATURES,
    *feature_plots.FEATURES,
]
_BUDGET = 0.06
_WORST = 10
_COLUMNS = ("Feature", "tidycv", "Peer", "Ratio")


@frozen
class Timing:
    feature: Feature
    ours: float
    theirs: float | None
    agrees: bool

    @property
    def ratio(self):
        return self.theirs / self.ours

    def print(self):
        peer = (duration(self.theirs), times(self.ratio)) if self.theirs else ("", "")
        verdict = "" if self.agrees else " **disagree**"
        row(self.feature.name + verdict, duration(self.ours), *peer)


def check(features):
    """Compare results on small data. Returns the names of features where the sides disagree."""
    small = [one for one in features if one.compared and one.data.rows <= SMALL]
    disagreeing = [one.name for one in small if not _time(one, budget=0).agrees]
    print(f"\n{len(small) - len(disagreeing)} of {len(small)} features agree with their peers.")
    return disagreeing


def measure(features, verbose):
    """Print the timings. Returns the names of features where the sides disagree."""
    if verbose:
        heading("Every feature", *_COLUMNS)
        timings = [_printed(_time(one)) for one in features]
    else:
        timings = map(_time, features)
    columns = ("Timed", "With a peer", "Geometric mean", "Slower than the peer", "Longest")
    heading("Features", "Family", *columns)
    everything = []
    for family, members in groupby(timings, lambda timing: timing.feature.family):
        members = list(members)
        _summarise(family, members)
        everything += members
    paired = sorted((one for one in everything if one.theirs), key=lambda one: one.ratio)
    if paired:
        heading("The worst ratios among features", *_COLUMNS)
    for timing in paired[:_WORST]:
        timing.print()
    return [one.feature.name for one in everything if not one.agrees]


def _printed(timing):
    timing.print()
    return timing


def _summarise(family, timings):
    ratios = [one.ratio for one in timings if one.theirs]
    longest = max(timings, key=lambda one: one.ours)
    row(
        family,
        str(len(timings)),
        str(len(ratios)),
        times(geometric_mean(ratios)) if ratios else "",
        str(sum(ratio < 1 for ratio in ratios)) if ratios else "",
        f"{duration(longest.ours)} ({longest.feature.title}, {longest.feature.data.rows:,} rows)",
    )


def _time(feature, budget=_BUDGET):
    sides = feature.sides()
    rivals = {"peer": sides.theirs} if sides.theirs else {}
    # The small size comes first, so this warms up the large one too.
    if budget and feature.data.rows <= SMALL:
        race(sides.ours, rivals, budget=0)
    best, results = race(sides.ours, rivals, budget)
    agrees = sides.agree(results[None], results.get("peer"))
    return Timing(feature, best[None], best.get("peer"), agrees)
