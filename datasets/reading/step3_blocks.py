"""A table is a block: a run of lines with one shape. What lies outside it is a preamble, a footer or a block.

A block grows from a run of lines whose cells have the same roles. It crosses blank lines, comments and odd
rows, and ends where a new heading begins or no more rows follow. The file is split with each separator in
turn, and the one that gives the best block wins.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, pairwise, takewhile, zip_longest
from statistics import mode

from ..errors import FileError, check_shape, name_lines, quote
from ..overrides import Reading
from .headers import Header, HeaderFinder
from .step2_lines import GAP, KEY, ONE_COLUMN, VALUE, WORD, Line, Shape, Span, Text, split_line, with_tabs

# How much each separator's reading counts. Cells seldom hold the first three, and often hold the others.
_SEPARATORS = {"\t": 1.5, ";": 1.5, "|": 1.5, ",": 1.0, " ": 0.9, ONE_COLUMN: 0.8}
_HEADED = 1.6  # How much more a reading counts if a header agrees with it.
_EVEN = 0.9  # A list of settings has fewer even rows than this.
_COUNTED = 8  # So many rows that rise in even steps are no chance.
_MOST_BLOCKS = 100
_MOST_LOOKS = 25  # Each halves the lines among which a block's end may lie.
Records = Sequence[tuple[int, str]]  # The text of the sampled lines, each after its number.


@dataclass(frozen=True)
class Block:
    """`sample` holds those of its rows that were looked at."""

    shape: Shape
    header: Header
    lines: range
    sample: list[Line]

    @cached_property
    def evenness(self) -> float:
        """The share of the rows that have the block's width, and no word where a value belongs."""
        even = sum(self.shape.is_wide_as(row) and not self.shape.count(row)[1] for row in self.sample)
        return even / max(len(self.sample), 1)

    @property
    def is_table(self) -> bool:
        """As against a stray line, or a list of settings: names, each with a number or else a word."""
        shape, is_headed = self.shape, bool(self.header.line)
        signs = (self.evenness < _EVEN, len(shape.values) == 1, not is_headed)
        is_list = shape.typical.roles[0] == KEY or sum(signs) >= 2
        starts_with_name = 2 * sum(row.roles[0] in (WORD, KEY) for row in self.sample) > len(self.sample)
        return not (is_list and starts_with_name) and (len(self.lines) > 1 or is_headed)

    @property
    def size(self) -> int:
        """In rows, doubled for a header, and again for a second column of numbers."""
        return len(self.lines) * (2 if self.header.line else 1) * (2 if len(self.shape.values) > 1 else 1)


@dataclass(frozen=True)
class Layout:
    """`block` is the one that is read. Aligned text has `spans`, by which its lines are given tabs."""

    separator: str
    spans: Sequence[Span]
    block: Block
    blocks: list[Block]
    looked_at: list[Line]

    @property
    def typed_separator(self) -> str:
        return " " if self.spans else self.separator

    @cached_property
    def names(self) -> list[str]:
        """One for each column; blank where the header gives none."""
        names = [" ".join(name.split()) for name in self.block.header.names]
        return names + [""] * (self.block.shape.width - len(names))

    @property
    def is_likely(self) -> bool:
        """Any text at all is one column of labels, or has a line with a number in it."""
        block = self.block
        if self.separator == ONE_COLUMN and (not block.shape.values or _is_counted(block.sample)):
            return False
        return len(block.lines) > 1 or block.header.line > 0

    @property
    def score(self) -> float:
        block, shape = self.block, self.block.shape
        rows = [row for row in block.sample if shape.is_wide_as(row)]
        cells = sum(len(row.filled) for row in rows)
        numeric = sum(row.roles.count(VALUE) for row in rows) / max(cells, 1)
        # Any line of text would do as the name of a single column, so only comments may stand above it.
        opens = all(line.is_void for line in self.looked_at if line.number < block.header.line)
        is_headed = block.header.line and (self.separator != ONE_COLUMN or opens)
        size = len(block.lines) * (0.1 + block.evenness) * (_HEADED if is_headed else 1)
        return size * (0.5 + numeric) * _SEPARATORS.get(self.typed_separator, 1)

    @property
    def notices(self) -> list[str]:
        header, lines, notices = self.block.header, self.block.lines, []
        tables = [f"{i}, lines {b.lines.start} to {b.lines.stop - 1}" for i, b in enumerate(self.blocks, 1)]
        if len(tables) > 1:
            notices.append(
                f"Read lines {lines.start} to {lines.stop - 1}. The file has {len(tables)} blocks of numbers "
                f"({'; '.join(tables[:5])}{'; ...' * (len(tables) > 5)}); --block chooses another."
            )
        filled = [line for line in self.looked_at if line.used]
        above = [line for line in filled if line.number < (header.line or lines.start)]
        between = [line for line in filled if 0 < header.line < line.number < lines.start]
        below = [line for line in filled if line.number >= lines.stop]
        places = ("above the table", "under the header, as units or notes", "below the table")
        for where, skipped in zip(places, (above, between, below), strict=True):
            if skipped:
                first, last = skipped[0].number, skipped[-1].last
                which = name_lines([first]) if first == last else f"lines {first} to {last}"
                notices.append(f"Skipped {which} {where}: {quote(skipped[0].text)}.")
        return notices + header.notices


