"""Recipes: preprocessing that is learned from training rows and applied to new ones."""

from tidycv.recipes.prepped import PreppedRecipe
from tidycv.recipes.recipe import Recipe, recipe
from tidycv.recipes.selection import Selector
from tidycv.recipes.selectors import (
    all_date_predictors,
    all_nominal,
    all_nominal_predictors,
    all_numeric,
    all_numeric_predictors,
    all_outcomes,
    all_predictors,
    contains,
    ends_with,
    everything,
    has_role,
    has_type,
    matches,
    starts_with,
)
from tidycv.recipes.steps.custom import CustomStep, FittedStep

__all__ = [
    "CustomStep",
    "FittedStep",
    "PreppedRecipe",
    "Recipe",
    "Selector",
    "all_date_predictors",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_outcomes",
    "all_predictors",
    "contains",
    "ends_with",
    "everything",
    "has_role",
    "has_type",
    "matches",
    "recipe",
    "starts_with",
]
