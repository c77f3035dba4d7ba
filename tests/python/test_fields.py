"""`only`, `mask`, `require` and `lineage` as keywords."""

import hmac
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import denest

MEMBERS = "fixtures/cases/89-mask-fields.jsonl"


@pytest.mark.parametrize("to", ["sqlite", "parquet", "delta"])
def test_the_child_process_has_the_key_of_each_call(to: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("DENEST_MASK_KEY", raising=False)
    with pytest.raises(denest.UsageError, match="DENEST_MASK_KEY"):
        denest.load("club", MEMBERS, to=to, mask="email")
    monkeypatch.setenv("DENEST_MASK_KEY", "first")
    denest.load("club", MEMBERS, to=to, mask="email", only=["id", "email"])
    monkeypatch.setenv("DENEST_MASK_KEY", "second")
    with pytest.raises(denest.UsageError, match="is not the key"):
        denest.load("club", MEMBERS, replace=True)
    monkeypatch.delenv("DENEST_MASK_KEY")
    digest = hmac.new(b"first", b"a@example.org", "sha256").hexdigest()
    expected = [{"id": 1, "email": digest}, {"id": 2, "email": digest}, {"id": 3, "email": None}]
    assert list(denest.export("club")) == expected


def test_a_dry_run_lists_the_violations() -> None:
    with pytest.raises(denest.InputError) as raised:
        denest.load("club.db", MEMBERS, require=["email", "name"], dry_run=True)
    assert list(raised.value.hints)[:2] == [
        f"the required field name is missing: 3 documents, first at {MEMBERS}:1",
        f"the required field email is null: 1 document, first at {MEMBERS}:3",
    ]
    assert not Path("club.db").exists()


def test_lineage_is_a_real_timestamp_in_delta() -> None:
    denest.load("club", MEMBERS, to="delta", key="id", lineage=True)
    denest.load("club", [{"id": 3, "email": "new"}], table=denest.schema("club").tables[0].name, source="signups")
    rows = DeltaTable(Path("club", denest.schema("club").tables[0].name)).to_pyarrow_table().sort_by("id")
    assert rows.schema.field("__loaded_at__").type == pa.timestamp("us", "UTC")
    assert rows.column("__load__").to_pylist() == [1, 1, 2]
    assert rows.column("__source__").to_pylist()[2] == "signups"
