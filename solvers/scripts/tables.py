"""The lines that give a script its `data`: the columns used, in the rows used."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..formulas import Selection
from .code import Code

EMBEDDED_CELLS = 20_000
MISSING = ("", "NA")
_FIELD = rb'(?:"(?:[^"]|"")*+"|[^",]*+)'
_RECORD = re.compile(_FIELD + rb"(?:," + _FIELD + rb")*+")


@dataclass(frozen=True, eq=False)
class Source:
    """Where the table of a fit comes from. A typed function has no table, and takes `Source()`."""

    frame: pd.DataFrame | None = None
    arguments: tuple[str, ...] = ()  # Those that name the table on the command line; none for a paste.
    path: Path | None = None  # A script reads it, if a check finds it a plain CSV of the frame.


class Data:
    """R gets a data frame with the columns under their `variables`, and Python a dict of arrays."""

    def __init__(self, selection: Selection, variables: Mapping[str, str], exclude: Sequence[int]) -> None:
        self.selection, self.variables, self.exclude = selection, variables, exclude
        labelled = {name: selection.levels(name) for name in selection.columns if selection.kind(name) == "O"}
        self.levels = {name: levels for name, (levels, _) in labelled.items()}
        # Of a category, positions in its levels.
        self.values = {x: labelled[x][1] if x in labelled else selection.coded(x) for x in selection.columns}

    def write(self, code: Code, path: Path | None) -> None:
        if path and self._reads_back(path):
            self._read(code, path)
            columns = {name: _pick(code, name) for name in self.values}
            plain = code.either("as.numeric({0})", "{0}.to_numpy()")
            labelled = code.either("factor({0}, levels = {1})", plain)
        else:
            columns = self._listed(code)
            plain = code.either("{0}", "np.array({0}, float)")
            labelled = code.either("factor({0}, labels = {1})", "np.take({1}, {0})")
        parts = {}
        for name, column in columns.items():
            levels = self.levels.get(name, ())
            key = code.either(self.variables[name], name)
            parts[key] = (labelled if levels else plain).format(column, code.texts(levels))
        code.assign("data", code.either(f"list2DF({code.named(parts, 'list')})", code.named(parts)))
        code.lines.append("")

    def _listed(self, code: Code) -> dict[str, str]:
        """Code for each column's numbers, or for its positions in its levels."""
        left_out = len(self.exclude) + self.selection.incomplete
        rows = f", without the {left_out:,} excluded or incomplete" if left_out else ""
        note = f"These are the rows as Newtonscope read them{rows}."
        if len(self.selection.rows) * len(self.values) <= EMBEDDED_CELLS:
            code.note(note)
            return {name: code.numbers(values) for name, values in self.values.items()}
        code.note(
            f"{note} They are too many to list, and their source is no plain CSV file, so they were copied to"
            " this temporary file. To keep the script, move the file somewhere lasting and change the path."
        )
        try:
            with tempfile.NamedTemporaryFile(prefix="newtonscope-", suffix=".csv", delete=False) as file:
                pd.DataFrame(self.values).rename(columns=self.variables).to_csv(file, index=False)
        except OSError as error:
            raise InputError(
                f"The data could not be copied to the temporary folder: {error.strerror}. Make room there."
            ) from error
        code.assign(
            "table", f"{code.either('read.csv', 'pd.read_csv')}({code.text(Path(file.name).as_posix())})"
        )
        return {name: _pick(code, self.variables[name]) for name in self.values}

    def _read(self, code: Code, path: Path) -> None:
        """Defines `table`, with the rows used."""
        file, missing = code.text(path.absolute().as_posix()), code.texts(MISSING)
        if code.in_r:
            options = f'colClasses = "character", na.strings = {missing}, check.names = FALSE'
            code.assign("table", f'read.csv({file}, encoding = "UTF-8",\n  {options})')
        else:
            code.assign("types", code.named({x: "str" if x in self.levels else "float" for x in self.values}))
            code.assign(
                "table", f"pd.read_csv({file},\n    dtype=types, na_values={missing}, keep_default_na=False)"
            )
        if self.exclude:
            code.assign("excluded", code.numbers(self.exclude, array=True))
            code.assign(
                "table", code.either("table[-excluded, , drop = FALSE]", "table.drop(index=excluded - 1)")
            )
        if self.selection.incomplete:
            used = f"table[{code.texts(self.values)}]"
            code.assign("table", code.either(f"na.omit({used})", f"{used}.dropna()"))

    def _reads_back(self, path: Path) -> bool:
        """Whether the file, as it is now, gives these very values to both languages' readers."""
        if path.suffix.lower() != ".csv" or any(name != name.strip() for name in self.values):
            return False
        try:
            with path.open("rb") as file:
                if not all(map(_is_regular, file)):
                    return False
            types = {name: str if name in self.levels else float for name in self.values}
            table = pd.read_csv(path, dtype=types, na_values=MISSING, keep_default_na=False, low_memory=False)
            header = pd.read_csv(path, header=None, nrows=1, dtype=str, keep_default_na=False).iloc[0]
            if not table.index.equals(pd.RangeIndex(len(table))) or not set(types) <= set(header):
                return False
            table = table[list(types)].drop(index=[row - 1 for row in self.exclude]).dropna()
        except OSError, ValueError, KeyError:
            return False
        fitted = self.values | {name: self.selection.labels(name) for name in self.levels}
        return all(np.array_equal(table[name], values) for name, values in fitted.items())


def _pick(code: Code, name: str) -> str:
    return code.either(f"table[[{code.text(name)}]]", f"table[{code.text(name)}]")


def _is_regular(line: bytes) -> bool:
    """R and pandas part ways over byte order marks, lines of blanks and stray quotes."""
    record = line.rstrip(b"\r\n")
    if record.startswith(b"\xef\xbb\xbf") or record.isspace() or b"\0" in record:
        return False
    return b'"' not in record or bool(_RECORD.fullmatch(record))
