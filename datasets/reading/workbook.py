"""A program that turns one sheet of a workbook into tab-separated text.

calamine allots the whole rectangle of a sheet, and a copy of a shared text for each cell. A file of a few
kilobytes can so ask for any amount of memory, and failing to get it aborts the process. This is therefore a
process of its own, with a limit on its memory, and it imports nothing from the project.

The workbook comes on standard input. One line of JSON about it goes to standard output, and then the text.
"""

import csv
import datetime
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse
lazy import resource

import python_calamine as calamine

_SPARE_MEMORY, _MEMORY_PER_BYTE = 500_000_000, 20  # A cell takes 6 bytes or more in a file, and 100 here.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")  # Or three decimals.
_DURATION = re.compile(r"PT(\d+)H(\d\d)M([\d.]+)S")  # As calamine leaves a day or more in .ods.
_SAMPLE_ROWS = 200
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Merges = dict[tuple[int, int], int]
"""The last row of each cell that is merged downwards, by its first row and its column."""


def main(wanted: str | None, decimal: str, size: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # The system may have no such limit, or a lower one.
        limit = _SPARE_MEMORY + _MEMORY_PER_BYTE * size
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    rows: Iterable[list[str]] = ()
    try:
        report, rows = _convert(sys.stdin.buffer.read(), wanted, decimal)
    except calamine.PasswordError:
        report = {"problem": "The workbook has a password. Save a copy without one."}
    except (calamine.CalamineError, ParseError, ValueError) as error:
        if "limit" in str(error):  # calamine has one of its own on the cells of a sheet.
            raise MemoryError from error
        report = {"problem": "This is a damaged workbook or another kind of document. Save the data as CSV."}
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as output:
        print(json.dumps(report), file=output)
        csv.writer(output, delimiter="\t", lineterminator="\n").writerows(rows)


def find_sheet(wanted: str, sheets: Sequence[str]) -> str | None:
    """By its name in any case, or else by its position."""
    known = {str(i): name for i, name in enumerate(sheets, 1)} | {name.casefold(): name for name in sheets}
    return known.get(str(wanted).casefold())


def _convert(data: bytes, wanted: str | None, decimal: str) -> tuple[dict[str, Any], Iterable[list[str]]]:
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is None:
        sheet = _first_table(book)
    elif name := find_sheet(wanted, book.sheet_names):
        sheet = _sheet(book, name)
    else:
        return {"sheets": book.sheet_names}, ()
    if sheet.end is None:
        return {"problem": "The sheet is empty. Choose one that holds a table."}, ()
    try:
        merges = {first: last[0] for first, last in sheet.merged_cell_ranges if last[0] > first[0]}
    except calamine.MergedCellsNotSupported:
        merges = _open_document_merges(data, sheet.name)
    typed = [cell.strip() for cell in _sample(sheet) if isinstance(cell, str) and 0 < len(cell) < 50]
    report = {"sheets": book.sheet_names, "sheet": sheet.name, "merged": sorted({i + 1 for i, _ in merges})}
    spelling = {"typed": typed, "thousands": any(map(_THOUSANDS.fullmatch, typed))}
    return report | spelling, _rows(sheet, merges, decimal)


def _sample(sheet: calamine.CalamineSheet) -> list[object]:
    return [cell for row in sheet.to_python(nrows=_SAMPLE_ROWS) for cell in row]


def _sheet(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _first_table(book: calamine.CalamineWorkbook) -> calamine.CalamineSheet:
    """The first visible sheet with numbers in it, which passes over a cover sheet of notes."""
    fallback = None
    for entry in book.sheets_metadata:
        if entry.visible == calamine.SheetVisibleEnum.Visible and (sheet := _sheet(book, entry.name)).end:
            if sum(isinstance(cell, int | float) for cell in _sample(sheet)) > 1:
                return sheet
            fallback = fallback or sheet
    return fallback or book.get_sheet_by_index(0)


def _open_document_merges(data: bytes, sheet: str) -> Merges:
    """calamine does not report these."""
    merges, name, row, column = {}, None, 0, 0
    content = io.BytesIO(zipfile.ZipFile(io.BytesIO(data)).read("content.xml"))
    for event, element in iterparse(content, ("start", "end")):
        tag = element.tag.removeprefix(_TABLE)
        if event == "start":
            if tag == "table":
                name, row = element.get(_TABLE + "name"), 0
        elif tag == "table-row":
            row, column = row + int(element.get(_TABLE + "number-rows-repeated", 1)), 0
            element.clear()
        elif tag in ("table-cell", "covered-table-cell"):
            if name == sheet and (rows := int(element.get(_TABLE + "number-rows-spanned", 1))) > 1:
                merges[row, column] = row + rows - 1
            column += int(element.get(_TABLE + "number-columns-repeated", 1))
    return merges


def _rows(sheet: calamine.CalamineSheet, merges: Merges, decimal: str) -> Iterator[list[str]]:
    """One line a row, so that messages give the row numbers that the spreadsheet shows."""
    left = sheet.start[1] if sheet.start else 0  # Rows come without the empty columns before them.
    columns = {column - left for _, column in merges if 0 <= column - left < sheet.width}
    merged: dict[int, tuple[int, str]] = {}  # Column -> its last merged row, and the cell.
    for number, cells in enumerate(sheet.iter_rows()):
        row = ["" if cell == "" else _spell(cell, decimal) for cell in cells]
        # A merged cell is meant for each of its rows, but a row with nothing else is half of a tall one.
        for column in columns if any(row) else ():
            if (number, column + left) in merges:
                merged[column] = merges[number, column + left], row[column]
            elif column in merged and number <= merged[column][0]:
                row[column] = merged[column][1]
        yield row if any(row) else []


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps 1.125 from being taken for 1125.
        return (text + "0" if _THOUSANDS.fullmatch(text) else text).replace(".", decimal)
    if isinstance(cell, datetime.timedelta) and cell.days < 0:
        return f"-{-cell}"
    if isinstance(cell, str) and (duration := _DURATION.fullmatch(cell)):
        return duration.expand(r"\1:\2:\3")
    return str(cell).upper() if isinstance(cell, bool) else " ".join(str(cell).splitlines())


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
