"""Write files so that a failure never costs the user what was there before."""

import glob
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

lazy import pandas as pd

from .errors import FileError

Protected = Iterable[str | os.PathLike[str] | None]
FORMULA = re.compile(r"\s*(?!-?[\d.]+(e[-+]?\d+)?\Z)[=+@-]")  # A negative number is none.
CHUNK_CELLS = 10_000
DESCRIPTORS = Path("/proc/self/fd")


def write_file(path: str | os.PathLike[str], data: bytes, protect: Protected = ()) -> None:
    """Write all of `data` or nothing, and never over a file in `protect`."""
    with replacing(path, protect) as file:
        file.write(data)


def delimited(frame: pd.DataFrame, separator: str = ",") -> str:
    """A frame as CSV at full precision, with no text that a spreadsheet would run as a formula."""
    safe = frame.rename(columns=_defuse)
    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":
            safe.isetitem(i, frame.iloc[:, i].astype(object).map(_defuse).to_numpy())
    # Each chunk holds Python's lock while it is formatted, and the window waits that long.
    chunk = max(CHUNK_CELLS // max(frame.shape[1], 1), 1)
    return safe.to_csv(sep=separator, index=False, lineterminator="\r\n", chunksize=chunk)


def _defuse(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def check_output(path: str | os.PathLike[str], protect: Protected = ()) -> None:
    """The guard that every output passes. It refuses a file in `protect`, under whatever name or link."""
    with _reporting(path):
        if not (target := Path(path)).exists():
            return
        if any(kept and os.access(kept, os.F_OK) and target.samefile(kept) for kept in protect):
            raise FileError(f"Writing {path} would overwrite the input file. Choose another name.")
        if not target.is_file():
            raise FileError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
        if not os.access(target, os.W_OK):
            raise FileError(f"Cannot write {path}: it is read-only. Choose another name.")


@contextmanager
def replacing(path: str | os.PathLike[str], protect: Protected = ()) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on the disk."""
    check_output(path, protect)
    with _reporting(path):
        target = Path(os.path.realpath(path))
        prefix = f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}"  # Short, yet its own.
        for abandoned in target.parent.glob(f"{glob.escape(prefix)}.*.part"):
            with suppress(OSError):
                abandoned.unlink()
        draft = target.with_name(f"{prefix}.{os.urandom(4).hex()}.part")
        try:
            with _drafting(draft) as file:
                with suppress(OSError, AttributeError):  # There may be no old file, or no modes here.
                    os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _drafting(draft: Path) -> Iterator[BinaryIO]:
    """On Linux the draft has no name until it is whole, so that a killed process leaves nothing behind."""
    nameless = None
    if sys.platform == "linux" and DESCRIPTORS.is_dir():
        with suppress(OSError):  # Not every file system can.
            nameless = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    with draft.open("xb") if nameless is None else os.fdopen(nameless, "wb") as file:
        yield file
        if nameless is not None:  # Only when given some `src_dir_fd` does Python follow the link.
            os.link(DESCRIPTORS / str(nameless), draft, src_dir_fd=nameless)


@contextmanager
def _reporting(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed; choose another place."
        ) from error
