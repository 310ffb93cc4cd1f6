"""Several workflows, run on the same folds and read together."""
