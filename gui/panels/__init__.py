"""Each panel is made as `Panel(workspace)`, observes it, and knows no other panel."""
