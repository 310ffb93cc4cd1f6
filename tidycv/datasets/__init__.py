"""Example data, all offline: three real data sets and three simulated stand-ins."""

from tidycv.datasets.bundled import affairs, penguins, swiss
from tidycv.datasets.contraception import simulate_contraception
from tidycv.datasets.mercury import simulate_mercury
from tidycv.datasets.pku import simulate_pku

__all__ = [
    "affairs",
    "penguins",
    "simulate_contraception",
    "simulate_mercury",
    "simulate_pku",
    "swiss",
]
