"""The window. Each folder imports only those listed after it.

app       starting Qt; the main window and its menus
export    pictures, animations, reports, tables and scripts out
panels    the parts of the window, each of which observes the workspace
plots     figures, which are handed plain data and draw it
state     the document, the workspace that runs it, and background jobs
widgets   controls, labels and the theme
"""

import os

# PySide would make each class at its first use, and crashes if two threads do so at once.
# They would: pyqtgraph, which loads on a worker, touches every class.
os.environ["PYSIDE6_OPTION_LAZY"] = "0"
