"""What other programs' commits to a Delta table mean for the next command."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, Field
from runner import Denest
from test_delta import TABLES, exported, load, orders

OLD = orders(range(4))
NEW = orders([0], price=3, tags=["c", "d"]) + orders(range(1, 4))
RESTORED = [["orders"], ["items"], ["items", "tags"], TABLES]


def restore(denest: Denest, tables: list[str], version: int = 0) -> None:
    for table in tables:
        DeltaTable(denest.folder / "lake" / table).restore(version)


def commit(table: Path, *actions: dict[str, Any]) -> None:
    log = table / f"_delta_log/{DeltaTable(table).version() + 1:020}.json"
    log.write_text("".join(json.dumps(action) + "\n" for action in actions))


def logged(table: Path, kind: str) -> list[Any]:
    lines = [line for log in sorted(table.glob("_delta_log/*.json")) for line in log.read_text().splitlines()]
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def noted(documents: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With a value of the root row that follows the tags."""
    return [{**order, "first": order["tags"][0]} for order in documents]


def assert_holds(denest: Denest, documents: list[dict[str, Any]]) -> None:
    assert sorted(exported(denest, "lake"), key=lambda order: order["id"]) == documents
    heights = [pl.read_delta(str(denest.folder / "lake" / table)).height for table in TABLES]
    assert heights == [len(documents), 2 * len(documents), 2 * len(documents)]


@pytest.mark.parametrize("tables", RESTORED, ids="+".join)
def test_a_load_mends_restored_rows_and_export_prints_no_mix(denest: Denest, tables: list[str]) -> None:
    load(denest, "lake", noted(OLD), "--key", "id")
    load(denest, "lake", noted(NEW))
    restore(denest, tables)
    printed = denest("export", "lake", status=1).stdout
    assert [json.loads(line) for line in printed.splitlines()] == noted(NEW)[1:]
    assert load(denest, "lake", noted(NEW))["updated"] == 1
    assert_holds(denest, noted(NEW))


@pytest.mark.parametrize("tables", RESTORED, ids="+".join)
def test_restored_rows_with_other_ids_wait_for_a_repair(denest: Denest, tables: list[str]) -> None:
    load(denest, "lake", OLD)
    load(denest, "lake", NEW)
    restore(denest, tables)
    for command in [["export", "lake"], ["load", "lake", "orders.jsonl"], ["rebuild", "lake", "orders"]]:
        done = denest(*command, status=1)
        assert "RESTORE" in done.stderr and "--repair" in done.stderr and not done.stdout
    denest("export", "lake", "--salvage")
    load(denest, "lake", NEW, "--repair")
    assert_holds(denest, NEW)


def test_a_restore_past_a_change_of_type_is_mended(denest: Denest) -> None:
    load(denest, "lake", [{**order, "late": None} for order in OLD], "--key", "id")
    tonight = [{**order, "late": True, "more": 1} for order in orders([0], price=0.5)]
    tonight += [{**order, "late": None} for order in OLD[1:]]
    load(denest, "lake", tonight)
    restore(denest, ["orders", "items"])
    assert load(denest, "lake", tonight)["updated"] == 1
    assert_holds(denest, tonight)


def columns(denest: Denest) -> dict[str, list[Any]]:
    rows = pl.read_delta(str(denest.folder / "lake/orders")).sort("id")
    return {name: rows[name].to_list() for name in rows.columns if not name.startswith("__")}


@pytest.mark.parametrize("flags", [[], ["--key", "id"]], ids=["plain", "keyed"])
@pytest.mark.parametrize("tables", [["orders"], TABLES], ids="+".join)
def test_documents_lost_to_a_restore_are_damaged_until_a_load_brings_them(
    denest: Denest, tables: list[str], flags: list[str]
) -> None:
    later = [{**order, "new": 1} for order in orders([4, 5, 6])]
    load(denest, "lake", OLD, *flags, name="a")
    load(denest, "lake", later, name="b")
    restore(denest, tables)
    for number in [7, 8]:
        error = denest("export", "lake", status=1).stderr
        assert "3 documents left out" in error and "b.jsonl" in error
        assert "b.jsonl" in denest("rebuild", "lake", "orders", "--key", "id", status=1).stderr
        denest("verify", "lake", status=1)
        notes = json.dumps(load(denest, "lake", orders([number]), name=f"c{number}")["notes"])
        assert "3 documents still damaged" in notes and "b.jsonl" in notes
    assert len(denest("export", "lake", "--salvage").stdout.splitlines()) == 6
    later[0]["new"] = 2
    assert load(denest, "lake", later, name="b")["updated"] == 3
    assert_holds(denest, OLD + later + orders([7, 8]))
    DeltaTable(denest.folder / "lake/orders").delete("id = 4")
    assert len(denest("export", "lake").stdout.splitlines()) == 8


