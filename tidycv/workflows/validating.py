"""Runs that check a whole procedure."""

from __future__ import annotations

from tidycv.evaluation.control import Control
from tidycv.metrics import MetricsLike
from tidycv.resampling import Resamples
from tidycv.results.nested import NestedResults
from tidycv.seeds import Seed
from tidycv.studies.nesting import Inner, run_nested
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
        return NestedResults(*run_nested(tuning, inner, grid))
