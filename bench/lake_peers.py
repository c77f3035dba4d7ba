"""DuckDB and Spark writing the tables that denest does, from hand-written queries. They must know the schema.

Run as a script, this is the DuckDB peer: SOURCE prints the columns, and SOURCE FOLDER SHAPE COLUMNS is timed.
"""

import sys
from dataclasses import dataclass
from pathlib import Path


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


def main() -> None:
    import duckdb

    if len(sys.argv) == 2:
        described = duckdb.execute("DESCRIBE FROM read_json(?)", sys.argv[1:]).fetchall()
        print({name: column_type for name, column_type, *_ in described})
        return
    source, folder, shape, columns = sys.argv[1:]
    Path(folder).mkdir()
    with duckdb.connect() as connection:
        connection.execute("SET VARIABLE source = ?", [source])
        for statement in duckdb_statements(shape, columns, Path(folder.replace("'", "''"))):
            connection.execute(statement)


if __name__ == "__main__":
    main()
