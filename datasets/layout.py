"""Find the table among the titles, comments, units and notes of a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .errors import FileError, name_lines, quote
from .limits import check_shape
from .numerals import find_decimal
from .records import Record, split_records
from .separator import usual_width, without_comments

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°²³^$€£].*|-+|=+|<\w+>"
    r"|[kcdmµμunpMG]?(?:m|g|s|l|L|M|mol|V|A|W|J|N|Pa|Hz|K|bar|eV)[23]?"
    r"|(?i:units?|counts?|n|sec|min|h|hrs?|d|yrs?|(?:second|minute|hour|day|week|month|year|degree)s"
    r"|deg ?[cf]?"
    r"|c|f|pp[mb]|rpm|[cd]p[ms]|a\.?u\.?|od|rfu|iu|lbs?|in|ft|mph|psi|mmhg|kcal|usd|eur|gbp|percent)"
)
_IMPORT_ID = re.compile(r"\{ ?.ImportId.*\}")


@dataclass(frozen=True)
class Shape:
    """What the rows of data look like: how many cells, and which of them hold numbers or dates."""

    width: int
    value_columns: list[int]

    def is_data(self, record: Record) -> bool:
        return (
            len(record.cells) >= self.width
            and record.count("value", self.value_columns) > 0
            and record.count("word", self.value_columns) == 0
        )

    def is_note(self, record: Record, follows_gap: bool) -> bool:
        """Whether a line below the data is prose, and not a row with a gap or a stray cell."""
        if self.is_data(record) or (record.roles[0] == "value" and record.roles.count("value") > 1):
            return False
        if record.is_comment and self.value_columns:
            return True
        values, words = (record.count(role, self.value_columns) for role in ("value", "word"))
        is_ragged = len(record.cells) != self.width or record.filled < min(2, self.width)
        is_sentence = record.roles[0] == "word" and " " in record.cells[0]
        if follows_gap and record.roles[0] == "word" and (is_ragged or (is_sentence and words)):
            return True
        if is_ragged and words:
            return values <= words and (values == 0 or record.roles[0] == "word")
        has_heading = ": " in record.cells[0] and bool(self.value_columns)
        return values == 0 and (words > 1 or has_heading or (is_ragged and is_sentence))


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None  # None if no cell in the first lines settles it.
    shape: Shape
    names: list[str]  # Blank where the header gives none.
    header_line: int  # 0 if there is no header.
    first_line: int
    sample: list[Record]  # The first rows of data.
    notices: list[str]


def find_layout(lines: Sequence[str], separator: str, header_row: int | None) -> Layout:
    """The layout, from the first lines of a file."""
    everything = list(split_records(lines, separator))
    records = [record for record in everything if record.filled]
    rows = without_comments([record for record in records if record.line > (header_row or 0)])
    if not rows:
        raise _no_rows(header_row)
    survey = _survey_heading(rows)
    if survey and header_row is None:
        header_row = survey.pop(0).line
        rows = [row for row in rows if row.line > header_row]
    rows = [row for row in rows if row not in survey]
    shape = _find_shape(rows)
    if header_row is None:
        header = _find_header(records, rows, shape, separator)
    else:
        header = _given_header(records, header_row, separator)

    if header is None:
        first = next((row for row in rows if len(row.cells) >= shape.width or shape.is_data(row)), rows[0])
        start, names = first.line, []
    else:
        start, names = header.last_line + 1, header.cells
    body = [row for row in rows if row.line >= start]
    if not body:
        raise _no_rows(header_row)

    notices = []
    if above := [record.line for record in records if record.line < (header.line if header else start)]:
        notices.append(f"Skipped {name_lines(above)} above the table: {quote(lines[above[0] - 1])}.")
    if survey:
        start = survey[-1].last_line + 1
        skipped = name_lines([row.line for row in survey])
        notices.append(f"Skipped {skipped}, where a survey's export describes its questions.")
    if header is None:
        notices.append("There is no header, so the columns are named V1, V2 and so on.")
    else:
        while len(body) > 1 and _is_units(body[0], body[1:], shape) and len(notices) < 4:
            units = body.pop(0)
            start = units.last_line + 1
            notices.append(f"Skipped line {units.line} as a row of units: {quote(lines[units.line - 1])}.")
        if _has_row_names(header, body, shape):
            names = ["", *names]
    width = max(shape.width, len(names))
    check_shape(0, width)
    return Layout(
        separator,
        find_decimal(row.cells[i] for row in body for i in shape.value_columns[:50] if i < len(row.cells)),
        Shape(width, shape.value_columns),
        [" ".join(name.split()) for name in names] + [""] * (width - len(names)),
        header.line if header else 0,
        start,
        body,
        notices,
    )


def _no_rows(header_row: int | None) -> FileError:
    if header_row:
        return FileError(f"There are no rows of data below line {header_row}. Check --header-row.")
    return FileError("There is a header but no rows of data. Check that the file was saved in full.")


def _survey_heading(rows: Sequence[Record]) -> list[Record]:
    """Qualtrics heads its columns with three rows: names, the questions, and identifiers in JSON."""
    coded = [i for i, row in enumerate(rows[:12]) if all(map(_IMPORT_ID.fullmatch, filter(None, row.cells)))]
    if len(coded) != 1:
        return []
    if coded[0] == len(rows) - 1:
        raise _no_rows(None)
    return list(rows[max(coded[0] - 2, 0) : coded[0] + 1])


def _as_header(record: Record, separator: str) -> Record:
    """Without the mark of a comment, as in "# x y"; but in "#,x,y" the mark is a name."""
    is_name = separator not in " \t" and len(record.cells[0]) == 1
    return record.uncommented() if record.is_comment and not is_name else record


def _given_header(records: Sequence[Record], line: int, separator: str) -> Record | None:
    if line == 0:
        return None
    for record in records:
        if record.line == line:
            return _as_header(record, separator)
    raise FileError(f"Line {line} is blank, so it cannot be the header. Check --header-row.")


def _find_shape(rows: Sequence[Record]) -> Shape:
    width = usual_width(rows)
    check_shape(0, width)
    full = [row.roles for row in rows if len(row.cells) == width]
    # The first rows may be titles and names; but in a table this short, every row has a say.
    columns = zip(*(full[len(full) // 4 :] if len(full) > 3 else full[-1:]), strict=True)
    return Shape(
        width, [i for i, roles in enumerate(columns) if roles.count("value") >= max(roles.count("word"), 1)]
    )


def _find_header(
    records: Sequence[Record], rows: Sequence[Record], shape: Shape, separator: str
) -> Record | None:
    if not shape.value_columns:
        widest = max(row.filled for row in rows)
        return next((row for row in rows if row.filled >= min(widest, max(widest - 1, 2))), None)
    data = [row for row in rows if shape.is_data(row)]
    first = data[0].line if data else rows[-1].line + 1
    header = None
    for before, row in zip([rows[0], *rows], rows, strict=False):
        if not _could_be_header(row, data, shape):
            continue
        if row.line < first:
            if header is None or _is_title(header, row, rows, shape):
                header = row
        elif _ends_preamble(before, row, header, data, shape):
            header = row
    if header is not None:
        return header
    if data and data[0] is rows[0] and _is_numbered_header(data, shape):
        return data[0]
    above = [record for record in records if record.line < first]
    for record in reversed(above):
        named = _as_header(record, separator)
        if record.is_comment and len(named.cells) == shape.width:
            return named if set(named.roles) == {"word"} else None
    if above and not above[-1].is_comment and above[-1].last_line + 1 == first:
        _refuse_mismatch(above[-1], data, separator)
    return None


def _could_be_header(row: Record, data: Sequence[Record], shape: Shape) -> bool:
    used = max((record.filled for record in data), default=shape.width)
    length = max(i for i, cell in enumerate(row.cells, 1) if cell)
    if len(row.cells) < min(used, shape.width - 1) or row.filled < max(used / 2, min(used - 1, 2)):
        return False
    if row.filled == 1 and used > 1 and (length == 1 and (len(row.cells) > 1 or " " in row.cells[0])):
        return False
    if length > shape.width and row.roles.count("word") < length:
        return False
    return row.count("word", shape.value_columns) > 0 or set(row.roles) == {"word"}


def _is_title(upper: Record, lower: Record, rows: Sequence[Record], shape: Shape) -> bool:
    """Of two lines that could each be the header, whether the lower one is."""
    below = [row for row in rows if row.line > lower.line]
    if lower.count("value", shape.value_columns) > upper.count("value", shape.value_columns):
        return False
    if _repeats_a_label(lower, below, shape):
        return False
    fits = [len(record.cells) == shape.width for record in (upper, lower)]
    names = [record.roles.count("word") for record in (upper, lower)]
    if len(upper.cells) > shape.width and fits[1]:
        return True
    if (
        _repeats_a_name(upper)
        and not _repeats_a_name(lower)
        and names[1] >= names[0]
        and not _all_units(lower)
    ):
        return True  # The upper one names groups of columns.
    if names[0] != names[1]:
        return names[1] > names[0] and not (_all_units(lower) and names[0] >= shape.width - 1 and fits[0])
    if _all_units(lower) and lower.line == upper.last_line + 1:
        return False
    words = [len(" ".join(record.cells).split()) for record in (upper, lower)]
    return lower.line > upper.last_line + 1 or words[0] > words[1] or upper.cells[0].endswith(":")


def _ends_preamble(
    before: Record, row: Record, header: Record | None, data: Sequence[Record], shape: Shape
) -> bool:
    """Whether the rows so far were settings, such as "Temperature,25", and the table only starts here."""
    earlier = [record for record in data if record.line < row.line]
    is_set_apart = row.line > before.last_line + 1 or all(record.filled < row.filled for record in earlier)
    return (
        (is_set_apart or (header is None and len(earlier) < 4))
        and row.roles.count("word") >= max(shape.width - 1, 2)
        and "value" not in row.roles
        and 2 * len(earlier) < len(data)
        and all(record.roles[0] == "word" for record in earlier)
        and not _repeats_a_label(row, data, shape)
        and (header is None or header.cells != row.cells)
    )


def _is_numbered_header(data: Sequence[Record], shape: Shape) -> bool:
    """Whether the first row alone counts up in ones, as "country,2019,2020" and pandas' ",0,1" do."""

    def counts_up(record: Record) -> bool:
        cells = [record.cells[i] for i in shape.value_columns if record.cells[i]]
        if len(cells) < 2 or not all(re.fullmatch("[0-9]{1,4}", cell) for cell in cells):
            return False
        return all(int(b) - int(a) == 1 for a, b in pairwise(cells))

    first = data[0]
    labelled = first.roles[0] != "value" and not _repeats_a_label(first, data[1:], shape)
    years = all(re.fullmatch(r"(19|20)\d\d", first.cells[i]) for i in shape.value_columns)
    return (
        counts_up(first) and labelled and (years or not first.cells[0]) and not any(map(counts_up, data[1:]))
    )


