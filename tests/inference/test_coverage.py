"""A quick seeded run of `python -m tests.benchmarks.coverage`."""

from tests.benchmarks.coverage_study import Setting, study


def test_repeats_do_not_fool_the_corrected_interval():
    found = study(Setting("lm", 100, "10-fold x 3"), replicates=60, seed=0)
    # The margins are three Monte Carlo standard errors of 60 replicates.
    assert found.coverage["default"][0] > 0.86
    assert found.coverage["naive"][0] < 0.86
    assert found.false_positives < 0.14
    assert found.power > 0.3