def test_a_replacement_gives_up_documents_lost_to_a_restore(denest: Denest) -> None:
    load(denest, "lake", OLD, name="a")
    load(denest, "lake", orders([4]), name="b")
    restore(denest, TABLES)
    load(denest, "lake", OLD, "--replace", name="a")
    assert_holds(denest, OLD)


@pytest.mark.parametrize(("first", "later", "sibling"), [("n/a", 2, "p__text"), (2, "n/a", "p__number")])
def test_a_restore_past_a_retyping_is_mended(denest: Denest, first: object, later: object, sibling: str) -> None:
    documents = [{"id": n, "p": p, "o": {"z": n}} for n, p in enumerate([first, later, later])]
    load(denest, "lake", documents[:1], "--flatten", "o")
    load(denest, "lake", documents)
    restore(denest, ["orders"])
    assert "2 documents left out" in denest("export", "lake", status=1).stderr
    assert load(denest, "lake", documents)["updated"] == 2
    assert exported(denest, "lake") == documents
    assert columns(denest) == {
        "id": [0, 1, 2],
        "p": [None, later, later],
        sibling: [first, None, None],
        "o_z": [0, 1, 2],
    }


@pytest.mark.parametrize("flags", [[], ["--key", "id"]], ids=["plain", "keyed"])
def test_an_excluded_column_that_a_restore_brings_back_goes_again(denest: Denest, flags: list[str]) -> None:
    documents = [{"id": 1, "email": "a@x"}]
    load(denest, "lake", documents, *flags)
    first = denest.folder / f"lake/orders/_delta_log/{0:020}.json"
    backup = first.read_bytes()
    denest("rebuild", "lake", "orders", "--exclude", "email")
    first.write_bytes(backup)
    restore(denest, ["orders"])
    denest("load", "lake", "-", "--table", "people", stdin='{"name": "Ada"}')
    load(denest, "lake", documents, "--repair")
    assert columns(denest) == {"id": [1]}
    for file in DeltaTable(denest.folder / "lake/orders").file_uris():
        assert "email" not in pq.read_schema(file).names
    denest("rebuild", "lake", "orders", "--exclude", "email")


def add_column(denest: Denest, name: str) -> None:
    table = DeltaTable(denest.folder / "lake/orders")
    table.alter.add_columns(Field(name, "string"))
    table.update(predicate="id = 0", new_values={name: "mine"})


def test_the_user_may_take_the_name_of_an_excluded_column(denest: Denest) -> None:
    documents = [{"id": 0, "email": "a@x"}]
    load(denest, "lake", documents, "--key", "id")
    denest("rebuild", "lake", "orders", "--exclude", "email")
    add_column(denest, "email")
    version = DeltaTable(denest.folder / "lake/orders").version()
    load(denest, "lake", [*documents, {"id": 1}])
    restore(denest, ["orders"], version)
    load(denest, "lake", [*documents, {"id": 1}])
    assert columns(denest) == {"id": [0, 1], "email": ["mine", None]}


def test_a_retyping_keeps_the_users_values(denest: Denest) -> None:
    load(denest, "lake", [{"id": 0, "p": "n/a"}], "--key", "id")
    add_column(denest, "note")
    documents = [{"id": 0, "p": 5}, {"id": 1, "p": 6}]
    load(denest, "lake", documents, "--replace")
    assert columns(denest) == {"id": [0, 1], "p": [5, 6], "note": ["mine", None]}
    assert exported(denest, "lake") == documents


def test_a_change_is_not_forgotten_by_loads_of_other_documents_or_tables(denest: Denest) -> None:
    load(denest, "lake", OLD, "--key", "id")
    DeltaTable(denest.folder / "lake/items").update(predicate="n = 2", new_values={"price": 99})
    denest("load", "lake", "-", "--table", "people", stdin='{"name": "Ada"}')
    denest("export", "lake", "people")
    denest("export", "lake", "orders", status=1)
    load(denest, "lake", orders([9]), name="more")
    denest("export", "lake", "orders", status=1)
    assert load(denest, "lake", OLD)["updated"] == 1
    denest("verify", "lake")


def test_a_change_in_the_middle_of_a_load_is_found_by_the_next(denest: Denest) -> None:
    lake = denest.folder / "lake"
    load(denest, "lake", OLD, "--key", "id")
    load(denest, "lake", NEW)
    (lake / "_denest/versions/0000000002.json").unlink()
    (lake / f"items/_delta_log/{1:020}.json").unlink()
    DeltaTable(lake / "items").update(predicate="n = 2", new_values={"price": 99})
    assert load(denest, "lake", NEW)["updated"] == 1
    assert_holds(denest, NEW)


def test_a_table_from_a_backup_is_mended(denest: Denest) -> None:
    table, backup = denest.folder / "lake/items", denest.folder / "backup"
    load(denest, "lake", OLD, "--key", "id")
    shutil.copytree(table, backup)
    load(denest, "lake", NEW)
    shutil.rmtree(table)
    backup.rename(table)
    assert load(denest, "lake", NEW)["updated"] == 1
    assert_holds(denest, NEW)


