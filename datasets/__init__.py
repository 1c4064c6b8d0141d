"""Tables in, projects in and out, and the bundled examples. pandas loads only when a table does."""

from .errors import FileError
from .examples import EXAMPLES, Example
from .output import check_output, delimited, write_file
from .overrides import DATE_ORDERS, DECIMALS, KINDS, SEPARATORS, Reading, add_reading_flags
from .project import Project, load_project, save_project
from .reading import Preview, load_table, parse_table, preview, read_table
from .replicates import replicates, stack
from .table import ColumnSummary, Table

__all__ = [
    "DATE_ORDERS",
    "DECIMALS",
    "EXAMPLES",
    "KINDS",
    "SEPARATORS",
    "ColumnSummary",
    "Example",
    "FileError",
    "Preview",
    "Project",
    "Reading",
    "Table",
    "add_reading_flags",
    "check_output",
    "delimited",
    "load_project",
    "load_table",
    "parse_table",
    "preview",
    "read_table",
    "replicates",
    "save_project",
    "stack",
    "write_file",
]
