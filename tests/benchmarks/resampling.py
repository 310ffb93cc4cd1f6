"""The table of resampling jobs, and what it adds up to."""

from statistics import geometric_mean

from tests.benchmarks import contest, memory
from tests.benchmarks.report import duration, heading, row, times

_MEMORY_TARGET = 2


def check(jobs):
    """Print whether the sides agree on tiny data. Returns the names of jobs where they do not."""
    heading("Agreement on tiny data", "Job", "Peer", "Score gap (tolerance)")
    outcomes = []
    for job in jobs:
        outcomes.append(contest.check(job))
        row(job.name, outcomes[-1].peer, _agreement(outcomes[-1]))
    return _disagreeing(outcomes)


def measure(tables, r=None):
    """Print the timings of each titled list. Returns the names of jobs where the sides disagree."""
    outcomes = []
    for title, jobs in tables.items():
        earlier = bool(outcomes)
        outcomes += _table(title, jobs, r if any(job.r for job in jobs) else None)
        if earlier and jobs:
            print(f"\nWith the tables above. {_mean(outcomes)}")
    if memory.MEASURABLE:
        _print_memory([one.job for one in outcomes if one.job.memory])
    return _disagreeing(outcomes)


def _table(title, jobs, r):
    if not jobs:
        return []
    columns = ("Job", "tidycv", "Fastest peer", "Spelling", "Ratio", "Target")
    heading(title, *columns, "Score gap (tolerance)", *(r.PACKAGES if r else ()))
    outcomes = []
    for job in jobs:
        one = contest.measure(job)
        outcomes.append(one)
        timings = (duration(one.ours), duration(one.theirs), one.peer, times(one.ratio))
        target = f"{job.target:g}x" + (" **missed**" if one.ratio < job.target else "")
        row(job.name, *timings, target, _agreement(one), *(r.cells(job) if r else ()))
    _summarise(outcomes)
    return outcomes


def _mean(outcomes):
    ratios = [one.ratio for one in outcomes if one.job.rival]
    # One decimal would show a mean just under its target as meeting it.
    mean = f"{geometric_mean(ratios):.2f}x"
    return f"Geometric mean of {len(ratios)} ratios against scikit-learn: **{mean}**."


def _agreement(outcome):
    if outcome.gap is None:
        return ""
    verdict = "" if outcome.agrees else " **disagree**"
    return f"{outcome.gap:.0e} ({outcome.job.tolerance:.1g}){verdict}"


def _disagreeing(outcomes):
    return [one.job.name for one in outcomes if not one.agrees]


def _summarise(outcomes):
    outcomes = sorted(outcomes, key=lambda one: one.ratio / one.job.target)
    rivals = [one for one in outcomes if one.job.rival]
    if rivals:
        print(f"\n{_mean(rivals)}\n")
    for title, chosen in {
        "Slower than the peer": [one for one in rivals if one.ratio < 1],
        "Below target": [one for one in outcomes if one.ratio < one.job.target],
    }.items():
        listed = "; ".join(f"{one.job.name} ({times(one.ratio)})" for one in chosen)
        print(f"- {title}: {listed or 'none'}.")


def _print_memory(jobs):
    if jobs:
        heading("Extra peak memory", "Job", "Resident", "Of the design matrix", "Target")
    for job in jobs:
        _, extra = memory.footprint(job)
        multiple = extra / job.data.design_bytes
        target = f"under {_MEMORY_TARGET}x" + (" **missed**" if multiple >= _MEMORY_TARGET else "")
        row(job.name, f"{extra / 1e6:,.0f} MB", times(multiple), target)
