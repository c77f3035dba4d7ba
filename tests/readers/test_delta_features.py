"""Tables with the features that Databricks turns on. Its commits are written here as the protocol describes them."""

import json
import struct
from pathlib import Path
from typing import Any
from zlib import crc32

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from runner import Denest
from test_delta import exported, load
from test_delta_statistics import count
from test_outside_changes import logged

DOCUMENTS = [{"id": n, "v": n} for n in range(3)]
CHANGED = [{"id": 0, "v": 10}, *DOCUMENTS[1:]]
FOR_READERS_TOO = {"deletionVectors", "v2Checkpoint", "typeWidening", "variantType", "columnMapping", "unheardOf"}
FAR_FUTURE = 4_000_000_000_000


@pytest.fixture
def table(denest: Denest) -> Path:
    load(denest, "lake", DOCUMENTS, "--key", "id")
    return denest.folder / "lake/orders"


def give(
    table: Path,
    features: list[str],
    properties: dict[str, str] | None = None,
    *actions: dict[str, Any],
    columns: dict[str, dict[str, Any]] | None = None,
) -> None:
    """Commits the features. `columns` has what to change in the schema's fields, or to add to them."""
    protocol: dict[str, Any] = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": features}
    if for_readers := [feature for feature in features if feature in FOR_READERS_TOO]:
        protocol |= {"minReaderVersion": 3, "readerFeatures": for_readers}
    metadata = logged(table, "metaData")[-1]
    fields = {field["name"]: field for field in json.loads(metadata["schemaString"])["fields"]}
    for name, changes in (columns or {}).items():
        fields[name] = fields.get(name, {"name": name, "type": "long", "nullable": True, "metadata": {}}) | changes
    schema = json.dumps({"type": "struct", "fields": list(fields.values())})
    metadata |= {"configuration": properties or {}, "schemaString": schema}
    every = [
        {"commitInfo": {"inCommitTimestamp": FAR_FUTURE}},
        {"protocol": protocol},
        {"metaData": metadata},
        *actions,
    ]
    log = table / f"_delta_log/{len(list(table.glob('_delta_log/*.json'))):020}.json"
    log.write_text("".join(json.dumps(action) + "\n" for action in every))


def domain(name: str, configuration: object) -> dict[str, Any]:
    return {"domainMetadata": {"domain": name, "configuration": json.dumps(configuration), "removed": False}}


def assert_loads(denest: Denest, documents: list[dict[str, Any]]) -> None:
    load(denest, "lake", documents)
    assert sorted(exported(denest, "lake"), key=lambda document: document["id"]) == documents
    rows = pl.read_delta(str(denest.folder / "lake/orders")).sort("id")
    assert rows["v"].to_list() == [document["v"] for document in documents]


