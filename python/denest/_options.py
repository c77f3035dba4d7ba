"""The keywords of each function. Do not edit: `DENEST_TEST_UPDATE=1 cargo test --test python_keywords` writes this."""

# fmt: off
# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Literal, TypedDict


class _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert(TypedDict, total=False):
    wait: float | None
    """How long to wait for another process's lock."""


class _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog(TypedDict, total=False):
    db_schema: str | None
    """The schema in PostgreSQL; the first of the search path if left out."""


class _OfLoad(TypedDict, total=False):
    to: Literal["sqlite", "parquet", "delta", "postgres"] | None
    """What a first load makes; later commands recognise it."""


class _OfLoadSparkRebuildRestore(TypedDict, total=False):
    dry_run: bool | None
    """Report what would happen, and write nothing."""


class _OfLoadSparkRebuild(TypedDict, total=False):
    allow_removal: bool | None
    """Go on where denest would stop to ask whether a removal is meant."""
    history: bool | None
    """Keep replaced and removed versions, from now on."""
    partition_by: str | None
    """PATH[=day|month]: In Parquet and Delta, put the rows into a folder for each value of that field, or for each day or month of it."""
    schema: Literal["evolve", "freeze", "ignore"] | None
    """What a new field or type does."""


class _OfLoadSparkQueryRebuild(TypedDict, total=False):
    allow_unmatched: bool | None
    """Go on where denest would stop to ask whether an `exclude`, `mask` or `only` that matches nothing is misspelled."""
    duplicates: Literal["keep", "merge"] | None
    """What equal documents in two sources are, where nothing else tells; it is remembered."""
    ids: Literal["hash", "integer"] | None
    """What SQLite rows have as ids."""


class _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore(TypedDict, total=False):
    threads: int | None
    """How many threads to use; all cores if left out."""


class _OfLoadSpark(TypedDict, total=False):
    append: bool | None
    """Without `key`, only add. A later `sync` will not remove the documents loaded before."""
    sync: bool | None
    """Remove the documents that these sources held and hold no longer."""
    replace: bool | None
    """Leave exactly this load's documents in the table."""
    patch: bool | None
    """With a key, a document updates only the fields that it has."""
    snapshots: bool | None
    """Each file is a full dump with a date in its name: apply the new ones in turn, with `sync` and history."""
    as_of: str | date | None
    """The date or time that the data is of; by default that of the clock."""
    repair: bool | None
    """Check every stored row first, and write damaged documents again."""


class _OfLoadSparkQueryTablesInspectDiffVerify(TypedDict, total=False):
    table: str | None
    """The root table; by default the source's earlier one, or the file's name."""
    answer: str | Sequence[str] | None
    """Give one flag for one file, folder or root table alone, as in 'stock: --key sku'."""
    skip_bad: bool | None
    """Count bad documents and go on; a load keeps them in _denest_rejects."""
    arrays: Literal["pages", "documents"] | None
    """What the arrays are in a file that starts with one and goes on, and the lists that an iterable gives."""
    line_prefix: str | None
    """Text stands before each line's JSON, as in a log: keep it in this column."""
    encoding: str | None
    """The encoding of text that is not UTF-8, such as latin-1 or cp1252."""
    input_format: Literal["json", "csv", "tsv"] | None
    """What the inputs hold, where their names do not say."""
    delimiter: str | None
    """The separator of a table's cells: one character, or "tab"."""
    columns: str | Sequence[str] | None
    """The column names of a table that has no header."""
    skip_rows: int | None
    """How many lines stand above a table's header."""
    header_rows: int | None
    """How many rows a table's header has; a column's name joins its cells in them."""
    decimal: Literal["point", "comma"] | None
    """The decimal mark of a table's numbers, where 1,200 or 1.200 could be read in two ways."""
    escapes: Literal["none", "postgres", "spark"] | None
    """What a backslash means in a table's cells."""
    totals: Literal["keep", "skip"] | None
    """What becomes of a table's last row if it holds the sums of the columns."""
    no_quoting: bool | None
    """Quotes in a table's cells are plain text."""
    from_table: str | None
    """The input is a SQLite database: read the rows of this table."""
    query: str | None
    """The input is a SQLite database: read the rows of this query."""


