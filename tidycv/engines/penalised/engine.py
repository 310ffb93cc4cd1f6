"""The glmnet engine: penalised linear, logistic, Poisson and multinomial regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from attrs import frozen

from tidycv.arguments import check_number
from tidycv.arrays import Bools, Floats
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
from tidycv.engines.guards import check_names
from tidycv.engines.penalised.cross import cross_solve
from tidycv.engines.penalised.model import PenalisedModel
from tidycv.engines.penalised.penalties import Penalty
from tidycv.engines.penalised.predictions import Response, predict, predict_rows
from tidycv.engines.penalised.problems import Family, solve
from tidycv.errors import FitError, TidycvError, UsageError
from tidycv.folds import Folds
from tidycv.notes import report
from tidycv.pieces import grouped, in_batches

# How closely a shortcut's predictions agree with `fit`'s, and both with a fully converged glmnet:
# as a probability, a share of a Poisson mean, or a share of the outcome's standard deviation.
# With more columns than rows and a penalty near 1e-10, rounding can take `fit` itself further.
SOLVER_TOLERANCE = 1e-5


@frozen
class PenalisedEngine(Engine):
    """The elastic net with `penalty` and `mixture` on glmnet's scale, standardised inside."""

    family: Family

    name: ClassVar[str] = "glmnet"
    modes: ClassVar[tuple[Mode, ...]] = ("regression", "classification")
    takes_offset: ClassVar[bool] = True
    scale_invariant: ClassVar[bool] = True
    releases_gil_from: ClassVar[float] = 450_000

    def check(self, args: Args, mode: Mode) -> None:
        check_names("The glmnet engine", args, ("penalty", "mixture"))
        if "penalty" not in args:
            raise UsageError(
                "The glmnet engine needs a `penalty`. Give a number, such as penalty=0.01, or "
                "penalty=tune()."
            )
        check_number("penalty", args["penalty"], 0)
        check_number("mixture", args.get("mixture", 1), 0, 1)
        if (mode == "classification") != (self.family in ("binomial", "multinomial")):
            raise UsageError(
                f"The {self.family} family cannot do {mode}. Use linear_reg() or poisson_reg() "
                "for numbers, and logistic_reg() or multinom_reg() for classes."
            )

    def rounding(self, args: Args, mode: Mode) -> float:
        # A ridge penalty shrinks real differences too, once it rivals a logit's curvature of 1/4.
        shrunk = SOLVED_ROUNDING / (1 + 4 * Penalty.from_args(args).l2)
        return 0.0 if self.family == "gaussian" else shrunk

    def fit(self, data: ModelData, args: Args, seed: int) -> Model:
        penalty = Penalty.from_args(args)
        ((coefficients, trouble),) = solve(self.family, data, [penalty])
        if trouble is not None:
            report([trouble])
        return PenalisedModel(data, Response.of(self.family, data), penalty, coefficients)

    def predict_many(
        self, train: ModelData, new: ModelData, candidates: Sequence[Args], seed: int
    ) -> Sequence[Floats | None]:
        if not candidates:
            return []
        try:
            solutions = solve(self.family, train, [Penalty.from_args(args) for args in candidates])
        except FitError:
            # Only some of the candidates may be at fault.
            return [None] * len(candidates)
        coefficients = np.array([rows for rows, _ in solutions])
        values = predict(Response.of(self.family, train), coefficients, new)
        return [
            None if trouble else each for each, (_, trouble) in zip(values, solutions, strict=True)
        ]

    def cross_predict(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting]
    ) -> CrossPredictions | None:
        return self.cross_predict_filled(data, folds, settings, None)

    @np.errstate(all="ignore")
    def cross_predict_filled(
        self, data: ModelData, folds: Folds, settings: Sequence[Setting], fills: Fills | None
    ) -> CrossPredictions | None:
        def key(position: int) -> bytes | None:
            columns = settings[position].columns
            return None if columns is None else columns.tobytes()

        shape = (len(data.classes),) if data.classes else ()
        values = np.full((len(settings), len(folds.held_out), *shape), np.nan)
        vouched = np.zeros((len(settings), len(folds)), dtype=bool)

        def answer(members: list[int], response: Response) -> None:
            chosen = data.select(settings[members[0]].columns)
            penalties = [Penalty.from_args(settings[position].args) for position in members]

            def record(solution: tuple[int, Floats, Bools]) -> None:
                fold, coefficients, held = solution
                rows = folds.assessment(fold)
                if fills is None:
                    found = predict_rows(response, coefficients, chosen, rows)
                else:
                    found = predict(response, coefficients, fills.apply(chosen, fold, rows))
                values[members, folds.span(fold)], vouched[members, fold] = found, held

            in_batches(record, cross_solve(self.family, chosen, folds, penalties, fills))

        try:
            for members in grouped(range(len(settings)), key):
                answer(members, Response.of(self.family, data))
        except TidycvError:
            return None
        return CrossPredictions(values, vouched)
