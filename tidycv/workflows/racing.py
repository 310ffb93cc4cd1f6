"""Tuning that drops candidates early."""

from tidycv.evaluation.control import Control
from tidycv.metrics import MetricsLike
from tidycv.resampling import Resamples
from tidycv.results.raced import RaceResults, race_results
from tidycv.seeds import Seed
from tidycv.studies.race import plan_race
from tidycv.studies.tuning import Grid, tuning_job
from tidycv.workflows.building import WorkflowParts


class Racing(WorkflowParts):
    """Gives a workflow `tune_race`."""

    __slots__ = ()

    def tune_race(
        self,
        resamples: Resamples,
        *,
        grid: Grid = 10,
        metrics: MetricsLike | None = None,
        seed: Seed = None,
        control: Control | None = None,
        burn_in: int = 3,
        alpha: float = 0.05,
    ) -> RaceResults:
        """Tune as `tune_grid` does, but stop fitting candidates that are clearly worse.

        After each fold, each candidate meets the leader in a one-sided paired t test on the
        first metric. The tests are a rule for saving time, not inference: they are repeated
        without adjustment, so a candidate that is nearly as good as the best can be dropped.
        Folds run in their own order, which for a time design puts the earliest first. A race
        pays where each candidate needs a slow fit of its own. Leave-one-out cannot be raced.

        The results show the finishers, whose scores equal `tune_grid`'s. `collect_race()` says
        when each of the others was dropped.

        Parameters
        ----------
        resamples, grid, metrics, seed, control
            As in `tune_grid`.
        burn_in
            The number of folds that every candidate runs before the first test.
        alpha
            The level of each test. A smaller one drops fewer candidates.

        Examples
        --------
        >>> import tidycv as tc
        >>> model = tc.workflow("Fertility ~ .", tc.linear_reg(penalty=tc.tune()))
        >>> swiss = tc.datasets.swiss().select("Fertility", "Education", "Catholic")
        >>> samples = tc.bootstraps(swiss, 20, seed=1)
        >>> race = model.tune_race(samples, grid={"penalty": [0.1, 100]}, metrics="rmse")
        >>> race.collect_race()["dropped"].to_list()
        [False, True]
        """
        plan = self._plan("tune_race")
        job = tuning_job(plan, resamples, grid=grid, metrics=metrics, seed=seed, control=control)
        return race_results(plan_race(job, burn_in, alpha))
