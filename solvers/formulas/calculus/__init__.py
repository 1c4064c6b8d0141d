"""From a tree to numbers: its value, exact derivatives and rounding error, at a batch of points."""
