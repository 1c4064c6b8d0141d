"""The controls that choose a plane: its two axes, and what becomes of the other parameters."""

from functools import partial

import numpy as np
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLabel, QMenu, QSizePolicy, QWidget

from solvers.landscape import Plane, axis_plane

from ..plots.landscape.viewpoint import Others, Viewpoint
from ..widgets.controls import Choice, button, checkbox

OTHERS: dict[Others, str] = {
    "best": "held at best fit",
    "iterate": "held at this iterate",
    "profiled": "re-optimised",
    "ridge": "along the ridge",
    "path": "plane of the path",
}
NONE = -1
NAVIGATION = (
    "Frame the whole run again (0). Zoom with the wheel, or + and −. "
    "Pan by dragging with the right button or Shift, or with W, A, S and D."
)


class PlaneBar(QWidget):
    def __init__(self, viewpoint: Viewpoint, profiles: bool = True) -> None:
        """Without `profiles` it does not offer to re-optimise, or to follow a ridge."""
        super().__init__()
        self._viewpoint, self._profiles = viewpoint, profiles
        self._listed: object = None
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(8, 5, 6, 2)
        self._row.setSpacing(5)
        self._labels: dict[Choice, QLabel] = {}
        self.across = self._menu("x", "Parameter along the horizontal axis")
        self.up = self._menu("y", "Parameter along the vertical axis")
        self.others = self._menu("others", "What becomes of the parameters that are not on an axis")
        self._row.addStretch(1)
        self.reset = button("Reset view", viewpoint.reframe, NAVIGATION, "link")
        self._options = QMenu(self)
        self.logs = [self.add_option(f"Logarithmic {name} axis") for name in "xy"]
        for axis, action in enumerate(self.logs):
            action.triggered.connect(partial(self._switch_scale, axis))
        self._options.addSeparator()
        self.more = button("Show ▾", self._open_options, "Logarithmic axes, and more to draw", "link")
        self._row.addWidget(self.more)
        self._row.addSpacing(6)
        self._row.addWidget(self.reset)

    def add_option(self, text: str, keys: str = "") -> QAction:
        """A switch in the menu."""
        action = self._options.addAction(text)
        action.setCheckable(True)
        action.setShortcut(QKeySequence(keys))
        self.addAction(action)
        return action

    def _switch_scale(self, axis: int) -> None:
        self._viewpoint.set_logarithmic(axis, self.logs[axis].isChecked())

    def _open_options(self) -> None:
        self._options.popup(self.more.mapToGlobal(self.more.rect().bottomLeft()))

    def add_switch(self, text: str, tip: str, keys: str) -> QCheckBox:
        switch = checkbox(text)
        switch.setShortcut(QKeySequence(keys))
        switch.setToolTip(f"{tip} ({switch.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})")
        self._row.insertWidget(self._row.indexOf(self.more), switch)
        return switch

    def show_plane(self, plane: Plane) -> None:
        problem, axes = plane.problem, self._viewpoint.axes
        free = sorted({*np.flatnonzero(~problem.geometry.held).tolist(), *axes})
        if self._listed != (problem.names, free):
            self._listed = (problem.names, free)
            for menu in (self.across, self.up):
                menu.offer((problem.names[index], index) for index in free)
            self.up.addItem("none (a profile)" if self._profiles else "none", NONE)
        self.across.setCurrentIndex(self.across.findData(axes[0]))
        self.up.setCurrentIndex(self.up.findData(axes[1] if len(axes) > 1 else NONE))
        self._offer_others(plane)
        free_axes = plane.axes if problem.geometry.adjustable and not plane.ridge else None
        for action, axis in zip(self.logs, (*(free_axes or ()), None, None), strict=False):
            action.setEnabled(axis is not None and bool(plane.anchor[axis] > 0))
            action.setChecked(axis in plane.logs)
        for menu, label in self._labels.items():
            if menu is self.others:
                useful = len(free) > len(axes) or plane.axes is None
            else:
                useful = len(free) > 1 and plane.axes is not None
            menu.setVisible(useful)
            label.setVisible(useful)

    def _offer_others(self, plane: Plane) -> None:
        viewpoint = self._viewpoint
        refits = axis_plane(plane.problem, viewpoint.axes, plane.anchor, profiled=True).profiled
        possible = {"profiled": self._profiles and refits, "ridge": self._profiles and viewpoint.has_ridge}
        offered = [(text, others) for others, text in OTHERS.items() if possible.get(others, True)]
        if [text for text, _ in offered] != [*map(self.others.itemText, range(self.others.count()))]:
            self.others.offer(offered)
        self.others.setCurrentIndex(max(self.others.findData(viewpoint.others), 0))

    def _menu(self, text: str, purpose: str) -> Choice:
        menu = Choice(purpose)
        menu.setToolTip(purpose)
        menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        menu.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        menu.setMinimumWidth(56)
        menu.activated.connect(self._chosen)
        self._labels[menu] = QLabel(f"{text}:")
        self._row.addWidget(self._labels[menu])
        self._row.addWidget(menu)
        return menu

    def _chosen(self) -> None:
        before = self._viewpoint.axes
        across, up, others = self.across.currentData(), self.up.currentData(), self.others.currentData()
        if across == up:  # Choosing the other axis's parameter swaps the two.
            spare = self.across.itemData(int(self.across.currentIndex() == 0))
            across, up = before[::-1] if len(before) == 2 else (spare, up)
        axes = (across,) if up == NONE else (across, up)
        if len(axes) != len(before):
            others = "profiled" if len(axes) == 1 and self._profiles else "best"
        self._viewpoint.choose(axes, others)
