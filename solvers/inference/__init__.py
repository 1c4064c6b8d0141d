"""What can be said of the estimates at an optimum."""
