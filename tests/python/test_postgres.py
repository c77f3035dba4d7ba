"""PostgreSQL as a destination, on a server of the test's own."""

import os
import sys
from pathlib import Path

import pytest
from helpers import ORDERS, PROJECT, orders

import denest

sys.path.append(str(PROJECT / "tests/readers"))
from postgres_server import running_server  # noqa: E402


def test_every_function_takes_a_url(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    with running_server() as server:
        server.execute("SET password_encryption = 'scram-sha-256'; ALTER ROLE postgres PASSWORD 's3cret'")
        url = f"postgresql://postgres:s3cret@127.0.0.1:{server.port}/postgres"
        assert denest.load(url, ORDERS, key="id", history=True, db_schema="shop").added == 3
        assert denest.load(url, orders()[0] | {"status": "void"}, table="orders", db_schema="shop").updated == 1
        assert len(list(denest.diff(url, db_schema="shop").changes)) == 1
        denest.restore(url, as_of=1, db_schema="shop")
        denest.rebuild(url, "orders", flatten="customer", db_schema="shop")
        assert denest.verify(url, ORDERS, db_schema="shop")
        assert sorted(denest.export(url, db_schema="shop"), key=lambda order: order["id"]) == orders()
        assert denest.schema(url, db_schema="shop").tables[0].name == "orders"
        assert server.column("SELECT count(*) FROM shop.orders") == [3]

        for destination, source in [(url + "x", ORDERS), (Path(url), ORDERS), ("shop.db", url)]:
            with pytest.raises(denest.Error) as raised:
                denest.load(destination, source)
            assert "postgres@127.0.0.1" in str(raised.value) and "s3cret" not in str(raised.value)
