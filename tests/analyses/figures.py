"""Comparing numbers with figures as they were printed."""

from decimal import Decimal


def assert_shown(values, printed):
    """Each value rounds to its figure in `printed`, such as "0.5094 -1.2e-05 null"."""
    for value, figure in zip(values, printed.split(), strict=True):
        if figure == "null":
            assert value is None
        else:
            assert Decimal(value).quantize(Decimal(figure)) == Decimal(figure), (value, figure)


def score(metric, data, truth, estimate=".pred"):
    return metric(data, truth=truth, estimate=estimate)[".estimate"].item()
