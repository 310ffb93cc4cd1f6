"""Checks of a run for self-deception."""

from tidycv.results.selection import Selection


class Auditing(Selection):
    __slots__ = ()
