"""An unexpected error: a report to copy, while the window and the work in it carry on."""

import platform
import traceback
from types import TracebackType

from PySide6 import __version__ as pyside_version
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from ..widgets import Text, button, column, row
from .manual import release
from .window import MainWindow


class ErrorReport(QDialog):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._seen: set[str] = set()
        self.setWindowTitle("Something went wrong")
        self.resize(720, 420)
        self.report = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.report.setAccessibleName("Report")
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.copy = button(
            "Copy the report", lambda: QGuiApplication.clipboard().setText(self.report.toPlainText())
        )
        advice = (
            "Newtonscope met an error that it did not expect. Your work is still here, and can be saved. "
            "The report holds your formula and settings: read it before you pass it on."
        )
        buttons = row(self.copy, None, button("Close", self.hide))
        self.setLayout(column(Text(advice), self.report, buttons, margin=12, spacing=8))

    def catch(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """For `sys.excepthook`. A fault that recurs, as in painting, interrupts only once."""
        place = "".join(traceback.format_tb(trace))
        if place in self._seen:
            self._window.workspace.said.emit(f"The same unexpected error again: {error}")
            return
        self._seen.add(place)
        versions = f"Newtonscope {release()}, Python {platform.python_version()}, PySide {pyside_version}"
        story = "".join(traceback.format_exception(kind, error, trace))
        self.report.setPlainText(
            f"{versions}, {platform.platform()}\n{self._window.workspace.spec}\n\n{story}"
        )
        self._window.recovery.keep()
        self.show()
