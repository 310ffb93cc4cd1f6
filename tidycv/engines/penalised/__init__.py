"""The lasso, ridge and elastic net, and multinomial regression with no penalty."""

from tidycv.engines.penalised.engine import SOLVER_TOLERANCE, PenalisedEngine
from tidycv.engines.penalised.multinom import MultinomEngine

__all__ = ["SOLVER_TOLERANCE", "MultinomEngine", "PenalisedEngine"]
