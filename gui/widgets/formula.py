"""The formula field: completes names, tells data from parameters, and marks an error in place."""

import re
from typing import cast

from PySide6.QtCore import QEvent, QMimeData, QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QTextCharFormat, QTextCursor, QTextOption
from PySide6.QtWidgets import QAbstractItemView, QCompleter, QTextEdit

from solvers import formulas

from .controls import yields_undo
from .style import blend
from .text import set_tone
from .theme import LIGHT, Colours

MOST_LINES = 6
MOST_MARKS = 300
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class FormulaField(QTextEdit):
    entered = Signal(str)
    marked = Signal()

    def __init__(self) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True)
        self.setAccessibleName("Formula")
        self.setAcceptDrops(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document().setDocumentMargin(3)
        self.names: dict[str, list[str]] = {"data": []}  # Those in the text, by role.
        self._columns: list[str] = []
        self._typed = False
        self._fault: tuple[int, int] | None = None
        self._colours = LIGHT
        self._given = ""
        self._shown: object = None
        self._words = QStringListModel(self)
        self.completer = QCompleter(self._words, self, caseSensitivity=Qt.CaseSensitivity.CaseInsensitive)
        self.completer.setWidget(self)
        self.completer.activated.connect(self._complete)
        self.textChanged.connect(self._mark)
        self.document().documentLayout().documentSizeChanged.connect(self._fit_height)

    @property
    def pending(self) -> bool:
        """Whether the user has typed something that is not yet entered."""
        return self.toPlainText() != self._given

    def display(self, formula: str, fault: tuple[int, int] | None, colours: Colours) -> None:
        if (shown := (formula, fault, colours)) == self._shown:
            return
        self._shown, self._fault, self._colours = shown, fault, colours
        set_tone(self, "bad" if fault else "")
        if formula != self._given:
            self._given = formula
            if self.pending:
                self.setPlainText(formula)
                self._given = self.toPlainText()
                self.moveCursor(QTextCursor.MoveOperation.End)
        self._mark()

    def set_columns(self, columns: list[str], typed: bool) -> None:
        """`typed` says that other names are parameters, rather than slips."""
        self._columns, self._typed = columns, typed
        self._words.setStringList([])
        self._shown = None

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and self._popup.isVisible():
            self.keyPressEvent(event)  # Or Tab would move the focus.
            return event.isAccepted()
        return False if yields_undo(event) and not self.pending else super().event(event)

    @property
    def _popup(self) -> QAbstractItemView:
        return cast(QAbstractItemView, self.completer.popup())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, listing, picked = event.key(), self._popup.isVisible(), self._popup.currentIndex().data()
        event.accept()
        if listing and key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            event.ignore()
        elif listing and (key == Qt.Key.Key_Tab or (key in ENTER and picked)):
            # Enter takes a completion only if one was picked: `a` may well be a parameter, not `abs(`.
            self._complete(picked or self.completer.currentCompletion())
            self._popup.hide()
        elif key in ENTER:
            self._popup.hide()
            self._enter()
        else:
            super().keyPressEvent(event)
            event.setAccepted(listing or event.isAccepted())
            self._suggest(bool(event.text()) and event.text().isprintable())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() not in (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason):
            self._enter()

    def insertFromMimeData(self, source: QMimeData) -> None:
        self.insertPlainText(" ".join(source.text().splitlines()))

    def _enter(self) -> None:
        if self.pending:
            self.entered.emit(self.toPlainText())

    def _stem(self) -> str:
        """The unfinished name before the cursor, with its opening backtick if it has one."""
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.Start, QTextCursor.MoveMode.KeepAnchor)
        before = cursor.selectedText()
        if before.count("`") % 2:
            return before[before.rindex("`") :]
        found = re.search(r"[^\W\d][\w.]*$", before[-100:])
        return found.group() if found else ""

    def _suggest(self, wanted: bool) -> None:
        stem = self._stem()
        if not self._words.rowCount():
            self._words.setStringList([*self._columns, *(f"{name}(" for name in formulas.FUNCTIONS)])
        self.completer.setCompletionPrefix(stem.removeprefix("`"))
        whole = self.completer.completionCount() == 1 and self.completer.currentCompletion() == stem
        if wanted and stem and self.completer.completionCount() and not whole:
            self.completer.complete()
            self._popup.setCurrentIndex(self.completer.completionModel().index(-1, 0))
        else:
            self._popup.hide()

    def _complete(self, word: str) -> None:
        cursor = self.textCursor()
        for _ in self._stem():
            cursor.deletePreviousChar()
        cursor.insertText(formulas.quote(word) if word in self._columns else word)
        self.setTextCursor(cursor)

    def _mark(self) -> None:
        text, colours = self.toPlainText(), self._colours
        data, parameter, fault = QTextCharFormat(), QTextCharFormat(), QTextCharFormat()
        data.setForeground(QColor(colours.accent))
        data.setBackground(QColor(blend(colours.accent, colours.base, 0.12)))
        parameter.setForeground(QColor(colours.warning))
        fault.setBackground(QColor(blend(colours.bad, colours.base, 0.25)))
        fault.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        fault.setUnderlineColor(QColor(colours.bad))
        formats = {"data": data, "parameter": parameter} if self._typed else {"data": data}
        found = formulas.mentions(text, self._columns, data_only=not self._typed) if text else []
        found = [mention for mention in found if mention[2] in formats]
        self.names = {role: [*{text[a:b]: 0 for a, b, r in found if r == role}] for role in formats}
        marks = [self._selection(text, a, b, formats[role]) for a, b, role in found[:MOST_MARKS]]
        if self._fault and not self.pending:
            first = max(min(self._fault[0], len(text) - 1), 0)
            marks.append(self._selection(text, first, max(self._fault[1], first + 1), fault))
        self.setExtraSelections(marks)
        self.marked.emit()

    def _selection(self, text: str, first: int, last: int, look: QTextCharFormat) -> QTextEdit.ExtraSelection:
        cursor = QTextCursor(self.document())
        # Qt counts UTF-16 units where Python counts characters.
        ends = [len(text[:end].encode("utf-16-le", "replace")) // 2 for end in (first, last)]
        cursor.setPosition(ends[0])
        cursor.setPosition(ends[1], QTextCursor.MoveMode.KeepAnchor)
        selection = QTextEdit.ExtraSelection()
        selection.cursor, selection.format = cursor, look
        return selection

    def _fit_height(self) -> None:
        tallest = MOST_LINES * self.fontMetrics().lineSpacing()
        height = self.document().size().height()
        shown, hidden = Qt.ScrollBarPolicy.ScrollBarAsNeeded, Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        self.setVerticalScrollBarPolicy(shown if height > tallest else hidden)
        self.setFixedHeight(round(min(height, tallest)) + 2 * self.frameWidth())
