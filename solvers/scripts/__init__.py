"""A fit as text to take away: a command line, or a script in R or Python.

Each function raises InputError if it has nothing to offer. Writing a script may read the source file and
repeat the fit, so the window asks for one in a job.
"""

from ..result import Result
from .recipes import write
from .shell import command
from .tables import Source

__all__ = ["Source", "command", "python_script", "r_script"]


def r_script(result: Result, source: Source) -> str:
    return write(result, source, in_r=True)


def python_script(result: Result, source: Source) -> str:
    return write(result, source, in_r=False)
