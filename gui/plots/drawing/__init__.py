"""What every picture is drawn with. Nothing here knows of runs.

canvas    lines, markers and text, in a plot's coordinates; `clipping` keeps them quick
plot      a pair of axes, with their `scales`, and what is drawn between them
sheet     plots side by side and one above another, each with its `legend`
figure    a sheet on the screen, where pyqtgraph draws its axes, and pans and zooms them
"""
