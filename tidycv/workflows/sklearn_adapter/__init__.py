"""Workflows inside scikit-learn's own tools."""
