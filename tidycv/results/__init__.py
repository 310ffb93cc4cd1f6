"""What a run returns: tables, choices, intervals and plots, all from held-out predictions."""
