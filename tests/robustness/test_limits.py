"""Past each limit a job is refused before it allocates, so it is refused under a memory cap too."""

import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
import numpy as np, polars as pl, tidycv as tc

rows = np.arange(200_000)
tall = pl.DataFrame({"y": rows % 7.5, "x": rows % 11.5, "a": rows % 9_000, "b": rows % 20_000})
tall = tall.with_columns(w=10**9, text=pl.format("level {}", "b"), rare=pl.col("a") == 0)
taller = pl.concat([tall] * 2)
small = tall[:30]
wide = pl.DataFrame(np.random.default_rng(0).normal(size=(6, 200))).with_columns(y=rows[:6])
lm, lasso = tc.linear_reg(), tc.workflow("y ~ x", tc.linear_reg(penalty=tc.tune()))
net = lasso.update_model(tc.linear_reg(penalty=tc.tune(), mixture=tc.tune()))
folds = tc.vfold_cv(small, 3, seed=1)

outcomes = {}
for job in json.load(sys.stdin):
    try:
        eval(job)
        outcomes[job] = "done"
    except Exception as error:
        outcomes[job] = f"{type(error).__name__}: {error}"
print(json.dumps(outcomes))
"""
PAST = {
    "lm.fit('y ~ ' + 'x + ' * 60_000 + 'x', small)": "length",
    "lm.fit('y ~ ' + '(' * 5_000 + 'x' + ')' * 5_000, small)": "nesting",
    "lm.fit('y ~ .^10', wide)": "terms",
    "lm.fit('y ~ text', tall)": "indicator",
    "lm.fit('y ~ factor(a)', taller)": "design matrix",
    "lm.fit('y ~ poly(x, 100000)', tall)": "basis",
    "lm.fit('y ~ bs(x, degree = 500)', tall)": "degree",
    "tc.recipe('y ~ text', tall).step_dummy('text').prep()": "indicators",
    "tc.recipe('rare ~ x', tall).step_upsample('rare', over_ratio=1e6).prep()": "balanced",
    "tc.decision_tree().fit('text ~ x', tall)": "classes",
    "tc.rand_forest(trees=10**9)": "trees",
    "lasso.tune_grid(folds, grid=10**9)": "candidates",
    "lasso.tune_grid(folds, grid={'penalty': range(10**10)})": "candidates",
    "net.tune_grid(folds, grid=dict.fromkeys(['penalty', 'mixture'], rows[:999] / 999))": "cand",
    "lasso.tune_grid(tc.vfold_cv(tall, seed=1), grid={'penalty': range(5_000)})": "predictions",
    "tc.bootstraps(tall, 10**6)": "positions",
    "tc.vfold_cv(tall, repeats=10**6)": "positions",
    "tc.workflow('y ~ ns(x, 3)', lm).add_case_weights('w', 'frequency').fit(tall)": "repeated",
}
BELOW = [
    "tc.recipe('y ~ ' + ('x' + ' ' * 18 + '+') * 9_900 + 'x', small)",
    "tc.null_model().fit('y ~ ' + 'abs(' * 48 + 'x' + ')' * 48, small)",
    "tc.workflow('y ~ .^2', lm).fit_resamples(tc.vfold_cv(wide[:, 1:], 2, seed=1))",
    "tc.grid_regular(tc.penalty(), tc.mixture(), levels=316)",
]


@pytest.fixture(scope="module")
def outcomes():
    if sys.platform != "linux":
        pytest.skip("Only Linux enforces a cap on memory")
    # Each thread reserves memory that would count against the cap.
    threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=json.dumps([*PAST, *BELOW]),
        env=os.environ | threads,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize(("job", "cause"), PAST.items())
def test_a_job_past_a_limit_is_refused(outcomes, job, cause):
    assert outcomes[job].startswith("LimitError")
    assert cause in outcomes[job]


@pytest.mark.parametrize("job", BELOW)
def test_a_job_just_below_a_limit_finishes(outcomes, job):
    assert outcomes[job] == "done"
