"""Small parts that the panels share. Whatever they are given to show stays plain text."""

from .controls import Choice, Field, Fold, button, checkbox
from .grid import Grid, format_number
from .layout import clear, column, form, holder, row, scrolling
from .text import Card, Elided, Text, explain, heading

__all__ = [
    "Card",
    "Choice",
    "Elided",
    "Field",
    "Fold",
    "Grid",
    "Text",
    "button",
    "checkbox",
    "clear",
    "column",
    "explain",
    "form",
    "format_number",
    "heading",
    "holder",
    "row",
    "scrolling",
]
