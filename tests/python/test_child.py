"""The work is done in a child process, so that the program's own `sqlite3` can use the same file."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from helpers import ORDERS, orders, sql

import denest

linux = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


def documents(start: int, stop: int) -> Iterator[dict[str, object]]:
    return ({"id": number, "text": "x" * 200, "tags": ["a", "b"]} for number in range(start, stop))


def assert_sound(rows: int) -> None:
    assert sql("db", "PRAGMA integrity_check") == [("ok",)]
    assert sql("db", "SELECT count(*) FROM t") == [(rows,)]
    assert denest.verify("db")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_thread_can_read_during_a_load(journal: str) -> None:
    is_loaded = threading.Event()

    def read() -> set[int]:
        counts = set()
        while not is_loaded.wait(0.05):
            with closing(sqlite3.connect("db", timeout=600)) as connection:
                counts.add(connection.execute("SELECT count(*) FROM t").fetchone()[0])
        return counts

    denest.load("db", documents(0, 2000), table="t", key="id")
    sql("db", f"PRAGMA journal_mode = {journal}")
    with ThreadPoolExecutor() as pool:
        counts = pool.submit(read)
        try:
            denest.load("db", documents(2000, 50_000), table="t", wait=600)
        finally:
            is_loaded.set()
    assert {2000} <= counts.result() <= {2000, 50_000}
    assert_sound(50_000)


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_the_generator_can_write_through_its_own_connection(journal: str) -> None:
    def logged(connection: sqlite3.Connection) -> Iterator[object]:
        for start in range(1000, 5000, 1000):
            connection.execute("INSERT INTO pages VALUES (zeroblob(100000))")
            yield from documents(start, start + 1000)

    denest.load("db", documents(0, 1000), table="t", key="id")
    sql("db", "CREATE TABLE pages (content)")
    sql("db", f"PRAGMA journal_mode = {journal}")
    with closing(sqlite3.connect("db", isolation_level=None)) as connection:
        denest.load("db", logged(connection), table="t")
        connection.execute("INSERT INTO pages VALUES (zeroblob(100000))")
        assert sql("db", "SELECT count(*) FROM pages") == [(5,)]
    assert_sound(5000)


def test_a_transaction_that_the_generator_leaves_open_keeps_the_load_out() -> None:
    def logged(connection: sqlite3.Connection) -> Iterator[object]:
        connection.execute("INSERT INTO pages VALUES (zeroblob(100000))")
        yield from documents(1000, 2000)

    denest.load("db", documents(0, 1000), table="t", key="id")
    sql("db", "CREATE TABLE pages (content)")
    with closing(sqlite3.connect("db")) as connection:
        with pytest.raises(denest.LockedError):
            denest.load("db", logged(connection), table="t", wait=0)
        connection.commit()
    assert sql("db", "SELECT count(*) FROM pages") == [(1,)]
    assert_sound(1000)


CALLS: dict[str, Callable[[], object]] = {
    "export": lambda: list(denest.export("db")),
    "verify": lambda: denest.verify("db"),
    "schema": lambda: denest.schema("db"),
    "tables": lambda: denest.tables("db", from_table="orders"),
    "inspect": lambda: denest.inspect("db", query="SELECT id FROM orders"),
    "load from": lambda: denest.load("lake", "db", query="SELECT id FROM orders", table="t", to="parquet"),
    "load": lambda: pytest.raises(denest.LockedError, denest.load, "db", ORDERS, wait=0),
    "rebuild": lambda: pytest.raises(denest.LockedError, denest.rebuild, "db", "orders", wait=0),
    "taken for JSON": lambda: pytest.raises(denest.InputError, denest.tables, "db"),
}


@pytest.mark.parametrize("name", CALLS)
def test_no_function_drops_the_programs_lock(name: str) -> None:
    lock = "import sqlite3; sqlite3.connect('db', timeout=0).execute('BEGIN IMMEDIATE')"
    denest.load("db", ORDERS)
    with closing(sqlite3.connect("db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        CALLS[name]()
        assert b"database is locked" in subprocess.run([sys.executable, "-c", lock], capture_output=True).stderr


def children(parent: int) -> list[int]:
    """The processes of denest's that this one has started."""
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{parent}\n" in status.read_text() and b"serve()" in status.with_name("cmdline").read_bytes():
                found.append(int(status.parent.name))
        except OSError:
            continue
    return found


