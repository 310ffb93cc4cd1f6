"""Runs that check a whole procedure."""

from __future__ import annotations

from typing import Literal

import polars as pl
from attrs import evolve

from tidycv.arguments import check_choice, check_count
from tidycv.errors import UsageError
from tidycv.evaluation.control import Control
from tidycv.fitting.task import one_row_a_case
from tidycv.frames import FrameLike, as_frame
from tidycv.metrics import Metric, MetricsLike
from tidycv.resampling import Resamples, bootstraps
from tidycv.results.learning import learning_table
from tidycv.results.nested import NestedResults
from tidycv.seeds import Seed
from tidycv.studies.learning import Sizes
from tidycv.studies.nesting import Inner, run_nested
from tidycv.studies.optimism import METHODS, validate
from tidycv.studies.permuting import permutation_table
from tidycv.studies.tuning import Grid, tuning_job
from tidycv.workflows.building import WorkflowParts


class Validating(WorkflowParts):
    """Gives a workflow the runs that guard against optimism."""

    __slots__ = ()

    def tune_nested(
        self,
        outer: Resamples,
        *,
        inner: Inner = 5,
        grid: Grid = 10,
        metrics: MetricsLike | None = None,
        seed: Seed = None,
        control: Control | None = None,
    ) -> NestedResults:
        """Score tuning itself: tune inside each outer fold, and test the winner on its rest.

        The best score of `tune_grid` is too good, because the same rows chose the winner and
        scored it. Here the rows that score a winner play no part in choosing it.

        Parameters
        ----------
        outer
            The resamples that give the scores.
        inner
            A number of folds, which keep the outer groups, strata and time order, and keep the
            copies of a bootstrapped row together. Or a function of a frame (and of `seed`, if it
            has that argument) that returns resamples; its splits are checked for those leaks.
        grid
            As in `tune_grid`. For a count, ranges that depend on the data are learned from each
            outer fold's analysis rows.
        metrics
            The first one chooses each fold's winner.
        seed, control
            As in `fit_resamples`. Workers share out the outer folds.

        Examples
        --------
        >>> import tidycv as tc
        >>> lasso = tc.workflow("Fertility ~ Education", tc.linear_reg(penalty=tc.tune()))
        >>> outer = tc.vfold_cv(tc.datasets.swiss(), v=3, seed=1)
        >>> lasso.tune_nested(outer, grid={"penalty": [0.1, 1000]}).collect_choices().columns
        ['id', 'penalty', '.metric', 'inner']
        """
        plan = self._plan("tune_nested")
        tuning = tuning_job(plan, outer, grid=grid, metrics=metrics, seed=seed, control=control)
        return run_nested(NestedResults, tuning, inner, grid)

    def bootstrap_validate(
        self,
        data: FrameLike,
        times: int = 200,
        *,
        method: Literal["optimism", ".632", ".632+"] = "optimism",
        metrics: MetricsLike | None = None,
        seed: Seed = 0,
        strata: str | None = None,
        group: str | None = None,
        control: Control | None = None,
    ) -> pl.DataFrame:
        """Estimate how the model that is fitted to all of `data` will score on new rows.

        The whole workflow, with every step of its recipe, is repeated in each bootstrap sample.

        Parameters
        ----------
        data, times, strata, group
            As in `bootstraps`.
        method
            `"optimism"` (Harrell's) takes from the apparent score the mean gap between each
            sample's score on itself and on `data`. `".632"` blends the apparent score with the
            samples' mean out-of-bag score. Both flatter a model that can memorise its rows, such
            as a forest. `".632+"` (Efron and Tibshirani's) does not: it leans further on the
            out-of-bag score the nearer that is to the score of unrelated predictions, which
            comes from all pairs of a truth and a prediction, or from a million of them.
        metrics, control
            As in `fit_resamples`. `calibration_slope` and `calibration_intercept` are metrics too.
        seed
            Draws the samples. With `r_seed`, they are rsample's.

        Returns
        -------
        polars.DataFrame
            `.metric`, `apparent` (the score on the rows that were fitted), `optimism`,
            `.estimate` (`apparent` less `optimism`) and `.method`.

        Examples
        --------
        >>> import tidycv as tc
        >>> model = tc.workflow("Fertility ~ Education + Catholic", tc.linear_reg())
        >>> table = model.bootstrap_validate(tc.datasets.swiss(), 20, metrics="rmse")
        >>> table[".estimate"][0] > table["apparent"][0]
        True
        """
        check_choice("method", method, METHODS)
        cases = one_row_a_case(as_frame(data), self.weights)
        samples = bootstraps(cases, times, strata=strata, group=group, apparent=True, seed=seed)
        return validate(self._job("bootstrap_validate", samples, metrics, None, control), method)

    def learning_curve(
        self,
        resamples: Resamples,
        *,
        sizes: Sizes = 5,
        metrics: MetricsLike | None = None,
        seed: Seed = None,
        control: Control | None = None,
    ) -> pl.DataFrame:
        """Score each fold when it is fitted to more and more of its analysis rows.

        Each subset holds the smaller ones. It takes whole groups and all the copies of a
        bootstrapped row, keeps the balance of the strata, and in a time design is the latest
        rows. The assessment rows stay the same. `plot_learning_curve` draws the result.

        Parameters
        ----------
        sizes
            A number of equal steps, a list of shares of each analysis set, or a list of counts
            of rows.
        resamples, metrics, seed, control
            As in `fit_resamples`.

        Returns
        -------
        polars.DataFrame
            `rows` (the subsets' mean size), `.metric`, `.set` (`"assessment"`, or `"analysis"`
            for scores on the subset itself), `mean`, and the 95% limits `.lower` and `.upper`.
            The limits are those of `conf_int()` for the design, and null where it has none.

        Examples
        --------
        >>> import tidycv as tc
        >>> model = tc.workflow("Fertility ~ Education", tc.linear_reg())
        >>> folds = tc.vfold_cv(tc.datasets.swiss(), v=4, seed=1)
        >>> model.learning_curve(folds, sizes=[15, 30], metrics="rmse")["rows"].to_list()
        [15, 15, 30, 30]
        """
        return learning_table(self._job("learning_curve", resamples, metrics, seed, control), sizes)

    def permutation_test(
        self,
        resamples: Resamples,
        *,
        times: int = 199,
        metric: str | Metric | None = None,
        seed: Seed = None,
        control: Control | None = None,
    ) -> pl.DataFrame:
        """Test whether the resampled score beats those that shuffled outcomes get.

        Each shuffle reruns the whole workflow. It keeps the dependence that the resamples
        declare. Groups that have one outcome each trade it whole. Other groups trade outcomes
        only with groups of their own size, and are shuffled within, so where few sizes match the
        test sees only what predicts within a group. A time design shifts the outcome in a
        circle, which is approximate and assumes no trend. Folds that were stratified on the
        outcome stay so. An offset counts as a predictor.

        Parameters
        ----------
        times
            The number of shuffles.
        metric
            One metric. The default is `rmse` or `accuracy`; prefer `roc_auc` for a rare class.
        resamples, seed, control
            As in `fit_resamples`.

        Returns
        -------
        polars.DataFrame
            `.metric`, `.estimate`, the shuffles' `null_mean`, `p.value`, `times` and `.method`.
            The p-value is (1 + the shuffles that score at least as well) / (1 + `times`).

        Examples
        --------
        >>> import tidycv as tc
        >>> folds = tc.vfold_cv(tc.datasets.swiss(), v=3, seed=1)
        >>> model = tc.workflow("Fertility ~ Education + Catholic", tc.linear_reg())
        >>> model.permutation_test(folds, times=19)["p.value"][0]
        0.05
        """
        job = self._job("permutation_test", resamples, metric, seed, control)
        if metric is not None and len(job.metrics) > 1:
            raise UsageError("`metric` must be one metric, not a set. Test each in turn.")
        return permutation_table(evolve(job, metrics=job.metrics[:1]), check_count("times", times))
