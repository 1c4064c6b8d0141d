"""A file as blocks of whole UTF-8 lines, small enough to parse without freezing the window."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .errors import FileError, quote
from .limits import check_size
from .table import Progress

BLOCK_BYTES = 1 << 21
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


@dataclass(frozen=True)
class Source:
    blocks: list[bytes]
    encoding: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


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
    if b"\0" * 8 in start:
        raise not_a_table("a binary file")
    return False


def read_text(path: Path, encoding: str | None, progress: Progress) -> Source:
    size, done, blocks = path.stat().st_size, 0, []
    with path.open("rb") as file:
        for block in _cut(file):
            blocks.append(block)
            done += len(block)
            check_size(done)
            progress(done / max(size, done))
    # ASCII is UTF-8 already, and decoding it would take longer than parsing it.
    if encoding is None and all(block.isascii() for block in blocks):
        return Source(blocks if b"\n" in b"".join(blocks[:1]) else as_blocks(b"".join(blocks)), "utf-8")
    text, encoding = _decode(b"".join(blocks), encoding)
    return Source(text_blocks(text), encoding)


def _decode(data: bytes, encoding: str | None) -> tuple[str, str | None]:
    from bs4.dammit import UnicodeDammit

    if encoding is None:
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
        return decoded.unicode_markup or "", decoded.original_encoding
    try:
        return data.decode(encoding), encoding
    except (LookupError, ValueError) as error:
        raise FileError(
            f"The text cannot be read as {quote(encoding)} ({error}). Choose another encoding (--encoding)."
        ) from error


def text_blocks(text: str) -> list[bytes]:
    return as_blocks(text.lstrip("\ufeff").encode(errors="replace"))


def as_blocks(data: bytes) -> list[bytes]:
    """Cut UTF-8 text into blocks; lines may end in a bare carriage return, as Excel for Mac saves them."""
    return list(_cut(io.BytesIO(data if b"\n" in data else data.replace(b"\r", b"\n"))))


def _cut(file: BinaryIO) -> Iterator[bytes]:
    """Blocks that end with a line, and not inside a quoted cell."""
    while block := file.read(BLOCK_BYTES):
        parts = [block, file.readline(8 * BLOCK_BYTES)]
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        # An inch mark is never closed, so the search for the other quote has to stop somewhere.
        while quotes % 2 and len(parts) < 1000 and (line := file.readline(BLOCK_BYTES)):
            parts.append(line)
            quotes += line.count(b'"')
        yield b"".join(parts)
