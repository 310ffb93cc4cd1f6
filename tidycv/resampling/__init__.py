"""Splits and sets of splits, with rsample's names. Each holds row positions, never copies."""

from tidycv.resampling.bootstrap import bootstraps, group_bootstraps
from tidycv.resampling.initial import group_initial_split, initial_split
from tidycv.resampling.loo import loo_cv
from tidycv.resampling.monte_carlo import group_mc_cv, mc_cv
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.split import Split, ValidationSplit
from tidycv.resampling.vfold import group_vfold_cv, vfold_cv

__all__ = [
    "Resamples",
    "Split",
    "ValidationSplit",
    "bootstraps",
    "group_bootstraps",
    "group_initial_split",
    "group_mc_cv",
    "group_vfold_cv",
    "initial_split",
    "loo_cv",
    "mc_cv",
    "vfold_cv",
]
