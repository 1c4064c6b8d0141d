"""A file as blocks of whole UTF-8 lines, small enough to parse without freezing the window."""

import io
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from .errors import FileError, quote
from .limits import MAX_COLUMNS, check_size

BLOCK_BYTES = 1 << 22
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_SIGNATURES = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"GIF8": "a picture",
    b"\x1f\x8b": "a compressed archive",
    b"PAR1\x15": "a Parquet file",
    b"SQLite format": "a database",
    b"{\\rtf": "a rich-text document",
}


@dataclass
class Source:
    """`blocks` can be gone through more than once, and yields about `count` of them."""

    blocks: Callable[[], Iterable[bytes]]
    count: int
    encoding: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    doubts_points: bool = False  # A workbook has text such as 1.250, and none that says what the point means.
    path: Path | None = None  # If the blocks are that file's own lines, read as they are needed.

    def finer(self, times: int) -> "Source":
        """With each block cut into about so many."""

        def blocks() -> Iterator[bytes]:
            for block in self.blocks():
                yield from _cut(io.BytesIO(block), BLOCK_BYTES // times) if block else [block]

        return replace(self, blocks=blocks, count=self.count * times)


def not_a_table(what: str) -> FileError:
    return FileError(f"This is {what}, not a table. Save the data as CSV or as an Excel workbook.")


def is_workbook(path: Path) -> bool:
    """Tell a workbook from text by its content, and refuse whatever is neither."""
    if path.is_dir():
        raise FileError("This is a folder, not a table. Choose a file inside it.")
    check_size(path.stat().st_size)
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    for signature, what in OTHER_SIGNATURES.items():
        if start.startswith(signature):
            raise not_a_table(what)
    if start.startswith(WORKBOOK_SIGNATURES):
        return True
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19]", start))
    if b"\0" * 8 in start or (controls > 100 and not start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))):
        raise not_a_table("a binary file")
    return False


def text_source(text: str, encoding: str | None = None) -> Source:
    """Text that is already in memory. Excel for Mac ends its lines with a bare carriage return."""
    data = text.replace("\ufeff", "").encode(errors="replace")  # Files joined end to end have several.
    blocks = list(_cut(io.BytesIO(data if b"\n" in data else data.replace(b"\r", b"\n")), BLOCK_BYTES))
    return Source(lambda: blocks, len(blocks), encoding)


def file_source(path: Path, encoding: str | None) -> Source:
    """A large file is read as it is parsed, which takes half the memory and two thirds of the time."""
    with path.open("rb") as file:
        start = file.read(BLOCK_BYTES)
        if len(start) == BLOCK_BYTES and b"\n" not in start and b"\r" not in start:
            raise FileError(
                f"The first line is over the limit of {BLOCK_BYTES >> 20} MB, or of {MAX_COLUMNS:,} columns. "
                "Save the table with one observation to a line."
            )
        # A pipe can be read only once, and UTF-16 cannot be cut at a newline byte.
        if len(start) < BLOCK_BYTES or not path.is_file() or b"\0" in start or b"\n" not in start:
            data = bytearray(start)
            while piece := file.read(BLOCK_BYTES):
                data += piece
                check_size(len(data))
            return text_source(*_decode(bytes(data), encoding))

    def blocks() -> Iterator[bytes]:
        with path.open("rb") as file:
            for block in _cut(file, BLOCK_BYTES):
                text, found = _decode(block, encoding)
                if found != "utf-8":
                    source.encoding = found
                yield (
                    block
                    if found == "utf-8" and not block.startswith(BOM_UTF8)
                    else text.lstrip("\ufeff").encode(errors="replace")
                )

    source = Source(blocks, path.stat().st_size // BLOCK_BYTES + 1, "utf-8", path=path)
    return source


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
        return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    try:
        return data.decode(encoding), encoding
    except (LookupError, ValueError) as error:
        raise FileError(
            f"The text cannot be read as {quote(encoding)} ({error}). Choose another encoding (--encoding)."
        ) from error


def count_marks(text: bytes, mark: bytes) -> int:
    """As text.count(mark) for one byte, but several times faster and without holding the GIL."""
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(text, dtype=np.uint8) == ord(mark)))


def _cut(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Blocks that end with a line, and not inside a quoted cell."""
    while block := file.read(size):
        parts = [block, file.readline(8 * BLOCK_BYTES)]
        quotes = sum(count_marks(part, b'"') for part in parts if b'"' in part)
        # An inch mark is never closed, so the search for the other quote has to stop somewhere.
        while quotes % 2 and len(parts) < 1000 and (line := file.readline(BLOCK_BYTES)):
            parts.append(line)
            quotes += line.count(b'"')
        yield b"".join(parts)
