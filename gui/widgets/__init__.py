"""Small parts that the panels share. Whatever they are given to show stays plain text."""

from .controls import Choice, Field, Fold, Slider, button, checkbox, yields_undo
from .grid import Grid, figure
from .layout import LazyTabs, Panel, clear, column, form, row, scrolling, tab_stops
from .text import Card, Elided, Text, counted, explain, heading, message_box, set_tone

__all__ = [
    "Card",
    "Choice",
    "Elided",
    "Field",
    "Fold",
    "Grid",
    "LazyTabs",
    "Panel",
    "Slider",
    "Text",
    "button",
    "checkbox",
    "clear",
    "column",
    "counted",
    "explain",
    "figure",
    "form",
    "heading",
    "message_box",
    "row",
    "scrolling",
    "set_tone",
    "tab_stops",
    "yields_undo",
]
