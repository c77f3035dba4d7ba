"""Renamed and pinned tables, as other programs find them."""

import json

import pyarrow as pa
from deltalake import DeltaTable, Field
from runner import Denest
from test_delta import exported, load

DOCUMENTS = [{"orderId": 1, "shippedAt": "2026-03-01T10:00:00Z", "lineItems": [{"unitPrice": 4.5}]}]


def test_a_pinned_table_has_its_types_before_it_has_rows(denest: Denest) -> None:
    load(denest, "dev", DOCUMENTS, "--case", "snake")
    (denest.folder / "r.toml").write_text(denest("schema", "dev", "--format", "rules").stdout)
    load(denest, "lake", [{"orderId": 2}], "--rules", "r.toml")
    for table in ["orders", "line_items"]:
        dev, lake = (pa.schema(DeltaTable(denest.folder / own / table).schema()) for own in ["dev", "lake"])
        assert lake == dev


def test_other_pinned_names_take_no_column_of_the_users(denest: Denest) -> None:
    load(denest, "dev", DOCUMENTS, "--case", "snake")
    (denest.folder / "r.toml").write_text(denest("schema", "dev", "--format", "rules").stdout)
    load(denest, "lake", DOCUMENTS)
    DeltaTable(denest.folder / "lake/lineItems").alter.add_columns(Field("note", "string"))
    (denest.folder / "orders.json").write_text(json.dumps(DOCUMENTS))
    refused = denest("load", "lake", "orders.json", "--rules", "r.toml", "--replace", status=1)
    assert "your column lineItems.note" in refused.stderr
    assert exported(denest, "lake") == DOCUMENTS
