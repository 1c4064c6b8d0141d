"""Experiments on a problem."""
