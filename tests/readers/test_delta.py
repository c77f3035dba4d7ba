"""Delta tables, as `deltalake` and polars read, compact and change them. The binary needs the `delta` feature."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from runner import FIXTURES, Denest

TABLES = ["orders", "items", "tags"]


def orders(numbers: Iterable[int], price: float = 2, tags: Iterable[str] = ("a", "b")) -> list[dict[str, Any]]:
    return [{"id": n, "items": [{"price": price, "n": n}, {"price": 1}], "tags": list(tags)} for n in numbers]


def load(denest: Denest, lake: str, documents: Iterable[object], *flags: str, name: str = "orders") -> dict[str, Any]:
    (denest.folder / f"{name}.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))
    done = denest("load", lake, f"{name}.jsonl", "--to", "delta", "--table", "orders", "--format", "json", *flags)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def exported(denest: Denest, lake: str) -> list[Any]:
    denest("verify", lake)
    return [json.loads(line) for line in denest("export", lake).stdout.splitlines()]


def maintain(table: str) -> None:
    """Leaves one file in another order, a checkpoint, and neither the old files nor the old commits."""
    delta = DeltaTable(table)
    delta.optimize.z_order(["__id__"])
    delta.alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
    delta.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    delta.create_checkpoint()
    delta.cleanup_metadata()


@pytest.fixture(params=["folder", "s3"])
def lake(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    return str(tmp_path / "my lake") if request.param == "folder" else request.getfixturevalue("s3_lake")


def test_both_readers_see_an_upsert_without_stale_children(denest: Denest, lake: str) -> None:
    load(denest, lake, orders(range(10)), "--key", "id")
    load(denest, lake, orders([3], price=0.5, tags=["c"]), name="changes")
    assert pl.read_delta(f"{lake}/items")["price"].sum() == 9 * 3 + 1.5
    tags = DeltaTable(f"{lake}/tags")
    assert sorted(tags.to_pyarrow_table(engine="datafusion")["value"].to_pylist()) == ["a"] * 9 + ["b"] * 9 + ["c"]
    assert (tags.protocol().min_reader_version, tags.protocol().min_writer_version) == (1, 2)
    assert pl.read_delta(f"{lake}/items", version=0)["price"].sum() == 30
    assert pl.scan_delta(f"{lake}/items").filter(pl.col("n") == 3).collect().height == 1

    assert load(denest, lake, orders([3], price=0.5, tags=["c"]), name="changes")["unchanged"] == 1
    assert [DeltaTable(f"{lake}/{table}").version() for table in TABLES] == [1, 1, 1]


def test_a_load_follows_their_compaction_checkpoint_and_vacuum(denest: Denest, lake: str) -> None:
    for night in range(1, 4):
        load(denest, lake, orders(range(night * 20)))
    for table in TABLES:
        maintain(f"{lake}/{table}")
    assert exported(denest, lake) == orders(range(60))

    tonight = orders(range(5), price=0.25, tags=[]) + orders(range(5, 50))
    report = load(denest, lake, tonight, "--sync", "--allow-removal")
    assert [report[count] for count in ("added", "updated", "unchanged", "removed")] == [0, 5, 45, 10]
    assert exported(denest, lake) == tonight
    assert [pl.read_delta(f"{lake}/{table}").height for table in TABLES] == [50, 100, 90]


def test_they_read_our_checkpoints_and_writers_at_once_lose_nothing(denest: Denest, lake: str) -> None:
    for round_ in range(3):
        writers = []
        for writer in range(4):
            name = f"orders-{round_}-{writer}.jsonl"
            (denest.folder / name).write_text(json.dumps(orders([round_ * 4 + writer])))
            writers.append(subprocess.Popen([denest.binary, "load", lake, name, "--to=delta", "-q"], cwd=denest.folder))
        assert [writer.wait() for writer in writers] == [0] * 4
    assert sorted(pl.read_delta(f"{lake}/orders")["id"]) == list(range(12))
    assert DeltaTable(f"{lake}/items").to_pyarrow_table(engine="datafusion").num_rows == 24
    assert len(exported(denest, lake)) == 12


def test_a_stopped_load_is_finished_on_top_of_their_compaction(denest: Denest) -> None:
    lake = denest.folder / "lake"
    load(denest, "lake", orders(range(5)), "--key", "id")
    load(denest, "lake", orders(range(9)))
    tonight = orders([0], price=0.5) + orders(range(1, 9))
    load(denest, "lake", tonight)
    (lake / "_denest/versions/0000000003.json").unlink()
    for name in [f"{2:020}.json", f"{2:020}.checkpoint.parquet", "_last_checkpoint"]:
        (lake / "items/_delta_log" / name).unlink()
    DeltaTable(lake / "items").optimize.compact()

    assert load(denest, "lake", tonight)["unchanged"] == 9
    assert pl.read_delta(str(lake / "items"))["price"].sum() == 8 * 3 + 1.5
    assert exported(denest, "lake") == tonight


def test_rows_that_they_delete_or_edit_are_noticed_and_mended(denest: Denest) -> None:
    documents = orders(range(6))
    load(denest, "lake", documents)
    DeltaTable(denest.folder / "lake/orders").delete("id = 1")
    DeltaTable(denest.folder / "lake/items").delete("n = 2")
    denest("verify", "lake", status=1)
    report = load(denest, "lake", documents)
    assert (report["added"], report["updated"]) == (1, 1)

    DeltaTable(denest.folder / "lake/items").update(predicate="n = 4", new_values={"price": 99})
    assert "edited" in denest("verify", "lake", status=1).stdout
    assert load(denest, "lake", documents)["updated"] == 1
    assert sorted(exported(denest, "lake"), key=lambda order: order["id"]) == documents


def test_their_columns_and_tables_stay(denest: Denest) -> None:
    load(denest, "lake", orders(range(3)), "--key", "id")
    table = denest.folder / "lake/orders"
    noted = pl.read_delta(str(table)).with_columns(note=pl.struct(by=pl.lit("Ada"), n=pl.col("id")))
    noted.write_delta(table, mode="overwrite", delta_write_options={"schema_mode": "overwrite"})
    write_deltalake(denest.folder / "lake/gifts", pl.DataFrame({"theirs": [1]}))

    load(denest, "lake", [{"id": 0, "gifts": [1], "Note": "theirs too"}, *orders([1, 2])])
    notes = pl.read_delta(str(table)).sort("id")["note"].to_list()
    assert notes == [{"by": "Ada", "n": n} for n in range(3)]
    assert pl.read_delta(str(table))["Note_2"].drop_nulls().to_list() == ["theirs too"]
    assert pl.read_delta(str(denest.folder / "lake/gifts")).columns == ["theirs"]
    assert pl.read_delta(str(denest.folder / "lake/orders_gifts")).height == 1


def test_a_constraint_that_we_would_not_check_is_refused(denest: Denest) -> None:
    load(denest, "lake", orders([1]))
    DeltaTable(denest.folder / "lake/items").alter.add_constraint({"cheap": "price < 10"})
    (denest.folder / "orders.jsonl").write_text(json.dumps(orders([1], price=50)))
    assert "the constraint cheap" in denest("load", "lake", "orders.jsonl", status=1).stderr
    assert exported(denest, "lake") == orders([1])


@pytest.mark.parametrize("case", ["01", "03", "04", "09", "12", "15", "17", "21", "23", "27"])
def test_hard_names_and_values_are_readable(denest: Denest, case: str) -> None:
    file = next((FIXTURES / "cases").glob(f"{case}-*"))
    report = json.loads(denest("load", "lake", file, "--to", "delta", "--format", "json").stdout)
    for table in report["tables"]:
        path = str(denest.folder / "lake" / table["name"])
        assert (
            pl.read_delta(path).height
            == DeltaTable(path).to_pyarrow_table(engine="datafusion").num_rows
            == table["rows"]
        )
