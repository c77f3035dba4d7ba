"""The commands as functions."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from datetime import date
from typing import TYPE_CHECKING, Any, Literal, overload

from denest import _native
from denest._errors import UsageError
from denest._inputs import Input, Path, required
from denest._keywords import takes
from denest._options import (
    ConvertOptions,
    ExportOptions,
    InspectOptions,
    LoadOptions,
    LogOptions,
    QueryOptions,
    RebuildOptions,
    RestoreOptions,
    SchemaOptions,
    TablesOptions,
    VerifyOptions,
)
from denest._pages import reading
from denest._progress import Wish, watching
from denest._reports import Conversion, Inspection, PastLoad, Report, Schema, Tables, Verdict, build, log_notes
from denest._values import Default

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes(LoadOptions)
def load(
    destination: Path,
    /,
    *inputs: Input,
    progress: Wish = None,
    default: Default | None = None,
    **options: Unpack[LoadOptions],
) -> Report:
    """Makes or updates the tables in a SQLite file or at a `postgresql://` URL, or with `to="parquet"` or
    `to="delta"` in a folder.

    An input is a path, an open file, bytes, a dict, or an iterable of dicts. The options are the flags of
    `denest load`, such as `table="orders"`, `key="id"`, `sync=True` or `flatten=["customer", "address"]`.
    `default` converts values that JSON does not have, as in `json.dumps`. `progress` is True, False, or a function
    that takes a `Progress`; by default a line is shown on a terminal and in a notebook.

    Raises `Question` where the load could mean two things. Any exception rolls it back, KeyboardInterrupt too.
    """
    with reading(required(inputs), default, options) as (given, keywords), watching(progress) as tick:
        return Report.from_json(_native.load(destination, given, keywords, tick))


@takes(TablesOptions)
def tables(
    *inputs: Input, progress: Wish = None, default: Default | None = None, **options: Unpack[TablesOptions]
) -> Tables:
    """The tables that a Parquet load would make, in memory and by name, for pyarrow, polars, DuckDB or pandas.

    The inputs are as for `load`, and the options are the flags of `denest rows`.
    """
    with reading(required(inputs), default, options) as (given, keywords), watching(progress) as tick:
        made, notes = _native.tables(given, keywords, tick)
    return Tables(made, log_notes(json.loads(notes)))


@takes(QueryOptions)
def query(
    sql: str, /, *inputs: Input, progress: Wish = None, default: Default | None = None, **options: Unpack[QueryOptions]
) -> _native.Table:
    """The result of one SQLite statement over the inputs, for pyarrow, polars, DuckDB or pandas. Nothing is kept.

    The inputs are as for `load`, or the path of one SQLite database, which is only read. The options are the flags of
    `denest query`. Each note, such as that two inputs have the same ids, goes to the logger `denest`.
    """
    with reading(required(inputs), default, options) as (given, keywords), watching(progress) as tick:
        [result], notes = _native.query(sql, given, keywords, tick)
    log_notes(json.loads(notes))
    return result


@takes(ExportOptions)
def export(
    destination: Path,
    /,
    table: str | None = None,
    *,
    loads: Callable[[str], Any] = json.loads,
    **options: Unpack[ExportOptions],
) -> Generator[Any, None, None]:
    """Yields the stored documents of one root table, or of all, in stored order.

    `loads` gets each document's JSON text, so `loads=str` yields it exactly. The options are the flags of
    `denest export`. A SQLite file cannot be written until the generator is finished, closed or dropped.
    """
    with closing(_native.Export(destination, table, options)) as documents:
        while chunk := documents.next_chunk():
            yield from map(loads, chunk)
        if documents.damaged:
            message = f"{documents.damaged:,} documents are incomplete or left out; denest.verify says more"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


@takes(InspectOptions)
def inspect(
    *inputs: Input, progress: Wish = None, default: Default | None = None, **options: Unpack[InspectOptions]
) -> Inspection:
    """The key paths of the inputs, with their types, likely keys, and the tables that a load would make.

    The inputs are as for `load`, and the options are the flags of `denest inspect`.
    """
    with reading(required(inputs), default, options) as (given, keywords), watching(progress) as tick:
        return Inspection.from_json(_native.inspect(given, keywords, tick))


@takes(VerifyOptions)
def verify(
    destination: Path,
    /,
    *inputs: Input,
    progress: Wish = None,
    default: Default | None = None,
    **options: Unpack[VerifyOptions],
) -> Verdict:
    """Checks ids, links and contents, and that each document of the inputs is stored. The result is true if so.

    The inputs are as for `load`, and the options are the flags of `denest verify`.
    """
    with reading(inputs, default, options) as (given, keywords), watching(progress) as tick:
        return Verdict.from_json(_native.verify(destination, given, keywords, tick))


@overload
def schema(
    destination: Path,
    /,
    table: str | None = None,
    *,
    format: None = None,
    profiles: bool = False,
    progress: Wish = None,
    **options: Unpack[SchemaOptions],
) -> Schema: ...
@overload
def schema(
    destination: Path,
    /,
    table: str | None = None,
    *,
    format: Literal["rules"],
    profiles: bool = False,
    progress: Wish = None,
    **options: Unpack[SchemaOptions],
) -> str: ...
@takes(SchemaOptions)
def schema(
    destination: Path,
    /,
    table: str | None = None,
    *,
    format: Literal["rules"] | None = None,
    profiles: bool = False,
    progress: Wish = None,
    **options: Unpack[SchemaOptions],
) -> Schema | str:
    """The stored tables with their columns and joins. `profiles` reads every row, for fill counts and examples.

    With `format="rules"` it returns the text of a rules file that pins them, for the option `rules` of `load`.
    """
    if format not in (None, "rules"):
        raise UsageError('format is "rules" or None')
    with watching(progress) as tick:
        if format == "rules":
            text: str = json.loads(_native.pinned_rules(destination, table, options, tick))
            return text
        return Schema.from_json(_native.schema(destination, table, profiles, options, tick))


@takes(RebuildOptions)
def rebuild(destination: Path, /, table: str, *, progress: Wish = None, **options: Unpack[RebuildOptions]) -> Report:
    """Lays a root table's documents out again under other rules. The options are the flags of `denest rebuild`."""
    with watching(progress) as tick:
        return Report.from_json(_native.rebuild(destination, table, options, tick))


