"""The search for each row's nearest rows, for the neighbours engine and for recipe steps.

Rough distances rule out nearly every pair. The few that are left are measured exactly,
so the answer is that of measuring them all.
"""
