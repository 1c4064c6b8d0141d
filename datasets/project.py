"""Project files: a zip of JSON and raw arrays. docs/project-format.md describes them."""

import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

lazy import numpy as np
lazy import pandas as pd
lazy from numpy.typing import NDArray

from .errors import MAX_BYTES, FileError, blaming, check_shape
from .output import Protected, replacing
from .overrides import Reading
from .table import Table, kind_of, labels

FORMAT, VERSION = "newtonscope-project", 3
MANIFEST = "project.json"
_DTYPES = ("<f8", "<i8", "<i4", "|b1", "<M8[us]")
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
    with replacing(path, [source, *protect]) as file, zipfile.ZipFile(file, "w") as archive:
        table = project.table and _write_table(archive, project.table)
        runs = [_write_run(archive, run) for run in project.runs]
        manifest = {"format": FORMAT, "version": VERSION, "table": table, "runs": runs}
        text = json.dumps(manifest | {"spec": project.spec, "view": project.view}, default=np.generic.item)
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)


def _write_run(archive: zipfile.ZipFile, run: dict[str, Any]) -> dict[str, Any]:
    arrays = {key: _write_array(archive, v) for key, v in run.items() if isinstance(v, np.ndarray)}
    return {"values": {key: v for key, v in run.items() if key not in arrays}, "arrays": arrays}


def _write_table(archive: zipfile.ZipFile, table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "path": table.path and str(table.path),
        "reading": asdict(table.reading),
        "detected": asdict(table.detected),
        "sheets": table.sheets,
        "notices": table.notices,
        "faults": table.faults,
        "summary_rows": table.frame.attrs.get("summary_rows", 0),
        "columns": [{"name": name} | _write_column(archive, table.frame[name]) for name in table.summary],
    }


def _write_column(archive: zipfile.ZipFile, column: pd.Series) -> dict[str, Any]:
    if kind_of(column) != "category":
        return _write_array(archive, column.to_numpy())
    cells = column.astype("category").cat
    entry = _write_array(archive, cells.codes.to_numpy(), "<i4")
    entry["levels"] = list(map(str, cells.categories[:_LEVELS]))
    # Very many go in files of their own, since reading one long JSON document cannot be interrupted.
    for start in range(_LEVELS, len(cells.categories), _LEVELS):
        entry.setdefault("more_levels", []).append(name := f"levels/{len(archive.filelist)}")
        more = cells.categories[start : start + _LEVELS].tolist()
        archive.writestr(zipfile.ZipInfo(name), json.dumps(list(map(str, more))))
    return entry


def _write_array(archive: zipfile.ZipFile, array: NDArray[Any], dtype: str | None = None) -> dict[str, Any]:
    """Not compressed: measurements barely shrink, and trying is ten times slower."""
    dtype = dtype or {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1", "M": "<M8[us]"}[array.dtype.kind]
    name = f"arrays/{len(archive.filelist)}"
    archive.writestr(zipfile.ZipInfo(name), array.astype(dtype, copy=False).ravel().view("u1").data)
    return {"file": name, "dtype": dtype, "shape": list(array.shape)}


def load_project(path: str | os.PathLike[str]) -> Project:
    """Open a project. Nothing in the file is ever run."""
    with blaming(Path(path)), Path(path).open("rb") as file:
        try:
            return _Stored(file).project()
        except FileError:
            raise
        except _DAMAGE as error:
            raise FileError(
                "It is damaged, or is not a Newtonscope project. Open a backup, or load the data again."
            ) from error


class _Stored:
    """Each member is handed out once, so that a small file cannot ask for it a million times."""

    def __init__(self, file: BinaryIO) -> None:
        self.archive = zipfile.ZipFile(file)
        self.unread = {member.filename: member for member in self.archive.infolist()}
        # Projects are saved uncompressed, so one that swells greatly was built to exhaust memory.
        unpacked = sum(member.file_size for member in self.unread.values())
        if unpacked > (limit := min(20 * os.fstat(file.fileno()).st_size + 10_000_000, 4 * MAX_BYTES)):
            raise FileError(
                f"It would unpack to {unpacked:,} bytes, over the limit of {limit:,} for a file of its size."
            )

    def project(self) -> Project:
        manifest = json.loads(self.take(MANIFEST))
        _require(manifest["format"] == FORMAT and manifest["version"] >= 1)
        if manifest["version"] > VERSION:
            raise FileError(
                f"It was saved by a newer Newtonscope (format version {manifest['version']}; this one reads "
                f"up to {VERSION}). Upgrade Newtonscope to open it."
            )
        view = manifest.get("view", {})  # Versions 1 and 2 have none.
        _require(isinstance(manifest["spec"], dict) and isinstance(view, dict))
        runs = [
            run["values"] | {key: self.array(entry) for key, entry in run["arrays"].items()}
            for run in manifest["runs"]
        ]
        table = None if manifest["table"] is None else self.table(manifest["table"])
        return Project(table, manifest["spec"], runs, view)

    def table(self, entry: dict[str, Any]) -> Table:
        check_shape(0, len(entry["columns"]))
        columns = {column["name"]: self.column(column, entry["faults"]) for column in entry["columns"]}
        _texts([entry["name"], *columns, *entry["faults"].values()])
        frame = pd.DataFrame(columns, copy=False)
        frame.attrs = {"notices": _texts(entry["notices"]), "summary_rows": int(entry.get("summary_rows", 0))}
        path = None if entry["path"] is None else Path(entry["path"])
        _require("\0" not in str(path) and len(columns) == len(entry["columns"]))
        reading, detected = _reading(entry["reading"]), _reading(entry["detected"])
        return Table(frame, entry["name"], path, reading, detected, tuple(_texts(entry["sheets"])))

    def column(self, entry: dict[str, Any], faults: dict[str, str]) -> Any:
        _require((values := self.array(entry)).ndim == 1)
        if "levels" not in entry:
            return values
        levels = _texts(entry["levels"])
        for name in entry.get("more_levels", ()):
            levels += _texts(json.loads(self.take(name)))
        return labels(values, levels, faults.get(entry["name"]))

    def array(self, entry: dict[str, Any]) -> NDArray[Any]:
        _require(entry["dtype"] in _DTYPES and all(type(n) is int and n >= 0 for n in entry["shape"]))
        return np.frombuffer(self.take(entry["file"]), str(entry["dtype"])).reshape(entry["shape"]).copy()

    def take(self, name: str) -> bytes:
        stored = self.unread.pop(name)
        _require(stored.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))
        with self.archive.open(stored) as member:
            return member.read(stored.file_size + 1)


def _reading(fields: dict[str, Any]) -> Reading:
    _texts([fields[key] for key in ("encoding", "sheet", "stack") if fields.get(key) is not None])
    try:
        return Reading(**fields)
    except FileError as error:
        raise ValueError("not a valid reading") from error


def _texts(values: list[Any]) -> list[str]:
    _require(isinstance(values, list) and all(isinstance(value, str) for value in values))
    return values


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("not a valid project")