def test_all_that_databricks_turns_on_outlives_our_commits_and_checkpoints(denest: Denest, table: Path) -> None:
    features = ["appendOnly", "invariants", "domainMetadata", "inCommitTimestamp", "checkpointProtection"]
    features += ["clustering", "rowTracking", "deletionVectors", "v2Checkpoint", "allowColumnDefaults"]
    properties = {
        "delta.enableInCommitTimestamps": "true",
        "delta.inCommitTimestampEnablementVersion": "1",
        "delta.inCommitTimestampEnablementTimestamp": str(FAR_FUTURE),
        "delta.requireCheckpointProtectionBeforeVersion": "1",
        "delta.checkpointPolicy": "v2",
        "delta.dataSkippingNumIndexedCols": "0",
    }
    domains = [domain("delta.clustering", {"clusteringColumns": [["__id__"], ["v"]]}), domain("mine", {"a": 1})]
    numbered = {**logged(table, "add")[0], "baseRowId": 40, "defaultRowCommitVersion": 1, "dataChange": False}
    mark = domain("delta.rowTracking", {"rowIdHighWaterMark": 42})
    give(table, features, properties, *domains, mark, {"add": numbered})
    for number in range(10, 20):
        load(denest, "lake", [{"id": 0, "v": number}, *DOCUMENTS[1:]])

    commits = [json.loads(log.read_text().splitlines()[0]) for log in sorted(table.glob("_delta_log/*.json"))]
    assert [first["commitInfo"]["inCommitTimestamp"] - FAR_FUTURE for first in commits[1:]] == list(range(11))
    assert commits[2]["commitInfo"]["tags"] == {"delta.rowTracking.preserved": "false"}
    next_id, numbers = 43, {numbered["path"]: (40, 1)}
    for add in logged(table, "add")[2:]:
        statistics = json.loads(add["stats"])
        assert set(statistics["maxValues"]) == {"__id__", "v"}
        assert add["baseRowId"] == next_id and add["defaultRowCommitVersion"] > 1
        next_id += statistics["numRecords"]
        numbers[add["path"]] = (add["baseRowId"], add["defaultRowCommitVersion"])
    assert json.loads(logged(table, "domainMetadata")[-1]["configuration"]) == {"rowIdHighWaterMark": next_id - 1}
    for remove in logged(table, "remove"):
        assert (remove["baseRowId"], remove["defaultRowCommitVersion"]) == numbers[remove["path"]]

    checkpoint = pl.read_parquet(table / f"_delta_log/{10:020}.checkpoint.parquet")
    assert checkpoint["protocol"].drop_nulls()[0]["writerFeatures"] == features
    kept = {row["domain"] for row in checkpoint["domainMetadata"].drop_nulls()}
    assert kept == {"delta.clustering", "delta.rowTracking", "mine"}
    assert all(add["baseRowId"] == numbers[add["path"]][0] for add in checkpoint["add"].drop_nulls())
    for version in range(10):
        (table / f"_delta_log/{version:020}.json").unlink()
    load(denest, "lake", CHANGED)
    assert sorted(exported(denest, "lake"), key=lambda document: document["id"]) == CHANGED
    assert count(table, "v > 0") == 3


def test_protected_versions_leave_the_log_all_at_once(denest: Denest, table: Path) -> None:
    denest("rebuild", "lake", "orders", "--exclude", "secret")
    load(denest, "lake", CHANGED)
    version = DeltaTable(table).version()
    log = table / f"_delta_log/{version + 1:020}.json"
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["checkpointProtection"]}
    properties = {"delta.requireCheckpointProtectionBeforeVersion": str(version + 1)}
    metadata = pl.read_parquet(next(table.glob("_delta_log/*.parquet")))["metaData"].drop_nulls()[0]
    metadata |= {"configuration": properties, "format": {"provider": "parquet", "options": {}}}
    log.write_text(json.dumps({"protocol": protocol}) + "\n" + json.dumps({"metaData": metadata}) + "\n")
    denest("rebuild", "lake", "orders", "--exclude", "secret", "--exclude", "v")
    assert min(int(entry.name[:20]) for entry in table.glob("_delta_log/0*")) > version
    assert pl.read_delta(str(table)).height == 3


def test_a_column_that_the_user_has_widened(denest: Denest, table: Path) -> None:
    changes = {"metadata": {"delta.typeChanges": [{"fromType": "integer", "toType": "long"}]}}
    give(table, ["typeWidening", "variantType"], {"delta.enableTypeWidening": "true"}, columns={"mine": changes})
    load(denest, "lake", [{**CHANGED[0], "new": 1}])
    assert "delta.typeChanges" in logged(table, "metaData")[-1]["schemaString"]
    denest("verify", "lake")


def test_a_clustering_column_is_not_dropped(denest: Denest, table: Path) -> None:
    features = ["domainMetadata", "clustering"]
    give(table, features, {}, domain("delta.clustering", {"clusteringColumns": [["v"]]}))
    error = denest("rebuild", "lake", "orders", "--exclude", "v", status=1).stderr
    assert "clustering by v" in error and "CLUSTER BY" in error
    give(table, features, {}, domain("delta.clustering", {"clusteringColumns": [["id"]]}))
    denest("rebuild", "lake", "orders", "--exclude", "v")


