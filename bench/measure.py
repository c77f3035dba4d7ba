"""Runs one command at a time, and keeps what was measured."""

import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inputs import Source

Report = dict[str, Any]

# The layouts, each with the flags that ask for it.
DEFAULT = "default"
INTEGER = "integer"
LAYOUTS = {DEFAULT: [], INTEGER: ["--ids", "integer"]}


class Failure(Exception):
    """A command failed, or gave a wrong result."""


@dataclass(frozen=True)
class Goal:
    """Limits on a row's value, or on its ratio to the row named `against`."""

    against: str | None = None
    at_most: float | None = None
    at_least: float | None = None


NO_GOAL = Goal()


@dataclass
class Row:
    goal: Goal
    unit: str
    values: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    allowed_bytes: int = 0
    file_bytes: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.values)


def check(what: str, found: object, expected: object) -> None:
    if expected is not None and found != expected:
        raise Failure(f"{what}: expected {expected}, found {found}")


def query(database: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Bench:
    denest: Path
    baseline: Path | None
    library: Path | None
    peers: Path
    peer_names: list[str]
    data: Path
    scratch: Path
    scale: float
    tables: dict[str, dict[str, Row]] = field(default_factory=dict)
    # The table that rows now go to.
    title: str = ""
    layout: str = DEFAULT
    # By input and peer, each run of this round and its database. One run serves every layout.
    peer_loads: dict[tuple[Path, str], tuple[Row, Path]] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.scratch / "job"

    @property
    def database(self) -> Path:
        return self.out / "a.db"

    @property
    def stdout(self) -> Path:
        return self.out / "stdout"

    def scaled(self, count: int) -> int:
        return max(1, int(count * self.scale))

    def start_round(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.peer_loads.clear()

    def clear(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir(parents=True)

    def record(self, name: str, value: float, unit: str, goal: Goal = NO_GOAL) -> Row:
        row = self.tables.setdefault(self.title, {}).setdefault(name, Row(goal, unit))
        row.values.append(value)
        print(f"{self.title}: {name}: {value:.4g} {unit}", file=sys.stderr)
        return row

    def record_run(self, name: str, run: Row, goal: Goal = NO_GOAL) -> Row:
        """Adds a run that was in no table."""
        row = self.record(name, run.median, run.unit, goal)
        row.cpu_seconds += run.cpu_seconds
        row.peak_bytes = max(row.peak_bytes, run.peak_bytes)
        row.file_bytes = run.file_bytes
        return row

    def run(self, name: str | None, command: list[str | Path], goal: Goal = NO_GOAL) -> Row:
        """Times a whole process. One with no name only prepares for another, and is in no table."""
        errors = self.out / "stderr"
        peak = self.out / "peak"
        # A child of this script would start with the script's peak memory as its own. GNU time is small.
        timed = [shutil.which("gtime") or "time", "--format=%M", f"--output={peak}", *command]
        if name:
            # What earlier runs left unwritten must not slow this one's sync.
            os.sync()
        with self.stdout.open("wb") as stdout, errors.open("wb") as stderr:
            environment = os.environ | {"RUNTIME__DLTHUB_TELEMETRY": "false"}
            start = time.perf_counter()
            process = subprocess.Popen(timed, stdout=stdout, stderr=stderr, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        if status != 0:
            raise Failure(f"{name or command} failed: {errors.read_text()[-1000:].strip()}")
        run = Row(goal, "s", [seconds], [usage.ru_utime + usage.ru_stime], 1024 * int(peak.read_text()))
        return self.record_run(name, run, goal) if name else run

    def load_command(self, path: Path, *flags: str, program: Path | None = None) -> list[str | Path]:
        flags = ("--table", "main", "--format", "json", *LAYOUTS[self.layout], *flags)
        return [program or self.denest, "load", self.database, path, *flags]

    def load(
        self,
        name: str | None,
        source: Source,
        *flags: str,
        path: Path | None = None,
        goal: Goal = NO_GOAL,
        program: Path | None = None,
        **counts: int | None,
    ) -> Report:
        """Times a load of the source, or of the variant at `path`, and checks its counts."""
        row = self.run(name, self.load_command(path or source.path, *flags, program=program), goal)
        report: Report = json.loads(self.stdout.read_text())
        for count, expected in counts.items():
            check(f"{name}: {count}", report[count], expected)
        row.file_bytes = self.database.stat().st_size
        row.allowed_bytes = self.allowed_memory(source)
        return report

    def allowed_memory(self, source: Source) -> int:
        documents: int = query(self.database, "SELECT count(*) FROM main")[0][0]
        return 150_000_000 + 100 * documents + 10 * source.largest_document

    def stored_rows(self, report: Report) -> int:
        counts = [query(self.database, f"SELECT count(*) FROM {quote(table['name'])}") for table in report["tables"]]
        return sum(count[0][0] for count in counts)


def thread_shares(command: list[str | Path]) -> dict[str, float]:
    """The share of a command's CPU time on its main thread, and on the threads of each name. Needs Linux."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    latest: dict[str, tuple[str, int]] = {}
    while True:
        # The main thread's figures stay until the process is waited for; those of the others go with them.
        has_ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                name = "main" if task.name == str(process.pid) else (task / "comm").read_text().strip()
                latest[task.name] = (name, int((task / "schedstat").read_text().split()[0]))
        if has_ended:
            break
        time.sleep(0.005)
    _, status, usage = os.wait4(process.pid, 0)
    check("exit status", status, 0)
    nanoseconds: Counter[str] = Counter()
    for name, spent in latest.values():
        nanoseconds[name] += spent
    return {name: spent / 1e9 / (usage.ru_utime + usage.ru_stime) for name, spent in nanoseconds.items()}
