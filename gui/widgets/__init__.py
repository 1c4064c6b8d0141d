"""Small parts that the panels share. Whatever they are given to show stays plain text."""

from .controls import Choice, Field, Fold, Slider, button, checkbox, yields_undo
from .grid import Grid, format_number
from .layout import LazyTabs, clear, column, form, row, scrolling, tab_stops
from .text import Card, Elided, Text, ask, explain, heading, message_box, set_tone

__all__ = [
    "Card",
    "Choice",
    "Elided",
    "Field",
    "Fold",
    "Grid",
    "LazyTabs",
    "Slider",
    "Text",
    "ask",
    "button",
    "checkbox",
    "clear",
    "column",
    "explain",
    "form",
    "format_number",
    "heading",
    "message_box",
    "row",
    "scrolling",
    "set_tone",
    "tab_stops",
    "yields_undo",
]
