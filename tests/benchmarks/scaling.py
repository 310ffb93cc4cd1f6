"""How tidycv's time and memory grow from the headline sizes to ten times the rows."""

from tests.benchmarks.memory import footprint
from tests.benchmarks.report import duration, heading, row, times

_SCALE = 10
_MOST_BYTES = 12e9
# Below this, resident memory says more about the allocator than about the job.
_FEWEST_BYTES = 5e6


def measure(jobs):
    columns = ("Time", f"At {_SCALE}x", "Growth", "Extra memory", f"At {_SCALE}x", "Growth")
    heading("Scaling", "Job", *columns)
    for job in jobs:
        seconds, extra = footprint(job)
        if _SCALE * (job.data.design_bytes + extra) > _MOST_BYTES:
            row(job.name, duration(seconds), "too large", "", _megabytes(extra), "", "")
            continue
        longer, more = footprint(job, _SCALE)
        time = (duration(seconds), duration(longer), times(longer / seconds))
        growth = times(more / extra) if extra >= _FEWEST_BYTES else ""
        row(job.name, *time, _megabytes(extra), _megabytes(more), growth)


def _megabytes(count):
    return f"{count / 1e6:,.0f} MB"
