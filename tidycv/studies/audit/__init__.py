"""The checks behind `audit()`."""
