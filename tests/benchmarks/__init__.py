"""tidycv's speed beside its peers'. Run `python -m tests.benchmarks --help`."""
