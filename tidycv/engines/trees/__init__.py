"""Single trees, random forests and boosted trees, on scikit-learn."""

from tidycv.engines.trees.boost import BoostEngine
from tidycv.engines.trees.forest import ForestEngine
from tidycv.engines.trees.tree import TreeEngine

__all__ = ["BoostEngine", "ForestEngine", "TreeEngine"]
