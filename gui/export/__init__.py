"""Pictures, animations, reports, tables and scripts out."""