@pytest.mark.parametrize("name", ["delta.appendOnly", "delta.enableChangeDataFeed"])
def test_a_property_is_named_and_can_be_unset(denest: Denest, table: Path, name: str) -> None:
    DeltaTable(table).alter.set_table_properties({name: "true"})
    error = refusal(denest)
    assert name in error and "set the property to false" in error
    DeltaTable(table).alter.set_table_properties({name: "false"})
    for number in range(8):
        load(denest, "lake", [{"id": 0, "v": -number - 1}])
    assert list(table.glob("_delta_log/*.checkpoint.parquet"))
    assert_loads(denest, CHANGED)


def test_a_constraint_is_named_and_can_be_dropped(denest: Denest, table: Path) -> None:
    DeltaTable(table).alter.add_constraint({"small": "v < 5"})
    assert "the constraint small" in refusal(denest)
    DeltaTable(table).alter.drop_constraint("small")
    assert_loads(denest, CHANGED)


def test_a_column_of_another_type_can_get_its_own_again(denest: Denest, table: Path) -> None:
    rows = pl.read_delta(str(table)).cast({"v": pl.Float64})
    write_deltalake(table, rows, mode="overwrite", schema_mode="overwrite")
    error = denest("load", "lake", "-", "--table", "orders", stdin='{"id": 7, "v": 7}', status=1).stderr
    assert "give it the type long again" in error
    write_deltalake(table, rows.cast({"v": pl.Int64}), mode="overwrite", schema_mode="overwrite")
    assert_loads(denest, CHANGED)


def test_a_plain_copy_is_the_way_out_of_deletion_vectors(denest: Denest) -> None:
    documents = [{"id": n, "v": n} for n in range(30)]
    load(denest, "lake", documents, "--key", "id")
    table = denest.folder / "lake/orders"
    (add,) = logged(table, "add")
    # A magic number, one bitmap with the key 0, and in it an array of one row: the fourth.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 3)
    (table / "vector.bin").write_bytes(struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": (table / "vector.bin").as_uri(), "offset": 1}
    deleted = {**add, "deletionVector": vector | {"sizeInBytes": len(bitmap), "cardinality": 1}}
    give(table, ["deletionVectors"], {}, {"remove": {"path": add["path"], "dataChange": True}}, {"add": deleted})
    assert "deletion vectors" in refusal(denest)
    rows = pl.read_delta(str(table))
    table.rename(denest.folder / "old")
    write_deltalake(table, rows)
    assert rows.height == 29
    assert_loads(denest, documents)


def refusal(denest: Denest) -> str:
    text = "".join(json.dumps(document) + "\n" for document in CHANGED)
    (denest.folder / "orders.jsonl").write_text(text)
    return denest("load", "lake", "orders.jsonl", status=1).stderr


@pytest.mark.parametrize(
    ("named", "features", "columns"),
    [
        ("icebergWriterCompatV1", ["icebergWriterCompatV1"], {}),
        ("collations", ["domainMetadata", "collations"], {}),
        ("unheardOf", ["unheardOf"], {}),
        ("NOT NULL", ["invariants"], {"v": {"nullable": False}}),
        ("generated", ["generatedColumns"], {"v": {"metadata": {"delta.generationExpression": "id"}}}),
        ("identity", ["identityColumns"], {"v": {"metadata": {"delta.identity.start": 1}}}),
        ("a default", ["allowColumnDefaults"], {"mine": {"metadata": {"CURRENT_DEFAULT": "1"}}}),
        ("variant", ["variantType"], {"mine": {"type": "variant"}}),
    ],
)
def test_a_plain_copy_is_the_way_out_of_any_other(
    denest: Denest, table: Path, named: str, features: list[str], columns: dict[str, dict[str, Any]]
) -> None:
    rows = pl.read_delta(str(table))
    give(table, features, columns=columns)
    error = refusal(denest)
    assert named in error and "move the table's folder out of the lake" in error
    table.rename(denest.folder / "old")
    write_deltalake(table, rows)
    assert_loads(denest, CHANGED)
