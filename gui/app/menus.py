"""Every command, with its place in the menus and its keys."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QMimeData, QObject, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QMainWindow,
    QMenu,
    QTabBar,
    QWidget,
)

from datasets import EXAMPLES

from ..export import sharing
from ..state.comparison import compare_methods
from ..state.document import PastRun
from ..state.files import Files
from ..state.opening import Request
from ..state.workspace import Workspace
from ..widgets import LazyTabs, explain
from ..widgets.theme import MODES
from .manual import Manual, about

Key = QKeySequence.StandardKey
TEXT_STEP = 0.1
# Playback has a bare key, which gives way to any widget that uses it, and a chord that always works.
STEERED = (QAbstractSlider, QAbstractItemView, QTabBar)
PLAYBACK = {
    "first": ("&First Iterate", "Home", "Alt+Home", STEERED),
    "back": ("Step &Back", "Left", "Alt+Left", STEERED),
    "play": ("&Play or Pause", "Space", "Ctrl+K", (QAbstractButton, QComboBox)),
    "forward": ("Step For&ward", "Right", "Alt+Right", STEERED),
    "last": ("&Last Iterate", "End", "Alt+End", STEERED),
}


class Menus(QObject):
    def __init__(
        self,
        window: QMainWindow,
        workspace: Workspace,
        files: Files,
        views: LazyTabs,
        tables: LazyTabs,
        manual: Manual,
    ) -> None:
        super().__init__(window)
        self._window, self._workspace, self._files = window, workspace, files
        self._views, self._tables = views, tables
        self._conditions: dict[QAction, Callable[[], object]] = {}
        bar = window.menuBar()
        self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._run(bar.addMenu("&Run"))
        self._view(bar.addMenu("&View"))
        self._examples(bar.addMenu("E&xamples"))
        self._help(bar.addMenu("&Help"), manual)
        for signal in (workspace.state_changed, workspace.result_changed, workspace.document_changed):
            signal.connect(self._enable)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._share_keys)
        self._enable()

    def enter_typing(self) -> None:
        """Take what is typed in the focused field, as if Enter had been pressed."""
        if (field := self._window.focusWidget()) and field.hasFocus():
            field.clearFocus()
            field.setFocus()

    def _add(
        self,
        menu: QMenu,
        title: str,
        act: Callable[[], object] | None,
        *keys: str | Key,
        when: Callable[[], object] | None = None,
    ) -> QAction:
        action = menu.addAction(title)
        bindings = (
            QKeySequence.keyBindings(key) if isinstance(key, Key) else [QKeySequence(key)] for key in keys
        )
        # A key given twice would count as ambiguous, and do nothing.
        action.setShortcuts(list({key.toString(): key for each in bindings for key in each}.values()))
        action.triggered.connect(self.enter_typing)
        if act:
            action.triggered.connect(lambda: act())
        if when:
            self._conditions[action] = when
        return action

    def _enable(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))

    def _file(self, menu: QMenu) -> None:
        space, files = self._workspace, self._files
        self._add(menu, "&New Function", partial(files.open, Request()), Key.New)
        self._add(menu, "&Open…", files.open_dialog, Key.Open)
        self._add(menu, "Run &Python File…", files.python_dialog)
        self.recent = menu.addMenu("Open &Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self._add(menu, "Re&load Data", files.reread, "F5", when=lambda: space.table and space.table.path)
        menu.addSeparator()
        self._add(menu, "&Save Project", files.save, Key.Save)
        self._add(menu, "Save Project &As…", files.save_as, Key.SaveAs, "Ctrl+Shift+S")
        self.export = menu.addMenu("&Export")
        for what in sharing.TABLES:
            export = partial(self._export_table, what)
            title = sharing.TITLES.get(what, what.title())
            self._add(self.export, f"{title} as CSV…", export, when=partial(self._has_table, what))
        menu.addSeparator()
        leave = self._add(menu, "&Quit", self._window.close, Key.Quit, "Ctrl+Q")
        leave.setMenuRole(QAction.MenuRole.QuitRole)

    def _has_table(self, what: str) -> object:
        result = self._workspace.current_result
        return result and sharing.has_table(what, result)

    def _export_table(self, what: str) -> None:
        result = self._workspace.current_result
        if result and (path := self._files.ask_where(f"Export {what}", "CSV", ".csv", f"-{what}")):
            self._files.exporter(path)(partial(sharing.as_csv, what, result))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._files.recent:
            self._add(self.recent, str(path).replace("&", "&&"), partial(self._files.open_file, path))
        self.recent.addSeparator()
        forget = self._add(self.recent, "Clear the List", partial(self._files.set_recent, []))
        forget.setEnabled(bool(self._files.recent))

    def _edit(self, menu: QMenu) -> None:
        space = self._workspace
        self._add(menu, "&Undo", space.undo, Key.Undo, when=lambda: space.undo_stack)
        self._add(menu, "&Redo", space.redo, Key.Redo, "Ctrl+Shift+Z", when=lambda: space.redo_stack)
        menu.addSeparator()
        self.edit_formula = self._add(menu, "Edit the &Formula", None, "Ctrl+L")
        self.choose_model = self._add(menu, "Choose the &Model", None, "Ctrl+Shift+L")
        self.choose_method = self._add(menu, "Choose the Me&thod", None, "Ctrl+T")
        self._add(menu, "&Paste a Table", self._paste, Key.Paste)
        menu.addSeparator()
        for language in sharing.SCRIPTS:
            copy = partial(self._copy_script, language)
            self._add(menu, f"Copy as {language}", copy, when=lambda: space.current_result)

    def _copy_script(self, language: str) -> None:
        def done(script: str) -> None:
            QApplication.clipboard().setText(script)
            space.said.emit(f"Copied the fit as {language}.")

        space = self._workspace
        if result := space.current_result:
            write = partial(sharing.script, language, result, space.document, self._files.project)
            space.jobs.submit(
                "script", lambda job: write(), done, failed=space.complain, label="Writing the code"
            )

    def _paste(self) -> None:
        self._files.open_offer(QApplication.clipboard().mimeData() or QMimeData())

    def _run(self, menu: QMenu) -> None:
        space, playback = self._workspace, self._workspace.playback
        self.run = self._add(menu, "&Run", space.rerun, "Ctrl+R")
        self.stop = self._add(menu, "&Stop", space.stop, Key.Cancel, "Esc")
        self.find_start = self._add(menu, "Find &a Start", None, "Ctrl+G")
        menu.addSeparator()
        self._add(menu, "P&in This Run", self._pin, "Ctrl+D", when=lambda: space.current_result)
        self._add(menu, "&Unpin All", space.unpin_all, "Ctrl+Shift+D", when=lambda: space.pins)
        self._add(menu, "&Compare Methods", self._compare, "Ctrl+Shift+M", when=lambda: space.current)
        menu.addSeparator()
        moves: tuple[Callable[[], None], ...] = (
            partial(playback.seek, 0),
            partial(playback.step, -1),
            playback.toggle,
            partial(playback.step, 1),
            playback.skip_to_end,
        )
        self.playback = {
            name: self._add(menu, title, move, bare, chord)
            for (name, (title, bare, chord, _)), move in zip(PLAYBACK.items(), moves, strict=True)
        }
        self._add(menu, "Slower", partial(playback.shift_speed, -1), "[")
        self._add(menu, "Faster", partial(playback.shift_speed, 1), "]")

    def _pin(self) -> None:
        if result := self._workspace.current_result:
            self._workspace.pin(PastRun.of(result))
            self._workspace.said.emit(
                "Pinned. It stays on the plots when you change the start or the method."
            )

    def _compare(self) -> None:
        compare_methods(self._workspace)
        self._tables.setCurrentIndex(self._tables.count() - 1)

    def _share_keys(self, old: QWidget | None, focused: QWidget | None) -> None:
        for name, (_, bare, chord, users) in PLAYBACK.items():
            keys = [chord] if isinstance(focused, users) else [bare, chord]
            self.playback[name].setShortcuts([QKeySequence(key) for key in keys])

    def _view(self, menu: QMenu) -> None:
        theme = self._workspace.theme
        pages = [(tabs, index) for tabs in (self._views, self._tables) for index in range(tabs.count())]
        for number, (tabs, index) in enumerate(pages, 1):
            self._add(menu, tabs.tabText(index), partial(tabs.setCurrentIndex, index), f"Ctrl+{number}")
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for mode in MODES:
            action = group.addAction(self._add(themes, mode.title(), partial(theme.set_mode, mode)))
            action.setCheckable(True)
            action.setChecked(mode == theme.mode)
        self._add(menu, "&Larger Text", partial(self._scale_text, TEXT_STEP), Key.ZoomIn, "Ctrl+=")
        self._add(menu, "&Smaller Text", partial(self._scale_text, -TEXT_STEP), Key.ZoomOut)
        self._add(menu, "&Usual Text", partial(theme.set_text_scale, 1.0), "Ctrl+0")
        menu.addSeparator()
        self.presentation = self._add(menu, "&Presentation", None, "Ctrl+Shift+P")
        self.presentation.setCheckable(True)
        self.presentation.setStatusTip("Give the plot the room of the form and the tables.")
        self._add(menu, "&Full Screen", self._toggle_full_screen, Key.FullScreen, "F11")
        self.reset_layout = self._add(menu, "&Reset the Layout", None)

    def _scale_text(self, step: float) -> None:
        self._workspace.theme.set_text_scale(round(self._workspace.theme.text_scale + step, 1))

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _examples(self, menu: QMenu) -> None:
        groups = {
            group: menu.addMenu(f"&{group}") for group in dict.fromkeys(e.group for e in EXAMPLES.values())
        }
        for name, example in EXAMPLES.items():
            group = groups[example.group]
            group.setToolTipsVisible(True)
            action = self._add(group, example.title, partial(self._files.open_example, name))
            action.setStatusTip(example.description)
            explain(action, example.description)

    def _help(self, menu: QMenu, manual: Manual) -> None:
        self._add(menu, "&Manual", partial(manual.open_page, "tutorial.md"), Key.HelpContents, "F1")
        self._add(menu, "&Keys", partial(manual.open_page, "window.md", "keys"))
        self._add(menu, "&Formulas", partial(manual.open_page, "formulas.md"))
        self._add(menu, "&Verdicts", partial(manual.open_page, "verdicts.md"))
        menu.addSeparator()
        credits = self._add(menu, "&About Newtonscope", partial(about, self._window))
        credits.setMenuRole(QAction.MenuRole.AboutRole)
