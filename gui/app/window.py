"""The main window: where each panel goes, and what is remembered of that."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QPaintEvent
from PySide6.QtWidgets import QLayout, QMainWindow, QSplitter, QVBoxLayout, QWidget
lazy import pandas

from ..panels.bars.activity import ActivityPanel
from ..panels.bars.transport import TransportPanel
from ..panels.form.groups import GroupsPanel
from ..panels.form.lesson import LessonPanel
from ..panels.form.method import MethodPanel
from ..panels.form.model import ModelPanel
from ..panels.form.source import SourcePanel
from ..panels.form.starts import StartsPanel
from ..panels.results.estimates import EstimatesPanel
from ..panels.results.iterates import IteratesPanel
from ..panels.results.runs import RunsPanel
from ..panels.results.verdict import VerdictPanel
from ..panels.views.data import DataPanel
from ..state.files import Files
from ..state.jobs import Job
from ..state.opening import VIEWS
from ..state.recovery import Recovery
from ..state.workspace import Workspace
from ..widgets import Choice, LazyTabs, ask, button, column, scrolling, tab_stops
from ..widgets.icons import application_icon
from ..widgets.style import apply_theme
from ..widgets.theme import MODES
from .manual import Manual
from .menus import Menus
from .offers import Offers
lazy from ..export.actions import add_export_actions
lazy from ..panels.views.basins import BasinsPanel
lazy from ..panels.views.fit import FitPanel
lazy from ..panels.views.progress import ProgressPanel
lazy from ..panels.views.relief import ReliefPanel
lazy from ..panels.views.surface import SurfacePanel

SIZE = (1440, 880)
MESSAGE_MS = 8_000


class MainWindow(QMainWindow):
    closed = Signal()
    painted = Signal()  # For the first time.

    def __init__(self, folder: Path) -> None:
        """`folder` holds the settings, and copies of unsaved work."""
        super().__init__()
        self.settings = QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat, self)
        self.workspace = space = Workspace(self)
        self.files = Files(self, space, self.settings)
        self.recovery = Recovery(self.files, space, folder / "recovery")
        self._painted = self._leaving = False
        self.view_is_chosen = False  # Then the next example to open leaves it in front.
        self._recall_theme()
        self.model, self.method, self.starts = ModelPanel(space), MethodPanel(space), StartsPanel(space)
        self.source, self.groups = SourcePanel(space, self.files), GroupsPanel(space)
        self.verdict, self.banner, self.manual = VerdictPanel(space), Offers(space, self.files), Manual(self)
        views: dict[str, Callable[[], QWidget]] = {
            "Surface": lambda: SurfacePanel(space, FitPanel(space)),
            "Basins": lambda: BasinsPanel(space),
            "3-D": lambda: ReliefPanel(space),
            "Fit": lambda: FitPanel(space),
            "Data": lambda: DataPanel(space, self.files),
        }
        self.views = LazyTabs("Views", views)
        tables = {"Iterates": IteratesPanel, "Estimates": EstimatesPanel, "Runs": RunsPanel}
        self.tables = LazyTabs("Tables", {title: partial(make, space) for title, make in tables.items()})
        self.menus = Menus(self, space, self.files, self.views, self.tables, self.manual)
        self.transport = TransportPanel(space, self.menus.playback)
        self.run_button = button("", self._run_or_stop, kind="primary")
        self._progress = column()
        self._splitters: dict[str, QSplitter] = {}
        self._arrange()
        self._connect()
        self._recall_layout()
        self.setWindowIcon(application_icon())
        self.setAcceptDrops(True)
        self._show_state()
        self.transport.scrubber.setFocus()

    def load_plots(self) -> None:
        """Import them on a worker, so that the window answers meanwhile."""

        def work(job: Job) -> object:
            plots = ProgressPanel, SurfacePanel, BasinsPanel, ReliefPanel, FitPanel, add_export_actions
            # If pandas is loading, let it finish: a worker cannot be held during an import.
            return plots, "pandas" in sys.modules and pandas

        self.workspace.jobs.submit("plots", work, lambda _: self.wake())

    def wake(self) -> None:
        """Bring in the plots. Their libraries are slow to load, so this follows `load_plots`."""
        space = self.workspace
        for step in (
            self.views.wake,
            lambda: space.jobs.soon(lambda: self._progress.addWidget(ProgressPanel(space))),
            self.tables.wake,
            lambda: add_export_actions(self.menus.export, space, self.files, self.views.page),
        ):
            space.jobs.soon(step)

    def show_view(self, name: str) -> None:
        self.views.setCurrentIndex(VIEWS.index(name))

    def offer_recovery(self) -> None:
        if orphan := self.recovery.orphan():
            offers = {
                "Recover": partial(self.recovery.restore, orphan),
                "Discard": partial(orphan.unlink, True),
            }
            self.banner.tell("Newtonscope closed unexpectedly, with unsaved work.", {**offers}, "warning")

    # Building

    def _arrange(self) -> None:
        space = self.workspace
        parts = (self.source, self.model, self.groups, self.method, self.starts)
        form = scrolling(_padded(column(*parts, None, LessonPanel(space)), 10, 2, 6, 4))
        left = _holding(column(form, _padded(column(self.run_button), 10, 0, 6, 0)))
        plots = _padded(column(self.banner, self.views, self.transport, spacing=4), 2, 4, 0, 0)
        plots.setStretch(1, 1)
        story = scrolling(_padded(column(self.verdict, None), 4, 6, 8, 0))
        story.setMinimumWidth(200)
        tables = _holding(_padded(column(self.tables), 0, 0, 8, 0))
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        above = self._split("above", across, _holding(plots), story)
        below = self._split("below", across, _holding(self._progress), tables)
        columns = self._split("columns", across, left, self._split("rows", down, above, below))
        self._backstage = (left, below)
        above.setStretchFactor(0, 1)
        columns.setStretchFactor(1, 1)
        self.setCentralWidget(columns)
        self.statusBar().addPermanentWidget(ActivityPanel(space))

    def _split(self, name: str, orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
        self._splitters[name] = splitter = QSplitter(orientation, handleWidth=5)
        for part in parts:
            splitter.addWidget(part)
        return splitter

    def _connect(self) -> None:
        space = self.workspace
        space.said.connect(lambda text: self.statusBar().showMessage(text, MESSAGE_MS))
        space.tab_wanted.connect(self._show_tab)
        space.state_changed.connect(self._show_state)
        space.theme.changed.connect(self._restyle)
        self.files.changed.connect(self._show_state)
        self.files.opened.connect(self._welcome)
        self.verdict.help_wanted.connect(partial(self.manual.open_page, "verdicts.md"))
        self.menus.find_start.triggered.connect(self.starts.find_start)
        self.menus.edit_formula.triggered.connect(lambda: self._go_to(self.model.formula))
        self.menus.choose_model.triggered.connect(lambda: self._go_to(self.model.picker))
        self.menus.choose_method.triggered.connect(lambda: self._go_to(self.method.picker))
        self.menus.presentation.toggled.connect(self._present)
        for action in (self.menus.run, self.menus.stop):  # From there, the playback keys all work.
            action.triggered.connect(lambda: self.transport.scrubber.setFocus())
        self.menus.reset_layout.triggered.connect(lambda: self.menus.presentation.setChecked(False))
        self.menus.reset_layout.triggered.connect(self.reset_layout)

    # Following the workspace

    def _show_state(self) -> None:
        name = self.files.name
        self.setWindowTitle(f"{name}[*] – Newtonscope" if name else "Newtonscope[*]")
        self.setWindowModified(self.files.modified)
        stoppable = self.workspace.running and not self.workspace.dragging
        action = self.menus.stop if stoppable else self.menus.run
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self.run_button.setText(f"{action.text().replace('&', '')}   {keys}")

    def _show_tab(self, title: str) -> None:
        for tabs in (self.views, self.tables):
            for index in range(tabs.count()):
                if tabs.tabText(index) == title:
                    tabs.setCurrentIndex(index)

    def _run_or_stop(self) -> None:
        (self.menus.stop if self.workspace.running else self.menus.run).trigger()

    def _go_to(self, control: QWidget) -> None:
        self.menus.presentation.setChecked(False)
        control.setFocus()
        if isinstance(control, Choice):
            QTimer.singleShot(0, control, control.showPopup)

    def _present(self, presenting: bool) -> None:
        for part in self._backstage:
            part.setVisible(not presenting)
        self.transport.scrubber.setFocus()

    def _welcome(self) -> None:
        document = self.workspace.document
        if document.example and not self.view_is_chosen:
            self.show_view(document.example.view)
        self.view_is_chosen = False
        self.transport.scrubber.setFocus()

    # What is remembered

    def reset_layout(self) -> None:
        scale = self.workspace.theme.text_scale
        side = min(round(268 * scale**0.7), self.width() // 4)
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
        theme = self.workspace.theme
        apply_theme(self, theme)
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

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        offer = event.mimeData()
        if event.source() is None and (offer.hasUrls() or offer.hasText()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.files.open_offer(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        self.menus.enter_typing()
        if not self._leaving and (self.files.modified or self._writing):
            event.ignore()
            self._ask_before_leaving()
            return
        self.menus.presentation.setChecked(False)
        self.settings.setValue("geometry", self.saveGeometry())
        for name, splitter in self._splitters.items():
            self.settings.setValue(name, splitter.saveState())
        self.settings.sync()
        self.manual.close()
        self.workspace.playback.pause()
        self.workspace.jobs.close()
        self.recovery.close()
        self.closed.emit()

    @property
    def _writing(self) -> bool:
        return any(kind.startswith(("save", "export")) for kind in self.workspace.jobs.kinds)

    def _ask_before_leaving(self) -> None:
        def quit_now() -> None:
            self.files.confirm(lambda: QTimer.singleShot(0, self, self.leave))

        def quit_when_written() -> None:
            if self._writing:
                self.workspace.jobs.ticked.connect(quit_when_written, Qt.ConnectionType.SingleShotConnection)
            elif not failures:  # Otherwise stay, so that the banner can be read.
                QTimer.singleShot(0, self, self.close)

        if not self._writing:
            quit_now()
            return
        failures: list[str] = []
        self.workspace.warned.connect(
            lambda text: failures.append(text), Qt.ConnectionType.SingleShotConnection
        )
        answers = ("Save", "&Finish, Then Quit", quit_when_written), ("Discard", "&Quit Now", quit_now)
        ask(self, "A file is still being written.", "If you quit now, it may not be saved.", *answers)

    def leave(self) -> None:
        """Close without asking."""
        self._leaving = True
        self.close()


def _holding(layout: QLayout) -> QWidget:
    holder = QWidget()
    holder.setLayout(layout)
    return holder


def _padded(layout: QVBoxLayout, left: int, top: int, right: int, bottom: int) -> QVBoxLayout:
    layout.setContentsMargins(left, top, right, bottom)
    return layout
