"""A file of any kind as UTF-8 text, so that one reader finds the table in all of them."""

import gzip
import io
import json
import re
import subprocess
import sys
import warnings
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
lazy import pandas as pd
lazy from bs4.dammit import UnicodeDammit

from ..errors import FileError, check_size, name_lines, quote
from ..overrides import Reading
from ..table import Progress
from .cells import find_decimal
lazy from . import workbook

Bytes = bytes | memoryview
_PIECE = 1 << 24
_ZIP, _GZIP, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_NOTES = re.compile(r"(?i)read_?me|licen[cs]e|metadata|\.(?:pdf|docx?|html?|xml|json|md|png|jpg)$")
_STATISTICS_PACKAGES = {
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_OTHER_FORMATS = {
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*",
    "a rich-text document": rb"\{\\rtf",
    "JSON": rb'\s*(?:\{\s*"[^"]*"\s*:|\[\s*[\[{])',
    "a web page or XML": rb"(?i)\s*<(?:\?xml|!doctype|html|table|svg)\b",
    "a Parquet file": rb"PAR1\x15",
    "a Feather or Arrow file": rb"ARROW1|FEA1\0",
    "an SQLite database": rb"SQLite format",
    "an SPSS file": rb"\$FL[23]",
    "an R data file": rb"RD[XA][23]\n|X\n\0\0\0",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "a JCAMP-DX spectrum with several points to a line": rb"(?s)##TITLE.*\(X\+\+",
    "a NumPy file": rb"\x93NUMPY",
    "a tar archive": rb"(?s).{257}ustar[ \0]",
    "a bzip2, xz, Zstandard, 7z or RAR archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
    "an archive inside an archive": _ZIP + b"|" + _GZIP,
}


@dataclass(frozen=True)
class Plaintext:
    """Text whose lines end in a line feed, and what the file's format says about it."""

    data: Bytes
    reading: Reading  # The user's overrides, and what the format declares. Only text has an encoding.
    sheets: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    plain_file: Path | None = None  # A file that holds these very bytes.
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of the levels of a column.
    doubts_points: bool = False  # A workbook has text such as 1.250, and none that says what the point means.


def file_source(path: Path, reading: Reading, progress: Progress) -> Plaintext:
    """The kind of a file is told by its content, never by its ending."""
    if path.is_dir():
        raise FileError("This is a folder, not a table. Choose a file inside it.")
    check_size(size := path.stat().st_size)
    with path.open("rb") as file, ThreadPoolExecutor(1) as pool:
        # numpy reads a large file five times as fast as Python does, and pandas can load meanwhile.
        content = pool.submit(np.fromfile, file, np.uint8) if size else None  # A pipe has no size.
        import_module("pandas")
        data = content.result().data if content else _unpacked(file, progress)
    try:
        if re.match(_GZIP, data):
            return _convert(_unpacked(gzip.open(io.BytesIO(data)), progress), reading, progress)
        if re.match(_ZIP, data) and not _is_workbook(data):
            return _from_zip(zipfile.ZipFile(io.BytesIO(data)), reading, progress)
        source = _convert(data, reading, progress)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise _not_a_table("a damaged or locked archive or workbook") from error
    return replace(source, plain_file=path) if size and source.data is data else source


def pasted_source(text: str, reading: Reading) -> Plaintext:
    if not text.strip():
        raise FileError("The pasted text is empty. Copy the cells, with their header, and paste again.")
    check_size(len(text), "The pasted text")
    return _from_text(text.encode(errors="replace"), replace(reading, encoding="utf-8"))


def frame_source(frame: pd.DataFrame, reading: Reading, gap: str = "") -> Plaintext:
    """Rows that are already in memory, written out so that the user's overrides can apply to them."""
    decimal = reading.decimal or "."
    text = frame.to_csv(sep="\t", decimal=decimal, na_rep=gap, index=False, lineterminator="\n")
    whole = Reading(decimal=decimal, header_row=1, first_line=2, last_line=max(text.count("\n"), 2))
    reading = replace(whole.overruled(reading), separator="\t", encoding=None, sheet=None)
    return Plaintext(text.encode(errors="replace"), reading)


def _not_a_table(what: str) -> FileError:
    return FileError(f"This is {what}, not a table. Save the data as CSV or as an Excel workbook.")


def _unpacked(file: IO[bytes] | gzip.GzipFile, progress: Progress) -> bytes:
    data = io.BytesIO()
    while data.write(file.read(_PIECE)):
        check_size(data.tell(), "Unpacked, the file")
        progress(0)
    return data.getvalue()


def _is_workbook(data: Bytes) -> bool:
    if not re.match(_ZIP, data):
        return bool(re.match(_OLD_EXCEL, data))
    return bool({"[Content_Types].xml", "content.xml"} & set(zipfile.ZipFile(io.BytesIO(data)).namelist()))


def _convert(data: Bytes, reading: Reading, progress: Progress) -> Plaintext:
    if _is_workbook(data):
        return _from_workbook(bytes(data), reading, progress)
    for package, signature in _STATISTICS_PACKAGES.items():
        if re.match(signature, data):
            return _from_statistics_package(io.BytesIO(data), package, reading)
    return _from_text(data, reading)


def _from_text(data: Bytes, reading: Reading) -> Plaintext:
    for what, signature in _OTHER_FORMATS.items():
        if re.match(signature, bytes(data[:10_000]).removeprefix(BOM_UTF8)):
            raise _not_a_table(what)
    if encoding := reading.encoding:
        try:
            data = _as_utf8(str(data, encoding))
        except (LookupError, ValueError) as error:
            advice = "Choose another encoding (--encoding)."
            raise FileError(f"The text cannot be read as {quote(encoding)} ({error}). {advice}") from error
    elif np.frombuffer(data, np.uint8).max(initial=0) > 127:  # ASCII is UTF-8 already.
        decoded = UnicodeDammit(bytes(data), user_encodings=["utf-8", "cp1252", "latin-1"])
        data, encoding = _as_utf8(decoded.unicode_markup or ""), decoded.original_encoding
    start = data[: 1 << 16]
    if not re.search(rb'[^\s,;"\0]', data):
        raise FileError("The file is empty. Choose one that holds a table.")
    if len(re.findall(rb"\0+|[\x01-\x08\x0e-\x19]", start)) > 2 + len(start) / 100:
        raise FileError(
            "This is binary data, not a table. Save the data as CSV or as an Excel workbook; "
            "if it is UTF-16 text, give --encoding utf-16-le."
        )
    if re.search(rb"\r[^\n]", start):  # As Excel for Mac ends its lines.
        data = re.sub(rb"\r{1,9}\n|\r", b"\n", data)
    return Plaintext(data, replace(reading, encoding=encoding or "utf-8", sheet=None))


def _as_utf8(text: str) -> bytes:
    """Without byte-order marks, of which files joined end to end have several."""
    return text.replace("\ufeff", "").encode(errors="replace")


def _from_zip(archive: zipfile.ZipFile, reading: Reading, progress: Progress) -> Plaintext:
    """The files are chosen like sheets. The data are in the largest that is no note or licence."""
    members = (member for member in archive.infolist() if "__MACOSX" not in member.filename)
    if not (sizes := {member.filename: member.file_size for member in members if member.file_size}):
        raise _not_a_table("an empty archive")
    if "project.json" in sizes:
        raise FileError("This is a Newtonscope project, not a table. Give it the ending .nscope.")
    names, name = tuple(sizes), max(sizes, key=lambda name: (not _NOTES.search(name), sizes[name]))
    if len(names) > 1 and reading.sheet is not None:
        name, reading = _sheet_named(reading.sheet, names), replace(reading, sheet=None)
    check_size(sizes[name], "Unpacked, the file")
    source = _convert(_unpacked(archive.open(name), progress), reading, progress)
    if len(names) == 1:
        return source
    notice = f"Read {quote(name)}, one of {len(names)} files in the archive; --sheet chooses another."
    reading = replace(source.reading, sheet=name)
    return replace(source, reading=reading, sheets=names, notices=(notice, *source.notices))


def _sheet_named(wanted: str, sheets: Sequence[str]) -> str:
    if name := workbook.find_sheet(wanted, sheets):
        return name
    raise FileError(f"There is no sheet {quote(str(wanted))}. Choose from {', '.join(map(quote, sheets))}.")


def _from_workbook(data: bytes, reading: Reading, progress: Progress) -> Plaintext:
    size = len(data)
    if data.startswith(_ZIP):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        check_size(size, "Unpacked, the workbook")
    request = json.dumps({"wanted": reading.sheet, "decimal": reading.decimal or ".", "size": size})
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook.py")), request]
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process, ThreadPoolExecutor(1) as pool:
        try:
            answer = pool.submit(process.communicate, data)
            while wait([answer], timeout=0.05).not_done:
                progress(0)
        finally:
            process.kill()
    if process.returncode:
        raise FileError(
            "The workbook is over the limit of memory for a file of its size. Clear any stray cells far from "
            "the table and any long text that fills many cells, choose another --sheet, or save it as CSV."
        )
    report, _, text = answer.result()[0].partition(b"\n")
    if "problem" in (found := json.loads(report)):
        raise FileError(found["problem"])
    sheets, notices = tuple(found["sheets"]), []
    sheet = found.get("sheet") or _sheet_named(str(reading.sheet), sheets)
    if tall := found["merged"]:
        notices.append(
            f"Cells merged downwards from {name_lines(tall)} count in each row that has other cells."
        )
    if reading.sheet is None and len(sheets) > 1:
        notices.append(f"Read sheet {quote(sheet)}, one of {len(sheets)}; --sheet chooses another.")
    doubts_points = found["thousands"] and find_decimal(found["typed"]) is None
    reading = replace(reading, separator="\t", encoding=None, sheet=sheet)
    return Plaintext(text, reading, sheets, tuple(notices), doubts_points=doubts_points)


def _from_statistics_package(file: io.BytesIO, package: str, reading: Reading) -> Plaintext:
    """Such a file declares its names, its types and the order of its levels."""
    frame: Any
    try:
        with warnings.catch_warnings(action="ignore"):
            if package == "stata":
                frame = pd.read_stata(file)
            elif package == "xport":  # pandas reads a zero as the smallest number of that format.
                frame = pd.read_sas(file, format="xport", encoding="latin-1").replace(16.0**-65, 0.0)
            else:
                frame = pd.read_sas(file, format="sas7bdat", encoding="infer")
    except Exception as error:  # pandas has no one error for a damaged file.
        raise _not_a_table(f"a Stata or SAS file that cannot be read ({quote(str(error))})") from error
    declared = Reading(types={name: "category" for name, dtype in frame.dtypes.items() if dtype.kind == "O"})
    orders = {name: [*map(str, x.cat.categories)] for name, x in frame.select_dtypes("category").items()}
    return replace(frame_source(frame, declared.overruled(reading)), orders=orders)
