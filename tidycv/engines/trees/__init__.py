"""Single trees, random forests and boosted trees, on scikit-learn."""

from tidycv.engines.trees.tree import TreeEngine

__all__ = ["TreeEngine"]
