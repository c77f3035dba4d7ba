"""Loads into a PostgreSQL server of the benchmark's own, with default settings, beside dlt, flatterer and psql."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from inputs import Source
from measure import NO_GOAL, Bench, Failure, Goal, Report, check, quote

FIRST = "PostgreSQL: first load"
TIDY = "PostgreSQL: first load with --tidy --ids integer"
KEYED = "PostgreSQL: first load with --key"
# By input, how many times as long as denest each peer must take.
DLT_GOALS = {"orders": 5, "events": 4}
FLATTERER_GOALS = {"orders": 4, "events": 2}

# CSV is dlt's quickest way into PostgreSQL.
DLT = """
import json, sys, dlt
source, folder, url = sys.argv[1:]
pipeline = dlt.pipeline("bench", pipelines_dir=folder, destination=dlt.destinations.postgres(url), dataset_name="dlt")
pipeline.run(map(json.loads, open(source, encoding="utf-8")), table_name="main", loader_file_format="csv")
"""


@dataclass(frozen=True)
class Server:
    programs: Path
    url: str

    def psql(self, *arguments: str | Path) -> list[str | Path]:
        return [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url, *arguments]

    def query(self, sql: str) -> list[str]:
        return subprocess.check_output(self.psql("-c", sql), text=True).splitlines()

    def count(self, table: str) -> int:
        return int(self.query(f"SELECT count(*) FROM {table}")[0])

    def clear(self) -> None:
        """No run must pay for the checkpoint or the vacuum of another's rows."""
        drop = "SET client_min_messages = warning; DROP SCHEMA IF EXISTS public, dlt CASCADE"
        self.query(f"{drop}; CREATE SCHEMA public")
        self.query("CHECKPOINT")


@contextmanager
def running_server() -> Iterator[Server]:
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        raise Failure("PostgreSQL's initdb is not on the path")
    programs = Path(initdb).resolve().parent
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="denest-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        Path(folder, "password").write_text(password)
        run("initdb", "-U", "postgres", "--auth=scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale")
        run("pg_ctl", "start", "--wait", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k '{folder}'")
        try:
            yield Server(programs, f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres")
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def load(
    bench: Bench, server: Server, name: str, source: Source, *flags: str, variant: str = "first", goal: Goal = NO_GOAL
) -> Report:
    flags = ("--table", "main", "--source", "dump", "--format", "json", *flags)
    row = bench.run(name, [bench.denest, "load", server.url, source.variant(variant), *flags], goal)
    row.allowed_bytes = 150_000_000 + 100 * (source.documents or 0) + 10 * source.largest_document
    report: Report = json.loads(bench.stdout.read_text())
    check(f"{name}: documents", server.count("main"), source.documents)
    return report


def copy_script(bench: Bench, server: Server, tables: list[str]) -> Path:
    """Makes the tables that the server has now, from files in the binary format, and then their keys and indexes."""
    dump = [str(server.programs / "pg_dump"), server.url, *(f"--table={table}" for table in tables)]
    parts = [subprocess.check_output([*dump, "--section=pre-data"], text=True)]
    for number, table in enumerate(tables):
        file = bench.out / f"{number}.copy"
        server.query(f"\\copy {table} TO '{file}' (FORMAT binary)")
        parts.append(f"\\copy public.{table} FROM '{file}' (FORMAT binary)")
    parts.append(subprocess.check_output([*dump, "--section=post-data"], text=True))
    parts.append("SET default_statistics_target = 20;")  # As denest has it.
    parts += [f"ANALYZE public.{table};" for table in tables]
    script = bench.out / "copy.sql"
    script.write_text("\n".join(parts))
    return script


def beside_psql(bench: Bench, server: Server, source: Source) -> None:
    name = "PostgreSQL: psql's \\copy of the same rows"
    report = load(bench, server, FIRST, source, goal=Goal(name, at_most=1.2))
    tables = [quote(table["name"]) for table in report["tables"]]
    check("rows", sum(map(server.count, tables)), source.rows)
    script = copy_script(bench, server, tables)
    server.clear()
    bench.run(name, server.psql("--single-transaction", "-f", script))
    check("psql's rows", sum(map(server.count, tables)), source.rows)


def later_loads(bench: Bench, server: Server, source: Source) -> None:
    load(bench, server, KEYED, source, "--key", "id", goal=Goal(FIRST))
    # A night passes between two loads.
    server.query("VACUUM")
    server.query("CHECKPOINT")
    for name, variant, updated, share in [
        ("the same file again", "first", 0, 0.1),
        ("1% edited", "some-edited", source.edits, 0.3),
    ]:
        report = load(bench, server, f"PostgreSQL: {name}", source, variant=variant, goal=Goal(KEYED, at_most=share))
        check(name, report["updated"], updated)


def tidy(bench: Bench, server: Server, source: Source) -> None:
    load(bench, server, TIDY, source, "--tidy", "--ids", "integer", goal=Goal(FIRST))


def flatterer(bench: Bench, server: Server, source: Source) -> None:
    flags = ["--ndjson", "--force", "--nocsv", "--threads", str(os.cpu_count()), "--postgres", server.url]
    command: list[str | Path] = [bench.peers / "bin" / "flatterer", source.path, bench.out / "flat", *flags]
    bench.run("PostgreSQL: flatterer", command, Goal(TIDY, at_least=FLATTERER_GOALS.get(source.name)))
    check("flatterer's documents", server.count("main"), source.documents)


def dlt(bench: Bench, server: Server, source: Source) -> None:
    command: list[str | Path] = [bench.peers / "bin" / "python", "-c", DLT, source.path, bench.out / "dlt", server.url]
    bench.run("PostgreSQL: dlt", command, Goal(FIRST, at_least=DLT_GOALS.get(source.name)))
    check("dlt's documents", server.count("dlt.main"), source.documents)


def loads(bench: Bench, source: Source) -> None:
    peers = [job for job in [flatterer, dlt] if job.__name__ in bench.peer_names]
    with running_server() as server:
        # A new server has yet to make the files of its log, which later runs use again.
        bench.run(None, [bench.denest, "load", server.url, source.path, "--quiet"])
        for job in [beside_psql, later_loads, tidy, *peers]:
            server.clear()
            job(bench, server, source)
