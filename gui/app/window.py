"""The main window's commands: each with its place in the menus and its keys; dropping a file; and closing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox, QWidget

from datasets import EXAMPLES

from ..export import sharing
from ..export.actions import Exports
from ..state.document import PastRun
from ..state.opening import Request
from ..state.recovery import Recovery
from ..tasks import emitted, task
from ..widgets import Choice, explain
from ..widgets.icons import application_icon
from ..widgets.text import ask
from ..widgets.theme import MODES
from .desk import Desk
from .manual import release

Key = QKeySequence.StandardKey
Call = Callable[[], object]
TEXT_STEP = 0.1


class MainWindow(Desk):
    closed = Signal()

    def __init__(self, folder: Path) -> None:
        """`folder` holds the settings, and copies of unsaved work."""
        super().__init__(folder)
        self.recovery = Recovery(self.files, folder / "recovery")
        self.view_is_chosen = False  # Then the next example to open leaves it in front.
        self._leaving, self._exports = False, Exports(self.files, self.views.page)
        self._interruptions = 0  # Warnings and requests to quit. Either ends a wait to quit.
        self._conditions: dict[QAction, Call] = {}
        bar = self.menuBar()
        self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._run(bar.addMenu("&Run"))
        self._view(bar.addMenu("&View"))
        self._examples(bar.addMenu("E&xamples"))
        self._help(bar.addMenu("&Help"))
        self.setWindowIcon(application_icon())
        self.setAcceptDrops(True)
        self.workspace.state_changed.connect(self._enable)
        self.workspace.warned.connect(self._interrupt)
        self.files.opened.connect(self._welcome)
        self._enable()

    def offer_recovery(self) -> None:
        if orphan := self.recovery.orphan():
            recover, discard = partial(self.recovery.restore, orphan), partial(orphan.unlink, True)
            news = "Newtonscope closed unexpectedly, with unsaved work."
            self.banner.tell(news, {"Recover": recover, "Discard": discard}, "warning")

    def _welcome(self) -> None:
        if (example := self.workspace.document.example) and not self.view_is_chosen:
            self.show_view(example.view)
        self.view_is_chosen = False
        self.transport.scrubber.setFocus()

    # Menus

    def _add(self, menu: QMenu, title: str, act: Call, *keys: str | Key, when: Call | None = None) -> QAction:
        action = menu.addAction(title)
        bindings = (QKeySequence.keyBindings(x) if isinstance(x, Key) else [QKeySequence(x)] for x in keys)
        # A key given twice would count as ambiguous, and do nothing.
        action.setShortcuts(list({key.toString(): key for each in bindings for key in each}.values()))
        action.triggered.connect(self.enter_typing)
        action.triggered.connect(lambda: act())
        if when:
            self._conditions[action] = when
        return action

    def _enable(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))

    def _file(self, menu: QMenu) -> None:
        space, files, add = self.workspace, self.files, partial(self._add, menu)
        add("&New Function", partial(files.open, Request()), Key.New)
        add("&Open…", files.open_dialog, Key.Open)
        add("Run &Python File…", files.python_dialog)
        recent = menu.addMenu("Open &Recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        add("Re&load Data", files.reread, "F5", when=lambda: space.table and space.table.path)
        menu.addSeparator()
        add("&Save Project", files.save, Key.Save)
        add("Save Project &As…", partial(files.save, anew=True), Key.SaveAs, "Ctrl+Shift+S")
        self._export(menu.addMenu("&Export"))
        menu.addSeparator()
        add("&Quit", self.close, Key.Quit, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in (paths := self.files.recent):
            self._add(menu, str(path).replace("&", "&&"), partial(self.files.open_file, path))
        menu.addSeparator()
        self._add(menu, "Clear the List", partial(self.files.set_recent, [])).setEnabled(bool(paths))

    def _export(self, menu: QMenu) -> None:
        exports, add = self._exports, partial(self._add, menu)
        for what in sharing.TABLES:
            title = f"{sharing.TITLES.get(what, what.title())} as CSV…"
            add(title, partial(exports.save_table, what), when=partial(exports.has_table, what))
        menu.addSeparator()
        add("&Figure for a Paper…", exports.design_figure, "Ctrl+Shift+F")
        add("Plot as &PNG…", partial(exports.save_picture, ".png", "plot"), "Ctrl+E")
        add("Plot as &SVG…", partial(exports.save_picture, ".svg", "plot"))
        add("Plot to the &Clipboard", partial(exports.copy_picture, "plot"), "Ctrl+Shift+C")
        add("Progress Plots as P&NG…", partial(exports.save_picture, ".png", "progress"))
        add("Progress Plots as S&VG…", partial(exports.save_picture, ".svg", "progress"))
        add("Progress Plots to the Clip&board", partial(exports.copy_picture, "progress"))
        add("&Animation as GIF…", exports.save_animation, "Ctrl+Shift+G")
        add("&Report as HTML…", exports.save_report, "Ctrl+Shift+E")

    def _edit(self, menu: QMenu) -> None:
        space, add, clipboard = self.workspace, partial(self._add, menu), QApplication.clipboard()
        add("&Undo", space.undo, Key.Undo, when=lambda: space.undo_stack)
        add("&Redo", space.redo, Key.Redo, "Ctrl+Shift+Z", when=lambda: space.redo_stack)
        menu.addSeparator()
        add("Edit the &Formula", partial(self._go_to, self.model.formula), "Ctrl+L")
        add("Choose the &Model", partial(self._go_to, self.model.picker), "Ctrl+Shift+L")
        add("Choose the Me&thod", partial(self._go_to, self.method.picker), "Ctrl+T")
        add("&Paste a Table", lambda: self.files.open_offer(clipboard.mimeData() or QMimeData()), Key.Paste)
        menu.addSeparator()
        for language in sharing.SCRIPTS:
            copy = partial(self._exports.copy_script, language)
            add(f"Copy as {language}", copy, when=lambda: space.current_result)

    def _go_to(self, control: QWidget) -> None:
        self.presentation.setChecked(False)
        control.setFocus()
        if isinstance(control, Choice):
            QTimer.singleShot(0, control, control.showPopup)

    def _run(self, menu: QMenu) -> None:
        space, add = self.workspace, partial(self._add, menu)
        add("&Run", partial(self.perform, space.rerun), "Ctrl+R")
        add("&Stop", partial(self.perform, space.stop), Key.Cancel, "Esc")
        add("Find &a Start", self.starts.find_start, "Ctrl+G")
        menu.addSeparator()
        add("P&in This Run", self._pin, "Ctrl+D", when=lambda: space.current_result)
        add("&Unpin All", space.unpin_all, "Ctrl+Shift+D", when=lambda: space.pins)
        compare = add("&Compare Methods", space.compare_methods, "Ctrl+Shift+M", when=lambda: space.current)
        compare.triggered.connect(lambda: space.show_tabs("Runs"))
        menu.addSeparator()
        menu.addActions(list(self.transport.moves.values()))
        add("Slower", partial(space.playback.shift_speed, -1), "[")
        add("Faster", partial(space.playback.shift_speed, 1), "]")

    def _pin(self) -> None:
        if result := self.workspace.current_result:
            self.workspace.pin(PastRun.of(result))
            self.workspace.said.emit("Pinned. It stays on the plots when you change the start or the method.")

    def _view(self, menu: QMenu) -> None:
        theme, add = self.workspace.theme, partial(self._add, menu)
        for number, title in enumerate([*self.views.makers, *self.tables.makers], 1):
            add(title, partial(self.workspace.show_tabs, title), f"Ctrl+{number}")
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for mode in MODES:
            action = group.addAction(self._add(themes, mode.title(), partial(theme.set_mode, mode)))
            action.setCheckable(True)
            action.setChecked(mode == theme.mode)
        add("&Larger Text", lambda: theme.set_text_scale(theme.text_scale + TEXT_STEP), Key.ZoomIn, "Ctrl+=")
        add("&Smaller Text", lambda: theme.set_text_scale(theme.text_scale - TEXT_STEP), Key.ZoomOut)
        add("&Usual Text", partial(theme.set_text_scale, 1.0), "Ctrl+0")
        menu.addSeparator()
        self.presentation = add("&Presentation", lambda: None, "Ctrl+Shift+P")
        self.presentation.setCheckable(True)
        self.presentation.setStatusTip("Give the plot the room of the form and the tables.")
        self.presentation.toggled.connect(self.present)
        full = Qt.WindowState.WindowFullScreen
        add("&Full Screen", lambda: self.setWindowState(self.windowState() ^ full), Key.FullScreen, "F11")
        reset = add("&Reset the Layout", partial(self.presentation.setChecked, False))
        reset.triggered.connect(self.reset_layout)

    def _examples(self, menu: QMenu) -> None:
        for title in dict.fromkeys(example.group for example in EXAMPLES.values()):
            (group := menu.addMenu(f"&{title}")).setToolTipsVisible(True)
            for example in (example for example in EXAMPLES.values() if example.group == title):
                action = self._add(group, example.title, partial(self.files.open_example, example.name))
                action.setStatusTip(example.description)
                explain(action, example.description)

    def _help(self, menu: QMenu) -> None:
        add, page = partial(self._add, menu), self.manual.open_page
        add("&Manual", partial(page, "tutorial.md"), Key.HelpContents, "F1")
        add("&Keys", partial(page, "window.md", "keys"))
        add("&Formulas", partial(page, "formulas.md"))
        add("&Verdicts", partial(page, "verdicts.md"))
        menu.addSeparator()
        add("&About Newtonscope", self._about).setMenuRole(QAction.MenuRole.AboutRole)

    def _about(self) -> None:
        purpose = "Watch Newton's method fit your model, and learn why when it fails."
        QMessageBox.about(self, "Newtonscope", f"Newtonscope {release()}\n\n{purpose}")

    # Dropping and closing

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.source() is None and (event.mimeData().hasUrls() or event.mimeData().hasText()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.files.open_offer(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        self.enter_typing()
        if not self._leaving and (self.files.modified or self._writing):
            event.ignore()
            self._ask_before_leaving()
            return
        self.presentation.setChecked(False)
        self._keep_layout()
        self.manual.close()
        self.workspace.playback.pause()
        self.workspace.jobs.close()
        self.recovery.close()
        self.closed.emit()

    @property
    def _writing(self) -> bool:
        return any(kind.startswith(("save", "export")) for kind in self.workspace.jobs.pending)

    def _interrupt(self) -> None:
        self._interruptions += 1

    @task
    async def _ask_before_leaving(self) -> None:
        self._interrupt()
        interruptions = self._interruptions
        news, risk = "A file is still being written.", "If you quit now, it may not be saved."
        if (
            self._writing
            and await ask(self, news, risk, Save="&Finish, Then Quit", Discard="&Quit Now") == "Save"
        ):
            while self._writing:
                await emitted(self.workspace.jobs.ticked)
            if interruptions != self._interruptions:  # If it failed, stay while that is read.
                return
        await self.files.confirm()
        QTimer.singleShot(0, self, self.leave)

    def leave(self) -> None:
        """Close without asking."""
        self._leaving = True
        self.close()
