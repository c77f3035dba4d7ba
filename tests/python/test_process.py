"""Signals, threads, locks and progress, and the wheel's command."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from helpers import COMMAND, ORDERS, orders, run

import denest

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def many(count: int = 100_000) -> Iterator[dict[str, object]]:
    return ({"id": number, "tags": ["a", "b", "c"]} for number in range(10, count))


@contextmanager
def locked_elsewhere(database: str) -> Iterator[None]:
    hold = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN EXCLUSIVE'); print(); input()"
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-uc", hold, database], stdin=pipe, stdout=pipe) as holder:
        assert holder.stdout
        holder.stdout.readline()
        try:
            yield
        finally:
            holder.communicate(b"\n")


@pytest.mark.parametrize("to", ["sqlite", "parquet", "delta"])
def test_ctrl_c_while_writing_rolls_back(to: str) -> None:
    def interrupt(progress: denest.Progress) -> None:
        if progress.phase == "writing":
            signal.raise_signal(signal.SIGINT)

    denest.load("db", ORDERS, to=to)
    with pytest.raises(KeyboardInterrupt):
        denest.load("db", many(), table="orders", replace=True, allow_removal=True, threads=1, progress=interrupt)
    assert list(denest.export("db")) == orders()
    assert denest.verify("db")


@pytest.mark.parametrize("kind", [KeyboardInterrupt, ConnectionError])
def test_what_an_iterable_raises_comes_through_and_nothing_is_written(kind: type[BaseException]) -> None:
    def failing() -> Iterator[object]:
        yield from many(20_000)
        raise kind("page 7")

    denest.load("db", ORDERS)
    with pytest.raises(kind, match="page 7"):
        denest.load("db", failing(), table="orders", replace=True, skip_bad=True)
    assert list(denest.export("db")) == orders()


@posix
def test_a_signal_ends_the_wait_for_a_lock_and_other_threads_run_meanwhile() -> None:
    def interrupt() -> None:
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    denest.load("db", ORDERS)
    with locked_elsewhere("db"), ThreadPoolExecutor() as pool:
        with pytest.raises(denest.LockedError):
            denest.load("db", ORDERS, wait=0)
        start = time.monotonic()
        pool.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            denest.load("db", ORDERS, wait=60)
        assert time.monotonic() - start < 30


def test_threads_can_load_into_one_file() -> None:
    denest.load("db", ORDERS)
    with ThreadPoolExecutor() as pool:
        reports = pool.map(lambda name: denest.load("db", many(2010), table=name, wait=60), "abcd")
        assert [report.added for report in reports] == [2000] * 4
    assert denest.verify("db").documents == 8003


def test_an_export_that_is_dropped_frees_the_database() -> None:
    denest.load("db", many(40_000), table="t")
    assert next(denest.export("db"))["id"] == 10
    assert denest.load("db", {"id": 1}, table="t", wait=0).added == 1


def test_an_interruption_after_the_commit_is_warned_of() -> None:
    def interrupt(progress: denest.Progress) -> None:
        connection.rollback()
        while connection.execute("SELECT count(*) FROM orders").fetchall() == [(3,)]:
            time.sleep(0.05)
        raise KeyboardInterrupt

    denest.load("db", ORDERS)
    Path("more.jsonl").write_text('{"id": 4}')
    with closing(sqlite3.connect("db", timeout=600)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        with pytest.warns(RuntimeWarning, match="too late"), pytest.raises(KeyboardInterrupt):
            denest.load("db", "more.jsonl", table="orders", wait=600, progress=interrupt)


def test_progress_is_shown_only_where_it_is_wanted(capsys: pytest.CaptureFixture[str]) -> None:
    def slowly() -> Iterator[object]:
        time.sleep(0.4)
        yield from many(20_000)

    denest.tables(slowly())
    assert capsys.readouterr().err == ""
    denest.tables(slowly(), progress=True)
    shown = capsys.readouterr().err
    # A quick phase can pass between two looks.
    assert shown.startswith(("\rwaiting", "\rreading", "\rwriting")) and shown.endswith(" \r")


def test_the_command_has_its_statuses_and_advice() -> None:
    assert run("load", "db", "-", "--source", "s", stdin='{"n": "a"}').returncode == 0
    asked = run("load", "db", "-", "--source", "s", stdin='{"n": "b"}')
    assert asked.returncode == 3
    assert "\n    denest load db - --source s --sync\n" in asked.stderr
    wrong = run("load", "--nonsense")
    assert wrong.returncode == 2 and "Usage: denest load" in wrong.stderr
    assert run("load", "lake", ORDERS, "--to", "delta").returncode == 0
    assert subprocess.check_output([sys.executable, "-m", "denest", "export", "lake"]).count(b"\n") == 3


@posix
@pytest.mark.parametrize("words", [["load", "db", "-"], ["rows", "-"]])
def test_the_command_dies_by_ctrl_c(words: list[str]) -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen([COMMAND, *words], stdin=pipe, stdout=subprocess.DEVNULL, stderr=pipe) as process:
        assert process.stdin and process.stderr
        # More than a pipe holds, so that the command is reading when this returns.
        process.stdin.write(b'{"a": 1}\n' * 50_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert b"Traceback" not in process.stderr.read()
    assert not Path("db").exists()
