"""Likelihoods: what each row costs, given what a predictor gives for it."""
