"""`diff`, and its result."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from denest import _native
from denest._inputs import Input
from denest._keywords import takes
from denest._options import DiffOptions
from denest._pages import reading
from denest._progress import Wish, watching
from denest._reports import Result, build, log_notes
from denest._values import Default

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class TableDiff:
    """How many documents of a root table differ."""

    table: str
    added: int
    changed: int
    removed: int


@dataclass(frozen=True)
class ComparedLoads:
    """The two loads after which a root table was compared, with their as-of times. Load 0 is before the first."""

    table: str
    from_load: int
    from_time: str | None
    to_load: int
    to_time: str | None


@dataclass(frozen=True, repr=False)
class Diff(Result):
    """What differs. It is true if anything does.

    Each of the `changes` is a dict with `table`, `key`, `change`, `path`, `old` and `new`.
    """

    tables: list[TableDiff]
    loads: list[ComparedLoads]
    notes: list[str]
    changes: list[Any]

    def __bool__(self) -> bool:
        return bool(self.changes)


@takes(DiffOptions)
def diff(
    first: Input,
    second: Input | None = None,
    /,
    *,
    from_: int | str | date | None = None,
    to: int | str | date | None = None,
    loads: Callable[[str], Any] = json.loads,
    progress: Wish = None,
    default: Default | None = None,
    **options: "Unpack[DiffOptions]",
) -> Diff:
    """What changed between two loads, as `diff(destination, table)`, or between two inputs, as `diff(old, new)`.

    `from_` and `to` are loads, by number, date or time; with neither, it is the latest load that changed anything.
    Two inputs are as for `load`, and so are their options, such as `key="sku"`. `loads` gets each change's JSON
    text, so `loads=str` gives it exactly.
    """
    sides = [first] if second is None else [first, second]
    with reading(sides, default, options) as (given, keywords), watching(progress) as tick:
        # As in `load`, "-" names a file. The standard input of the process that does the work is not the caller's.
        arguments = ["./-" if source == "-" else source for source in given if isinstance(source, str)]
        if len(arguments) == len(given):
            given = []
        else:
            arguments = ["-"]
        counts, text, records = json.loads(_native.diff(arguments, given, keywords | {"from": from_, "to": to}, tick))
    # Only a line feed ends a record; splitlines() would also split at characters that a string may hold.
    changes = [loads(line) for line in records.split("\n")[:-1]]
    result: Diff = build(Diff, {**counts, "text": text, "changes": changes})
    log_notes(result.notes)
    return result
