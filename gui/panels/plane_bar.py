"""The controls that choose a plane: its two axes, and what becomes of the other parameters."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QMenu, QSizePolicy, QWidget

from solvers.landscape.plane import Plane, axis_plane

from ..plots.landscape.viewpoint import Others, Viewpoint
from ..state.workspace import Workspace
from ..widgets import Choice, button, row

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
    def __init__(self, workspace: Workspace, viewpoint: Viewpoint, profiles: bool) -> None:
        """Without `profiles` it does not offer to re-optimise, or to follow a ridge."""
        super().__init__()
        self._workspace, self._viewpoint, self._profiles = workspace, viewpoint, profiles
        self._labels: dict[Choice, QLabel] = {}
        self.across = self._menu("x", "Parameter along the horizontal axis")
        self.up = self._menu("y", "Parameter along the vertical axis")
        self.others = self._menu("others", "What becomes of the parameters that are not on an axis")
        self._options = QMenu(self)
        self.logs = [self.add_option(f"Logarithmic {name} axis") for name in "xy"]
        for action, menu in zip(self.logs, (self.across, self.up), strict=True):
            action.triggered.connect(partial(self._switch_scale, action, menu))
        self._options.addSeparator()
        self.more = button("Show ▾", self._open_options, "Logarithmic axes, and more to draw", "link")
        self.reset = button("Reset view", viewpoint.reframe, NAVIGATION, "link")
        menus = (part for menu, label in self._labels.items() for part in (label, menu))
        self.switches = row()
        self.setLayout(row(*menus, None, self.switches, self.more, self.reset, margin=5))

    def add_option(self, text: str, keys: str = "") -> QAction:
        """A switch in the menu."""
        action = self._options.addAction(text)
        action.setCheckable(True)
        action.setShortcut(QKeySequence(keys))
        self.addAction(action)
        return action

    def show_plane(self, plane: Plane) -> None:
        problem, viewpoint, axes = plane.problem, self._viewpoint, self._viewpoint.axes
        free = sorted({*np.flatnonzero(~problem.geometry.held).tolist(), *axes})
        names, tilted = [(problem.names[index], index) for index in free], plane.axes is None
        none = ("none (a profile)" if self._profiles else "none", NONE)
        self._offer(self.across, names, axes[0], len(free) > 1 and not tilted)
        self._offer(self.up, [*names, none], (*axes, NONE)[1], len(free) > 1 and not tilted)
        refits = axis_plane(problem, axes, plane.anchor, profiled=True).profiled
        possible = {"profiled": self._profiles and refits, "ridge": self._profiles and viewpoint.has_ridge}
        offered = [(text, others) for others, text in OTHERS.items() if possible.get(others, True)]
        self._offer(self.others, offered, viewpoint.others, len(free) > len(axes) or tilted)
        free_axes = plane.axes if problem.geometry.adjustable and not plane.ridge else None
        for action, axis in zip(self.logs, (*(free_axes or ()), None, None), strict=False):
            action.setEnabled(axis is not None and bool(plane.anchor[axis] > 0))
            action.setChecked(axis in plane.logs)

    def _offer(self, menu: Choice, items: Sequence[tuple[str, object]], chosen: object, useful: bool) -> None:
        menu.offer(items)
        menu.setCurrentIndex(max(menu.findData(chosen), 0))
        menu.setVisible(useful)
        self._labels[menu].setVisible(useful)

    def _menu(self, text: str, purpose: str) -> Choice:
        menu = Choice(purpose, act=self._chosen, tip=purpose, snug=True)
        menu.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        menu.setMinimumWidth(56)
        self._labels[menu] = QLabel(f"{text}:")
        return menu

    def _switch_scale(self, action: QAction, menu: Choice) -> None:
        self._workspace.set_logarithmic(menu.currentText(), action.isChecked())

    def _open_options(self) -> None:
        self._options.popup(self.more.mapToGlobal(self.more.rect().bottomLeft()))

    def _chosen(self, _: object) -> None:
        before = self._viewpoint.axes
        across, up, others = self.across.currentData(), self.up.currentData(), self.others.currentData()
        if across == up:  # Choosing the other axis's parameter swaps the two.
            spare = self.across.itemData(int(self.across.currentIndex() == 0))
            across, up = before[::-1] if len(before) == 2 else (spare, up)
        axes = (across,) if up == NONE else (across, up)
        if len(axes) != len(before):
            others = "profiled" if len(axes) == 1 and self._profiles else "best"
        self._viewpoint.choose(axes, others)
