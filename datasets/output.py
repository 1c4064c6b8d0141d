"""Write files so that a failure never costs the user what was there before."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from .errors import FileError

if TYPE_CHECKING:
    import pandas as pd

Protected = Iterable[str | os.PathLike[str] | None]


def write_file(path: str | os.PathLike[str], data: bytes, protect: Protected = ()) -> None:
    """Write all of `data` or nothing, and never over a file in `protect`."""
    with replacing(path, protect) as file:
        file.write(data)


def write_csv(path: str | os.PathLike[str], frame: pd.DataFrame, protect: Protected = ()) -> None:
    """Write a frame at full precision, with no text that a spreadsheet would run as a formula."""
    safe = frame.rename(columns=_defuse)
    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":
            safe.isetitem(i, frame.iloc[:, i].astype(object).map(_defuse).to_numpy())
    with replacing(path, protect) as file:
        safe.to_csv(file, index=False, lineterminator="\r\n")


def _defuse(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


@contextmanager
def replacing(path: str | os.PathLike[str], protect: Protected = ()) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on the disk."""
    try:
        target = Path(os.path.realpath(path))
        if Path(path).exists():
            if any(kept and Path(kept).exists() and Path(path).samefile(kept) for kept in protect):
                raise FileError(f"Writing {path} would overwrite the input file. Choose another name.")
            if not target.is_file():
                raise FileError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
            if not os.access(target, os.W_OK):
                raise FileError(f"Cannot write {path}: it is read-only. Choose another name.")
        draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # There may be no old file, or no modes on this disk.
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed; choose another place."
        ) from error