class _OfLoadSparkQueryDiff(TypedDict, total=False):
    table_per_name: bool | None
    """Give each name among the files a root table, where denest would stop to ask."""


class _OfLoadSparkVerify(TypedDict, total=False):
    moved: bool | None
    """Whether a new file is a known one that has moved, where denest would stop to ask."""


class _OfLoadSparkQueryTablesVerify(TypedDict, total=False):
    source: str | None
    """Know the one input by this name in place of its path, so that a pipe or a dated file is the same source each time."""
    seed: str | None
    """Mix this into the ids, so that equal documents from different sources stay apart."""


class _OfLoadSparkQueryTablesInspectDiffRebuild(TypedDict, total=False):
    tidy: bool | None
    """Choose rules from the data, and print them as flags."""
    rules: str | PathLike[str] | Mapping[str, object] | None
    """Read rules from a TOML file; flags are added to them. A dict can stand for the file."""
    key: str | Sequence[str] | None
    """PATH: The field that identifies a document; give a list for a composite key."""
    from_path: str | Sequence[str] | None
    """Select files and add fields from their paths: '{channel}/{day}.json', with TABLE: in front to name the table."""
    parse: str | Sequence[str] | None
    """PATH: A string there holds JSON or a Python literal: treat it as that value."""
    try_parse: str | Sequence[str] | None
    """PATH: Parse the strings there that hold an object or an array, and keep the others."""
    pivot: str | Sequence[str] | Mapping[str, str] | None
    """PATH=NAME:VALUE: That list has pairs with these two fields: turn it into an object."""
    unwrap: str | Sequence[str] | None
    """PATH: The values there are typed, as DynamoDB, Firestore, GA4 and OpenTelemetry write them: make them plain."""
    header: str | Sequence[str] | Mapping[str, str] | None
    """PATH[=NAMES]: The arrays in that list are rows: name their cells by the first, or by the list NAMES beside it."""
    transpose: str | Sequence[str] | None
    """PATH: That object holds a table's columns: turn it into a list of rows."""
    as_number: str | Sequence[str] | None
    """PATH: Strings there that spell a number become that number."""
    as_object: str | Sequence[str] | Mapping[str, str] | None
    """PATH=NAME: A scalar there becomes an object with this one field."""
    exclude: str | Sequence[str] | None
    """PATH: Drop that field before anything is hashed or stored."""
    only: str | Sequence[str] | None
    """PATH: Keep this, and drop all that no `only` names."""
    mask: str | Sequence[str] | None
    """PATH: Replace the value with its HMAC-SHA-256 under the key in DENEST_MASK_KEY."""
    require: str | Sequence[str] | None
    """PATH: A document in which this is missing or null is bad."""
    keep_json: str | Sequence[str] | None
    """PATH: Keep it as one column of JSON text."""
    type: str | Sequence[str] | Mapping[str, str] | None
    """PATH=TYPE: Convert the values there to text, integer, real, decimal(P,S), date, timestamp, or timestamp:s, :ms, :us, :ns, :local or :try."""


class _OfLoadSparkQueryTablesInspectVerify(TypedDict, total=False):
    seed_filename: bool | None
    """Use each source's name as its seed."""


class _OfLoadSparkQueryDiffRebuild(TypedDict, total=False):
    newest: str | None
    """PATH: With a key, replace a stored document only if this field is not lower."""
    deleted: str | None
    """PATH[=VALUE]: With a key, a document deletes the stored one if this field is set, or has this value."""
    file_order: Literal["name", "reverse-name", "modified", "day-first", "month-first", "year-first"] | Sequence[Literal["name", "reverse-name", "modified", "day-first", "month-first", "year-first"]] | None
    """With a key, which of two files is the newer, where their names leave that open; it is remembered."""


