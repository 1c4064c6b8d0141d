"""The header of a block is the line of names above it. Units, rules, settings and prose are not names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..errors import quote
from .cells import is_date, to_number
from .step2_lines import KEY, ONE_COLUMN, VALUE, WORD, Line, Shape, roles_of, split

_SYMBOL = (
    r"(?:[kcdmµμunpfMGT]?(?:m|g|s|l|L|M|mol|V|A|W|J|N|Pa|Hz|K|bar|eV|S|Ω|[Oo]hms?|rad|sec|Da)|°[CF]?|[%$€£#1]"
    r"|(?i:units?|counts?|min|h|hrs?|d|yrs?|(?:second|minute|hour|day|week|month|year|degree|volt|amp|meter)s"
    r"|second|volt|deg ?[cf]?|c|f|pp[mb]|rpm|[cd]p[ms]|m?a\.?u\.?|od|rfu|iu|lbs?|in|ft|mph|psi|mmhg|kcal|dbm?"
    r"|arb\.? units?|usd|eur|gbp|percent))(?:\^?-\d|\^?[23]|[²³])?"
)
_UNIT = re.compile(rf"[(\[<].*[)\]>]|-+|{_SYMBOL}(?:[ /*·.]{_SYMBOL})*")
_RULE = re.compile(r"[\s,;|#%]*[-=+:*_~][-=+:*_~\s,;|#%]*")
_MARK = re.compile(r"^ *(?:#+(?! of )|//)\s*")
_COUNTER = re.compile(r"\d+$")
_MOST_LINES = 8  # In a header, with its units and the like.


@dataclass(frozen=True)
class Header:
    """`line` is 0 if there is none."""

    line: int = 0
    names: list[str] = field(default_factory=list)
    problem: str | None = None  # Why the names cannot be matched with the columns.

    @property
    def notices(self) -> list[str]:
        if not self.line:
            return ["There is no header, so the columns are named V1, V2 and so on."]
        roles = roles_of(self.names)
        could_be_a_row = set(roles[1:]) == {VALUE} and max(map(_kind, self.names[1:])) < 2  # "Well,1,2"
        if VALUE not in roles or (WORD in roles and not could_be_a_row):
            return []
        return [f"The numbers on line {self.line} are read as names; --header-row 0 makes them data."]


@dataclass(frozen=True)
class HeaderFinder:
    """`rows` are the first that fit the shape."""

    shape: Shape
    separator: str
    rows: Sequence[Line]

    def find(self, above: Sequence[Line]) -> tuple[Header, int]:
        """The header among the lines above the rows, and the first line of data."""
        odd = list(self._odd_rows(above))[::-1]
        above = above[: len(above) - len(odd)]
        lead = [*odd, self.rows[0]]
        stack = self._stack(above)
        is_named = stack and stack[0].last + 1 == lead[0].number and len(stack[0].filled) >= self.shape.used
        for line in [] if is_named else lead:
            if self.is_numbered(line):
                return Header(line.number, self._names(line) or line.cells), line.last + 1
        # In two columns, "Gain,25" is as like a row as it is like the settings above it.
        is_setting = self.shape.used <= 2 and any(map(self._could_be_a_setting, lead))
        if stack and not (is_setting and self._ends_settings(stack[-1], above)):
            return self._under(self._choose(stack, above), [*above, *odd])
        opens_file = len(odd) == 1 and KEY not in odd[0].roles and not any(line.used for line in above)
        is_titled = opens_file and self.shape.used > 2 and not self.shape.starts_like(odd[0])  # "time,5,1,20"
        if is_titled or (odd and set(odd[0].roles) == {WORD} and self._names(odd[0])):
            return Header(odd[0].number, self._names(odd[0]) or odd[0].cells), odd[0].last + 1
        first = next(line for line in lead if self.shape.starts_like(line) and self.shape.count(line)[0])
        return Header(problem=self._mismatch(above)), first.number

    def given(self, line: Line, below: Sequence[Line]) -> tuple[Header, int]:
        """The header on the line that the user chose. `below` are the lines from there to the rows."""
        header, first = self._under(line, below)
        return replace(header, names=header.names or split(_MARK.sub("", line.text), self.separator)), first

    def _odd_rows(self, above: Sequence[Line]) -> Iterator[Line]:
        """Upwards, the lines that are rows but for a gap or a stray cell."""
        for line in reversed(above):
            values, words = self.shape.count(line) if line.used else (0, 0)
            has_only_gaps = not (values or words or self._is_names(line))
            if not (self.shape.admits(line) and (values or has_only_gaps or self._shares_a_label(line))):
                return
            yield line

    def is_numbered(self, line: Line) -> bool:
        """Whether the numbers in a line are names, such as years, wavelengths or the columns of a plate."""
        cells, below = self._values(line), [row for row in self.rows if row.number > line.number][:10]
        steps, is_wide = _steps(cells), self.shape.used - 1 <= line.used <= self.shape.width
        if not below or not steps or not all(steps) or not is_wide or self._shares_a_label(line):
            return False
        rows, is_sorted = [self._values(row) for row in below], min(steps) > 0 or max(steps) < 0
        columns = [
            [row.cells[i] for row in below] for i in self.shape.values if line.roles[i : i + 1] == VALUE
        ]
        apart = [_kind(cell) > max(map(_kind, rest)) for cell, rest in zip(cells, columns, strict=True)]
        if all(apart) and line.roles[0] == WORD and (len(rows) > 2 or _kind(cells[0]) > 1):
            return True
        corner = not line.cells[0] and all(row.cells[0] for row in below)
        if corner or self.shape.count(line)[1]:
            has_gap = corner and 0 in self.shape.values and not all(map(_kind, cells))  # ",4.5,48.2".
            is_likely = len(cells) > 2 or line.number == 1 or (len(cells) == line.used - 1 and not has_gap)
            return is_sorted and is_likely and line.roles[0] != KEY
        if is_sorted and self._is_stranger(line):
            return True
        if not _is_even(steps) or 2 * sum(_is_even(_steps(r)) and len(r) > 2 for r in rows) >= len(rows):
            return False
        if line.roles[0] == WORD:
            return sum(apart) > 1 or len(cells) > 3
        is_counted = len(cells) > 2 or cells == ["0", "1"]  # As pandas names columns that have no names.
        return (len(cells) > 4 and len(rows) > 2) or (all(apart) and is_counted and self.separator != " ")

    def _values(self, line: Line) -> list[str]:
        return [line.cells[i] for i in self.shape.values if line.roles[i : i + 1] == VALUE]

    def _shares_a_label(self, line: Line) -> bool:
        """Whether a row has one of its labels, but for the digits: S1 and S2."""
        labels = [i for i, role in enumerate(line.roles) if role == WORD and i not in self.shape.values]
        others = [row.cells for row in self.rows if row is not line]
        pairs = ((line.cells[i], cell) for i in labels for cells in others for cell in cells[i : i + 1])
        return any(_COUNTER.sub("1", a) == _COUNTER.sub("1", b) for a, b in pairs)

    def _could_be_a_setting(self, line: Line) -> bool:
        return line.roles[0] == WORD and not self._shares_a_label(line)

    def _is_stranger(self, line: Line) -> bool:
        """Whether it starts with a label of its own, where those of the rows recur: "Well" over A1 and A2."""
        labels = Counter(_COUNTER.sub("1", row.cells[0]) for row in self.rows if row is not line)
        recur = len(self.rows) > 4 and min(labels.values()) > 1 and 0 not in self.shape.values
        return recur and line.roles[0] == WORD and _COUNTER.sub("1", line.cells[0]) not in labels

    def _names(self, line: Line) -> list[str]:
        """A name for each column, if the line has them. They may be parted otherwise than the cells are."""
        shape, text = self.shape, _MARK.sub("", line.text)
        cells = split(text, self.separator) if text != line.text else line.cells
        if line.cells[:1] == ["#"] and self.separator != " " and len(line.cells) == shape.width:
            return line.cells
        if len(cells) == shape.width + 1 and (cells[0].endswith(":") or not re.search(r"\w|^$", cells[0])):
            return cells[1:]  # After "Data:", or after another mark of a comment.
        ways = [cells, [_MARK.sub("", cell) for cell in re.split(r"\s*\t\s*|\s{2,}", text.strip())]]
        is_spaced = self.separator == "\t" and len(cells) == 1 and shape.used > 2
        if self.separator != ONE_COLUMN and (self.separator == " " or text != line.text or is_spaced):
            ways += [re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", text), split(text, ",")]
        for way in ways:
            if len(way) in (shape.width, shape.used):
                return way
        if len(cells) == shape.used - 1 and any(cells[:1]) and self._has_row_names():
            return ["", *cells]
        return cells if len(cells) > shape.used and self.separator != " " and text == line.text else []

    def _has_row_names(self) -> bool:
        """R gives no name to a first column of row names: words, quoted numbers, or 1, 2, 3."""
        first = [row.cells[0] for row in self.rows]
        counts = self.separator != "," and first[:10] == [str(i + 1) for i in range(len(first[:10]))]
        quoted = all(row.text.startswith('"') and row.text.count('"') < 2 * row.used for row in self.rows)
        return len(set(first)) == len(first) and (counts or quoted or 0 not in self.shape.values)

    def _is_names(self, line: Line) -> bool:
        names = self._names(line)[: self.shape.used + 1]
        roles, filled = roles_of(names), [name for name in names if name]
        words = roles.count(WORD) + roles.count(KEY)
        if words <= roles.count(VALUE) or _RULE.fullmatch(line.text) or (roles[0] == KEY and WORD in roles):
            return False
        if KEY + VALUE in roles:  # "Gain: 25".
            return False
        is_prose = KEY in roles[1:-1] or re.fullmatch(r"[a-z]{4,}[.:]|.* .* .*[.:]", filled[-1])
        if is_prose and self.separator in (" ", ONE_COLUMN):
            return False
        columns = max(len(row.filled) for row in self.rows)
        return len(filled) >= max(min(2, columns - (not names[0])), columns / 4)

    def _units(self, line: Line) -> float:
        """The share of a line's cells that are units."""
        cells = [cell for cell in (self._names(line) or line.cells)[: self.shape.used] if cell]
        return sum(bool(_UNIT.fullmatch(cell)) for cell in cells) / max(len(cells), 1)

    def _stack(self, above: Sequence[Line]) -> list[Line]:
        """The lines that could be names, from the rows upwards to the first that could not."""
        stack: list[Line] = []
        passed = False  # A comment that is no header.
        for line in reversed(above):
            settled = any(self._units(names) < (0.5 if "/" in names.text else 1) for names in stack)
            if line.used == 2 < self.shape.used <= len(line.cells) and self._ends_settings(line, above):
                break  # A setting, which a spreadsheet has padded to the table's width.
            if stack and line.is_comment and self.shape.used == 1:
                break  # Any comment would do as one name, and "counts" is a name as well as a unit.
            if not re.search(r"\w", line.text):
                if settled:
                    break
            elif self._is_names(line) and not (line.is_comment and (passed or settled)):
                if settled and (self.separator == " " or len(line.cells) == 1 or stack[-1].is_comment):
                    break  # A title has as many words as there are columns too often.
                stack.append(line)
            elif stack and not settled and line.last + 1 == stack[-1].number and self._heads_units(line):
                stack.append(line)
            elif line.is_comment and not settled:
                passed = True
            elif settled or not self._is_aside(line):
                break
        return stack[:_MOST_LINES]

    def _heads_units(self, line: Line) -> bool:
        """Over a line of units, names may be numbers: "time,1,2"."""
        could_be_title = self.separator == " " and WORD in line.roles[1:]
        return line.roles[0] == WORD and line.used == self.shape.used and not could_be_title

    def _is_aside(self, line: Line) -> bool:
        """Whether a line could stand between a header and its rows: a marker, or units for some columns."""
        is_short = line.used == 1 and len(line.cells[0].split()) <= 3 and ":" not in line.text
        is_marker = is_short and self.shape.used > 2 and self.separator != " "
        return is_marker or (self._units(line) >= 0.5 and not self.shape.count(line)[0])

    def _ends_settings(self, line: Line, above: Sequence[Line]) -> bool:
        before = (other for other in above if other.last + 1 == line.number and not other.is_comment)
        return any(other.used == line.used > 1 for other in before)

    def _choose(self, stack: Sequence[Line], above: Sequence[Line]) -> Line:
        """The top line, unless a lower one is clearly better. `stack` runs upwards."""

        def merit(line: Line) -> float:
            names = [name for name in self._names(line) if name]
            excess = max(len(names) - self.shape.width, 0)
            is_title = self.separator == "," and ", " in line.text and '"' not in line.text
            return (len(names) + len(set(names)) - roles_of(names).count(VALUE) - 3 * excess) / (
                2 if is_title else 1
            )

        in_settings = len(stack) > 3 or self._ends_settings(stack[-1], above)
        named = [line for line in stack[:-1] if self._units(line) < (1 if in_settings else 0.5)] + [stack[-1]]
        # In two columns of numbers, the lines above the names are settings; but symbols stand over units.
        are_symbols = named[0] is not stack[0] and all(len(name) <= 2 for name in self._names(named[0]))
        are_names = (
            len(set(named[0].filled)) == 2 and len(named[0].text) < 60 and (in_settings or not are_symbols)
        )
        if len(self.shape.values) == self.shape.used == 2 and are_names:
            return named[0]
        return max(reversed(named), key=lambda line: merit(line) * (1.1 if line is stack[-1] else 1))

    def _under(self, line: Line, others: Sequence[Line]) -> tuple[Header, int]:
        """The header on that line. Units and descriptions are skipped, but no row with a stray cell."""
        names = list(self._names(line))
        # A sign that also starts the line above marks comments, as % and ! do for some programs.
        marks = {other.text[:1] for other in others if other.last + 1 == line.number} & set("%!*")
        if names and names[0][:1] in marks:
            names[0] = names[0][1:].strip()
        below = [other for other in others if other.number > line.number]
        end = max((i + 1 for i, other in enumerate(below) if self._describes(other)), default=0)
        # pandas puts the name of the index on a line of its own.
        if names and 0 < end < len(below) and below[end].used == 1 and not self.shape.starts_like(below[end]):
            names[0], end = below[end].cells[0], end + 1
        while end < len(below) and (below[end].is_void or (end and self._is_wordy(below[end]))):
            end += 1
        return Header(line.number, names), (below[end - 1] if end else line).last + 1

    def _is_wordy(self, line: Line) -> bool:
        values, words = self.shape.count(line)
        return words > 1 and not values and not self._shares_a_label(line)

    def _describes(self, line: Line) -> bool:
        if line.is_void or self.shape.count(line)[0] or self._shares_a_label(line):
            return False
        words = {line.cells[i] for i in self.shape.values if line.roles[i : i + 1] in (WORD, KEY)}
        is_unlabelled = self.shape.count(line)[1] > 1 and (0 in self.shape.values or not line.cells[0])
        is_units = self._units(line) >= 0.5 or any(map(_UNIT.fullmatch, words)) or is_unlabelled
        is_marker = not self.shape.is_wide_as(line) and line.roles[0] != VALUE
        return len(words) > 1 or (is_units and bool(words)) or is_marker or bool(_RULE.fullmatch(line.text))

    def _mismatch(self, above: Sequence[Line]) -> str | None:
        """Too few names mean an unnamed column, or a decimal comma that was also the separator."""
        if not above or self.separator == " " or self._ends_settings(line := above[-1], above):
            return None
        if line.used == 1 and not line.is_comment and self._may_be_decimal_commas():
            return (
                f"{quote(self.rows[0].text)} on line {self.rows[0].number} could be one number or two. Give "
                "--separator semicolon for one column with decimal commas, or --header-row 0 for two."
            )
        if line.is_comment or not 1 < line.used < self.shape.used or set(line.roles) != {WORD}:
            return None
        return (
            f"Line {line.number} has {line.used} names, but line {self.rows[0].number} has {self.shape.used} "
            f"cells: {quote(self.rows[0].text)}. Quote any cell that contains the separator. Or give "
            f"--header-row {line.number} if the last columns have no names, "
            "or --header-row 0 if that line is a title."
        )

    def _may_be_decimal_commas(self) -> bool:
        """Two columns of digits, unless the first rises as channels or times do."""
        if not all(re.fullmatch(r"-?\d+,\d+", row.text.strip()) for row in self.rows):
            return False
        return min(_steps([row.cells[0] for row in self.rows]), default=1) <= 0


def _kind(cell: str) -> int:
    """0 for a measurement, 1 for a whole number, 2 for a year and 3 for a date: ever more like a name."""
    return 3 if is_date(cell) else cell.lstrip("-").isdigit() + bool(re.fullmatch(r"(19|20)\d\d", cell))


def _steps(cells: Sequence[str]) -> list[float]:
    return [b - a for a, b in pairwise(to_number(cell.replace(",", "."), ".") for cell in cells)]


def _is_even(steps: Sequence[float]) -> bool:
    """Within the rounding of an instrument's wavelengths."""
    return bool(steps) and all(abs(b - a) < abs(a) / 20 for a, b in pairwise(steps))
