"""The best of repeated, interleaved runs, and profiles."""

import cProfile
import gc
import math
import pstats
from time import perf_counter, process_time, sleep

# A rival this much slower than the fastest will not win on a second try.
_OUT_OF_THE_RACE = 1.5
_BURSTS_IN_BUDGET = 100
# A first round pays for memory that the process has never touched, so it is not the only one.
_FEWEST_ROUNDS = 2
_NAP, _MOST_NAPS = 0.005, 60


def race(ours, rivals, budget, eligible=lambda ours, theirs: True, fewest=_FEWEST_ROUNDS):
    """The best seconds and the last result of each call, by label; tidycv's label is None.

    The sides take turns until `budget` seconds are spent, and for the `fewest` rounds. Quick calls
    repeat within a turn. Rivals that are far behind, or not `eligible`, get no more turns.
    """
    calls = {None: ours, **rivals}
    best, results = dict.fromkeys(calls, math.inf), {}
    start, rounds = perf_counter(), 0
    while rounds < (fewest if budget else 1) or perf_counter() - start < budget:
        for label, call in calls.items():
            if budget:
                _settle()
            seconds, results[label] = _burst(call, budget / _BURSTS_IN_BUDGET)
            best[label] = min(best[label], seconds)
        fair = [label for label in rivals if eligible(results[None], results[label])]
        limit = _OUT_OF_THE_RACE * min((best[label] for label in fair), default=0)
        calls = {None: ours, **{label: rivals[label] for label in fair if best[label] <= limit}}
        rounds += 1
    return best, results


def _settle():
    """Wait out the threads that BLAS and OpenMP leave spinning, which would slow the next side."""
    for _ in range(_MOST_NAPS):
        before = process_time()
        sleep(_NAP)
        if process_time() - before < _NAP / 5:
            return


def _burst(call, seconds):
    best, end = math.inf, perf_counter() + seconds
    while True:
        start = perf_counter()
        result = call()
        best = min(best, perf_counter() - start)
        if perf_counter() >= end:
            return best, result


def profile(name, call, seconds=0.5, lines=30):
    """Print where a warm call spends its time. Work in other processes shows as waiting."""
    call()
    gc.collect()
    with cProfile.Profile() as profiler:
        _burst(call, seconds)
    print(f"\n### {name}\n")
    stats = pstats.Stats(profiler).strip_dirs()
    stats.sort_stats("cumulative").print_stats(lines)
    stats.sort_stats("tottime").print_stats(lines // 3)
