"""From a fit to its answers: the edits that ask for them, the job that finds them, and their tables."""
