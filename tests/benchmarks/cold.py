"""A whole script, from starting Python to printing the scores."""

import json
import os
import subprocess
import sys

import polars as pl
from attrs import frozen

from tests.benchmarks.data import Data
from tests.benchmarks.job import Job
from tests.benchmarks.memory import ROOT
from tests.benchmarks.peers import Peer

# Both read a CSV file from standard input, and hold out every fifth row in turn.
_OURS = """
import sys, polars as pl, tidycv as tc
frame = pl.read_csv(sys.stdin.buffer.read())
folds = tc.manual_rset(frame, assessment=[list(range(i, len(frame), 5)) for i in range(5)])
print(tc.workflow("y ~ .", tc.linear_reg()).fit_resamples(folds).collect_metrics().write_json())
"""
_THEIRS = """
import sys, numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score
data = np.loadtxt(sys.stdin, delimiter=",", skiprows=1)
folds, scoring = PredefinedSplit(np.arange(len(data)) % 5), "neg_root_mean_squared_error"
x, y = data[:, :-1], data[:, -1]
print(-cross_val_score(LinearRegression(), x, y, cv=folds, scoring=scoring).mean())
"""


def _run(script, frame):
    command = [sys.executable, "-c", script]
    # An installed library has its bytecode, and an editable one must be let write its own.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return json.loads(
        subprocess.check_output(command, input=frame.write_csv(), text=True, cwd=ROOT, env=env)
    )


@frozen
class ColdStart(Job):
    def ours(self, frame):
        return pl.DataFrame(_run(_OURS, frame))


COLD_START = ColdStart(
    "a whole script from a cold start: lm, 844 rows, 5 folds",
    Data(844, 7),
    None,
    [Peer("cross_val_score", lambda given: {"rmse": _run(_THEIRS, given.frame)}, False)],
)
