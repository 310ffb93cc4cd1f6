"""Recipes that end by reducing columns, which all folds share, to a few."""
