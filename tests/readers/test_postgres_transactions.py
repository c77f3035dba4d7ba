"""A load into PostgreSQL is one transaction, whatever happens to denest, the connection or the server."""

import json
import signal
import socket
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pytest
from postgres_destination import PostgresDestination, orders
from postgres_proxy import COMMIT, COPY, Proxy

OLD, NEW = orders(20), orders(30, "paid")


@contextmanager
def load_held_at_commit(
    pg: PostgresDestination, documents: Iterable[object] = NEW, *flags: str
) -> Iterator[subprocess.Popen[str]]:
    """A load that has written everything, and may commit when the block ends."""
    is_held, is_released = threading.Event(), threading.Event()

    def hold(_server: socket.socket, _data: bytes) -> bool:
        is_held.set()
        return is_released.wait(120)

    with Proxy(pg.server.port, COMMIT, hold) as proxy:
        load = pg.start_load(documents, *flags, url=pg.url(**proxy.url_parts()))
        while not is_held.wait(0.05):
            assert load.poll() is None, load.communicate()[0]
        try:
            yield load
        finally:
            is_released.set()
            load.wait(120)


def start_stuck_load(pg: PostgresDestination) -> subprocess.Popen[str]:
    """A load of `NEW` over `OLD`, in the middle of a statement that does not end."""
    pg.load(OLD)
    pg.as_loader(
        "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';"
        "CREATE TRIGGER nap AFTER INSERT ON items EXECUTE FUNCTION nap()"
    )
    load = pg.start_load(NEW)
    pg.await_session("wait_event = 'PgSleep'")
    return load


def test_readers_go_on_and_writers_queue(pg: PostgresDestination) -> None:
    pg.load(OLD)
    with load_held_at_commit(pg) as first:
        pg.server.execute("SET lock_timeout = 1; SELECT * FROM t JOIN items ON __parent_id__ = t.__id__")
        assert pg.export("--wait=0") == OLD
        refusal = pg.load(OLD, "--wait=0", status=1)
        assert "locked by another load" in refusal and "--wait" in refusal
        second = pg.start_load(orders(31, "paid"), "--wait=120")
        pg.await_session("wait_event = 'advisory'")
    assert first.returncode == 0
    assert "1 added, 0 updated, 30 unchanged" in second.communicate()[0]
    pg.denest("verify", pg.url())


@pytest.mark.parametrize("mode", ["--sync", "--replace"])
def test_a_load_that_removes_blocks_no_reader(pg: PostgresDestination, mode: str) -> None:
    pg.load(NEW)
    with load_held_at_commit(pg, NEW[1:], mode) as load:
        assert pg.export("--wait=0") == NEW
    assert load.returncode == 0 and pg.export() == NEW[1:]


def test_readers_wait_for_a_change_of_schema_as_long_as_they_are_told(pg: PostgresDestination) -> None:
    wider = [order | {"note": "a"} for order in NEW]
    pg.load(OLD)
    with load_held_at_commit(pg, wider):
        refusal = pg.denest("export", pg.url(), "--wait=0.1", status=1).stderr
        assert "locked by another connection" in refusal and "--wait" in refusal
        command = [pg.denest.binary, "export", pg.url(), "--wait=120"]
        reader = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        pg.await_session("wait_event = 'relation'")
    assert list(map(json.loads, reader.communicate()[0].splitlines())) == wider


def test_a_first_load_analyzes_and_later_ones_write_only_what_changed(pg: PostgresDestination) -> None:
    versions = "SELECT concat(__id__, xmin) FROM t UNION ALL SELECT concat(__id__, xmin) FROM items"
    pg.load(OLD)
    assert pg.server.column("SELECT n_distinct FROM pg_stats WHERE tablename = 't' AND attname = 'status'") == [1]
    before = set(pg.server.column(versions))
    pg.load(OLD)
    assert set(pg.server.column(versions)) == before
    pg.load(NEW[:1] + OLD[1:])
    assert len(set(pg.server.column(versions)) - before) == 1


def test_first_loads_at_once_make_one_set_of_tables(pg: PostgresDestination) -> None:
    with load_held_at_commit(pg):
        second = pg.start_load(NEW, "--wait=120")
        pg.await_session("wait_event = 'advisory'")
    assert "30 unchanged" in second.communicate()[0]


