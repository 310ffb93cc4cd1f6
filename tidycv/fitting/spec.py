"""A model's specification: what to fit, with which engine and arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from attrs import evolve, field, frozen

from tidycv.arguments import check_choice, check_count, check_number
from tidycv.display import Part, Printable, format_value
from tidycv.engines.contract import Args, Engine
from tidycv.engines.data import Mode
from tidycv.errors import UsageError, listing
from tidycv.fitting.catalog import ModelKind
from tidycv.frames import FrameLike
from tidycv.limits import TREES, check_limit
from tidycv.parameters import Tunable, Tune
from tidycv.seeds import Seed

if TYPE_CHECKING:
    from tidycv.fitting.fit import Fit


@frozen(repr=False, eq=False)
class ModelSpec(Printable):
    """A model that is not fitted yet. Made by `linear_reg`, `decision_tree` and their kin."""

    model: str
    kind: ModelKind
    args: Args = field(factory=dict)
    chosen_engine: Engine | None = None
    mode: Mode | None = None
    event: object = None
    threshold: float | Tune | None = None

    def set_engine(self, engine: str | Engine, **args: Any) -> ModelSpec:
        """Choose what fits the model, and pass it arguments of its own.

        Parameters
        ----------
        engine
            A name such as `"lm"`, `"glm"` or `"glmnet"`, or your own `Engine`.
        **args
            Such as `family="quasipoisson"` or `link="probit"` for `"glm"`.
        """
        if not isinstance(engine, Engine):
            engine = self.kind.engines[check_choice("engine", engine, self.kind.engines)]
        return evolve(self, chosen_engine=engine).set_args(**args)

    def set_mode(self, mode: Mode) -> ModelSpec:
        """Choose `"regression"` or `"classification"`. By default the outcome's type decides."""
        check_choice("mode", mode, ("regression", "classification"))
        if mode not in self.kind.modes:
            raise UsageError(
                f"{self.model}() has no {mode} mode, only {listing(self.kind.modes)}. "
                "Choose another model."
            )
        return evolve(self, mode=mode)

    def set_args(self, **args: Any) -> ModelSpec:
        """Change arguments of the model or its engine. None restores a model's default."""
        merged = {**self.args, **args}
        if "trees" in self.kind.arguments and isinstance(trees := args.get("trees"), Real):
            check_limit("The number of trees", check_count("trees", trees), TREES, "Use fewer.")
        unset = [name for name in self.kind.arguments if merged.get(name) is None]
        return evolve(self, args={name: merged[name] for name in merged if name not in unset})

    def set_event(self, level: object) -> ModelSpec:
        """Name the class that counts as the event, for coefficients, thresholds and metrics."""
        return evolve(self._as_classifier("set_event"), event=level)

    def set_threshold(self, threshold: float | Tune) -> ModelSpec:
        """Predict the event where its probability is at least `threshold`, which can be tuned."""
        if not isinstance(threshold, Tune):
            threshold = check_number("threshold", threshold, 0, 1)
        return evolve(self._as_classifier("set_threshold"), threshold=threshold)

    def fit(self, formula: str, data: FrameLike, *, seed: Seed = 0) -> Fit:
        """Fit the model to `data`, with an R formula such as `"y ~ x * group"`."""
        from tidycv.fitting.fit import fit_plan
        from tidycv.fitting.plan import Plan

        return fit_plan(Plan(formula, self), data, seed)

    @property
    def engine(self) -> Engine:
        """The chosen engine or else the default, which is `"glmnet"` for a penalised model."""
        if self.chosen_engine is not None:
            return self.chosen_engine
        engines = self.kind.engines
        if "glmnet" in engines and ("penalty" in self.args or "mixture" in self.args):
            return engines["glmnet"]
        return next(iter(engines.values()))

    def tunables(self) -> tuple[Tunable, ...]:
        """The arguments that are marked with `tune()`."""
        marked = [(name, value, self.model) for name, value in self.args.items()]
        marked.append(("threshold", self.threshold, "set_threshold"))
        return tuple(
            Tunable(value.id or name, name, owner)
            for name, value, owner in marked
            if isinstance(value, Tune)
        )

    def finalize(self, params: Mapping[str, Any]) -> ModelSpec:
        """Put values in place of the `tune()` marks that `params` names."""
        spec = self
        for tunable in self.tunables():
            if tunable.id in params and tunable.owner == "set_threshold":
                spec = spec.set_threshold(params[tunable.id])
            elif tunable.id in params:
                spec = spec.set_args(**{tunable.argument: params[tunable.id]})
        return spec

    @property
    def title(self) -> str:
        """The model in a line, with its engine and arguments."""
        settings = [f"{name}={format_value(value)}" for name, value in self.args.items()]
        if self.threshold is not None:
            settings.append(f"threshold={format_value(self.threshold)}")
        return f"{self.kind.title} ({', '.join([self.engine.name, *settings])})"

    def _as_classifier(self, verb: str) -> ModelSpec:
        if self.mode == "regression" or "classification" not in self.kind.modes:
            raise UsageError(
                f"{verb}() applies to classification, but this {self.model}() is a regression. "
                "For an outcome with two classes, use a classifier such as logistic_reg()."
            )
        return evolve(self, mode="classification")

    def _parts(self) -> Sequence[Part]:
        mode = [] if self.mode is None else [f"Mode: {self.mode}"]
        return [self.title, *mode, *([] if self.event is None else [f"Event: {self.event}"])]
