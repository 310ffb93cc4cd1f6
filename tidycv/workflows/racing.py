"""Tuning that drops candidates early."""

from tidycv.workflows.building import WorkflowParts


class Racing(WorkflowParts):
    __slots__ = ()
