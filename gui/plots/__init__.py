"""Drawing. A figure is handed plain data and draws it; the panels decide what to compute, and when."""
