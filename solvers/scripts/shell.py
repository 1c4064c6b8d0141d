"""The command line that repeats a fit."""

import re
import shlex
import sys

from ..core.errors import InputError
from ..models import model_named
from ..result import Result
from .tables import Source


def command(result: Result, source: Source) -> str:
    """The user's own run, whatever its verdict, quoted for a POSIX shell or for PowerShell."""
    spec = result.run.spec
    needs_data = model_named(spec.model).needs_data
    if needs_data and not source.arguments:
        raise InputError("A command needs a file to read, and this table has none. Save the project first.")
    words = ["newtonscope", "fit", *(source.arguments if needs_data else ()), *spec.arguments()]
    return " ".join(map(_powershell if sys.platform == "win32" else shlex.quote, words))


def _powershell(word: str) -> str:
    """Double quotes where they are safe, since the Command Prompt reads those too."""
    if re.fullmatch(r"[\w-]+", word):
        return word
    if word.isprintable() and not re.search(r'["“”„$`%!]|\\$', word):
        return f'"{word}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
