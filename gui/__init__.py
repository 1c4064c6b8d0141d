"""The window: one workspace, background jobs, and panels that observe the workspace."""
