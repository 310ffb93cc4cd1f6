"""The shortcut for a recipe that ends with `step_pca` or `step_select_best`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.contract import CrossPredictions, Engine, Fills, Setting
from tidycv.engines.data import ModelData, gather_rows
from tidycv.engines.linear.engines import LmEngine
from tidycv.errors import TidycvError
from tidycv.evaluation.imputed import fills_of
from tidycv.evaluation.job import Job
from tidycv.evaluation.reducing.moments import Ranked, best_columns, components, is_wide
from tidycv.evaluation.sharing import Shared, may_share, share
from tidycv.evaluation.workers.lent import cores_for
from tidycv.fitting.plan import Preprocessor
from tidycv.folds import Folds
from tidycv.lines import line_sums, row_dots
from tidycv.pieces import in_batches
from tidycv.recipes import PreppedRecipe, Recipe
from tidycv.recipes.contract import Context
from tidycv.recipes.steps.filters import SelectBest
from tidycv.recipes.steps.pca import Pca
from tidycv.recipes.steps.scaling import Normalize

# Of the best merit. Where those either side of a cut are nearer, rounding may decide what is kept.
_LEAST_GAP = 1e-6
# `step_select_best` rounds its scores, so a gap this small is none however low they all are.
_NO_GAP = 1e-11
# Far short of where least squares refuses an outcome, whose squares must not overflow.
_LARGEST_OUTCOME = 1e100
# With more columns and indicators of their gaps, all the folds' sums take much memory together.
_MOST_TIED = 256


@frozen(eq=False)
class Reduction:
    """`shared` has the columns from before the last `step`, which reduces the `inputs`.

    A fold puts its own values in the gaps of imputed columns before it reduces them.
    """

    shared: Shared
    step: Pca | SelectBest
    inputs: Ints
    others: Ints

    def for_setting(self, recipe: Preprocessor) -> Reduction | None:
        """The same rows, for another value of the last step's tuned argument."""
        assert isinstance(recipe, Recipe)
        step = recipe.steps[-1]
        assert isinstance(step, Pca | SelectBest)
        return None if isinstance(step, Pca) and step.is_idle else evolve(self, step=step)

    def columns_of(self, candidate: Preprocessor) -> Ints:
        """Those of a fold's reduced design that a nested candidate uses."""
        assert isinstance(candidate, Recipe)
        return np.arange(len(self.others) + self._most(candidate.steps[-1]))

    @np.errstate(all="ignore")
    def cross_predict(
        self, engine: Engine, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions:
        """As the engine's own, with each fold on its own design."""
        data = self.shared.data
        cuts = [len(s.columns) - len(self.others) for s in settings if s.columns is not None]
        classes = (len(data.classes),) if data.classes else ()
        values = np.full((len(settings), len(folds.held_out), *classes), np.nan)
        vouched = np.zeros((len(settings), len(folds)), dtype=bool)

        # Components are uncorrelated, so least squares on them alone needs no solving.
        is_direct = (
            isinstance(engine, LmEngine) and isinstance(self.step, Pca) and not len(self.others)
        )

        def answer_all(data: ModelData, members: Ints, fills: Fills | None = None) -> None:
            inputs = data.select(self.inputs if len(self.others) else None)
            x, may_tie = inputs.x, isinstance(self.step, Pca) and not is_direct
            twinned = _may_have_twins(x) if may_tie else np.zeros(len(x), bool)

            def answer(numbered: tuple[int, Ranked | None]) -> None:
                fold, ranked = numbered
                if ranked is None or not (count := self._clear_count(ranked, cuts)):
                    return
                held_out, span = folds.assessment(fold), folds.span(fold)
                if is_direct:
                    new = fills.apply(data, fold, held_out).x if fills else gather_rows(x, held_out)
                    values[:, span] = _along_components(ranked, cuts or [count], new)
                    vouched[:, fold] = np.isfinite(values[:, span]).all()
                    return
                design = self._design(data, x, ranked.leaders[:count], held_out[twinned[held_out]])
                if found := engine.cross_predict(design, folds.select(np.array([fold])), settings):
                    values[:, span] = found.values
                    vouched[:, fold] = found.vouched[:, 0]

            some = folds if len(members) == len(folds) else folds.select(members)
            rankings = self._rankings(inputs, some, fills)
            in_batches(answer, zip(members.tolist(), rankings, strict=True))

        if not self.shared.imputed:
            answer_all(data, np.arange(len(folds)))
            return CrossPredictions(values, vouched)
        fills, learned = fills_of(self.shared.imputed, folds, range(len(folds)))
        is_small = len(self.inputs) + len(fills.columns) <= _MOST_TIED
        if is_direct and is_small and not is_wide(len(self.inputs), folds):
            answer_all(data, np.arange(len(folds)), fills)
        else:
            in_batches(
                lambda one: answer_all(fills.apply(data, one[0], np.arange(len(data))), one),
                iter(np.argwhere(learned)),
            )
        return CrossPredictions(values, vouched & learned)

    def _rankings(
        self, inputs: ModelData, folds: Folds, fills: Fills | None
    ) -> Iterator[Ranked | None]:
        step, recipe = self.step, self.shared.encoding.recipe
        if isinstance(step, Pca):
            return components(inputs, folds, self._most(step), fills)
        assert recipe is not None
        return best_columns(inputs.x, step.target(recipe.table), folds, self._most(step))

    def _most(self, step: object) -> int:
        if isinstance(step, SelectBest):
            return int(min(step.k, len(self.inputs)))
        assert isinstance(step, Pca)
        return int(min(step.num_comp if step.threshold is None else np.inf, len(self.inputs)))

    def _clear_count(self, ranked: Ranked, cuts: list[int]) -> int:
        """How many columns the fold keeps, or 0 unless each cut falls in a clear gap."""
        merits, leaders, _ = ranked
        count = self.step.count(merits) if isinstance(self.step, Pca) else len(leaders)
        edges = np.minimum([*cuts, count], len(merits))
        gaps = merits[edges - 1] - np.append(merits, 0)[edges]
        clear = gaps > max(_LEAST_GAP * merits[0], _NO_GAP)
        is_clear = max(cuts, default=0) <= len(leaders) and clear.all()
        return min(count, len(leaders)) if is_clear else 0

    def _design(self, data: ModelData, x: Floats, leaders: Floats | Ints, twins: Ints) -> ModelData:
        if leaders.ndim == 1:
            lines = x.T[leaders.astype(np.intp)]
        else:
            lines = (loadings := np.asarray(leaders, dtype=np.float64)) @ x.T
            # Equal rows must tie in their predictions.
            lines[:, twins] = row_dots(loadings, gather_rows(x, twins))
        names = ("",) * (len(self.others) + len(lines))
        design = np.vstack([data.x.T[self.others], lines]).T
        return evolve(data, x=design, names=names, terms=names)


def _along_components(ranked: Ranked, counts: list[int], x: Floats) -> Floats:
    """These rows' predictions from each count of the first components. It changes `x`."""
    assert ranked.trend is not None
    level, means, slopes = ranked.trend
    coefficients = (ranked.leaders * slopes[:, None]).cumsum(axis=0)[np.subtract(counts, 1)]
    x -= means
    line_sums(coefficients, x.T, values := np.empty((len(counts), len(x))))
    return values + level


def _may_have_twins(x: Floats) -> Bools:
    """The rows that a few of the columns do not tell from all others."""
    keys = sum(np.pi**at * line for at, line in enumerate(x.T[:: x.shape[1] // 8 + 1]))
    ordered = np.sort(keys)
    return np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])


def find_reduction(job: Job) -> Reduction | None:
    """Check and encode every row up to the last step. None leaves any error to the whole recipe."""
    task, recipe = job.task, job.task.plan.recipe
    if recipe is None or not recipe.steps or not (job.takes_shortcuts and job.crosses_folds):
        return None
    step, earlier = recipe.steps[-1], evolve(recipe, steps=recipe.steps[:-1])
    if not isinstance(step, Pca | SelectBest) or not may_share(task, earlier):
        return None
    if task.weights is not None or recipe.resamples_rows or not task.usable.all():
        return None
    if not step.marks().keys() <= {"num_comp", "threshold", "k"}:
        return None
    if not np.abs(task.y).max() < _LARGEST_OUTCOME:
        return None
    if isinstance(step, Pca) and (step.keep_original_cols or not job.engine.span_invariant):
        return None
    with suppress(TidycvError), cores_for(job.control, *task.shape):
        shared = share(job, earlier, check=True)
        if shared is None or shared.sharing == "span" or not shared.fitted.all():
            return None
        prepped = shared.encoding.recipe
        assert prepped is not None
        names, places = _inputs(step, prepped), {n: at for at, n in enumerate(shared.data.terms)}
        if names:
            inputs = np.array(sorted(places[name] for name in names))
            others = np.delete(np.arange(len(shared.data.names)), inputs)
            return Reduction(shared, step, inputs, others)
    return None


def _inputs(step: Pca | SelectBest, prepped: PreppedRecipe) -> set[str]:
    """Empty unless all are numeric predictors, and for components also normalised last."""
    table = prepped.table
    names = set(step.choose(table, Context()))
    if isinstance(step, SelectBest):
        names.discard(table.outcome())
    else:
        last: dict[str, object] = {}
        for action in prepped.actions:
            last |= dict.fromkeys(action.made, getattr(action.step, "original", action.step))
        clashes = any(name.startswith(step.prefix) for name in table.columns)
        if clashes or not all(isinstance(last.get(name), Normalize) for name in names):
            return set()
    plain = names.issubset(prepped.predictors) and set(table.kinds(names)) == {"numeric"}
    return names if plain else set()