def find_layout(text: Text, reading: Reading) -> Layout:
    """The table's place in the text, from a sample of its lines that takes in both ends of the block."""
    near = reading.line_numbers
    if (line := max(near, default=0)) > text.count:
        raise FileError(f"There is no line {line:,}: the last is {text.count:,}. Check the lines given.")
    for _ in range(_MOST_LOOKS):
        layouts = _candidates(list(text.records(text.sample(near))), reading)
        if not (layout := max(layouts, key=lambda layout: (layout.is_likely, layout.score), default=None)):
            below = f" below line {reading.header_row}" if reading.header_row else ""
            raise FileError(f"There are no rows of data{below}. Check that the file was saved in full.")
        if reading.block is not None:
            if reading.block > (count := len(layout.blocks)):
                raise FileError(f"There is no block {reading.block}: the file has {count}. Check --block.")
            layout = replace(layout, block=_overruled(layout.blocks[reading.block - 1], layout, reading))
        seen = [number for line in layout.looked_at for number in (line.number, line.last)]
        start, stop = layout.block.lines.start, layout.block.lines.stop
        before = max((number for number in seen if number < start), default=0)
        after = min((number for number in seen if number >= stop), default=text.count + 1)
        if (before, after) == (start - 1, stop):
            break
        near += [(before + start) // 2, (stop + after) // 2]
    assert layout
    check_shape(len(layout.block.lines), len(layout.names))
    return layout


def _candidates(records: Records, reading: Reading) -> Iterator[Layout]:
    marks = "".join(text for _, text in records).replace("\t", "\t ") + ONE_COLUMN
    for separator in reading.separator or [mark for mark in _SEPARATORS if mark in marks]:
        if (layout := _layout(records, separator, (), reading)) is None:
            continue
        if reading.separator or separator == ONE_COLUMN or not _is_needless(layout):
            yield layout
        for spans in _alignments(layout.block) if separator == " " else ():
            aligned = _layout([(i, with_tabs(text, spans)) for i, text in records], "\t", spans, reading)
            if aligned and aligned.block.shape.values and aligned.block.evenness >= layout.block.evenness:
                yield aligned


def _alignments(block: Block) -> Iterator[list[Span]]:
    """Where the columns may lie in padded text that blanks alone do not split, as with gaps or "New York"."""
    rows, text = block.sample, "\n".join(row.text for row in block.sample)
    is_split = block.header.line and len({len(row.cells) for row in rows}) == 1
    if is_split or re.search('["\t]', text) or not re.search("(?m)^ |  ", text):
        return
    for roles, _ in Counter(row.roles for row in rows).most_common(3):
        overlaid = map(max, zip_longest(*(row.text for row in rows if row.roles == roles), fillvalue=" "))
        spans = [match.span() for match in re.finditer("[^ ]+", "".join(overlaid))]
        if len(spans) >= max(2, len(block.shape.values)):
            yield spans


def _is_counted(rows: Sequence[Line]) -> bool:
    """Whether "1,37", "2,740" and so on are a count and a reading, and no numbers with decimal commas."""
    pairs = [re.fullmatch(r"(\d{1,9}),(\d+)", row.text.strip()) for row in rows[:_COUNTED]]
    steps = {int(b[1]) - int(a[1]) if a and b else 0 for a, b in pairwise(pairs)}
    is_even = len(pairs) == _COUNTED and len(steps) == 1 and steps != {0}
    return is_even and len({pair[2] for pair in pairs if pair}) > 2


def _is_needless(layout: Layout) -> bool:
    """Whether the separator splits nothing, or what tabs split, or labels such as "Group 2"."""
    block, shape = layout.block, layout.block.shape
    if layout.separator != " " or shape.width == 1:
        return shape.width == 1
    rows = [row.text for row in block.sample if shape.fits(row)]
    has_tabs = len({row.count("\t") for row in rows}) == 1 and rows[0].count("\t") >= shape.width - 1
    is_under_one_name = not block.header.line and layout.looked_at[0].used == 1 and block.lines.start == 2
    return has_tabs or (shape.values == (1,) and shape.width == 2 and is_under_one_name)


def _layout(records: Records, separator: str, spans: Sequence[Span], reading: Reading) -> Layout | None:
    lines = [split_line(number, text, separator) for number, text in records]
    blocks = _find_blocks(lines, separator)
    labels = _block_of_labels(lines, separator)
    is_numeric = any(block.is_table and (block.header.line or len(block.lines) > 9) for block in blocks)
    longest = max((len(block.lines) for block in blocks), default=0)
    if labels and not is_numeric and 2 * longest < len(labels.lines):
        blocks = [labels]
    start = reading.first_line or (reading.header_row or 0) + 1
    blocks_below = [block for block in blocks if block.lines.stop > start]
    if not blocks_below:
        return None
    if reading.first_line or reading.header_row:
        chosen = blocks_below[0]
    elif reading.last_line:
        chosen = next((block for block in blocks if reading.last_line in block.lines), None) or blocks[0]
    else:
        chosen = max(blocks, key=lambda block: (block.is_table, block.size))
    tables = [block for block in blocks if block is chosen or block.is_table]
    layout = Layout(separator, spans, chosen, tables, lines)
    layout = replace(layout, block=_overruled(chosen, layout, reading))
    return layout if layout.block.sample else None


def _overruled(block: Block, layout: Layout, reading: Reading) -> Block:
    """The block with the header and the ends that the user chose."""
    header, first, lines = block.header, block.lines.start, layout.looked_at
    if reading.header_row == 0:
        header, first = Header(), header.line or first
    elif reading.header_row and reading.header_row != header.line:
        given = next((line for line in lines if line.number == reading.header_row and line.used), None)
        if given is None:
            raise FileError(f"Line {reading.header_row} is blank, so it is no header. Check --header-row.")
        rows = [row for row in block.sample if row.number > given.number and block.shape.fits(row)]
        below = [line for line in lines if rows and given.number < line.number < rows[0].number]
        finder = HeaderFinder(block.shape, layout.separator, rows or block.sample)
        header, first = finder.given(given, below)
    first, last = reading.first_line or first, reading.last_line or block.lines.stop - 1
    if header.line >= first:
        if reading.header_row:
            raise FileError(f"The header, line {header.line}, must be above the first line of data, {first}.")
        header = Header()
    return _block(block.shape, header, range(first, last + 1), lines)


def _block(shape: Shape, header: Header, span: range, lines: Sequence[Line]) -> Block:
    sample = [line for line in lines if line.number in span and not line.is_void]
    return Block(replace(shape, width=max(shape.width, len(header.names))), header, span, sample)


def _find_blocks(lines: Sequence[Line], separator: str) -> list[Block]:
    """Longer runs claim their lines first. One that starts with a word may be settings, and counts less."""
    filled = [i for i, line in enumerate(lines) if not line.is_void]
    runs = [list(run) for roles, run in groupby(filled, lambda i: lines[i].roles) if VALUE in roles]

    def weight(run: list[int]) -> tuple[int, int]:
        roles = lines[run[0]].roles
        length = lines[run[-1]].number - lines[run[0]].number + 1 if len(run) > 2 else len(run)
        return length * (10 if roles.lstrip(GAP)[0] == VALUE and len(run) > 2 else 1), roles.count(VALUE)

    blocks: list[Block] = []
    for run in sorted(runs, key=weight, reverse=True):
        seed = lines[run[0]]
        claimed = [(block.header.line or block.lines.start, block.lines.stop) for block in blocks]
        if len(blocks) < _MOST_BLOCKS and not any(start <= seed.number < stop for start, stop in claimed):
            floor = max((stop for _, stop in claimed if stop <= seed.number), default=0)
            ceiling = min((start for start, _ in claimed if start > seed.number), default=lines[-1].last + 1)
            free = [line for line in lines if floor <= line.number < ceiling]
            blocks.append(_grow(free, run[0] - sum(line.number < floor for line in lines), separator))
    return sorted((block for block in blocks if block.sample), key=lambda block: block.lines.start)


def _shape_round(lines: Sequence[Line], seed: int) -> Shape:
    """Where the seed has a gap, the other lines of its width in its paragraph say what the column holds."""
    typical = lines[seed]
    sides = (takewhile(lambda line: VALUE in line.roles, side) for side in (lines[seed::-1], lines[seed:]))
    alike = (line.roles for line in chain(*sides) if len(line.cells) == len(typical.cells))
    leads = (roles.count(VALUE) > roles.count(WORD) for roles in zip(*alike, strict=True))
    roles = zip(typical.roles, leads, strict=True)
    values = tuple(i for i, (role, lead) in enumerate(roles) if role == VALUE or (role == GAP and lead))
    return Shape(len(typical.cells), max(typical.used, values[-1] + 1), values, typical)


def _grow(lines: Sequence[Line], seed: int, separator: str) -> Block:
    shape = _shape_round(lines, seed)
    fitting = [i for i, line in enumerate(lines) if i == seed or shape.fits(line)]
    finder = HeaderFinder(shape, separator, [lines[i] for i in fitting if i >= seed][:50])
    top = bottom = fitting.index(seed)
    while top > 0 and not _parts(lines, fitting[top - 1], fitting[top], finder):
        top -= 1
    while bottom + 1 < len(fitting) and not _parts(lines, fitting[bottom], fitting[bottom + 1], finder):
        bottom += 1
    last = fitting[bottom]
    for i in range(last + 1, len(lines)):
        if shape.admits(lines[i]) and lines[i].number == lines[i - 1].last + 1:
            last = i
        elif not lines[i].is_comment:
            break
    finder = replace(finder, rows=[lines[i] for i in fitting[top : bottom + 1][:50]])
    header, first = finder.find(lines[: fitting[top]])
    return _block(shape, header, range(first, lines[last].last + 1), lines)


def _parts(lines: Sequence[Line], upper: int, lower: int, finder: HeaderFinder) -> bool:
    """Whether a new block begins between two rows: after a heading that is set apart, or other lines."""
    shape, between = finder.shape, lines[upper + 1 : lower]
    if not between or between[0].number != lines[upper].last + 1:
        return False  # Unseen lines may end in half a quoted cell.
    others = [line for line in between if not line.is_void]
    if len(others) == 1 and any(line.text == others[0].text for line in lines[:upper]):
        return False  # The header again.
    foreign = sum(not shape.admits(line) for line in others)
    is_top = not (upper and shape.fits(lines[upper - 1]))
    is_over_names = is_top and not lines[upper].cells[0]  # As ",2019,2020" is over "Age,Men,Women".
    if all(line.used for line in between) and foreign < 2 and not is_over_names:
        return False
    labels = {row.cells[0] for row in finder.rows} - {""}

    def is_heading(line: Line) -> bool:
        values, words = shape.count(line)
        return bool(words) and not values and line.roles[0] != VALUE and line.cells[0] not in labels

    is_headed = any(map(is_heading, others)) or any(map(finder.is_numbered, [*others, lines[lower]]))
    return foreign > 2 or is_headed


def _block_of_labels(lines: Sequence[Line], separator: str) -> Block | None:
    """A table without a column of numbers: most of the file's lines, all of one width."""
    if not (filled := [line for line in lines if not line.is_void]):
        return None
    width = mode(len(line.cells) for line in filled)
    rows = [line for line in filled if len(line.cells) == width]
    header = next((row for row in rows if len(row.filled) >= min(2, width)), rows[0])
    is_even = len(rows) >= len(filled) * (1 if separator == " " else 0.6)
    if not is_even or header is rows[-1] or 2 * sum(VALUE in row.roles for row in rows) > len(rows):
        return None
    span = range(header.last + 1, rows[-1].last + 1)
    return _block(Shape(width, width, (), rows[-1]), Header(header.number, header.cells), span, lines)
