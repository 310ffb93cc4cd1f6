"""How sure a run's scores are: intervals, comparisons and the winner's luck."""
