"""Notes under the table, which have to go before the rows are parsed."""

from collections.abc import Iterable, Iterator

from .layout import Layout
from .records import split_records

_TAIL_BYTES = 1 << 16


def without_footer(blocks: Iterable[bytes], layout: Layout, notes: list[str]) -> Iterator[bytes]:
    """The blocks without the notes and blank lines at the end of the file. Those notes go in `notes`."""
    last = b""
    for block in blocks:
        if last and len(block) > _TAIL_BYTES:
            yield last
            last = b""
        last += block
    start = last.rfind(b"\n", 0, -_TAIL_BYTES) + 1
    lines = last[start:].splitlines(keepends=True)
    notes.clear()
    while lines and lines[-1].count(b'"') % 2 == 0:
        text = lines[-1].decode(errors="replace").strip("\x1a")  # DOS ended its files with this mark.
        record = next(split_records([text], layout.separator), None)
        if record and record.filled:
            follows_gap = len(lines) > 2 and not lines[-2].strip(b" ,;\t\r\n")
            if not layout.shape.is_note(record, follows_gap):
                break
            notes.insert(0, text)
        lines.pop()
    yield last[: start + sum(map(len, lines))]
