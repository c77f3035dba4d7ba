"""`convert` from Parquet and Delta tables, beside the same from SQLite. The binary needs the `delta` feature."""

import csv
import json
import shutil
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from deltalake import DeltaTable, Field
from deltalake.schema import ArrayType, MapType, StructType
from postgres_server import Postgres, running_server
from runner import FIXTURES, Denest
from test_delta import load, maintain, orders

MIXED = [
    {"price": 5, "flag": True, "big": 10**30, "day": "2026-03-01", "net": "1.10", "lines": [{"n": 1}, {"n": True}]},
    {"price": 0.5, "flag": 1, "big": 1, "day": None, "net": "12345678901234567890.01", "bare": {}},
    {"price": "n/a", "flag": False, "none": None, "text": "=1+1"},
    {"price": 2**53 + 1, "text": ""},
]


def rows_of(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def outputs(denest: Denest, source: str) -> dict[str, object]:
    """The notes and the tables of each kind of file, without the column that only a lake has."""
    found: dict[str, object] = {}
    for kind in ["csv", "parquet", "xlsx"]:
        done = denest("convert", source, f"{source}-out.{kind}", "--to", kind)
        found[kind] = (done.stdout, done.stderr)
    for file in (denest.folder / f"{source}-out.csv").glob("*.csv"):
        found[file.name] = [[cell for cell in row.items() if cell[0] != "__root_id__"] for row in rows_of(file)]
        rows = pl.read_parquet(denest.folder / f"{source}-out.parquet/{file.stem}").drop("__root_id__", strict=False)
        found[f"{file.stem}.parquet"] = (rows.schema, rows.rows())
    for sheet in openpyxl.load_workbook(denest.folder / f"{source}-out.xlsx").worksheets:
        found[sheet.title] = [column for column in zip(*sheet.values, strict=True) if column[0] != "__root_id__"]
    return found


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_lake_gives_what_sqlite_gives(denest: Denest, kind: str) -> None:
    (denest.folder / "mixed.jsonl").write_text("".join(json.dumps(document) + "\n" for document in MIXED))
    for name, to in {"db": "sqlite", "lake": kind}.items():
        denest("load", name, FIXTURES / "orders.jsonl", "--to", to)
        denest("load", name, "mixed.jsonl", "--type", "net=decimal(38,2)", "--replace")
    expected = outputs(denest, "db")
    assert {"options.csv", "mixed.parquet", "lines"} <= expected.keys()
    assert outputs(denest, "lake") == expected


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_lake_of_format_1(denest: Denest, kind: str) -> None:
    denest("load", "db", FIXTURES / "format-1/values.jsonl")
    shutil.copytree(FIXTURES / "lake-format-1" / kind, denest.folder / "lake")
    for source in ["db", "lake"]:
        denest("convert", source, f"{source}-out", "--to", "csv", "values")
    assert rows_of(denest.folder / "lake-out/values.csv") == rows_of(denest.folder / "db-out/values.csv")


def test_a_script_is_run_by_postgres(denest: Denest) -> None:
    load(denest, "lake", orders(range(3)), "--key", "id")
    DeltaTable(denest.folder / "lake/orders").delete("id = 0")
    done = denest("convert", "lake", "-", "--to", "postgres")
    assert "NOT VALID where rows have lost what they point to: items.__parent_id__" in done.stderr
    postgres: Postgres
    with running_server() as postgres:
        assert postgres.psql(done.stdout).stderr == ""
        join = "SELECT o.id, sum(price) FROM orders o JOIN items i ON i.__root_id__ = o.__id__ GROUP BY 1 ORDER BY 1"
        assert postgres.rows(join) == [{"id": 1, "sum": 3}, {"id": 2, "sum": 3}]


@pytest.mark.parametrize("is_remote", [False, True])
def test_only_the_latest_rows_are_read(denest: Denest, request: pytest.FixtureRequest, is_remote: bool) -> None:
    lake = request.getfixturevalue("s3_lake") if is_remote else str(denest.folder / "lake")
    load(denest, lake, orders(range(3)), "--key", "id")
    load(denest, lake, orders(range(2, 4), price=2.5), name="later")
    for name in ["before", "after"]:
        assert denest("convert", lake, name, "--to", "csv", "ITEMS").stdout == "items.csv  8 rows\n"
        prices = {row["n"]: row["price"] for row in rows_of(denest.folder / name / "items.csv")}
        assert prices == {"": "1", "0": "2", "1": "2", "2": "2.5", "3": "2.5"}
        maintain(f"{lake}/items")


def test_the_users_own_columns(denest: Denest) -> None:
    load(denest, "lake", [{"id": 0}, {"id": 1}], "--key", "id")
    table = denest.folder / "lake/orders"
    columns = {
        "small": ("integer", "7", "7"),
        "ratio": ("float", "0.5", "0.5"),
        "nan": ("double", "CAST('NaN' AS DOUBLE)", ""),
        "seen": ("boolean", "true", "true"),
        "net": ("decimal(5,2)", "1.5", "1.50"),
        "day": ("date", "DATE '2026-03-01'", "2026-03-01"),
        "at": ("timestamp", "TIMESTAMP '2026-03-01T10:00:00Z'", "2026-03-01T10:00:00+00:00"),
        "bytes": ("binary", "X'00ff'", "00ff"),
        "list": (ArrayType("long"), "[1, 2]", "[1,2]"),
        "map": (MapType("long", "string"), "map([1], ['a'])", '{"1":"a"}'),
        "struct": (StructType([Field("at", "timestamp")]), "{at: to_timestamp(0)}", '{"at":"1970-01-01T00:00:00Z"}'),
    }
    DeltaTable(table).alter.add_columns([Field(name, kind) for name, (kind, _, _) in columns.items()])
    DeltaTable(table).update({name: value for name, (_, value, _) in columns.items()}, predicate="id = 0")
    load(denest, "lake", [{"id": 2}], name="later")
    denest("convert", "lake", "out", "--to", "csv")
    rows = {row["id"]: {name: row[name] for name in columns} for row in rows_of(denest.folder / "out/orders.csv")}
    empty = dict.fromkeys(columns, "")
    assert rows == {"0": {name: text for name, (_, _, text) in columns.items()}, "1": empty, "2": empty}
    denest("convert", "lake", "typed", "--to", "parquet")
    typed = pl.read_parquet(denest.folder / "typed/orders").sort("id")
    assert (typed["net"][0], typed.schema["day"], typed.schema["seen"]) == (Decimal("1.50"), pl.Date, pl.Boolean)


def test_a_missing_file_is_no_smaller_table(denest: Denest) -> None:
    load(denest, "lake", orders(range(3)), "--key", "id")
    next((denest.folder / "lake/tags").glob("*.parquet")).unlink()
    assert "lake/tags: a data file" in denest("convert", "lake", "out", "--to", "csv", status=1).stderr
    load(denest, "lake", orders(range(3)))
    assert "tags.csv    6 rows" in denest("convert", "lake", "out", "--to", "csv").stdout
