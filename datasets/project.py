"""Project files: a zip of JSON and raw arrays. docs/project-format.md describes them."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd
lazy from numpy.typing import NDArray
lazy from pandas import Categorical, Index

from .errors import MAX_BYTES, FileError, check_shape
from .output import Protected, replacing
from .overrides import Reading
from .table import Table, labels

FORMAT, VERSION = "newtonscope-project", 3
MANIFEST = "project.json"
_DTYPES = ("<f8", "<i8", "<i4", "|b1", "<M8[us]")
_PIECE = 1 << 22
_LEVELS = 20_000  # In one file.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


@dataclass(frozen=True, eq=False)
class Project:
    """A spec and its pinned runs are JSON, except that a run's top-level values may be numpy arrays."""

    table: Table | None
    spec: dict[str, Any]
    runs: list[dict[str, Any]] = field(default_factory=list)
    view: dict[str, Any] = field(default_factory=dict)  # How the fit is shown, such as a figure's settings.


def save_project(path: str | os.PathLike[str], project: Project, protect: Protected = ()) -> None:
    """Save atomically, and never over the file that the table came from."""
    source = project.table.path if project.table else None
    # Arrays are stored as they are: measurements barely compress, and trying is ten times slower.
    with replacing(path, [source, *protect]) as file, zipfile.ZipFile(file, "w") as archive:
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "table": _write_table(archive, project.table) if project.table else None,
            "spec": project.spec,
            "view": project.view,
            "runs": [
                {
                    "values": {key: v for key, v in run.items() if not isinstance(v, np.ndarray)},
                    "arrays": {
                        key: _write_array(archive, v) for key, v in run.items() if isinstance(v, np.ndarray)
                    },
                }
                for run in project.runs
            ],
        }
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1, default=np.generic.item))


def load_project(path: str | os.PathLike[str]) -> Project:
    """Open a project. Nothing in the file is ever run."""
    name = Path(path).name
    try:
        file = Path(path).open("rb")  # noqa: SIM115 (a missing file must not be reported as damage)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check its name and folder.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            _check_unpacked_size(archive, os.fstat(file.fileno()).st_size)
            return _read_project(archive)
    except FileError as error:
        raise FileError(f"{name}: {error}") from error
    except MemoryError as error:
        raise FileError(f"{name} is over the limit of this computer's memory.") from error
    except _DAMAGE as error:
        raise FileError(
            f"{name} is damaged, or is not a Newtonscope project. Open a backup, or load the data again."
        ) from error


def _check_unpacked_size(archive: zipfile.ZipFile, size: int) -> None:
    """Projects are saved uncompressed, so one that swells greatly was built to exhaust memory."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limit = min(20 * size + 10_000_000, 4 * MAX_BYTES)
    if unpacked > limit:
        raise FileError(
            f"It would unpack to {unpacked:,} bytes, over the limit of {limit:,} for a file of its size."
        )
    _require(all(m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in archive.infolist()))


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("not a valid project")


def _read_project(archive: zipfile.ZipFile) -> Project:
    arrays = _Arrays(archive)
    manifest = arrays.read_json(MANIFEST)
    _require(manifest["format"] == FORMAT and manifest["version"] >= 1)
    if manifest["version"] > VERSION:
        raise FileError(
            f"It was saved by a newer Newtonscope (format version {manifest['version']}; this one reads "
            f"up to {VERSION}). Upgrade Newtonscope to open it."
        )
    view = manifest.get("view", {})  # Versions 1 and 2 have none.
    _require(isinstance(manifest["spec"], dict) and isinstance(view, dict))
    runs = [
        run["values"] | {key: arrays.read(entry) for key, entry in run["arrays"].items()}
        for run in manifest["runs"]
    ]
    table = None if manifest["table"] is None else _read_table(arrays, manifest["table"])
    return Project(table, manifest["spec"], runs, view)


def _write_array(archive: zipfile.ZipFile, array: NDArray[Any], dtype: str | None = None) -> dict[str, Any]:
    dtype = dtype or {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1", "M": "<M8[us]"}[array.dtype.kind]
    name = f"arrays/{len(archive.filelist)}"
    with archive.open(zipfile.ZipInfo(name), "w", force_zip64=array.size > 1 << 27) as member:
        member.write(array.astype(dtype, copy=False).ravel().view("u1").data)
    return {"file": name, "dtype": dtype, "shape": list(array.shape)}


class _Arrays:
    """Hands out each stored array once, so that a small file cannot ask for it a million times."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.unread = {member.filename: member for member in archive.infolist()}

    def read_json(self, name: str) -> Any:
        stored = self.unread.pop(name)
        with self.archive.open(stored) as member:
            return json.loads(member.read(stored.file_size + 1))

    def read(self, entry: dict[str, Any]) -> NDArray[Any]:
        stored = self.unread.pop(entry["file"])
        _require(entry["dtype"] in _DTYPES and all(type(n) is int for n in entry["shape"]))
        _require(math.prod(entry["shape"]) * np.dtype(entry["dtype"]).itemsize == stored.file_size)
        raw = np.empty(stored.file_size, dtype="u1")
        with self.archive.open(stored) as member:
            for start in range(0, raw.size, _PIECE):
                piece = np.frombuffer(member.read(_PIECE), dtype="u1")
                _require(piece.size == min(_PIECE, raw.size - start))
                raw[start : start + _PIECE] = piece
        return np.reshape(raw.view(np.dtype(str(entry["dtype"]))), tuple(entry["shape"]))


