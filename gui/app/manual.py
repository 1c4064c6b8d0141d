"""The manual, shown from the pages that ship with the program."""

from pathlib import Path
lazy from importlib.metadata import PackageNotFoundError, version

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from ..widgets import row

PAGES = Path(__file__).parents[2] / "docs"
ORDER = "tutorial window answers bench views verdicts models methods formulas files command-line functions"
ORDER += " python scripts landscape project-format performance architecture"
PICTURE_WIDTH = 730
PICTURE = "\ufffc"  # The character that stands for one.


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Newtonscope manual")
        self.resize(1000, 680)
        self._pages = [f"{name}.md" for name in ORDER.split() if (PAGES / f"{name}.md").exists()]
        self.index = QListWidget()
        self.index.setMaximumWidth(190)
        self.index.setAccessibleName("Pages")
        self.index.addItems([page.removesuffix(".md").replace("-", " ").capitalize() for page in self._pages])
        self.text = QTextBrowser(openLinks=False)
        self.text.setAccessibleName("Page")
        self.text.setSearchPaths([str(PAGES)])
        self.setLayout(row(self.index, self.text, margin=8))
        self.index.currentRowChanged.connect(self._load)
        self.text.anchorClicked.connect(self._follow)

    def open_page(self, page: str, section: str = "") -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        if page in self._pages:
            self.index.setCurrentRow(self._pages.index(page))
            self._scroll_to(section)

    def _load(self, place: int) -> None:
        self.text.setMarkdown((PAGES / self._pages[place]).read_text(encoding="utf-8"))
        document = self.text.document()
        document.setDocumentMargin(16)
        _shrink_pictures(document, self.devicePixelRatioF())

    def _scroll_to(self, section: str) -> None:
        block = self.text.document().begin()
        while block.isValid() and not (
            block.blockFormat().headingLevel() and block.text().lower().replace(" ", "-") == section
        ):
            block = block.next()
        self.text.setTextCursor(QTextCursor(block if block.isValid() else self.text.document().begin()))
        bar = self.text.verticalScrollBar()
        bar.setValue(bar.value() + self.text.cursorRect().top() - 16)

    def _follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        else:
            self.open_page(link.fileName() or self._pages[self.index.currentRow()], link.fragment())


def _shrink_pictures(document: QTextDocument, density: float) -> None:
    """Left to itself, the document would drop pixels instead of averaging them."""
    found = document.find(PICTURE)
    while not found.isNull():
        picture = found.charFormat().toImageFormat()
        width, smoothly = round(PICTURE_WIDTH * density), Qt.TransformationMode.SmoothTransformation
        image = QImage(PAGES / picture.name()).scaledToWidth(width, smoothly)
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(picture.name()), image)
        picture.setWidth(PICTURE_WIDTH)
        found.setCharFormat(picture)
        found = document.find(PICTURE, found)


def release() -> str:
    try:
        return version("newtonscope")
    except PackageNotFoundError:
        return "(from a checkout)"
