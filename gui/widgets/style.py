"""Dresses the widgets in the theme: palette, font and style sheet."""

from PySide6.QtGui import QColor, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from .theme import Colours, Theme

TONES = ("good", "warning", "bad", "muted", "accent")


def blend(colour: str, onto: str, share: float) -> str:
    """A tint of the colour, as if laid thinly over another."""
    top, bottom = bytes.fromhex(colour[1:]), bytes.fromhex(onto[1:])
    return "#" + bytes(round(b + share * (t - b)) for t, b in zip(top, bottom, strict=True)).hex()


def apply_theme(window: QWidget, theme: Theme) -> None:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    font.setPointSizeF(font.pointSizeF() * theme.text_scale)
    QApplication.setFont(font)
    QApplication.setPalette(_palette(theme.colours))
    window.setStyleSheet(_sheet(theme.colours, font.pointSizeF()))


def _palette(c: Colours) -> QPalette:
    role = QPalette.ColorRole
    button = blend(c.text, c.window, 0.08) if c.dark else blend(c.base, c.window, 0.5)
    palette = QPalette(QColor(button), QColor(c.window))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), c.text),
        ((role.Base, role.ToolTipBase, role.HighlightedText), c.base),
        ((role.AlternateBase,), blend(c.window, c.base, 0.6)),
        ((role.Highlight, role.Link, role.Accent), c.accent),
        ((role.PlaceholderText,), c.muted),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(blend(c.muted, c.window, 0.6)))
    return palette


def _sheet(c: Colours, points: float) -> str:
    tones = "".join(
        f"""
        QLabel[tone={name}] {{ color: {colour}; }}
        Card[tone={name}] {{
            background: {blend(colour, c.base, 0.08)}; border-color: {blend(colour, c.base, 0.5)};
        }}"""
        for name, colour in ((name, getattr(c, name)) for name in TONES)
    )
    return f"""
        QLabel[kind=heading] {{
            color: {c.muted}; font-size: {points * 0.9:.1f}pt; font-weight: bold; padding-top: 7px;
            qproperty-indent: 0;
        }}
        QLabel[kind=title] {{ font-size: {points * 1.35:.1f}pt; font-weight: bold; }}
        QLabel[kind=strong] {{ font-weight: bold; }}
        Card {{ background: {c.base}; border: 1px solid {c.line}; border-radius: 6px; }}
        {tones}
        Field, FormulaField {{
            background: {c.base}; border: 1px solid {blend(c.muted, c.line, 0.25)};
            border-radius: 3px; padding: 2px;
        }}
        Field:focus, FormulaField:focus {{ border-color: {c.accent}; }}
        Field[tone=bad], FormulaField[tone=bad] {{ border-color: {c.bad}; }}
        QPushButton[kind=primary] {{
            background: {c.accent}; color: {c.base}; font-weight: bold;
            border: 2px solid {c.accent}; border-radius: 5px; padding: 5px;
        }}
        QPushButton[kind=primary]:hover {{ background: {blend(c.text, c.accent, 0.15)}; }}
        QPushButton[kind=primary]:focus {{ border-color: {c.text}; }}
        QPushButton[kind=link], CheckRow {{
            border: 1px solid transparent; border-radius: 4px; padding: 1px 0; text-align: left;
        }}
        QPushButton[kind=link] {{ color: {c.accent}; }}
        QPushButton[kind=link]:focus, CheckRow:focus {{ border-color: {c.accent}; }}
        CheckRow:hover {{ background: {blend(c.accent, c.window, 0.08)}; }}
        CheckRow:checked {{ background: {blend(c.highlight, c.window, 0.25)}; }}
        QSlider {{ min-height: 18px; }}
        QSlider::groove {{ height: 4px; border-radius: 2px; background: {c.line}; }}
        QSlider::sub-page {{ border-radius: 2px; background: {blend(c.accent, c.window, 0.7)}; }}
        QSlider::handle {{
            width: 10px; margin: -5px 0; border-radius: 7px;
            background: {c.base}; border: 2px solid {c.accent};
        }}
        QSlider::handle:focus, QSlider::handle:hover {{ background: {c.accent}; }}
        QSlider::handle:disabled {{ border-color: {c.line}; }}
        Grid {{
            border: none; selection-color: {c.text};
            selection-background-color: {blend(c.accent, c.base, 0.22)};
        }}
        Grid::item {{ padding: 0 4px; }}
        Grid QHeaderView {{ background: {c.base}; }}
        Grid QHeaderView::section, Grid QTableCornerButton::section {{
            background: {c.base}; color: {c.muted}; border: none; padding: 2px 7px;
        }}
        Grid QHeaderView::section:horizontal {{ border-bottom: 1px solid {c.line}; }}
        QTabWidget::pane {{ background: {c.base}; border: 1px solid {c.line}; top: -1px; }}
        QTabBar::tab {{ color: {c.muted}; padding: 4px 13px; border-bottom: 2px solid transparent; }}
        QTabBar::tab:hover {{ color: {c.text}; }}
        QTabBar::tab:selected {{ color: {c.text}; border-bottom-color: {c.accent}; }}
        QTabBar::tab:selected:focus {{ background: {blend(c.accent, c.window, 0.15)}; }}
        QCheckBox::indicator:unchecked:!focus {{
            width: 12px; height: 12px; background: {c.base}; border: 1px solid {blend(c.muted, c.line, 0.5)};
        }}
        QAbstractScrollArea::corner {{ background: transparent; }}
        QScrollBar {{ background: transparent; border: none; }}
        QScrollBar:vertical {{ width: 10px; }}
        QScrollBar:horizontal {{ height: 10px; }}
        QScrollBar::handle {{
            background: {blend(c.muted, c.window, 0.45)}; border-radius: 3px; margin: 2px;
        }}
        QScrollBar::handle:vertical {{ min-height: 24px; }}
        QScrollBar::handle:horizontal {{ min-width: 24px; }}
        QScrollBar::handle:hover {{ background: {c.muted}; }}
        QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
        QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
        QSplitter::handle {{ background: transparent; }}
        QSplitter::handle:hover {{ background: {c.line}; }}
        QStatusBar::item {{ border: none; }}
    """
