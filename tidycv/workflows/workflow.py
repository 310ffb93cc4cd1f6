"""A preprocessor and a model, and the runs that can be made of them."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from tidycv.arguments import check_flag
from tidycv.evaluation.control import Control
from tidycv.evaluation.run import run_as
from tidycv.fitting.fit import Fit, fit_plan
from tidycv.fitting.plan import Preprocessor, check_preprocessor
from tidycv.fitting.spec import ModelSpec
from tidycv.frames import FrameLike
from tidycv.metrics import MetricsLike
from tidycv.resampling import Resamples, Split, ValidationSplit, single_resample
from tidycv.results.kinds import LastFit, ResampleResults, TuneResults
from tidycv.seeds import Seed
from tidycv.studies.last_fit import run_last_fit
from tidycv.studies.tuning import Grid, tuning_job
from tidycv.workflows.racing import Racing
from tidycv.workflows.validating import Validating


class Workflow(Validating, Racing):
    """A formula or a recipe, with a model. Made by `workflow`."""

    __slots__ = ()

    def fit(self, data: FrameLike, *, seed: Seed = 0) -> Fit:
        """Learn the preprocessor from `data`, and fit the model to it."""
        return fit_plan(self._plan("fit"), data, seed)

    def fit_resamples(
        self,
        resamples: Resamples,
        *,
        metrics: MetricsLike | None = None,
        seed: Seed = None,
        control: Control | None = None,
    ) -> ResampleResults:
        """Fit to each fold's analysis rows, and score its assessment rows.

        Parameters
        ----------
        resamples
            From `vfold_cv`, `bootstraps` or the like.
        metrics
            A `metric_set`, a metric or its name. The default is `rmse` and `rsq`, or `accuracy`,
            `brier_class` and `roc_auc`.
        seed
            For steps and models that draw at random. By default it follows from the resamples.
        control
            From `control_resamples`.
        """
        job = self._job("fit_resamples", resamples, metrics, seed, control)
        return run_as(ResampleResults, job)

    def tune_grid(
        self,
        resamples: Resamples,
        *,
        grid: Grid = 10,
        metrics: MetricsLike | None = None,
        seed: Seed = None,
        control: Control | None = None,
    ) -> TuneResults:
        """Resample each candidate for the arguments that are marked with `tune()`.

        Parameters
        ----------
        grid
            A count of candidates to spread over the usual ranges, a dict of lists to cross, or
            a frame with a row for each candidate. A count gives fewer where fewer differ, as
            with a tree's `cost_complexity`.
        resamples, metrics, seed, control
            As in `fit_resamples`.
        """
        plan = self._plan("tune_grid")
        job = tuning_job(plan, resamples, grid=grid, metrics=metrics, seed=seed, control=control)
        return run_as(TuneResults, job)

    def last_fit(
        self,
        split: Split | ValidationSplit,
        *,
        metrics: MetricsLike | None = None,
        add_validation_set: bool = False,
    ) -> LastFit:
        """Fit to the training set of `split`, and score its test set.

        With `add_validation_set`, a three-way split's validation rows are fitted too.
        """
        if check_flag("add_validation_set", add_validation_set) and isinstance(
            split, ValidationSplit
        ):
            rows = np.concatenate([split.training_rows, split.validation_rows])
            split = evolve(split, training_rows=rows, validation_rows=rows[:0])
        job = self._job("last_fit", single_resample(split), metrics, None, None)
        return LastFit(job, run_last_fit(job))


def workflow(preprocessor: Preprocessor | None = None, spec: ModelSpec | None = None) -> Workflow:
    """Bundle a preprocessor with a model, so that both are learned inside each fold.

    Parameters
    ----------
    preprocessor
        A formula or a recipe. It can be added later.
    spec
        A model specification. It can be added later.

    Examples
    --------
    >>> import tidycv as tc
    >>> results = tc.workflow("Fertility ~ Education", tc.linear_reg()).fit_resamples(
    ...     tc.loo_cv(tc.datasets.swiss())
    ... )
    >>> results.collect_metrics()[".metric"].to_list()
    ['rmse', 'rsq']
    """
    made = Workflow(None if preprocessor is None else check_preprocessor(preprocessor))
    return made if spec is None else made.add_model(spec)
