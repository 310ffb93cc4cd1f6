"""Runs that are built from the fold loop: tuning, racing, nesting, validation and audit."""
