"""The headline jobs in tidymodels and caret, on the same data and folds."""

import json
import subprocess
import tempfile
from pathlib import Path

from attrs import frozen

from tests.benchmarks.report import duration

_SCRIPT = Path(__file__).with_name("headline.R")


@frozen
class R:
    """`limit` is the seconds that one package may spend on one job, starting R included."""

    PACKAGES = ("tidymodels", "caret")

    rscript: str
    limit: float

    def cells(self, job):
        if job.r is None:
            return [""] * len(self.PACKAGES)
        frame = job.data.frame()
        held_out = [(split.assessment_rows + 1).tolist() for split in job.folds(frame)]
        with tempfile.TemporaryDirectory() as folder:
            frame.write_csv(Path(folder, "data.csv"))
            Path(folder, "job.json").write_text(json.dumps({"held": held_out, "grid": job.grid}))
            return [self._time(package, job.r, folder) for package in self.PACKAGES]

    def versions(self):
        return self._run("versions").stdout.strip()

    def _time(self, *arguments):
        try:
            done = self._run(*arguments)
        except subprocess.TimeoutExpired:
            return f"stopped at {self.limit:g} s"
        if done.returncode:
            return "failed: " + " ".join(done.stderr.split())[-120:].replace("|", "/")
        return duration(float(done.stdout)) if done.stdout.strip() else ""

    def _run(self, *arguments):
        command = [self.rscript, _SCRIPT, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=self.limit)
