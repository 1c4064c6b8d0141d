"""A run in words and numbers."""
