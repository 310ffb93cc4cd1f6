"""One resampling job, timed on both sides."""

from functools import partial

from attrs import frozen

from tests.benchmarks.job import Job
from tests.benchmarks.peers import Given
from tests.benchmarks.timing import race

_BUDGET = 4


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
    """Warm both sides and the workers on tiny data, then race them at full size."""
    _contest(job.tiny(), job.peers[:2], budget=0)
    return _contest(job, job.peers, _BUDGET)


def _contest(job, peers, budget):
    frame = job.data.frame()
    given = Given.of(job, frame, peers)

    def gap(table, theirs):
        return job.gap(job.scores(table), theirs)

    def agrees(table, theirs):
        return (gap(table, theirs) or 0) <= job.tolerance

    rivals = {peer.label: partial(peer.run, given) for peer in peers}
    best, results = race(partial(job.ours, frame), rivals, budget, agrees)
    table = results[None]
    winner = min(rivals, key=lambda label: (not agrees(table, results[label]), best[label]))
    return Outcome(job, best[None], best[winner], winner, gap(table, results[winner]))
