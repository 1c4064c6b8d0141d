"""A fit as text to take away: a command line, or a script in R or Python.

Each function raises InputError if it has nothing to offer. The scripts may read the source file to
check it, so the window asks for them in a job.
"""

from ..errors import InputError
from ..result import Result
from .source import Source

__all__ = ["Source", "command", "python_script", "r_script"]


def command(result: Result, source: Source) -> str:
    raise InputError("There is no command for this model.")


def r_script(result: Result, source: Source) -> str:
    raise InputError("There is no R script for this model.")


def python_script(result: Result, source: Source) -> str:
    raise InputError("There is no Python script for this model.")
