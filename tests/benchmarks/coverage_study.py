"""One setting of the coverage simulation: its data, its models and its replicates."""

from collections import defaultdict
from functools import partial

import numpy as np
import polars as pl
from attrs import frozen
from scipy.signal import lfilter
from scipy.special import expit, stdtrit

import tidycv as tc
from tidycv.notes import collecting

CLUSTER_SIZE = 5
NEW_ROWS = 4_000
# One fitted model's own score must be known more exactly than a mean over many fits.
NEW_ROWS_FOR_ONE_FIT = 20_000
REFITS = 10
SERIAL = tc.control_resamples(n_jobs=1, progress=False)
SPECS = {"lm": tc.linear_reg(), "logistic": tc.logistic_reg(), "tree": tc.decision_tree()}
# x1 and x2 matter equally, so the first two are equally good and the third is better.
FORMULA, EQUAL, BETTER = "y ~ x0 + x1 + x3", "y ~ x0 + x2 + x3", "y ~ x0 + x1 + x2 + x3"
SLOPES = np.array([1.0, 0.5, 0.5, 0.0])


@frozen
class Setting:
    model: str
    rows: int
    design: str
    clustered: bool = False

    @property
    def can_refit(self):
        """Whether the conservative z and the nested interval apply."""
        return self.design not in ("last_fit", "sliding", "leave-one-out")

    def simulate(self, rows, rng):
        """Normal predictors and noise; half of their variance is the cluster's, if clustered."""
        values = rng.normal(size=(rows, len(SLOPES) + 1))
        cluster = np.arange(rows) // CLUSTER_SIZE
        if self.clustered:
            shared = rng.normal(size=(cluster[-1] + 1, values.shape[1]))
            values = (values + shared[cluster]) / np.sqrt(2)
        if self.design == "sliding":
            values = lfilter([np.sqrt(0.75)], [1, -0.5], values, axis=0)
        y = values[:, :-1] @ SLOPES + values[:, -1]
        if self.model != "lm":
            y = np.where(rng.random(rows) < expit(1.5 * y), "yes", "no")
        return pl.DataFrame({f"x{j}": values[:, j] for j in range(4)} | {"y": y, "id": cluster})

    def resample(self, data, seed):
        options = {"group": "id" if self.clustered else None, "seed": seed}
        tenth = self.rows // 10
        return {
            "10-fold": lambda: tc.vfold_cv(data, **options),
            "10-fold x 3": lambda: tc.vfold_cv(data, repeats=3, **options),
            "Monte Carlo": lambda: tc.mc_cv(data, **options),
            "bootstrap": lambda: tc.bootstraps(data, **options),
            "leave-one-out": lambda: tc.loo_cv(data),
            "leave-one-group-out": lambda: tc.group_vfold_cv(data, "id", seed=seed),
            "last_fit": lambda: tc.initial_split(data, **options),
            "sliding": lambda: tc.sliding_window(
                data, lookback=3 * tenth - 1, assess_stop=tenth // 2, step=tenth // 2
            ),
        }[self.design]()

    def run(self, formula, resamples):
        workflow = tc.workflow(formula, SPECS[self.model])
        if self.design == "last_fit":
            return workflow.last_fit(resamples)
        return workflow.fit_resamples(resamples, control=SERIAL)

    def score_on_new_rows(self, training, metrics, rng):
        size = NEW_ROWS_FOR_ONE_FIT if self.design == "last_fit" else NEW_ROWS
        data = pl.concat([training, self.simulate(size, rng)])
        fold = tc.manual_rset(data, assessment=[np.arange(training.height, data.height)])
        workflow = tc.workflow(FORMULA, SPECS[self.model])
        scores = workflow.fit_resamples(fold, metrics=metrics, control=SERIAL).collect_metrics()
        return scores["mean"].to_numpy()


@frozen
class Findings:
    """Shares of replicates. `coverage[method]` has an entry for each of `metrics`."""

    metrics: list
    coverage: dict
    false_positives: float
    power: float


def naive_limits(results):
    """The t interval on tidymodels' `std_err`. One test set and leave-one-out have none."""
    scores = results.collect_metrics()
    if "std_err" not in scores.columns:
        return np.full((2, scores.height), np.nan)
    mean, n, error = (scores[name].to_numpy() for name in ("mean", "n", "std_err"))
    reach = stdtrit(n - 1, 0.975) * error
    return np.array([mean - reach, mean + reach])


def limits_of(table):
    return table.select(".lower", ".upper").to_numpy().T


def refitted(method, results):
    """The limits of the metrics that this method covers."""
    table = results.conf_int(method=method, times=REFITS)
    return np.where(table[".method"].str.starts_with(method).to_numpy(), limits_of(table), np.nan)


def study(setting, replicates, seed, refit=False):
    """Run a setting. `refit` tries the methods that refit, in `compare` too.

    Trees are slow to refit, so they then get a third of the replicates and no comparison.
    """
    methods = {"default": lambda run: limits_of(run.conf_int()), "naive": naive_limits}
    options, rivals = {}, (EQUAL, BETTER)
    if refit:
        methods = {name: partial(refitted, name) for name in ("conservative", "nested")}
        options = {"method": "conservative", "times": REFITS}
        if setting.model == "tree":
            replicates, rivals = replicates // 3, ()
    limits, truths, p_values = defaultdict(list), [], []
    for replicate in range(replicates):
        rng = np.random.default_rng([seed, replicate])
        data = setting.simulate(setting.rows, rng)
        resamples = setting.resample(data, int(rng.integers(2**31)))
        with collecting():
            results = setting.run(FORMULA, resamples)
            metrics = results.collect_metrics()[".metric"].to_list()
            for name, method in methods.items():
                limits[name].append(method(results))
            first = resamples if setting.design == "last_fit" else resamples[0]
            truths.append(setting.score_on_new_rows(first.analysis(), metrics, rng))
            runs = [setting.run(formula, resamples) for formula in rivals]
            tests = [tc.compare({"a": results, "b": run}, **options) for run in runs]
        p_values.append([test["p.value"].to_numpy()[0] for test in tests])
    # A test set judges the one model that was fitted; folds judge the procedure.
    truth = np.array(truths) if setting.design == "last_fit" else np.nanmean(truths, axis=0)
    coverage = {name: _share_covering(np.array(each), truth) for name, each in limits.items()}
    rates = (np.array(p_values) < 0.05).mean(axis=0) if rivals else (np.nan, np.nan)
    return Findings(metrics, coverage, *rates)


def _share_covering(limits, truth):
    """A missing interval counts as a miss, unless the method never gives one."""
    lower, upper = limits[:, 0], limits[:, 1]
    covered = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    return np.where(np.isnan(lower).all(axis=0), np.nan, covered)
