"""Pictures over a window: the objective itself, and where a method ends from each start."""
