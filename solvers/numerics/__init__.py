"""Arrays in batches, passes over long tables, and quadratic models. Nothing here knows of fitting."""
