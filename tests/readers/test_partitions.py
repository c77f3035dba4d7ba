"""Partitioned tables, as other programs read and change them. The binary needs the `delta` feature."""

from datetime import date
from operator import itemgetter
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow.dataset
import pytest
from deltalake import DeltaTable, write_deltalake
from runner import Denest
from test_delta import exported, lake, load, maintain

__all__ = ["lake"]

GATES = ["north", "a/b", "a%2Fb", "x y+z", "é=ü", "..", "what?#", "it's", None]


def passages(gates: list[Any]) -> list[dict[str, Any]]:
    return [{"id": n, "gate": gate, "cars": [{"n": n}]} for n, gate in enumerate(gates)]


def gates_in(table: str) -> list[Any]:
    """The partition of each row of `cars`, on which both readers agree."""
    by_polars = pl.read_delta(table).sort("n")["gate"].to_list()
    by_deltalake = DeltaTable(table).to_pyarrow_table(engine="datafusion").to_pylist()
    assert by_polars == [row["gate"] for row in sorted(by_deltalake, key=itemgetter("n"))]
    return by_polars


def test_parquet_readers_get_each_value_from_its_folder(denest: Denest) -> None:
    denest.load(passages(GATES), "--to", "parquet", "--partition-by", "gate")
    cars = denest.folder / "db/cars"
    assert pl.read_parquet(cars).sort("n")["gate"].to_list() == GATES
    assert pyarrow.dataset.dataset(cars, partitioning="hive").to_table().sort_by("n")["gate"].to_pylist() == GATES
    assert [gate for (gate,) in duckdb.execute(f"SELECT gate FROM '{cars}/*/*.parquet' ORDER BY n").fetchall()] == GATES


def test_delta_readers_get_each_value_and_follow_a_move(denest: Denest, lake: str) -> None:
    load(denest, lake, passages(GATES), "--key", "id", "--partition-by", "gate")
    assert gates_in(f"{lake}/cars") == GATES
    load(denest, lake, passages(GATES[::-1]))
    assert gates_in(f"{lake}/cars") == GATES[::-1]
    for gate in GATES[:-1]:
        assert pl.scan_delta(f"{lake}/cars").filter(pl.col("gate") == gate).collect().height == 1
    assert pl.scan_delta(f"{lake}/cars").filter(pl.col("gate").is_null()).collect().height == 1


@pytest.mark.parametrize(
    ("values", "read"),
    [([7, -1], [7, -1]), ([True, False], [True, False]), (["2026-03-01", None], [date(2026, 3, 1), None])],
)
def test_the_partition_column_has_the_type_of_the_field(denest: Denest, values: list[Any], read: list[Any]) -> None:
    load(denest, "lake", passages(values), "--partition-by", "gate")
    assert gates_in(f"{denest.folder}/lake/cars") == read


def test_a_whole_number_has_one_partition_in_any_spelling(denest: Denest) -> None:
    load(denest, "lake", passages([2]), "--key", "id", "--partition-by", "gate")
    load(denest, "lake", passages([2, 2.0, None]))
    assert gates_in(f"{denest.folder}/lake/cars") == [2, 2, None]


def test_a_load_follows_their_compaction_and_their_deletion_of_a_partition(denest: Denest, lake: str) -> None:
    load(denest, lake, passages(GATES), "--key", "id", "--partition-by", "gate")
    load(denest, lake, passages(GATES * 2))
    for table in ["orders", "cars"]:
        maintain(f"{lake}/{table}")
    assert exported(denest, lake) == passages(GATES * 2)
    moved = (GATES * 2)[1:] + ["north"]
    load(denest, lake, passages(moved))
    assert gates_in(f"{lake}/cars") == moved
    DeltaTable(f"{lake}/cars").delete("gate = 'a/b'")
    assert load(denest, lake, passages(moved))["updated"] == 2
    assert gates_in(f"{lake}/cars") == moved


def test_readers_follow_a_rebuild_with_other_partitions(denest: Denest, tmp_path: Path) -> None:
    load(denest, "lake", passages([1, 2]))
    orders = str(tmp_path / "lake/orders")
    for flags, columns, gates in [
        (["--partition-by", "gate"], ["gate"], [1, 2]),
        (["--partition-by", "gate", "--type", "gate=text"], ["gate"], ["1", "2"]),
        (["--partition-by", "id"], ["id"], [1, 2]),
        ([], [], [1, 2]),
    ]:
        denest("rebuild", "lake", "orders", *flags)
        assert DeltaTable(orders).metadata().partition_columns == columns
        assert pl.scan_delta(orders).filter(pl.col("id") >= 0).collect().sort("id")["gate"].to_list() == gates


def test_a_table_that_they_have_partitioned_is_refused_until_it_is_as_before(denest: Denest, tmp_path: Path) -> None:
    load(denest, "lake", passages(["a", "b"]))
    orders = tmp_path / "lake/orders"
    rows = DeltaTable(orders).to_pyarrow_table(engine="datafusion")
    orders.rename(tmp_path / "before")
    write_deltalake(orders, rows, partition_by=["gate"])
    assert "has partitions by gate" in denest("export", "lake", status=1).stderr
    orders.rename(tmp_path / "partitioned")
    write_deltalake(orders, rows)
    assert exported(denest, "lake") == passages(["a", "b"])