def _refuse_mismatch(names: Record, data: Sequence[Record], separator: str) -> None:
    """Names that do not fit the rows often mean that a decimal comma was also the separator."""
    if data and separator != " " and names.filled > 1 and set(names.roles) == {"word"}:
        raise FileError(
            f"Line {names.line} has {names.filled} names, but line {data[0].line} has "
            f"{len(data[0].cells)} cells: "
            f"{quote(separator.join(data[0].cells))}. Quote any cell that contains the separator, "
            "or use --header-row 0 if that line is only a title."
        )


def _repeats_a_label(row: Record, others: Sequence[Record], shape: Shape) -> bool:
    labels = [i for i, role in enumerate(row.roles) if role == "word" and i not in shape.value_columns]
    return any(
        other.cells[i : i + 1] == [row.cells[i]] for other in others for i in labels if shape.is_data(other)
    )


def _repeats_a_name(row: Record) -> bool:
    return len(set(row.cells) - {""}) < row.filled


def _all_units(row: Record) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row.cells if cell)


def _is_units(row: Record, below: Sequence[Record], shape: Shape) -> bool:
    words = row.count("word", shape.value_columns)
    if row.count("value", shape.value_columns) or _repeats_a_label(row, below, shape):
        return False
    is_rule = all(re.fullmatch("[-=+:]+", cell) for cell in row.cells if cell)
    return is_rule or words > 1 or (words == 1 and any(_UNIT.fullmatch(cell) for cell in row.cells))


def _has_row_names(header: Record, body: Sequence[Record], shape: Shape) -> bool:
    """R's write.table gives no name to the first column. A separator at the end of each row looks alike."""
    rows = [row for row in body if len(row.cells) == shape.width]
    return (
        len(header.cells) == shape.width - 1
        and any(row.cells[-1] for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
    )