def test_a_compaction_needs_no_check_and_a_harmless_change_only_one(denest: Denest) -> None:
    def logged_loads() -> int:
        return len(list((denest.folder / "lake/_denest/loads").iterdir()))

    load(denest, "lake", OLD[:2])
    load(denest, "lake", OLD)
    DeltaTable(denest.folder / "lake/items").optimize.compact()
    load(denest, "lake", OLD)
    assert logged_loads() == 2
    DeltaTable(denest.folder / "lake/items").update(predicate="n = 2", new_values={"price": 2})
    assert [load(denest, "lake", OLD)["unchanged"] for _ in range(2)] == [4, 4]
    assert logged_loads() == 3


def test_a_row_that_the_user_inserts_stays(denest: Denest) -> None:
    load(denest, "lake", OLD, "--key", "id")
    table = str(denest.folder / "lake/orders")
    mine = pl.read_delta(table).head(1).with_columns(__id__=pl.lit("mine"))
    mine.write_delta(table, mode="append")
    assert load(denest, "lake", NEW)["updated"] == 1
    assert "mine" in pl.read_delta(table)["__id__"]


def test_the_users_columns_keep_the_types_of_the_schema(denest: Denest) -> None:
    """Spark writes INT96; a second file has milliseconds, and a struct from before it gained a field."""
    load(denest, "lake", OLD, "--key", "id")
    table = denest.folder / "lake/orders"
    ours = pq.read_table(next(table.glob("*.parquet")))
    times = [datetime(year, 12, 31, 1, 2, 3, 4000, tzinfo=UTC) for year in (9999, 1600, 9998, 2024)]

    def their_file(name: str, start: int, unit: str, **options: Any) -> dict[str, Any]:
        stamp, stamps = pa.timestamp(unit, "UTC"), times[start : start + 2]
        inner = [("at", stamp), ("n", pa.int64())] if start == 0 else [("at", stamp)]
        rows = ours.slice(start, 2).append_column("until", pa.array(stamps, stamp))
        rows = rows.append_column("seen", pa.array([[{"at": at}] for at in stamps], pa.list_(pa.struct(inner))))
        rows = rows.append_column("by", pa.array([[("k", at)] for at in stamps], pa.map_(pa.string(), stamp)))
        pq.write_table(rows, table / name, store_schema=False, **options)
        size = (table / name).stat().st_size
        return {"add": {"path": name, "size": size, "partitionValues": {}, "modificationTime": 0, "dataChange": True}}

    def column(name: str, type_: object) -> dict[str, Any]:
        return {"name": name, "type": type_, "nullable": True, "metadata": {}}

    metadata = logged(table, "metaData")[0]
    schema = json.loads(metadata["schemaString"])
    visit = {"type": "struct", "fields": [column("at", "timestamp"), column("n", "long")]}
    schema["fields"] += [
        column("until", "timestamp"),
        column("seen", {"type": "array", "elementType": visit, "containsNull": True}),
        column("by", {"type": "map", "keyType": "string", "valueType": "timestamp", "valueContainsNull": True}),
    ]
    commit(
        table,
        {"metaData": {**metadata, "schemaString": json.dumps(schema)}},
        {"remove": {"path": logged(table, "add")[0]["path"], "dataChange": True}},
        their_file("spark.parquet", 0, "us", use_deprecated_int96_timestamps=True),
        their_file("other.parquet", 2, "ms"),
    )

    assert load(denest, "lake", [{**order, "v": 2} if order["id"] % 2 == 0 else order for order in OLD])["updated"] == 2
    rows = []
    for file in DeltaTable(table).file_uris():
        written = pq.read_table(file)
        assert written.schema.field("until").type == pa.timestamp("us", "UTC")
        rows += written.select(["id", "until", "seen", "by"]).to_pylist()
    assert sorted(rows, key=lambda row: row["id"]) == [
        {"id": n, "until": at, "seen": [{"at": at, "n": None}], "by": [("k", at)]} for n, at in enumerate(times)
    ]


@pytest.mark.parametrize("spelling", ["true", "True", "TRUE"])
def test_an_append_only_table_only_takes_new_rows(denest: Denest, spelling: str) -> None:
    load(denest, "lake", OLD, "--key", "id")
    table = denest.folder / "lake/items"
    commit(table, {"metaData": {**logged(table, "metaData")[0], "configuration": {"delta.appendOnly": spelling}}})
    assert load(denest, "lake", orders([9]), name="more")["added"] == 1
    (denest.folder / "orders.jsonl").write_text(json.dumps(NEW))
    assert "delta.appendOnly" in denest("load", "lake", "orders.jsonl", status=1).stderr


def test_a_transaction_has_its_time_so_that_it_can_expire(denest: Denest) -> None:
    load(denest, "lake", OLD)
    table = denest.folder / "lake/orders"
    assert logged(table, "txn")[0]["lastUpdated"] == logged(table, "commitInfo")[0]["timestamp"]
