"""The main window's panels: where each goes, and what is remembered of that."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QWidget
lazy import pandas

from ..panels.banner import Banner
from ..panels.bars import ActivityPanel, TransportPanel, key_name
from ..panels.form.groups import GroupsPanel
from ..panels.form.method import MethodPanel
from ..panels.form.model import ModelPanel
from ..panels.form.source import LessonPanel, SourcePanel
from ..panels.form.starts import StartsPanel
from ..panels.results.estimates import EstimatesPanel
from ..panels.results.iterates import IteratesPanel
from ..panels.results.runs import RunsPanel
from ..panels.results.verdict import VerdictPanel
from ..panels.views.data import DataPanel
from ..state.files import Files
from ..state.opening import VIEWS
from ..state.workspace import Workspace
from ..widgets import button, column, holder, scrolling
from ..widgets.layout import LazyTabs, tab_stops
from ..widgets.style import apply_theme
from ..widgets.theme import MODES
from .manual import Manual
lazy from ..panels.views.fit import FitPanel
lazy from ..panels.views.landscapes import BasinsPanel, ReliefPanel, SurfacePanel
lazy from ..panels.views.progress import ProgressPanel

SIZE = (1440, 880)
MESSAGE_MS = 8_000


class Desk(QMainWindow):
    """The half of the `MainWindow` that is seen."""

    painted = Signal()  # For the first time.

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.settings = QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat, self)
        self.workspace = space = Workspace(self)
        self.files = files = Files(self, space, self.settings)
        self._painted = False
        self._recall_theme()
        self.model, self.method, self.starts = ModelPanel(space), MethodPanel(space), StartsPanel(space)
        self.source, self.groups, self.banner = SourcePanel(files), GroupsPanel(space), Banner(files)
        self.manual, self.transport = Manual(self), TransportPanel(space)
        self.verdict = VerdictPanel(space, self.manual.open_page)
        views: dict[str, Callable[[], QWidget]] = {
            "Surface": lambda: SurfacePanel(space, FitPanel(space)),
            "Basins": lambda: BasinsPanel(space),
            "3-D": lambda: ReliefPanel(space),
            "Fit": lambda: FitPanel(space),
            "Data": lambda: DataPanel(space, files),
        }
        self.views = LazyTabs("Views", views)
        tables = {"Iterates": IteratesPanel, "Estimates": EstimatesPanel, "Runs": RunsPanel}
        self.tables = LazyTabs("Tables", {title: partial(make, space) for title, make in tables.items()})
        self.run_button = button(
            "", lambda: self.perform(space.stop if space.running else space.rerun), kind="primary"
        )
        self._progress = column()
        self._splitters: dict[str, QSplitter] = {}
        self._arrange()
        self._recall_layout()
        space.said.connect(lambda text: self.statusBar().showMessage(text, MESSAGE_MS))
        space.tab_wanted.connect(self.views.choose)
        space.tab_wanted.connect(self.tables.choose)
        space.state_changed.connect(self._show_state)
        space.theme.changed.connect(self._restyle)
        files.changed.connect(self._show_state)
        self._show_state()
        self.transport.scrubber.setFocus()

    def _arrange(self) -> None:
        parts = (self.source, self.model, self.groups, self.method, self.starts)
        form = scrolling(column(*parts, None, LessonPanel(self.workspace), margin=(10, 2, 6, 4)))
        left = holder(column(form, column(self.run_button, margin=(10, 0, 6, 0))))
        plots = holder(column(self.banner, (self.views, 1), self.transport, margin=(2, 4, 0, 0), spacing=4))
        story = scrolling(column(self.verdict, None, margin=(4, 6, 8, 0)))
        story.setMinimumWidth(200)
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        above = self._split("above", across, plots, story)
        tables = holder(column(self.tables, margin=(0, 0, 8, 0)))
        below = self._split("below", across, holder(self._progress), tables)
        columns = self._split("columns", across, left, self._split("rows", down, above, below))
        self._backstage = (left, below)
        above.setStretchFactor(0, 1)
        columns.setStretchFactor(1, 1)
        self.setCentralWidget(columns)
        self.statusBar().addPermanentWidget(ActivityPanel(self.workspace))

    def _split(self, name: str, orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
        self._splitters[name] = splitter = QSplitter(orientation, handleWidth=5)
        for part in parts:
            splitter.addWidget(part)
        return splitter

    def load_plots(self) -> None:
        """Import them on a worker, so that the window answers meanwhile."""

        def work(job: object) -> object:
            plots = ProgressPanel, SurfacePanel, BasinsPanel, ReliefPanel, FitPanel
            # If pandas is loading, let it finish: a worker cannot be held during an import.
            return plots, "pandas" in sys.modules and pandas

        self.workspace.jobs.submit("plots", work, lambda _: self.wake())

    def wake(self) -> None:
        """Bring in the plots and tables, each in a turn of its own."""
        self.workspace.jobs.soon(self.views.wake)
        self.workspace.jobs.soon(self.tables.wake)
        self.workspace.jobs.soon(lambda: self._progress.addWidget(ProgressPanel(self.workspace)))

    def show_view(self, name: str) -> None:
        self.views.setCurrentIndex(VIEWS.index(name))

    def present(self, presenting: bool) -> None:
        for part in self._backstage:
            part.setVisible(not presenting)
        self.transport.scrubber.setFocus()

    def enter_typing(self) -> None:
        """Take what is typed in the focused field, as if Enter had been pressed."""
        if (field := self.focusWidget()) and field.hasFocus():
            field.clearFocus()
            field.setFocus()

    def perform(self, run_or_stop: Callable[[], None]) -> None:
        """The focus then goes where all the playback keys work."""
        self.enter_typing()
        run_or_stop()
        self.transport.scrubber.setFocus()

    def _show_state(self) -> None:
        name = self.files.name
        self.setWindowTitle(f"{name}[*] – Newtonscope" if name else "Newtonscope[*]")
        self.setWindowModified(self.files.modified)
        stoppable = self.workspace.running and not self.workspace.dragging
        self.run_button.setText(f"Stop   {key_name('Esc')}" if stoppable else f"Run   {key_name('Ctrl+R')}")

    # What is remembered

    def reset_layout(self) -> None:
        side = min(round(268 * self.workspace.theme.text_scale**0.7), self.width() // 4)
        self._splitters["columns"].setSizes([side, self.width() - side])
        self._splitters["above"].setSizes([self.width() - 2 * side - 30, side + 20])
        self._splitters["rows"].setSizes([7200, 2800])
        self._splitters["below"].setSizes([4500, 5500])

    def _recall_theme(self) -> None:
        theme, mode = self.workspace.theme, str(self.settings.value("theme"))
        theme.set_mode(mode if mode in MODES else "system")
        theme.set_text_scale(cast(float, self.settings.value("text_scale", 1.0, float)) or 1.0)
        apply_theme(self, theme)

    def _restyle(self) -> None:
        apply_theme(self, theme := self.workspace.theme)
        if theme.text_scale != self.settings.value("text_scale", 1.0, float):
            self.reset_layout()
        self.settings.setValue("theme", theme.mode)
        self.settings.setValue("text_scale", theme.text_scale)

    def _recall_layout(self) -> None:
        room = self.screen().availableSize()
        self.resize(min(SIZE[0], room.width()), min(SIZE[1], room.height() - 30))
        if isinstance(geometry := self.settings.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        self.reset_layout()
        for name, splitter in self._splitters.items():
            if isinstance(state := self.settings.value(name), QByteArray):
                splitter.restoreState(state)

    def _keep_layout(self) -> None:
        self.settings.setValue("geometry", self.saveGeometry())
        for name, splitter in self._splitters.items():
            self.settings.setValue(name, splitter.saveState())
        self.settings.sync()

    # Events

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:  # The window is about to be painted.
            self.workspace.jobs.hold_workers()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._painted:
            self._painted = True
            QTimer.singleShot(0, self, self.painted.emit)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Qt's order is that of making, and many controls are made late."""
        for one, following in pairwise(tab_stops(self.centralWidget())):
            self.setTabOrder(one, following)
        return super().focusNextPrevChild(forward)
