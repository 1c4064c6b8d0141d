"""The methods, and the one loop that runs them."""
