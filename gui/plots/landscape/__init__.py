"""Plots of the objective over its parameters: the surface, the basins and the relief."""
