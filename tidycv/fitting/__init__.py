"""Model specifications, plans and fits."""