class _OfLoadSparkQueryTablesRebuild(TypedDict, total=False):
    hash: Literal["md5", "sha256"] | None
    """The hash behind the ids."""
    lineage: bool | None
    """Give root rows __load__, __loaded_at__ and __source__, from now on."""


class _OfLoadSparkQueryTablesInspectDiff(TypedDict, total=False):
    records: str | Sequence[str] | None
    """PATH: The documents are the records of that list in a wrapper; give a list for a table for each list."""
    wrapper_field: str | Sequence[str] | None
    """PATH: With `records`, copy this field of the wrapper into each record."""
    envelope: Literal["debezium", "elasticsearch", "singer"] | None
    """Take each document out of its change event or bulk action."""
    table_by: str | None
    """PATH: Give each value of this field a root table of its own."""


class _OfLoadSparkQueryTablesInspectRebuild(TypedDict, total=False):
    max_depth: int | None
    """Keep everything below N levels as JSON text; 0 gives one table."""
    dates: Literal["detect", "text"] | None
    """What new columns of ISO dates and timestamps are, where the destination has types; it is remembered."""
    case: Literal["snake"] | None
    """Spell the fields' names this way in the names of tables and columns."""
    rename: str | Sequence[str] | Mapping[str, str] | None
    """PATH=NAME: Give that column or table this name."""
    flatten: str | Sequence[str] | None
    """PATH: Make that object's fields columns of its parent; '**' for all."""
    no_flatten: str | Sequence[str] | None
    """PATH: That object keeps its own table, whatever `flatten` says."""
    flatten_list: str | Sequence[str] | None
    """PATH: That list has at most one element: make that columns of its parent."""
    spread: str | Sequence[str] | None
    """PATH: Make each element of a short array there a column."""
    as_list: str | Sequence[str] | None
    """PATH: Store a single value there in the table of a list's elements."""
    map: str | Sequence[str] | None
    """PATH: That object's names are data: store a row for each field."""
    map_of_lists: str | Sequence[str] | None
    """PATH: That object is a map whose values are lists: store a row an element, with its __key__."""
    no_map: str | Sequence[str] | None
    """PATH: That object's names are not data: store a column for each field."""
    share: str | Sequence[str] | None
    """PATH: Store equal objects once, with a link table."""
    carry: str | Sequence[str] | None
    """PATH: Copy that field of the document onto its child rows."""
    names: Literal["name", "path", "short", "place"] | None
    """How child tables are named."""


class _OfQuery(TypedDict, total=False):
    wait: float | None
    """How long to wait for the lock of a database."""


class _OfTablesInspect(TypedDict, total=False):
    wait: float | None
    """How long to wait for the lock of a database that is an input."""


class _OfInspect(TypedDict, total=False):
    rules_out: str | PathLike[str] | None
    """Write a commented rules file to edit; an existing file is not overwritten."""


class _OfVerify(TypedDict, total=False):
    patch: bool | None
    """The inputs are patches: check only the fields that they have."""


class _OfExport(TypedDict, total=False):
    as_of: int | str | date | None
    """The documents as they stood after this load, or at this date or time; SQLite needs `history`."""
    salvage: bool | None
    """Print what is left of damaged documents, in place of failing."""


class _RequiredByConvert(TypedDict):
    to: Literal["parquet", "csv", "xlsx", "postgres"]
    """What to write."""


class _OfConvert(TypedDict, total=False):
    replace: bool | None
    """Replace an earlier output; never a database, or a folder that has other files."""
    verbatim: bool | None
    """In CSV, put no apostrophe before a text that a spreadsheet would run as a formula."""
    dates: Literal["detect", "text"] | None
    """What columns of ISO dates and timestamps become; as their load said if left out."""


class LoadOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfLoad,
    _OfLoadSparkRebuildRestore,
    _OfLoadSparkRebuild,
    _OfLoadSparkQueryRebuild,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSpark,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkQueryDiff,
    _OfLoadSparkVerify,
    _OfLoadSparkQueryTablesVerify,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryTablesInspectVerify,
    _OfLoadSparkQueryDiffRebuild,
    _OfLoadSparkQueryTablesRebuild,
    _OfLoadSparkQueryTablesInspectDiff,
    _OfLoadSparkQueryTablesInspectRebuild,
):
    """The flags of `denest load`, as keywords."""


class SparkOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfLoadSparkRebuildRestore,
    _OfLoadSparkRebuild,
    _OfLoadSparkQueryRebuild,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSpark,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkQueryDiff,
    _OfLoadSparkVerify,
    _OfLoadSparkQueryTablesVerify,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryTablesInspectVerify,
    _OfLoadSparkQueryDiffRebuild,
    _OfLoadSparkQueryTablesRebuild,
    _OfLoadSparkQueryTablesInspectDiff,
    _OfLoadSparkQueryTablesInspectRebuild,
):
    """The flags of `denest load`, as keywords."""


class QueryOptions(
    _OfLoadSparkQueryRebuild,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkQueryDiff,
    _OfLoadSparkQueryTablesVerify,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryTablesInspectVerify,
    _OfLoadSparkQueryDiffRebuild,
    _OfLoadSparkQueryTablesRebuild,
    _OfLoadSparkQueryTablesInspectDiff,
    _OfLoadSparkQueryTablesInspectRebuild,
    _OfQuery,
):
    """The flags of `denest query`, as keywords."""


class TablesOptions(
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkQueryTablesVerify,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryTablesInspectVerify,
    _OfLoadSparkQueryTablesRebuild,
    _OfLoadSparkQueryTablesInspectDiff,
    _OfLoadSparkQueryTablesInspectRebuild,
    _OfTablesInspect,
):
    """The flags of `denest rows`, as keywords."""


class InspectOptions(
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryTablesInspectVerify,
    _OfLoadSparkQueryTablesInspectDiff,
    _OfLoadSparkQueryTablesInspectRebuild,
    _OfTablesInspect,
    _OfInspect,
):
    """The flags of `denest inspect`, as keywords."""


class DiffOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkQueryDiff,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryDiffRebuild,
    _OfLoadSparkQueryTablesInspectDiff,
):
    """The flags of `denest diff`, as keywords."""


class VerifyOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffVerify,
    _OfLoadSparkVerify,
    _OfLoadSparkQueryTablesVerify,
    _OfLoadSparkQueryTablesInspectVerify,
    _OfVerify,
):
    """The flags of `denest verify`, as keywords."""


class RebuildOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfLoadSparkRebuildRestore,
    _OfLoadSparkRebuild,
    _OfLoadSparkQueryRebuild,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffRebuild,
    _OfLoadSparkQueryDiffRebuild,
    _OfLoadSparkQueryTablesRebuild,
    _OfLoadSparkQueryTablesInspectRebuild,
):
    """The flags of `denest rebuild`, as keywords."""


class RestoreOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfLoadSparkRebuildRestore,
    _OfLoadSparkQueryTablesInspectDiffVerifyRebuildRestore,
):
    """The flags of `denest restore`, as keywords."""


class ExportOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
    _OfExport,
):
    """The flags of `denest export`, as keywords."""


class SchemaOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
):
    """The flags of `denest schema`, as keywords."""


class LogOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLog,
):
    """The flags of `denest log`, as keywords."""


class ConvertOptions(
    _OfLoadSparkDiffVerifyRebuildRestoreExportSchemaLogConvert,
    _RequiredByConvert,
    _OfConvert,
):
    """The flags of `denest convert`, as keywords."""
