"""The lm and glm engines."""

from __future__ import annotations

from typing import ClassVar

from attrs import frozen

from tidycv.arguments import check_choice, check_count
from tidycv.engines.contract import Args, Engine, Model
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.linear.families import FAMILY_LINKS, Family
from tidycv.engines.linear.fitting import fit_glm, fit_lm
from tidycv.engines.linear.models import GlmModel, LmModel
from tidycv.errors import UsageError, listing, suggestion


@frozen
class LmEngine(Engine):
    """Least squares, as R's `lm`."""

    name: ClassVar[str] = "lm"
    modes: ClassVar[tuple[Mode, ...]] = ("regression",)
    takes_offset: ClassVar[bool] = True
    span_invariant: ClassVar[bool] = True

    def check(self, args: Args, mode: Mode) -> None:
        _check_names(self.name, args, ())

    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        return LmModel(fit_lm(data))


@frozen
class GlmEngine(Engine):
    """Generalised linear models, as R's `glm`. The arguments may override `family`."""

    family: str = "gaussian"

    name: ClassVar[str] = "glm"
    modes: ClassVar[tuple[Mode, ...]] = ("regression", "classification")
    takes_offset: ClassVar[bool] = True
    takes_trials: ClassVar[bool] = True
    span_invariant: ClassVar[bool] = True

    def check(self, args: Args, mode: Mode) -> None:
        _check_names(self.name, args, ("family", "link", "maxit"))
        _iterations(args)
        family = self._family(args)
        if mode == "classification" and family.kind != "binomial":
            raise UsageError(
                f"The {family.name} family cannot classify. Use family='binomial' or "
                "'quasibinomial', or fit a numeric outcome with linear_reg() or poisson_reg()."
            )

    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        return GlmModel(fit_glm(data, self._family(args), _iterations(args)))

    def _family(self, args: Args) -> Family:
        name = check_choice("family", args.get("family", self.family), FAMILY_LINKS)
        links = FAMILY_LINKS[name]
        return Family(name, check_choice("link", args.get("link", links[0]), links))


def _iterations(args: Args) -> int | None:
    return check_count("maxit", args["maxit"]) if "maxit" in args else None


def _check_names(engine: str, args: Args, known: tuple[str, ...]) -> None:
    for name in args:
        if name in known:
            continue
        if name in ("penalty", "mixture"):
            fix = "For a penalised fit, use set_engine('glmnet')."
        elif name in ("family", "link"):
            fix = "For another family or link, use set_engine('glm')."
        else:
            fix = f"It takes {listing(known) or 'none'}.{suggestion(name, known)}"
        raise UsageError(f"The {engine} engine has no argument {name!r}. {fix}")
