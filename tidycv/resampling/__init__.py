"""Splits and sets of splits, with rsample's names. Each holds row positions, never copies."""

from tidycv.resampling.bootstrap import bootstraps, group_bootstraps
from tidycv.resampling.initial import group_initial_split, initial_split
from tidycv.resampling.inner import inner_resamples
from tidycv.resampling.loo import loo_cv
from tidycv.resampling.manual import manual_rset, manual_split
from tidycv.resampling.monte_carlo import group_mc_cv, mc_cv
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.rolling import rolling_origin
from tidycv.resampling.sliding import sliding_period, sliding_window
from tidycv.resampling.split import Split, ValidationSplit
from tidycv.resampling.three_way import (
    group_initial_validation_split,
    initial_validation_split,
    single_resample,
    validation_set,
)
from tidycv.resampling.time_split import initial_time_split, initial_validation_time_split
from tidycv.resampling.vfold import group_vfold_cv, vfold_cv

__all__ = [
    "Resamples",
    "Split",
    "ValidationSplit",
    "bootstraps",
    "group_bootstraps",
    "group_initial_split",
    "group_initial_validation_split",
    "group_mc_cv",
    "group_vfold_cv",
    "initial_split",
    "initial_time_split",
    "initial_validation_split",
    "initial_validation_time_split",
    "inner_resamples",
    "loo_cv",
    "manual_rset",
    "manual_split",
    "mc_cv",
    "rolling_origin",
    "single_resample",
    "sliding_period",
    "sliding_window",
    "validation_set",
    "vfold_cv",
]
