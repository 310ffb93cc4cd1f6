"""Workflows and workflow sets: the fluent fronts that build a plan and run it."""