@takes(RestoreOptions)
def restore(
    destination: Path,
    /,
    table: str | None = None,
    *,
    as_of: int | str | date,
    progress: Wish = None,
    **options: Unpack[RestoreOptions],
) -> Report:
    """Puts one root table, or all, back as it stood after the load `as_of`, or at that date or time, as a new load.

    SQLite tables must keep a history. The options are the flags of `denest restore`.
    """
    with watching(progress) as tick:
        return Report.from_json(_native.restore(destination, table, {"as_of": as_of, **options}, tick))


@takes(LogOptions)
def log(destination: Path, /, **options: Unpack[LogOptions]) -> list[PastLoad]:
    """The past loads, rebuilds and restores with their counts, the oldest first."""
    loads: list[PastLoad] = build(list[PastLoad], json.loads(_native.log(destination, options, None)))
    return loads


@takes(ConvertOptions)
def convert(
    source: Path, out: Path, /, *tables: str, progress: Wish = None, **options: Unpack[ConvertOptions]
) -> Conversion:
    """Writes the stored tables, or only those named, to the file or folder `out` in the format `to`.

    The output appears whole or not at all. The options are the flags of `denest convert`.
    """
    # As in `load`, "-" names a file.
    path = "./-" if os.fspath(out) == "-" else out
    with watching(progress) as tick:
        return Conversion.from_json(_native.convert(source, path, tables, options, tick))
