"""`only`, `mask` and `require` as keywords."""

import hmac
from pathlib import Path

import pytest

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
