"""DuckDB and Spark writing the tables that denest does, from hand-written queries. They must know the schema.

As a script it is the DuckDB peer: `columns SOURCE` prints them, and `duckdb SOURCE FOLDER SHAPE COLUMNS` is timed.
It is also the deltalake peer: `edited-rows LAKE FOLDER` saves finished rows, and `merge LAKE FOLDER` is timed.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Nested:
    """The values under a key of each row of the table `parent`."""

    parent: str
    key: str
    is_list: bool = False
    is_scalar: bool = False


TABLES = {
    "orders": [
        Nested("main", "customer"),
        Nested("customer", "address"),
        Nested("main", "items", is_list=True),
        Nested("items", "options", is_list=True, is_scalar=True),
        Nested("main", "tags", is_list=True, is_scalar=True),
    ],
    "events": [
        Nested("main", "actor"),
        Nested("main", "project"),
        Nested("main", "ticket"),
        Nested("ticket", "author"),
        Nested("ticket", "labels", is_list=True),
    ],
}


def keys_below(shape: str, table: str) -> list[str]:
    return [nested.key for nested in TABLES[shape] if nested.parent == table]


def duckdb_statements(shape: str, columns: str, folder: Path) -> list[str]:
    """Each view has a row's ids, and its value as `v`. The ids hash only a row's place, which is far less work."""
    read = f"read_json(getvariable('source'), format = 'newline_delimited', columns = {columns})"
    statements = [f"CREATE TEMP TABLE v_main AS SELECT md5(v.id::TEXT) AS __id__, v FROM {read} v"]
    copies = [("main", "__id__", False)]
    for nested in TABLES[shape]:
        root = "__id__" if nested.parent == "main" else "__root_id__"
        value = f'v."{nested.key}"'
        values = (
            f"unnest({value}) AS v, generate_subscripts({value}, 1) - 1" if nested.is_list else f"{value} AS v, NULL"
        )
        statements.append(
            f"CREATE TEMP VIEW v_{nested.key}"
            f" AS SELECT md5(concat(__parent_id__, '{nested.key}', __index__)) AS __id__, *"
            f" FROM (SELECT __id__ AS __parent_id__, {root} AS __root_id__, {values} AS __index__"
            f" FROM v_{nested.parent})"
        )
        copies.append(
            (nested.key, "__id__, __parent_id__, __root_id__, __index__::BIGINT AS __index__", nested.is_scalar)
        )
    for table, ids, is_scalar in copies:
        below = ", ".join(f'"{key}"' for key in keys_below(shape, table))
        fields = "v AS value" if is_scalar else f"v.* EXCLUDE ({below})" if below else "v.*"
        statements.append(f"COPY (SELECT {ids}, {fields} FROM v_{table}) TO '{folder / table}.parquet'")
    return statements


def print_columns(source: str) -> None:
    import duckdb

    described = duckdb.execute("DESCRIBE FROM read_json(?)", [source]).fetchall()
    print({name: column_type for name, column_type, *_ in described})


def write_with_duckdb(source: str, folder: str, shape: str, columns: str) -> None:
    import duckdb

    Path(folder).mkdir()
    with duckdb.connect() as connection:
        connection.execute("SET VARIABLE source = ?", [source])
        for statement in duckdb_statements(shape, columns, Path(folder.replace("'", "''"))):
            connection.execute(statement)


def save_edited_rows(lake: str, folder: str) -> None:
    """Each table's rows of the documents that the benchmark has edited."""
    from deltalake import DeltaTable
    from pyarrow import compute, parquet

    def rows(table: Path, wanted: object) -> Any:
        return parquet.read_table(DeltaTable(table).file_uris(), filters=wanted)

    Path(folder).mkdir()
    edited = rows(Path(lake, "main"), compute.field("status") == "void")["__id__"]
    for log in Path(lake).glob("*/_delta_log"):
        table = log.parent
        key = compute.field("__id__" if table.name == "main" else "__root_id__")
        parquet.write_table(rows(table, key.isin(edited)), Path(folder, table.name))


def merge(lake: str, folder: str) -> None:
    """Prints how many root rows it has updated. It is spared the search for child rows that have gone."""
    from deltalake import DeltaTable
    from pyarrow import parquet

    for file in Path(folder).iterdir():
        rows = parquet.ParquetFile(file).read()
        merger = DeltaTable(Path(lake, file.name)).merge(rows, "old.__id__ = new.__id__", "new", "old")
        metrics = merger.when_matched_update_all().when_not_matched_insert_all().execute()
        if file.name == "main":
            print(metrics["num_target_rows_updated"])


COMMANDS: dict[str, Callable[..., None]] = {
    "columns": print_columns,
    "duckdb": write_with_duckdb,
    "edited-rows": save_edited_rows,
    "merge": merge,
}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
