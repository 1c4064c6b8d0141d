"""Lays out a plot's box, axes and title. pyqtgraph's PlotItem would, but is slow to make for its menus."""

import pyqtgraph as pg
from PySide6.QtWidgets import QApplication, QGraphicsGridLayout, QGraphicsView, QGraphicsWidget, QSizePolicy

BOX_ROW, BOX_COLUMN = 1, 1
STRETCH = 100


class Axes:
    def __init__(self) -> None:
        self.view, self._holder = pg.GraphicsView(), pg.GraphicsWidget()
        self.grid = QGraphicsGridLayout(self._holder)
        self.box = pg.ViewBox(self._holder, enableMenu=False)
        self.bottom, self.left = (
            pg.AxisItem(side, linkView=self.box, parent=self._holder) for side in ("bottom", "left")
        )
        self.title = pg.LabelItem("", parent=self._holder)
        self.grid.setSpacing(0)
        self.grid.addItem(self.title, 0, BOX_COLUMN)
        self.grid.addItem(self.left, BOX_ROW, 0)
        self.grid.addItem(self.box, BOX_ROW, BOX_COLUMN)
        self.grid.addItem(self.bottom, BOX_ROW + 1, BOX_COLUMN)
        self.grid.setRowStretchFactor(BOX_ROW, STRETCH)
        self.grid.setColumnStretchFactor(BOX_COLUMN, STRETCH)
        for axis in (self.bottom, self.left):
            axis.setZValue(0.5)
            # Or in an SVG its line is lost to the clip of whatever was drawn before.
            axis.setFlag(axis.GraphicsItemFlag.ItemClipsToShape)
        self.view.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)  # Or an SVG holds it as pixels.
        self.view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.view.setCentralItem(self._holder)

    def add_beside(self, side: QGraphicsWidget, corner: QGraphicsWidget) -> None:
        """Right of the box, and under that."""
        self.grid.addItem(side, BOX_ROW, BOX_COLUMN + 1)
        self.grid.addItem(corner, BOX_ROW + 1, BOX_COLUMN + 1)

    def set_title(self, markup: str, colour: str, height: float) -> None:
        """An empty one takes no room."""
        font, height = QApplication.font(), height if markup else 0
        self.title.item.setFont(font)
        self.title.setText(markup, color=colour, size=f"{font.pointSizeF()}pt")
        self.title.setVisible(bool(markup))
        self.title.setMinimumWidth(0)
        self.title.setMaximumHeight(height)
        self.grid.setRowFixedHeight(0, height)
