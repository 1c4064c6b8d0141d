"""The window: one workspace, background jobs, and panels that observe the workspace."""

import os

# PySide would make each class at its first use, and crashes if two threads do so at once.
# They would: pyqtgraph, which loads on a worker, touches every class.
os.environ["PYSIDE6_OPTION_LAZY"] = "0"
