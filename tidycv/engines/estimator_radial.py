"""The engine for radial support vector regressions, whose candidates can share a kernel."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.engines.contract import Args
from tidycv.engines.data import ModelData
from tidycv.engines.estimator import SklearnEngine, configured, reporting
from tidycv.engines.estimator_kernel import gamma_of, is_radial, radial_kernel, radial_values
from tidycv.engines.guards import repeat_by_frequency
from tidycv.notes import collecting
from tidycv.pieces import grouped

# With fewer rows a kernel saves nothing, and with more it would outgrow libsvm's own cache.
_KERNEL_ROWS = range(700, 3000)
# libsvm works out only the rows that it may keep. A trial on every so many shows if most are kept.
_TRIAL_STRIDE, _LEAST_KEPT = 8, 0.6


@frozen(eq=False, repr=False)
class RadialEngine(SklearnEngine):
    """For an estimator that `is_radial`. A candidate's arguments may still change its kernel."""

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        """Candidates with the same gamma share one kernel."""
        answers: list[Floats | None] = [None] * len(candidates)
        if not train.names or len(train := repeat_by_frequency(train)) not in _KERNEL_ROWS:
            return answers
        x = np.ascontiguousarray(train.x)
        each = [configured(self.estimator, args) if args else self.estimator for args in candidates]
        gammas = {at: gamma_of(own, x) for at, own in enumerate(each) if is_radial(own)}
        for group in grouped(gammas, gammas.__getitem__):
            if not self._keeps_most(train, candidates[group[0]], seed):
                continue
            if (kernel := radial_kernel(x, gamma := gammas[group[0]])) is None:
                continue
            for position in group:
                with collecting() as notes:
                    fitted = self._fit(train, candidates[position], seed, kernel).estimator
                    with reporting(fitted, "predict"):
                        values = radial_values(fitted, x[fitted.support_], gamma, new.x)
                answers[position] = None if notes else values
        return answers

    def _keeps_most(self, data: ModelData, args: Args, seed: int) -> bool:
        """Whether most rows should prove to be support vectors."""
        sample = data.take(np.arange(0, len(data), _TRIAL_STRIDE))
        with collecting():
            return len(self.fit(sample, args, seed).estimator.support_) > _LEAST_KEPT * len(sample)
