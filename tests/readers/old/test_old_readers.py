"""Readers of years ago take the files. It needs the versions in `.ci/requirements-old.txt`."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import fastparquet
import polars as pl
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from runner import Denest

Columns = dict[str, list[Any]]
COUNT = 5000


def documents(price: float = 0.5) -> list[dict[str, Any]]:
    """With every type, columns with and without a dictionary, and a table with no rows."""
    return [
        {
            "id": n,
            "price": n + price,
            "odd": math.inf,
            "name": f"é{n}",
            "ok": n % 2 == 0,
            "items": [{"w": 0.25}],
            "no": [],
        }
        for n in range(COUNT)
    ]


def lines(values: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def with_duckdb(file: str) -> Columns:
    relation = duckdb.read_parquet(file)
    rows = relation.fetchall()
    return {name: [row[position] for row in rows] for position, name in enumerate(relation.columns)}


def with_fastparquet(file: str) -> Columns:
    return fastparquet.ParquetFile(file).to_pandas().to_dict("list")


READERS: dict[str, Callable[[str], Columns]] = {
    "polars": lambda file: pl.read_parquet(file).to_dict(as_series=False),
    "pyarrow": lambda file: pq.read_table(file).to_pydict(),
    "duckdb": with_duckdb,
    "fastparquet": with_fastparquet,
}


@pytest.mark.parametrize("way", ["parquet", "delta", "convert"])
def test_every_reader_gets_the_values(denest: Denest, way: str) -> None:
    if way == "convert":
        denest.load(documents())
        denest("convert", "db", "out", "--to", "parquet")
    else:
        denest("load", "out", "-", "--table", "t", "--to", way, stdin=lines(documents()))
    for name, read in READERS.items():
        root, items = (read(str(next(denest.folder.glob(f"out/{table}/*.parquet")))) for table in ["t", "items"])
        for column in ["id", "price", "name", "ok"]:
            assert root[column] == [document[column] for document in documents()], name
        assert root["odd"] == [math.inf] * COUNT, name
        assert items["__parent_id__"] == root["__id__"] and len(set(root["__id__"])) == COUNT, name
        assert items["w"] == [0.25] * COUNT, name
        for file in denest.folder.glob("out/no/*.parquet"):
            assert read(str(file))["__id__"] == [], name


def test_statistics_of_fractions_hide_no_rows(denest: Denest) -> None:
    denest("load", "out", "-", "--table", "t", "--to", "parquet", stdin='{"x": 0.0} {"x": NaN} {"x": 1.5} {"x": -0.0}')
    file = next(denest.folder.glob("out/t/*.parquet"))
    for value, count in [(0.0, 2), (1.5, 1)]:
        assert pl.scan_parquet(file).filter(pl.col("x") == value).collect().height == count
        assert pq.read_table(file, filters=[("x", "=", value)]).num_rows == count
        assert duckdb.read_parquet(str(file)).filter(f"x = {value}").count("*").fetchall() == [(count,)]


def test_deltalake_reads_a_checkpoint_and_reorders_a_table(denest: Denest, tmp_path: Path) -> None:
    for night in range(11):
        tonight = documents(price=night + 0.5)[:10]
        denest("load", "out", "-", "--table", "t", "--to", "delta", "--key", "id", stdin=lines(tonight))
    DeltaTable(tmp_path / "out/t").optimize.z_order(["price"])
    assert sorted(pl.read_parquet(DeltaTable(tmp_path / "out/t").file_uris())["price"]) == [
        document["price"] for document in tonight
    ]
    denest("verify", "out")


@pytest.mark.parametrize("way", ["parquet", "delta", "convert"])
def test_every_reader_gets_times_and_decimals(denest: Denest, way: str) -> None:
    document = {"at": "2026-03-01T11:00:00.25+01:00", "day": "2026-03-01", "local": "2026-03-01 10:00", "id": 1}
    document |= {"a": "-1.5", "b": "-1.5", "c": "-1.5"}
    types = ["--type=a=decimal(5,2)", "--type=b=decimal(18,2)", "--type=c=decimal(38,2)"]
    if way == "convert":
        denest.load([document], *types)
        denest("convert", "db", "out", "--to", "parquet")
    else:
        denest("load", "out", "-", "--table", "t", "--to", way, *types, stdin=lines([document]))
    file = str(next(denest.folder.glob("out/t/*.parquet")))
    # DuckDB needs pytz to hand a timestamp with a zone to Python.
    query = f"SELECT epoch_ms(\"at\"), day::TEXT, a::TEXT, c::TEXT FROM '{file}'"
    assert duckdb.sql(query).fetchall() == [(1772359200250, "2026-03-01", "-1.50", "-1.50")]
    tables = {name: read(file) for name, read in READERS.items() if name != "duckdb"}
    if way == "delta":
        delta = DeltaTable(denest.folder / "out/t")
        assert delta.protocol().min_reader_version == 1
        assert '"type":"timestamp"' in delta.schema().to_json()
    for name, table in tables.items():
        assert table["at"][0].timestamp() == 1772359200.25, name
        assert str(table["day"][0])[:10] == "2026-03-01", name
        assert str(table["local"][0]) == ("2026-03-01 10:00" if way == "delta" else "2026-03-01 10:00:00"), name
        assert [float(table[column][0]) for column in "abc"] == [-1.5] * 3, name
