"""The results. Their fields are those of the command's `--format json`, and they print as the command does."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypeVar, get_args

from denest._native import Table, clean

R = TypeVar("R", bound="Result")


def log_notes(notes: list[str]) -> list[str]:
    """They are warnings, since one may say that documents were skipped or count twice."""
    for note in notes:
        logging.getLogger("denest").warning("%s", clean(note))
    return notes


def build(kind: Any, value: Any) -> Any:
    """Makes a dataclass, or a list of them, of parsed JSON. Anything else stays as it is."""
    if isinstance(value, list) and get_args(kind):
        return [build(get_args(kind)[0], element) for element in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{each.name: build(each.type, value[each.name]) for each in fields(kind) if each.name in value})
    return value


@dataclass(frozen=True, repr=False)
class Result:
    text: str

    @classmethod
    def from_json(cls: type[R], text: str) -> R:
        """From what the native module returns. Its notes are logged."""
        values = json.loads(text)
        log_notes([*(f"renamed {name}" for name in values.get("renamed", [])), *values.get("notes", [])])
        result: R = build(cls, values)
        return result

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class TableCount:
    """A table and all its rows. It hangs under `parent` in the tree; `parents` is filled if it has several."""

    name: str
    parent: str | None
    rows: int
    parents: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Report(Result):
    """What a load or a rebuild did. The counts are of documents, and `load` is its number in the log."""

    load: int
    dry_run: bool
    added: int
    updated: int
    unchanged: int
    removed: int
    skipped: int
    superseded: int
    outdated: int
    held_elsewhere: int
    gone: int
    tables: list[TableCount]
    schema_changes: list[str]
    changed_fields: list[str]
    changed_field_count: int
    compared_documents: int
    added_documents: list[str]
    removed_documents: list[str]
    notes: list[str]
    note_codes: list[str]
    example_query: str | None


@dataclass(frozen=True)
class PastLoad:
    """An entry of the log. `at` is when it ran, and `as_of` the time that its data is of. Counts are of documents."""

    load: int
    at: str
    as_of: str
    command: str
    tables: list[str]
    sources: list[str]
    added: int
    updated: int
    unchanged: int
    removed: int
    skipped: int
    superseded: int
    schema_changes: list[str]
    snapshot: dict[str, Any] | None = None


@dataclass(frozen=True)
class ConvertedTable:
    """A file, sheet or table of the output. A `table` that is too large for the format has one for each part."""

    table: str
    name: str
    rows: int


@dataclass(frozen=True, repr=False)
class Conversion(Result):
    """What `convert` wrote. `renamed` and `notes` have the substitutes for what the format could not take."""

    tables: list[ConvertedTable]
    renamed: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Finding:
    """Something that is not as it was stored, in a table or at a place in an input."""

    place: str
    problem: str


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """What `verify` found. It is true if all is well. `findings` has the first thousand."""

    documents: int
    rows: int
    input_documents: int
    finding_count: int
    findings: list[Finding]

    def __bool__(self) -> bool:
        return self.finding_count == 0


@dataclass(frozen=True)
class PathStatistics:
    """What the documents have at one path. `present` and `filled` are shares, and `example` is the start of JSON."""

    table: str
    path: str
    types: dict[str, int]
    documents: int
    present: float
    filled: float
    example: str | None


@dataclass(frozen=True, repr=False)
class Inspection(Result):
    """What some inputs hold, and the tables that a load would make of them."""

    documents: int
    paths: list[PathStatistics]
    likely_keys: list[str]
    record_paths: list[str]
    tables: list[TableCount]
    notes: list[str]
    note_codes: list[str]


@dataclass(frozen=True)
class ColumnDescription:
    """A column, and the field that it holds. `filled` and `examples` come with `profiles=True`."""

    name: str
    type: str
    key: str | None
    path: str | None
    filled: int | None = None
    examples: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Join:
    """How a table joins one of its parents."""

    parent: str
    is_many: bool
    on: str
    clause: str


@dataclass(frozen=True)
class TableDescription:
    """A stored table, and where in the documents its rows are."""

    name: str
    root: str
    role: str
    rows: int
    parent: str | None
    paths: list[str]
    more_paths: str
    joins: list[Join]
    join_to_root: str | None
    columns: list[ColumnDescription]


@dataclass(frozen=True, repr=False)
class Schema(Result):
    """The stored tables: each root table, followed by its descendants."""

    tables: list[TableDescription]


class Tables(dict[str, Table]):
    """Tables by name, each root table before its descendants. `notes` has what a load's report would note."""

    def __init__(self, tables: Iterable[Table], notes: list[str]) -> None:
        super().__init__((table.name, table) for table in tables)
        self.notes = notes

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.values()), *(f"note: {note}" for note in self.notes)]) or "no tables"
