"""`denest.restore`."""

import pytest

import denest

GOOD = [{"id": 1, "tags": ["a"]}, {"id": 2, "tags": []}]
BAD = [{"id": 1, "tags": []}, {"id": 3, "tags": ["b"]}]


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_a_restore_can_be_tried_and_undone(to: str) -> None:
    denest.load("shop", GOOD, to=to, table="orders", source="api", history=to == "sqlite", as_of="2026-01-01")
    denest.load("shop", BAD, table="orders", source="api", sync=True, as_of="2026-01-02")
    assert list(denest.export("shop", as_of=1)) == GOOD

    report = denest.restore("shop", as_of=1, dry_run=True)
    assert (report.added, report.updated, report.removed) == (1, 1, 1)
    assert list(denest.export("shop")) == BAD

    assert denest.restore("shop", "orders", as_of="2026-01-01").load == 3
    assert list(denest.export("shop")) == GOOD
    denest.restore("shop", as_of=2)
    assert list(denest.export("shop")) == BAD


def test_without_history_the_flag_is_named() -> None:
    for documents in (GOOD, BAD):
        denest.load("shop.db", documents, table="orders", source="api")
    with pytest.raises(denest.DatabaseError, match="--history"):
        denest.restore("shop.db", as_of=1)
