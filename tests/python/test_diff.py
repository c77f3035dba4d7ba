"""`denest.diff`, of two loads and of two inputs."""

import io
from datetime import date

import pytest

import denest

MONDAY = [{"id": 1, "status": "new"}, {"id": 2}]
TUESDAY = [{"id": 1, "status": "paid\u2028"}]
CHANGES = [
    {"table": "orders", "key": {"id": 1}, "change": "changed", "path": "status", "old": "new", "new": "paid\u2028"},
    {"table": "orders", "key": {"id": 2}, "change": "removed", "path": None, "old": {"id": 2}, "new": None},
]


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_two_loads(to: str) -> None:
    for documents, day in [(MONDAY, "2026-05-11"), (TUESDAY, "2026-05-12")]:
        denest.load(
            "shop", documents, to=to, table="orders", source="dump", sync=True, history=to == "sqlite", as_of=day
        )
    found = denest.diff("shop")
    assert found.changes == CHANGES
    assert found.tables == [denest.TableDiff("orders", added=0, changed=1, removed=1)]
    assert found.loads == [denest.ComparedLoads("orders", 1, "2026-05-11", 2, "2026-05-12")]
    assert "removed orders id=2" in repr(found)
    assert denest.diff("shop", "orders", from_=date(2026, 5, 11), to=2).changes == CHANGES
    assert not denest.diff("shop", from_=2)


def test_two_inputs() -> None:
    assert denest.diff(MONDAY, iter(TUESDAY), table="orders").changes == CHANGES
    files = denest.diff("fixtures/orders.jsonl", "fixtures/orders-next-night.jsonl", key="id")
    assert [change["change"] for change in files.changes] == ["changed", "added", "removed"]
    exact = denest.diff(b'{"n":1}', io.BytesIO(b'{"n":1.00000000000000000001}'), loads=str)
    assert '"new":1.00000000000000000001' in exact.changes[0]


def test_refusals() -> None:
    denest.load("shop.db", MONDAY)
    with pytest.raises(denest.DatabaseError, match="--history"):
        denest.diff("shop.db")
    with pytest.raises(denest.UsageError, match="two inputs"):
        denest.diff(MONDAY, TUESDAY, from_=1)
    with pytest.raises(denest.UsageError, match="nothing is named"):
        denest.diff(MONDAY)
