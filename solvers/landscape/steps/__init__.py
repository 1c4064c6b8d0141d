"""Single steps of a run: their geometry, their words and their pace."""
