"""Tuning marks, parameter ranges and grids."""

from tidycv.parameters.marks import Tunable, Tune, tune

__all__ = ["Tunable", "Tune", "tune"]
