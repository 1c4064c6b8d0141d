"""The data, and the plots of a run."""
