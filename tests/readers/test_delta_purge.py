"""A value that a rebuild withholds is, after a VACUUM, in no byte of a Delta lake: statistics have values too."""

import json
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from runner import Denest
from test_delta import exported, load
from test_delta_features import give
from test_outside_changes import logged

RULES = [["--exclude", "v", "--exclude", "inner"], ["--mask", "v", "--mask", "inner.v"], ["--only", "id"]]


@pytest.fixture(autouse=True)
def mask_key(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DENEST_MASK_KEY", "a key that is long enough for this")


@pytest.fixture
def table(denest: Denest) -> Path:
    load_secrets(denest, range(2))
    return denest.folder / "lake/orders"


def load_secrets(denest: Denest, numbers: range) -> None:
    for n in numbers:
        load(
            denest, "lake", [{"id": n, "v": f"secret{n}", "inner": [{"v": f"secret{n}"}]}], "--key", "id", name=f"f{n}"
        )


def files_with_secrets(denest: Denest) -> list[str]:
    """After a VACUUM. Parquet is searched as it is, for its footer, and unpacked."""
    lake = denest.folder / "lake"
    for log in lake.glob("*/_delta_log"):
        DeltaTable(log.parent).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    found = []
    for file in filter(Path.is_file, lake.rglob("*")):
        content = file.read_bytes()
        if file.suffix == ".parquet":
            content += repr(pq.read_table(file).to_pylist()).encode()
        if b"secret" in content:
            found.append(str(file.relative_to(lake)))
    return found


def commit(table: Path, *actions: dict[str, Any]) -> None:
    log = table / f"_delta_log/{DeltaTable(table).version() + 1:020}.json"
    log.write_text("".join(json.dumps(action) + "\n" for action in actions))


@pytest.mark.parametrize("rules", RULES)
def test_commits_and_checkpoints_lose_the_value(denest: Denest, table: Path, rules: list[str]) -> None:
    load_secrets(denest, range(2, 11))
    denest("load", "lake", "-", "--table", "orders", "--skip-bad", stdin='{"id": 20}\n{"v": "secret", "id": }\n')
    assert f"orders/_delta_log/{10:020}.checkpoint.parquet" in files_with_secrets(denest)
    denest("rebuild", "lake", "orders", *rules)
    assert files_with_secrets(denest) == []
    load_secrets(denest, range(11, 12))
    assert files_with_secrets(denest) == []
    assert pl.read_delta(str(table)).height == len(exported(denest, "lake")) == 13


def test_a_value_whose_column_and_table_had_gone_before(denest: Denest, table: Path) -> None:
    load(denest, "lake", [{"id": 0}, {"id": 1}], name="newer")
    denest("rebuild", "lake", "orders")
    assert files_with_secrets(denest)
    load(denest, "lake", [{"id": 0}, {"id": 1}], *RULES[0], "--allow-unmatched", name="newer")
    assert files_with_secrets(denest) == []


def test_a_compaction_by_another_program(denest: Denest, table: Path) -> None:
    DeltaTable(table).optimize.compact()
    DeltaTable(table).create_checkpoint()
    # As Spark does, which repeats the statistics of a file that it removes.
    add = logged(table, "add")[-1]
    (table / "copy.parquet").write_bytes((table / add["path"]).read_bytes())
    remove = {"path": add["path"], "stats": add["stats"], "deletionTimestamp": add["modificationTime"]}
    commit(table, {"remove": remove | {"dataChange": False}}, {"add": add | {"path": "copy.parquet"}})
    denest("rebuild", "lake", "orders", *RULES[1])
    assert files_with_secrets(denest) == []
    assert len(exported(denest, "lake")) == 2


@pytest.mark.parametrize("kind", ["json", "parquet"])
def test_the_sidecars_of_a_v2_checkpoint(denest: Denest, table: Path, kind: str) -> None:
    give(table, ["v2Checkpoint"], {"delta.checkpointPolicy": "v2"})
    sidecar = table / "_delta_log/_sidecars/0a1b.parquet"
    sidecar.parent.mkdir()
    texts = pa.map_(pa.string(), pa.string())
    names = ["path", "partitionValues", "size", "modificationTime", "dataChange", "stats"]
    add = pa.struct(zip(names, [pa.string(), texts, pa.int64(), pa.int64(), pa.bool_(), pa.string()], strict=True))
    pq.write_table(pa.table({"add": pa.array(logged(table, "add"), add)}), sidecar)
    actions = [
        {"checkpointMetadata": {"version": 2}},
        {"sidecar": {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 0}},
        *({name: logged(table, name)[-1]} for name in ["protocol", "metaData", "txn"]),
    ]
    checkpoint = table / f"_delta_log/{2:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.{kind}"
    if kind == "json":
        checkpoint.write_text("".join(json.dumps(action) + "\n" for action in actions))
    else:
        # Readers take the classic one of the same version.
        DeltaTable(table).create_checkpoint()
        pq.write_table(pa.Table.from_pylist([actions[0] | actions[1]]), checkpoint.with_stem(f"{1:020}.checkpoint"))
    denest("rebuild", "lake", "orders", *RULES[0])
    assert not sidecar.exists()
    assert files_with_secrets(denest) == []
    assert exported(denest, "lake") == [{"id": 0}, {"id": 1}]


def test_other_root_tables_keep_their_versions(denest: Denest, table: Path) -> None:
    for name, rules in {"open": [], "guarded": ["--exclude", "v"]}.items():
        for n in range(2):
            denest("load", "lake", "-", "--table", name, *rules, stdin=json.dumps({"n": n, "v": n}))
    denest("rebuild", "lake", "orders", *RULES[0])
    for name in ["open", "guarded"]:
        assert pl.read_delta(str(table.with_name(name)), version=0).height == 1


def test_a_purge_is_repeated_on_a_copy_that_has_fewer_versions(denest: Denest, table: Path) -> None:
    load_secrets(denest, range(2, 5))
    denest("rebuild", "lake", "orders", *RULES[0])
    rows = pl.read_delta(str(table))
    table.rename(denest.folder / "old")
    write_deltalake(table, rows)
    denest("rebuild", "lake", "orders")
    assert len(exported(denest, "lake")) == 5
