"""Runs that check a whole procedure."""

from tidycv.workflows.building import WorkflowParts


class Validating(WorkflowParts):
    __slots__ = ()
