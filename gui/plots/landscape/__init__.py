"""Figures of the objective over its parameters: surface, basins and relief."""
