"""Loads nested JSON into relational tables: SQLite, Parquet, Delta Lake, or Arrow in memory.

`load` makes or updates the tables, and `export` gives the documents back. `query` and `tables` need no database. The
options are the flags of the `denest` command, as keywords: `--dry-run` is `dry_run=True`, and `denest load --help`
lists them all.
"""

from denest._commands import export, inspect, load, query, rebuild, restore, schema, tables, verify
from denest._diff import ComparedLoads, Diff, TableDiff, diff
from denest._errors import (
    Choice,
    DatabaseError,
    Error,
    FileError,
    InputError,
    LockedError,
    Place,
    Question,
    UnfinishedError,
    UsageError,
)
from denest._native import Table, __version__
from denest._progress import Progress
from denest._reports import (
    ColumnDescription,
    Finding,
    Inspection,
    Join,
    PathStatistics,
    Report,
    Schema,
    TableCount,
    TableDescription,
    Tables,
    Verdict,
)

__all__ = [
    "Choice",
    "ColumnDescription",
    "ComparedLoads",
    "DatabaseError",
    "Diff",
    "Error",
    "FileError",
    "Finding",
    "InputError",
    "Inspection",
    "Join",
    "LockedError",
    "PathStatistics",
    "Place",
    "Progress",
    "Question",
    "Report",
    "Schema",
    "Table",
    "TableCount",
    "TableDescription",
    "TableDiff",
    "Tables",
    "UnfinishedError",
    "UsageError",
    "Verdict",
    "__version__",
    "diff",
    "export",
    "inspect",
    "load",
    "query",
    "rebuild",
    "restore",
    "schema",
    "tables",
    "verify",
]