def test_a_killed_load_leaves_the_old_content(pg: PostgresDestination) -> None:
    pg.load(OLD)
    with Proxy(pg.server.port, COMMIT, lambda *_: bool(load.kill())) as proxy:
        load = pg.start_load(NEW, url=pg.url(**proxy.url_parts()))
        assert load.wait(120) == -signal.SIGKILL
    assert pg.export() == OLD
    pg.load(NEW)
    assert pg.export() == NEW


def test_ctrl_c_stops_a_long_statement(pg: PostgresDestination) -> None:
    # A shell starts a background job with Ctrl-C ignored, and a child would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    load = start_stuck_load(pg)
    load.send_signal(signal.SIGINT)
    assert load.communicate(timeout=120)[0] == "error: interrupted\n  nothing was written\n"
    pg.await_session("true", count=0)
    assert pg.export() == OLD


def test_a_stopped_server_keeps_the_old_content(pg: PostgresDestination) -> None:
    load = start_stuck_load(pg)
    pg.server.stop()
    printed = load.communicate(timeout=120)[0]
    pg.server.start()
    assert load.returncode == 1 and "connection to the server was lost" in printed and "nothing was written" in printed
    assert pg.export() == OLD


@pytest.mark.parametrize("sign, message", [(COPY, "was lost"), (COMMIT, "has the old content")])
def test_a_connection_cut_before_the_commit(pg: PostgresDestination, sign: bytes, message: str) -> None:
    pg.load(OLD)
    with Proxy(pg.server.port, sign, lambda *_: False) as proxy:
        printed = pg.load(NEW, url=pg.url(**proxy.url_parts()), status=1)
    assert message in printed and "nothing was written" in printed
    assert pg.export() == OLD


@pytest.mark.parametrize("can_ask_again", [True, False])
def test_a_commit_whose_answer_is_lost(pg: PostgresDestination, can_ask_again: bool) -> None:
    def swallow_answer(server: socket.socket, data: bytes) -> bool:
        server.sendall(data)
        server.recv(1000)
        proxy.takes_connections = can_ask_again
        return False

    pg.load(OLD)
    with Proxy(pg.server.port, COMMIT, swallow_answer) as proxy:
        printed = pg.load(NEW, url=pg.url(**proxy.url_parts()), status=0 if can_ask_again else 1)
    assert ("10 added" if can_ask_again else "cannot know") in printed and "nothing was written" not in printed
    assert pg.export() == NEW


@pytest.mark.parametrize("flags", [[], ["--history"], ["--ids=integer"]])
def test_round_trips_do_not_grow_with_the_documents(pg: PostgresDestination, flags: list[str]) -> None:
    def round_trips(count: int) -> list[int]:
        schema = f"--db-schema=s{count}"
        pg.server.execute(f"CREATE SCHEMA s{count} AUTHORIZATION loader")
        edited = orders(count // 10, "paid") + orders(count)[count // 5 :]
        counts = []
        for step in [orders(count), orders(count), edited, "export", "verify"]:
            with Proxy(pg.server.port) as proxy:
                url = pg.url(**proxy.url_parts())
                if isinstance(step, str):
                    pg.denest(step, url, schema)
                else:
                    pg.load(step, schema, "--sync", *flags, url=url)
                counts.append(proxy.round_trips)
        return counts

    few, many = round_trips(200), round_trips(20_000)
    # An answer that arrives in pieces while the client is still sending counts twice.
    assert all(0 < more <= 1.2 * fewer + 5 for fewer, more in zip(few, many, strict=True)), (few, many)


def test_a_load_that_deadlocks_with_a_reader_starts_again(pg: PostgresDestination) -> None:
    pg.load([{"id": 0, "n": 1, "items": [{"n": 1}]}])
    # It takes the tables in the other order, and leaves it to the load to find the deadlock.
    script = """
        SET deadlock_timeout = '1min'; BEGIN; TABLE items;
        DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted)
        LOOP PERFORM pg_sleep(0.01); END LOOP; END $$;
        TABLE t; COMMIT
    """
    reader = threading.Thread(target=pg.server.execute, args=[script])
    reader.start()
    while not pg.server.column("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"):
        assert reader.is_alive()
    widened = [{"id": 0, "n": 0.5, "items": [{"n": 0.5}]}]
    pg.load(widened)
    reader.join()
    assert pg.export() == widened
