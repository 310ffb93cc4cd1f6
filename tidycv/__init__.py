"""Modelling and cross-validation in the style of tidymodels, on polars frames."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    for package in ("seeds", "resampling", "datasets", "parameters", "metrics", "recipes"):
        try:
            module = importlib.import_module(f"tidycv.{package}")
        except ModuleNotFoundError:
            continue
        if name == package:
            return module
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(name)
