"""tidycv's time and extra peak memory for a job, in a fresh process.

Memory is what the kernel holds resident, since tracemalloc does not see polars. It includes worker
processes, and is known only on Linux.
"""

import json
import multiprocessing
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

from attrs import evolve

from tests.benchmarks import headline
from tests.benchmarks.timing import race

ROOT = Path(__file__).parents[2]
MEASURABLE = Path("/proc/self/status").exists()


def footprint(job, scale=1):
    """Seconds, and bytes above those held once the frame is made, at `scale` times the rows."""
    command = [sys.executable, "-m", __name__, job.name, str(scale)]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(output.stdout)


def _resident(field, process="self"):
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", status)[1])


def _measure(name, scale):
    job = next(job for job in headline.JOBS if job.name == name)
    job.tiny().ours(job.data.tiny().frame())
    run = partial(job.ours, evolve(job.data, rows=job.data.rows * scale).frame())
    before = _resident("VmRSS")
    first, _ = race(run, {}, budget=0)
    workers = sum(_resident("VmHWM", child.pid) for child in multiprocessing.active_children())
    extra = _resident("VmHWM") + workers - before
    best, _ = race(run, {}, budget=0.5)
    return min(first[None], best[None]), extra


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], int(sys.argv[2]))))
