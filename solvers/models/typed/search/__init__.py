"""Where the search starts on a typed formula: random draws, a term at a time, and a group at a time."""
