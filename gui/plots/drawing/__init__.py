"""What every figure is drawn with. Nothing here knows of runs."""
