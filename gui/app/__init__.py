"""The program round the panels: starting Qt, the main window, its menus and its dialogs."""