def is_running(process: int) -> bool:
    try:
        return "\nState:\tZ" not in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return False


@contextmanager
def program(source: str) -> Iterator[subprocess.Popen[bytes]]:
    """A script with no `__main__` guard, once it has printed a line."""
    Path("program.py").write_text("import os, signal, sys, time, denest\n" + source)
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-u", "program.py"], stdin=pipe, stdout=pipe, start_new_session=True) as run:
        assert run.stdout and run.stdout.readline()
        yield run


HALF_READ = """
def documents():
    yield from ({"id": n, "text": "x" * 1000} for n in range(10, 2000))
    pause()
denest.load("db", documents(), table="orders", replace=True, allow_removal=True)
"""
PAUSES = {
    "alone": "def pause(): print(); sys.stdin.read()",
    "with a fork that has its pipes": "def pause(): os.fork() and print(); sys.stdin.read(); os._exit(0)",
}


@linux
@pytest.mark.parametrize("pause", PAUSES)
def test_the_child_ends_with_a_killed_parent_and_commits_nothing(pause: str) -> None:
    denest.load("db", ORDERS)
    with program(PAUSES[pause] + HALF_READ) as parent:
        [child] = children(parent.pid)
        parent.kill()
        deadline = time.monotonic() + 120
        while is_running(child):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert list(denest.export("db")) == orders()


@linux
def test_a_terminals_ctrl_c_is_for_the_programs_own_handler() -> None:
    denest.load("db", ORDERS)
    with program("signal.signal(signal.SIGINT, lambda *_: None)\n" + PAUSES["alone"] + HALF_READ) as parent:
        os.killpg(parent.pid, signal.SIGINT)
    assert parent.returncode == 0
    assert denest.verify("db").documents == 1990


@linux
def test_a_killed_child_is_an_error() -> None:
    def killing() -> Iterator[object]:
        yield from documents(0, 2000)
        [child] = children(os.getpid())
        os.kill(child, signal.SIGKILL)
        yield from documents(2000, 4000)

    with pytest.raises(denest.Error, match="has died.*SIGKILL"):
        denest.load("db", killing())
    assert not Path("db").exists()


@linux
def test_a_fork_leaves_an_export_alone_and_no_child_stays() -> None:
    denest.load("db", documents(0, 20_000), table="t")
    source = """
exported = denest.export("db")
next(exported)
if os.fork() == 0:
    sys.exit(0)
os.wait()
print()
sys.exit(sum(1 for _ in exported) != 19_999)
"""
    with program(source) as parent:
        pass
    assert parent.returncode == 0
    next(denest.export("db"))
    assert children(os.getpid()) == []


@linux
def test_the_programs_own_descriptors_are_inputs() -> None:
    with open(ORDERS) as file:
        assert denest.load("a.db", f"/dev/fd/{file.fileno()}", table="t").added == 3
    load = "import denest; denest.load('b.db', '/dev/stdin', table='t')"
    subprocess.run([sys.executable, "-c", load], input=Path(ORDERS).read_bytes(), check=True)
    assert list(denest.export("b.db")) == orders()


def test_an_application_that_embeds_python_is_not_started_again(monkeypatch: pytest.MonkeyPatch) -> None:
    Path("uwsgi").touch()
    Path("_native.py").write_text("raise SystemExit('the current folder is searched')")
    monkeypatch.setattr(sys, "executable", os.path.abspath("uwsgi"))
    assert denest.load("db", ORDERS).added == 3
    monkeypatch.setattr(sys, "base_exec_prefix", os.getcwd())
    with pytest.raises(denest.FileError, match="finds no Python"):
        denest.load("db", ORDERS)
