"""One resampling job, timed on both sides."""

from functools import partial
from time import perf_counter

from attrs import frozen

import tidycv as tc
from tests.benchmarks.data import Data
from tests.benchmarks.job import Job
from tests.benchmarks.peers import Given
from tests.benchmarks.timing import race
from tidycv.evaluation.workers import assistants

_BUDGET, _WARMING_SECONDS = 4, 8
# Slow spellings can spend the whole budget in one round, and a best of two is mostly chance.
_ROUNDS = 5


@frozen
class Outcome:
    """`gap` is the largest difference between the sides' scores."""

    job: Job
    ours: float
    theirs: float
    peer: str
    gap: float | None

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def agrees(self):
        return self.gap is None or self.gap <= self.job.tolerance


def check(job):
    """Run each side once on tiny data, the peer in its first spelling."""
    return _contest(job.tiny(), job.peers[:1], budget=0)


def measure(job):
    """Warm both sides and their worker processes, then race them at full size."""
    _contest(job.tiny(), job.peers[:2], budget=0)
    _warm_helpers()
    return _contest(job, job.peers, _BUDGET)


def _warm_helpers():
    """Run until tidycv has started its helper processes, as a session does after a few seconds."""
    if assistants.running():
        return
    frame, end = Data(2000, 10).frame(), perf_counter() + _WARMING_SECONDS
    while perf_counter() < end:
        tc.workflow("y ~ .", tc.boost_tree()).fit_resamples(tc.vfold_cv(frame, seed=1))


def _contest(job, peers, budget):
    frame = job.data.frame()
    given = Given.of(job, frame, peers)

    def gap(table, theirs):
        return job.gap(job.scores(table), theirs)

    def agrees(table, theirs):
        return (gap(table, theirs) or 0) <= job.tolerance

    rivals = {peer.label: partial(peer.run, given) for peer in peers}
    best, results = race(partial(job.ours, frame), rivals, budget, agrees, _ROUNDS)
    table = results[None]
    winner = min(rivals, key=lambda label: (not agrees(table, results[label]), best[label]))
    return Outcome(job, best[None], best[winner], winner, gap(table, results[winner]))
