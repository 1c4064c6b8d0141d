"""The lines that give a script its `data`: the columns used, in the rows used."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..formulas import Selection
from ..numerics.arrays import Array
from .languages import Language, Python, R, comment
from .source import Source

EMBEDDED_CELLS = 20_000
MISSING = ("", "NA")
_FIELD = rb'(?:"(?:[^"]|"")*+"|[^",]*+)'
_RECORD = re.compile(_FIELD + rb"(?:," + _FIELD + rb")*+")


class Table:
    """R gets a data frame with the columns under their `variables`, and Python a dict of arrays."""

    def __init__(
        self, source: Source, selection: Selection, variables: Mapping[str, str], exclude: Sequence[int]
    ) -> None:
        self.source, self.variables, self.exclude = source, variables, exclude
        self.selection = selection
        self.values: dict[str, Array] = {}  # Of a category, positions in its levels.
        self.levels: dict[str, tuple[str, ...]] = {}
        for name in variables:
            if self.selection.kind(name) == "O":
                self.levels[name], codes = self.selection.levels(name)
                self.values[name] = codes.astype(float)
            else:
                self.values[name] = self.selection.coded(name)

    def code(self, language: Language) -> list[str]:
        path = self.source.path
        if path and self.source.plain and self._reads_back(path):
            read = self._read_r if isinstance(language, R) else self._read_python
            return read(language.text(path.absolute().as_posix()))
        left_out = len(self.exclude) + self.selection.incomplete
        rows = f", without the {left_out:,} excluded or incomplete" if left_out else ""
        note = f"These are the rows as Newtonscope read them{rows}."
        if len(self.selection.rows) * len(self.values) <= EMBEDDED_CELLS:
            columns = {name: language.numbers(values) for name, values in self.values.items()}
            return [comment(note), self._assembled(language, columns)]
        note += (
            " They are too many to list, and their source is no plain CSV file, so they were copied to this"
            " temporary file. To keep the script, move the file somewhere lasting and change the path."
        )
        copy = language.text(self._copy().as_posix())
        reader = "read.csv" if isinstance(language, R) else "pd.read_csv"
        columns = {name: _pick(language, word) for name, word in self.variables.items()}
        return [comment(note), f"table {language.gets} {reader}({copy})", self._assembled(language, columns)]

    def _assembled(self, language: Language, columns: Mapping[str, str]) -> str:
        """From code for each column's numbers, or for its positions in its levels."""
        in_r = isinstance(language, R)
        plain = "{0}" if in_r else "np.array({0}, float)"
        labelled = "factor({0}, labels = {1})" if in_r else "np.take({1}, {0})"
        return self._data(language, columns, plain, labelled)

    def _data(self, language: Language, columns: Mapping[str, str], plain: str, labelled: str) -> str:
        """The templates are for numbers and for categories, of the column {0} and its levels {1}."""
        parts = {}
        for name, column in columns.items():
            levels = self.levels.get(name, ())
            parts[name] = (labelled if levels else plain).format(column, language.texts(levels))
        if isinstance(language, R):
            return f"data <- {language.named({self.variables[x]: parts[x] for x in parts}, 'list2DF(list')})"
        return f"data = {language.named(parts)}"

    def _copy(self) -> Path:
        columns = pd.DataFrame(self.values).astype(dict.fromkeys(self.levels, int))
        try:
            with tempfile.NamedTemporaryFile(prefix="newtonscope-", suffix=".csv", delete=False) as file:
                columns.rename(columns=self.variables).to_csv(file, index=False)
        except OSError as error:
            raise InputError(
                f"The data could not be copied to the temporary folder: {error.strerror}. Make room there."
            ) from error
        return Path(file.name)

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
        return all(
            np.array_equal(table[name], self.selection.labels(name) if name in self.levels else values)
            for name, values in self.values.items()
        )

    def _read_r(self, path: str) -> list[str]:
        r = R()
        options = f'colClasses = "character", na.strings = {r.texts(MISSING)}, check.names = FALSE'
        columns = {name: _pick(r, name) for name in self.variables}
        lines = [f'table <- read.csv({path}, encoding = "UTF-8",\n  {options})']
        lines.append(self._data(r, columns, "as.numeric({0})", "factor({0}, levels = {1})"))
        if self.exclude:
            lines.append(f"data <- data[-{r.numbers(self.exclude)}, , drop = FALSE]  # Excluded rows.")
        return [*lines, "data <- na.omit(data)"] if self.selection.incomplete else lines

    def _read_python(self, path: str) -> list[str]:
        python = Python()
        types = python.named({name: "str" if name in self.levels else "float" for name in self.values})
        options = f"dtype=types, na_values={python.texts(MISSING)}, keep_default_na=False"
        lines = [f"types = {types}", f"table = pd.read_csv({path},\n    {options})"]
        if self.exclude:
            rows = python.numbers(row - 1 for row in self.exclude)
            lines.append(f"table = table.drop(index={rows})  # Excluded rows, counted from 0.")
        if self.selection.incomplete:
            lines.append("table = table.dropna(subset=list(types))")
        return [*lines, "data = {name: table[name].to_numpy() for name in types}"]


def _pick(language: Language, name: str) -> str:
    return f"table[[{language.text(name)}]]" if isinstance(language, R) else f"table[{language.text(name)}]"


def _is_regular(line: bytes) -> bool:
    """R and pandas part ways over byte order marks, lines of blanks and stray quotes."""
    record = line.rstrip(b"\r\n")
    if record.startswith(b"\xef\xbb\xbf") or record.isspace() or b"\0" in record:
        return False
    return b'"' not in record or bool(_RECORD.fullmatch(record))
