"""The one error that users see, and how their text is quoted in it."""

from collections.abc import Sequence


class FileError(ValueError):
    """A file cannot be read or written; the message says why, where, and what to do."""


class BadLine(FileError):
    """A fault in one line, which whoever knows where the block began can renumber."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Line {line} {problem}")
        self.line, self.problem = line, problem


def quote(text: str) -> str:
    """A cell or a line, short enough for a sentence."""
    text = " ".join(text[:200].split())
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def name_lines(lines: Sequence[int]) -> str:
    """ "line 4", "lines 4, 9" or "lines 4, 9, 12, 20, 31 and 7 more"."""
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:5]))}{more}"
