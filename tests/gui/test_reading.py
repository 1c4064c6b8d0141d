"""The file's lines are shown as they were read, and a click corrects them."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gui.panels.reading import ReadingDialog

TWO = "Run 1\nt,y\n1,5\n2,7\n3,8\n4,12\n\nRun 2\nt,z\n1,15\n2,-9999\n3,17\n"


def open_text(user, path, text):
    path.write_text(text)
    user.window.files.open_file(path)
    user.wait()


def show_reading(user):
    user.click("Show the reading…")
    user.wait()
    return user.window.findChild(ReadingDialog)


def click(user, dialog, meaning, line):
    user.choose(dialog.click, meaning)
    place = dialog.lines.visualRect(dialog.lines.cells.index(line - 1, 2)).center()
    QTest.mouseClick(dialog.lines.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.wait()


def roles(dialog):
    return [dialog.lines.cells.text(row, 1) for row in range(dialog.lines.cells.rows)]


def test_a_click_chooses_another_block_and_a_code_is_declared_missing(user, tmp_path):
    open_text(user, tmp_path / "two.csv", TWO)
    user.click("Dismiss")
    form = user.tab("Data").form
    dialog = show_reading(user)
    assert roles(dialog) == ["skipped", "header", *["data"] * 4, *["skipped"] * 3, *["block 2"] * 3]
    click(user, dialog, "block", 11)
    assert roles(dialog)[8:] == ["header", "data", "data", "data"]
    dialog.accept()
    user.wait()
    form.missing.entered.emit("-9999")
    user.wait()
    assert user.space.frame["z"].fillna(0).tolist() == [15, 0, 17]
    assert user.space.table.reading.arguments() == ["--block=2", "--missing=-9999"]


def test_a_refused_file_is_read_once_its_last_line_is_clicked(user, tmp_path):
    open_text(user, tmp_path / "long.csv", "x,y\n1,2\n3,5\n4,9\n7,7,7\n")
    dialog = user.window.findChild(ReadingDialog)
    assert dialog.isVisible() and "Line 5 has 3 cells" in dialog.status.text()
    click(user, dialog, "last_line", 4)
    assert roles(dialog) == ["header", "data", "data", "data", "skipped"]
    dialog.accept()
    user.wait()
    assert user.space.frame["y"].tolist() == [2, 5, 9]


def test_a_file_without_lines_is_only_refused(user, tmp_path):
    open_text(user, tmp_path / "paper.csv", "%PDF-1.4")
    assert "PDF" in user.window.banner.text.text() and not user.window.findChild(ReadingDialog)


def test_a_guess_is_mentioned_until_another_table_opens(user, tmp_path, doses):
    open_text(user, tmp_path / "two.csv", TWO)
    assert "2 blocks" in user.window.banner.text.text()
    dialog = show_reading(user)
    click(user, dialog, "last_line", 5)
    dialog.accept()
    user.wait()
    assert user.space.frame["y"].tolist() == [5, 7, 8]
    open_text(user, tmp_path / "two.csv", TWO)
    user.open(doses)
    assert user.window.banner.isHidden()
