"""The left column, where the problem is stated."""
