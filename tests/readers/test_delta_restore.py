"""Going back in Delta tables that `deltalake` reads, changes and maintains. The binary needs the `delta` feature."""

import json
from pathlib import Path

import pytest
from deltalake import DeltaTable, Field
from runner import Denest
from test_delta import TABLES, exported, load, maintain, orders


@pytest.fixture
def lake(denest: Denest, tmp_path: Path) -> str:
    path = str(tmp_path / "lake")
    load(denest, path, orders(range(4)), "--key", "id")
    load(denest, path, orders(range(2, 6), tags=["c"]), "--sync")
    return path


def test_a_reader_sees_the_earlier_rows_also_after_a_compaction_and_a_delete(denest: Denest, lake: str) -> None:
    DeltaTable(f"{lake}/items").optimize.z_order(["__id__"])
    DeltaTable(f"{lake}/tags").delete()
    denest("restore", lake, "--as-of", "1")
    assert exported(denest, lake) == orders(range(4))
    assert sorted(DeltaTable(f"{lake}/tags").to_pyarrow_table()["value"].to_pylist()) == [*"aaaabbbb"]


def test_the_rows_that_stay_keep_the_values_of_the_user(denest: Denest, lake: str) -> None:
    table = DeltaTable(f"{lake}/orders")
    table.alter.add_columns(Field("mine", "string"))
    table.update(new_values={"mine": "x"})
    denest("restore", lake, "--as-of", "1")
    rows = DeltaTable(f"{lake}/orders").to_pyarrow_table().to_pylist()
    assert {row["id"]: row["mine"] for row in rows} == {0: None, 1: None, 2: "x", 3: "x"}


def test_after_a_vacuum_the_earlier_loads_are_gone_and_their_catalog_follows(denest: Denest, lake: str) -> None:
    for table in TABLES:
        maintain(f"{lake}/{table}")
    for command in ("export", "restore"):
        assert "after load 1 are gone" in denest(command, lake, "--as-of", "1", status=1).stderr
    load(denest, lake, orders(range(2, 7), tags=["c"]))
    assert len(list(Path(lake, "_denest/states").iterdir())) == 2
    load(denest, lake, orders([9]))
    lines = denest("export", lake, "--as-of", "3").stdout.splitlines()
    assert [json.loads(line) for line in lines] == orders(range(2, 7), tags=["c"])
