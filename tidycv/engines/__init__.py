"""One module for each engine, on arrays."""
