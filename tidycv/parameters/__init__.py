"""Tuning marks, parameter ranges and grids."""

from tidycv.parameters.catalogue import (
    cost_complexity,
    deg_free,
    degree,
    dist_power,
    learn_rate,
    min_n,
    mixture,
    mtry,
    neighbors,
    num_breaks,
    num_comp,
    over_ratio,
    penalty,
    threshold,
    top_k,
    tree_depth,
    trees,
    under_ratio,
    weight_func,
)
from tidycv.parameters.defaults import default_parameter, is_log_scaled, simpler_direction
from tidycv.parameters.given import as_grid
from tidycv.parameters.grids import grid_random, grid_regular, grid_space_filling
from tidycv.parameters.marks import Tunable, Tune, tune
from tidycv.parameters.ranges import Parameter, parameter

__all__ = [
    "Parameter",
    "Tunable",
    "Tune",
    "as_grid",
    "cost_complexity",
    "default_parameter",
    "deg_free",
    "degree",
    "dist_power",
    "grid_random",
    "grid_regular",
    "grid_space_filling",
    "is_log_scaled",
    "learn_rate",
    "min_n",
    "mixture",
    "mtry",
    "neighbors",
    "num_breaks",
    "num_comp",
    "over_ratio",
    "parameter",
    "penalty",
    "simpler_direction",
    "threshold",
    "top_k",
    "tree_depth",
    "trees",
    "tune",
    "under_ratio",
    "weight_func",
]
