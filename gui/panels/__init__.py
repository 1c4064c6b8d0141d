"""Each panel observes the workspace and knows no other panel. The loose files here are what they share."""
