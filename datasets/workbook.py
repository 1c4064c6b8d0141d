"""A sheet of a workbook as tab-separated text, so that one reader finds the table in both."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetVisibleEnum,
)

from .errors import FileError, name_lines, quote
from .limits import MAX_SHEET_CELLS, check_shape, check_size
from .numerals import find_decimal
from .reading import Reading
from .source import Source, text_source
from .table import Progress

_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,7})(\d{1,10})"[^>/]{0,200}>')
_ROW = re.compile(rb'<row r="(\d{1,10})"[^>/]{0,400}>')
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")  # Or three decimals.
_SAMPLE_ROWS = 200


def read_workbook(path: Path, reading: Reading, progress: Progress) -> Source:
    wanted = reading.sheet
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path, progress)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = tuple(book.sheet_names)
            sheet = _first_table(book) if wanted is None else _sheet(book, _find(wanted, sheets))
            source = text_source(_as_text(sheet, reading.decimal or ".", progress))
            source.doubts_points = _doubts_points(sheet)
    except PasswordError as error:
        raise FileError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise FileError(
            "This is a damaged workbook or another kind of archive, not a table. "
            "Save the data again as CSV or as an Excel workbook."
        ) from error
    notices = []
    if tall := sorted({top + 1 for (top, _), (bottom, _) in _merges(sheet)}):
        notices.append(
            f"Cells merged downwards from {name_lines(tall)} count in each row that has other cells."
        )
    if wanted is None and len(sheets) > 1:
        notices.append(f"Read sheet {quote(sheet.name)}, one of {len(sheets)}; --sheet chooses another.")
    return replace(source, sheet=sheet.name, sheets=sheets, notices=tuple(notices))


def _check_archive(path: Path, progress: Progress) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), "Unpacked, the workbook")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    _check_extent(sheet, progress)
        if "project.json" in archive.namelist():
            raise FileError("This is a Newtonscope project, not a table. Give it the ending .nscope.")


def _check_extent(sheet: IO[bytes], progress: Progress) -> None:
    """calamine allots the whole rectangle of a sheet, so one far-off cell could exhaust the memory."""
    rows, columns = 0, 26
    while piece := sheet.read(1 << 20):
        for letters, row in _FAR_CELL.findall(piece):
            column = sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(letters)))
            rows, columns = max(rows, int(row)), max(columns, column)
        rows = max([rows, *map(int, _ROW.findall(piece))])
        progress(0)
    if rows * columns > MAX_SHEET_CELLS:
        raise FileError(
            f"A sheet reaches row {rows:,} and column {columns:,}, "
            f"over the limit of {MAX_SHEET_CELLS:,} cells. "
            "Clear any stray cells far from the table, or save it as CSV."
        )


def _find(wanted: str, sheets: tuple[str, ...]) -> str:
    """A sheet by its name in any case, or else by its position."""
    known = {str(i): name for i, name in enumerate(sheets, 1)} | {name.casefold(): name for name in sheets}
    if (name := known.get(str(wanted).casefold())) is None:
        raise FileError(
            f"There is no sheet {quote(str(wanted))}. Choose from {', '.join(map(quote, sheets))}."
        )
    return name


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The first and last (row, column) of each range that is merged over several rows."""
    try:
        return [(first, last) for first, last in sheet.merged_cell_ranges if last[0] > first[0]]
    except MergedCellsNotSupported:
        return []


def _first_table(book: CalamineWorkbook) -> CalamineSheet:
    """The first visible sheet with a number in it, which passes over a cover sheet of notes."""
    fallback = None
    for entry in book.sheets_metadata:
        if entry.visible != SheetVisibleEnum.Visible:
            continue
        sheet = _sheet(book, entry.name)
        if sheet.end is None:
            continue
        check_shape(sheet.height, sheet.width)
        if (
            sum(isinstance(cell, int | float) for row in sheet.to_python(nrows=_SAMPLE_ROWS) for cell in row)
            > 1
        ):
            return sheet
        fallback = fallback or sheet
    if fallback is None:
        raise FileError("The workbook is empty. Choose one that holds a table.")
    return fallback


def _doubts_points(sheet: CalamineSheet) -> bool:
    rows = sheet.to_python(nrows=_SAMPLE_ROWS)
    typed = [cell.strip() for row in rows for cell in row if isinstance(cell, str)]
    return any(map(_THOUSANDS.fullmatch, typed)) and find_decimal(typed) is None


def _as_text(sheet: CalamineSheet, decimal: str, progress: Progress) -> str:
    """One line a row, so that messages give the row numbers that the spreadsheet shows."""
    if sheet.end is None:
        return ""
    check_shape(sheet.height, sheet.width)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number, row in enumerate(_rows(sheet, decimal)):
        writer.writerow(row)
        if number % 1000 == 0:
            progress(number / (sheet.end[0] + 1))
    return text.getvalue()


def _rows(sheet: CalamineSheet, decimal: str) -> Iterator[list[str]]:
    """A label or a dose that is merged over several rows is stored in the first, and meant for all."""
    left = sheet.start[1] if sheet.start else 0  # Rows come without the empty columns before them.
    bottoms = {(top, column - left): bottom for (top, column), (bottom, _) in _merges(sheet)}
    merged: dict[int, tuple[int, str]] = {}  # Column -> its last merged row, and the cell.
    columns = {column for _, column in bottoms if 0 <= column < sheet.width}
    for number, cells in enumerate(sheet.iter_rows()):
        row = [_spell(cell, decimal) for cell in cells]
        # A row with nothing of its own is only the lower half of a tall one.
        for column in columns if any(row) else ():
            if (number, column) in bottoms:
                merged[column] = bottoms[number, column], row[column]
            elif column in merged and number <= merged[column][0]:
                row[column] = merged[column][1]
        yield row


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps 1.125 from being taken for 1125.
        return (text + "0" if _THOUSANDS.fullmatch(text) else text).replace(".", decimal)
    return str(cell).upper() if isinstance(cell, bool) else " ".join(str(cell).splitlines())
