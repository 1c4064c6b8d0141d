"""Colours by role, light and dark. Plots do not follow Qt's palette: they redraw on `Theme.changed`."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

MODES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    """Each is "#rrggbb". Colour is never the only signal: pair it with a shape, a dash or a word."""

    dark: bool
    window: str  # Behind the side columns.
    base: str  # Behind plots, tables and fields.
    text: str
    muted: str  # Captions, axes.
    line: str  # Borders, grids.
    accent: str  # Buttons and selections.
    good: str
    warning: str
    bad: str
    highlight: str  # Evidence: lit rows, a flat direction.
    series: tuple[str, ...]  # The first eight follow Okabe and Ito's colour-blind-safe set.

    def of_series(self, index: int) -> str:
        """The first colour is kept for index 0; the others repeat."""
        return self.series[index and 1 + (index - 1) % (len(self.series) - 1)]


LIGHT = Colours(
    dark=False,
    window="#f4f5f7",
    base="#ffffff",
    text="#1b1f27",
    muted="#5d667a",
    line="#d3d7df",
    accent="#1f62d0",
    good="#00734f",
    warning="#8f5a00",
    bad="#b23a0a",
    highlight="#e69f00",
    series=(
        *("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#555555"),
        *("#aa2255", "#8a8a00", "#8844dd", "#7a4a1a", "#117788", "#e0407a", "#557722"),
    ),
)
DARK = Colours(
    dark=True,
    window="#20232a",
    base="#16181d",
    text="#e6e8ec",
    muted="#9ca5b7",
    line="#3c414d",
    accent="#6aa5ff",
    good="#4fd1a5",
    warning="#f0c05a",
    bad="#ff9466",
    highlight="#f0e442",
    series=(
        *("#ff8a3d", "#56b4e9", "#2fd0a0", "#e79cc6", "#f0e442", "#8c9eff", "#e69f00", "#cccccc"),
        *("#ff6b8b", "#b5d94c", "#c58cff", "#c9a27e", "#5fe0e0", "#ffb3b3", "#88bb77"),
    ),
)


class Theme(QObject):
    changed = Signal()  # The colours or the size of text; the application's font is already the new one.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.mode = "system"
        self.text_scale = 1.0  # Scale markers and line widths by it too.
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.changed)

    @property
    def colours(self) -> Colours:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        return DARK if self.mode == "dark" or (self.mode == "system" and system_is_dark) else LIGHT

    @property
    def roomy(self) -> bool:
        """With large text, explanations give their room to the controls, and remain as tooltips."""
        return self.text_scale < 1.25

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        self.changed.emit()

    def set_text_scale(self, scale: float) -> None:
        self.text_scale = min(max(round(scale, 1), 0.8), 1.8)
        self.changed.emit()
