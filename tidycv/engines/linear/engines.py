"""The lm and glm engines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_choice, check_count
from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import (
    SOLVED_ROUNDING,
    Args,
    CrossPredictions,
    Engine,
    Fills,
    Model,
    Setting,
)
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.linear.aliases import without_aliases
from tidycv.engines.linear.cross_glm import cross_glm, is_plain
from tidycv.engines.linear.cross_lm import cross_lm, predict_lm
from tidycv.engines.linear.families import FAMILY_LINKS, Family
from tidycv.engines.linear.fitting import fit_glm, fit_lm
from tidycv.engines.linear.fold_glm import predict_glm
from tidycv.engines.linear.models import GlmModel, LmModel
from tidycv.errors import UsageError, listing, suggestion
from tidycv.folds import Folds
from tidycv.notes import Note

_THREADED_CELLS = 350_000


@frozen
class LmEngine(Engine):
    """Least squares, as R's `lm`."""

    name: ClassVar[str] = "lm"
    modes: ClassVar[tuple[Mode, ...]] = ("regression",)
    takes_offset: ClassVar[bool] = True
    span_invariant: ClassVar[bool] = True
    releases_gil_from: ClassVar[float] = _THREADED_CELLS

    def check(self, args: Args, mode: Mode) -> None:
        _check_names(self.name, args, ())

    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        return LmModel(fit_lm(data))

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        return [None if _is_wide(train) else predict_lm(train, new)] * len(candidates)

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        if _is_wide(data) or not _has_coefficients(data, settings):
            return None
        return cross_lm(data, folds, [setting.columns for setting in settings])

    def cross_predict_filled(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting], fills: Fills
    ) -> CrossPredictions | None:
        return None if _is_wide(data) or len(settings) > 1 else cross_lm(data, folds, [None], fills)

    def droppable(self, data: ModelData, folds: Folds) -> tuple[Ints, Note] | None:
        return without_aliases(data, folds)


@frozen
class GlmEngine(Engine):
    """Generalised linear models, as R's `glm`. The arguments may override `family`.

    `troubled` says that a fit to all the rows had no clear maximum, so no fold need seek one.
    """

    family: str = "gaussian"
    troubled: bool = False

    name: ClassVar[str] = "glm"
    modes: ClassVar[tuple[Mode, ...]] = ("regression", "classification")
    takes_offset: ClassVar[bool] = True
    takes_trials: ClassVar[bool] = True
    span_invariant: ClassVar[bool] = True
    releases_gil_from: ClassVar[float] = _THREADED_CELLS

    def check(self, args: Args, mode: Mode) -> None:
        _check_names(self.name, args, ("family", "link", "maxit"))
        _iterations(args)
        family = self._family(args)
        if mode == "classification" and family.kind != "binomial":
            raise UsageError(
                f"The {family.name} family cannot classify. Use family='binomial' or "
                "'quasibinomial', or fit a numeric outcome with linear_reg() or poisson_reg()."
            )

    def rounding(self, args: Args, mode: Mode) -> float:
        return SOLVED_ROUNDING if self._family(args).kind in ("binomial", "poisson") else 0.0

    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        return GlmModel(fit_glm(data, self._family(args), _iterations(args)))

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        family = self._common_family(train, candidates)
        values = None
        if family is not None and family.is_least_squares:
            values = predict_lm(train, new)
        elif family is not None:
            values = predict_glm(train, new, family, troubled=self.troubled)
        return [values] * len(candidates)

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        family = self._common_family(data, [setting.args for setting in settings])
        if family is None or not _has_coefficients(data, settings):
            return None
        if family.is_least_squares:
            return cross_lm(data, folds, [setting.columns for setting in settings])
        found = [cross_glm(data.select(setting.columns), folds, family) for setting in settings]
        values, vouched, noted, troubled = zip(*found, strict=True)
        successor = evolve(self, troubled=True) if all(troubled) else None
        return CrossPredictions(np.stack(values), np.stack(vouched), successor, noted)

    def cross_predict_filled(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting], fills: Fills
    ) -> CrossPredictions | None:
        family = self._common_family(data, [settings[0].args])
        if family is None or len(settings) > 1:
            return None
        if family.is_least_squares:
            return cross_lm(data, folds, [None], fills)
        found = cross_glm(data, folds, family, fills)
        return CrossPredictions(found.values[None], found.vouched[None])

    def droppable(self, data: ModelData, folds: Folds) -> tuple[Ints, Note] | None:
        return without_aliases(data, folds)

    def _common_family(self, data: ModelData, candidates: Sequence[Args]) -> Family | None:
        """The candidates' one family, if it has a shortcut.

        Other fits stop where R stops, short of the maximum, and only `fit` can repeat that.
        """
        family, *others = {self._family(args) for args in candidates}
        exact = family.is_least_squares or family.is_canonical_count
        usual = not (others or _is_wide(data) or any("maxit" in args for args in candidates))
        return family if exact and usual and is_plain(data, family) else None

    def _family(self, args: Args) -> Family:
        name = check_choice("family", args.get("family", self.family), FAMILY_LINKS)
        links = FAMILY_LINKS[name]
        return Family(name, check_choice("link", args.get("link", links[0]), links))


def _is_wide(data: ModelData) -> bool:
    """With more columns than rows some are aliased, and cross-products could dwarf the data."""
    return len(data.names) > len(data)


def _has_coefficients(data: ModelData, settings: Sequence[Setting]) -> bool:
    """With nothing to estimate, no singular matrix would give away a fold with no rows."""
    return data.intercept or all(
        len(data.names if setting.columns is None else setting.columns) for setting in settings
    )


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
