"""The rules that divide an input among root tables, and `pivot`."""

import pyarrow
import pytest

import denest

EVENTS = [{"id": 1, "type": "push", "size": 2}, {"id": 2, "type": "fork", "into": "x"}, {"id": 3}]
EXPORT = {"users": [{"id": 1}, {"id": 2}], "teams": [{"id": 1, "name": "a"}]}


def roots(report: denest.Report) -> dict[str, int]:
    return {table.name: table.rows for table in report.tables if table.parent is None}


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_table_by(to: str) -> None:
    report = denest.load("db", EVENTS, to=to, table="events", table_by="type", key="id")
    assert list(roots(report).values()) == [1, 1, 1]
    assert roots(report).keys() == denest.tables(EVENTS, table="events", table_by="type").keys()
    moved = {"id": 1, "type": "fork"}
    with pytest.raises(denest.Question, match="another type") as asked:
        denest.load("db", moved, table="events")
    [move] = [choice for choice in asked.value.choices if choice.documents_lost]
    denest.load("db", moved, **move.options)
    assert sorted(denest.export("db"), key=lambda event: event["id"]) == [moved, *EVENTS[1:]]
    assert denest.verify("db")


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_several_records(to: str) -> None:
    report = denest.load("db", EXPORT, to=to, source="site", records=["users", "teams"])
    assert roots(report) == {"users": 2, "teams": 1}
    assert denest.load("db", EXPORT, source="site", rules={"records": ["users", "teams"]}).unchanged == 3
    assert list(denest.export("db", "teams")) == EXPORT["teams"]
    assert len(denest.query("SELECT name FROM users JOIN teams USING (id)", EXPORT, records=["users", "teams"])) == 1


@pytest.mark.parametrize("pivot", ["Tags=Key:Value", {"Tags": "Key:Value"}])
def test_pivot(pivot: str | dict[str, str]) -> None:
    servers = [{"Tags": [{"Key": "env", "Value": "prod"}, {"Key": "team", "Value": "web"}]}]
    for options in [{"pivot": pivot}, {"rules": {"pivot": pivot}}]:
        result = denest.query("SELECT env, team FROM Tags", servers, **options)
        assert pyarrow.table(result).to_pylist() == [{"env": "prod", "team": "web"}]
