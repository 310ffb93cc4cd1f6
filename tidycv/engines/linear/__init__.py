"""Linear and generalised linear models."""

from tidycv.engines.linear.engines import GlmEngine, LmEngine

__all__ = ["GlmEngine", "LmEngine"]