def _write_table(archive: zipfile.ZipFile, table: Table) -> dict[str, Any]:
    columns = []
    for name, summary in table.summary.items():
        column = table.frame[name]
        if summary.kind == "category":
            cells = column.astype("category").cat
            stored = _write_array(archive, cells.codes.to_numpy(), "<i4")
            stored |= _write_levels(archive, cells.categories)
        else:
            stored = _write_array(archive, column.to_numpy())
        columns.append({"name": name} | stored)
    return {
        "name": table.name,
        "path": table.path and str(table.path),
        "reading": asdict(table.reading),
        "detected": asdict(table.detected),
        "sheets": table.sheets,
        "notices": table.notices,
        "faults": table.faults,
        "summary_rows": table.frame.attrs.get("summary_rows", 0),
        "columns": columns,
    }


def _write_levels(archive: zipfile.ZipFile, levels: Index[Any]) -> dict[str, Any]:
    """Very many go in files of their own, since reading one long JSON document cannot be interrupted."""
    starts = range(0, max(len(levels), 1), _LEVELS)
    first, *rest = ([str(level) for level in levels[at : at + _LEVELS].tolist()] for at in starts)
    names = []
    for more in rest:
        names.append(f"levels/{len(archive.filelist)}")
        archive.writestr(zipfile.ZipInfo(names[-1]), json.dumps(more))
    return {"levels": first} | ({"more_levels": names} if names else {})


def _read_labels(
    arrays: _Arrays, column: dict[str, Any], codes: NDArray[Any], fault: str | None
) -> Categorical:
    parts = chain([column["levels"]], map(arrays.read_json, column.get("more_levels", ())))
    return labels(codes, [level for part in parts for level in _texts(part)], fault)


def _read_table(arrays: _Arrays, entry: dict[str, Any]) -> Table:
    check_shape(0, len(entry["columns"]))
    columns: dict[str, Any] = {}
    for column in entry["columns"]:
        values = arrays.read(column)
        _require(values.ndim == 1 and column["name"] not in columns)
        fault = entry["faults"].get(column["name"])
        columns[column["name"]] = (
            _read_labels(arrays, column, values, fault) if "levels" in column else values
        )
    _texts([entry["name"], *columns, *entry["faults"].values()])
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = {"notices": _texts(entry["notices"]), "summary_rows": int(entry.get("summary_rows", 0))}
    path = None if entry["path"] is None else Path(entry["path"])
    _require("\0" not in str(path))
    reading, detected = (_read_reading(entry[key]) for key in ("reading", "detected"))
    return Table(frame, entry["name"], path, reading, detected, tuple(_texts(entry["sheets"])))


def _read_reading(fields: dict[str, Any]) -> Reading:
    _texts([fields[key] for key in ("encoding", "sheet", "stack") if fields.get(key) is not None])
    _require(fields["header_row"] is None or type(fields["header_row"]) is int)
    try:
        return Reading(**fields)
    except FileError as error:
        raise ValueError("not a valid reading") from error


def _texts(values: list[Any]) -> list[str]:
    _require(isinstance(values, list) and all(isinstance(value, str) for value in values))
    return values
