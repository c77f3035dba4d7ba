"""PostgreSQL as a destination, on a server of the tests' own."""

import os
import sys
import traceback
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest
from helpers import ORDERS, PROJECT, orders

import denest

sys.path.append(str(PROJECT / "tests/readers"))
from postgres_destination import PASSWORD, RESET  # noqa: E402
from postgres_server import Postgres, running_server  # noqa: E402


@pytest.fixture(scope="module")
def server() -> Iterator[Postgres]:
    with running_server() as running:
        yield running


@pytest.fixture
def url(server: Postgres, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> str:
    """An empty schema, for a user who is no superuser. No variable, and no file at home, leads to another server."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGHOST", "127.0.0.1")
    monkeypatch.setenv("PGPORT", str(server.port))
    monkeypatch.setenv("HOME", str(tmp_path))
    server.execute(RESET)
    return f"postgresql://loader:{PASSWORD}@127.0.0.1:{server.port}/postgres"


def exported(url: str, **options: Any) -> list[Any]:
    return sorted(denest.export(url, **options), key=lambda order: order["id"])


def test_a_reload_changes_what_differs(url: str) -> None:
    first, second, _ = orders()
    tonight = [first | {"status": "void"}, second, {"id": 4, "status": "new"}]
    assert denest.load(url, orders(), table="orders", source="shop", key="id", history=True).added == 3
    report = denest.load(url, tonight, table="orders", source="shop", sync=True)
    assert (report.added, report.updated, report.unchanged, report.removed) == (1, 1, 1, 1)
    assert exported(url) == tonight and exported(url, as_of=1) == orders()
    edits = [change for change in denest.diff(url).changes if change["new"] == "void"]
    assert [change["old"] for change in edits] == [first["status"]]


def test_every_function_takes_a_schema(url: str, server: Postgres) -> None:
    server.execute("CREATE SCHEMA shop AUTHORIZATION loader")
    assert denest.load(url, ORDERS, key="id", history=True, db_schema="shop").added == 3
    assert denest.load(url, orders()[0] | {"status": "void"}, table="orders", db_schema="shop").updated == 1
    assert len(denest.diff(url, db_schema="shop").changes) == 1
    denest.restore(url, as_of=1, db_schema="shop")
    denest.rebuild(url, "orders", flatten="customer", db_schema="shop")
    assert denest.verify(url, ORDERS, db_schema="shop")
    assert exported(url, db_schema="shop") == orders()
    assert denest.schema(url, db_schema="shop").tables[0].name == "orders"
    assert server.column("SELECT count(*) FROM shop.orders") == [3]
    assert server.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_variables_count_as_they_are_at_the_call(url: str, monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(denest.DatabaseError, match="wants a password"):
        denest.load("postgresql://loader@/postgres", ORDERS)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    denest.load("postgresql://loader@/postgres", ORDERS)
    assert exported(url) == orders()


def test_an_exception_of_the_input_writes_nothing(url: str) -> None:
    def broken() -> Iterator[object]:
        yield {"id": 4}
        raise ZeroDivisionError

    denest.load(url, ORDERS, key="id")
    with pytest.raises(ZeroDivisionError):
        denest.load(url, broken(), table="orders")
    assert exported(url) == orders()


def test_no_result_has_the_password(url: str, server: Postgres) -> None:
    results = [
        denest.load(url, ORDERS, key="id", history=True),
        denest.load(url, orders()[0] | {"status": "void"}, table="orders"),
        denest.diff(url),
        denest.verify(url),
        denest.schema(url),
        denest.restore(url, as_of=1),
        denest.rebuild(url, "orders", flatten="customer"),
    ]
    assert PASSWORD not in str([asdict(result) for result in results]) + server.dump()


def test_no_exception_has_the_password(url: str) -> None:
    denest.load(url, [{"text": "up"}], source="monitor")
    calls = [
        (denest.Question, lambda: denest.load(url, [{"text": "down"}], source="monitor")),
        (denest.DatabaseError, lambda: denest.load(url + "x", ORDERS)),
        (denest.DatabaseError, lambda: denest.load(url.replace(PASSWORD, PASSWORD + "x"), ORDERS)),
        (denest.DatabaseError, lambda: list(denest.export(url, db_schema="missing"))),
        (denest.UsageError, lambda: denest.load(url + "?sslmode=yes", ORDERS)),
        (denest.Error, lambda: denest.load(Path(url), ORDERS)),
        (denest.Error, lambda: denest.load("shop.db", url)),
        (denest.Error, lambda: denest.diff(ORDERS, url)),
        (denest.Error, lambda: denest.tables(url)),
    ]
    for kind, call in calls:
        with pytest.raises(kind) as raised:
            call()
        shown = [*traceback.format_exception(raised.value), repr(raised.value), repr(vars(raised.value))]
        assert PASSWORD not in "".join(shown)
