"""The other loaders: how each is installed, run and checked."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import venv
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from inputs import Source
from measure import Bench, Row, check

PACKAGES = {
    "flatterer": "flatterer",
    "duckdb": "duckdb",
    "sqlite-utils": "sqlite-utils",
    "dlt": "dlt[sqlalchemy,postgres]",
    "deltalake": "deltalake[pyarrow]",
}
# These load JSON. deltalake only merges finished tables.
LOADERS = [name for name in PACKAGES if name != "deltalake"]

DLT = """
import json, sys, dlt
source, folder = sys.argv[1:]
destination = dlt.destinations.sqlalchemy(f"sqlite:///{folder}/dlt.db")
pipeline = dlt.pipeline("bench", pipelines_dir=f"{folder}/work", destination=destination, dataset_name="main")
pipeline.run(map(json.loads, open(source, encoding="utf-8")), table_name="main", write_disposition="append")
"""

DUCKDB = """
import sys, duckdb
source, folder = sys.argv[1:]
with duckdb.connect(f"{folder}/duck.db") as connection:
    connection.execute("CREATE TABLE main AS FROM read_json(?)", [source])
"""

DUCKDB_COUNT = """
import sys, duckdb
print(duckdb.connect(sys.argv[1], read_only=True).execute("SELECT count(*) FROM main").fetchone()[0])
"""


@dataclass(frozen=True)
class Peer:
    name: str
    command: list[str]
    database: Path


def install(folder: Path, names: list[str]) -> Path:
    """Returns the folder of the peers' programs."""
    if not (folder / "bin" / "pip").exists():
        venv.create(folder, with_pip=True)
    install = [str(folder / "bin" / "pip"), "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*install, *(PACKAGES.get(name, name) for name in names)], check=True, stdout=sys.stderr)
    return folder / "bin"


def versions(programs: Path) -> str:
    frozen = subprocess.run([programs / "pip", "freeze"], check=True, capture_output=True, text=True).stdout
    return ", ".join(
        line.replace("==", " ") for line in frozen.split() if line.split("==")[0].replace("_", "-") in PACKAGES
    )


def commands(programs: Path, source: Path, is_lines: bool, folder: Path, threads: int) -> list[Peer]:
    python, flatterer, utils = (str(programs / name) for name in ["python", "flatterer", "sqlite-utils"])
    flatterer_flags = "--nocsv --sqlite --force -y".split()
    utils_flags = "--flatten --alter --batch-size 10000".split()
    if is_lines:
        flatterer_flags += ["--ndjson", "--threads", str(threads)]
        utils_flags.append("--nl")
    flat, utils_database = folder / "flat", folder / "utils.db"
    return [
        Peer("flatterer", [flatterer, str(source), str(flat), *flatterer_flags], flat / "sqlite.db"),
        Peer("sqlite-utils", [utils, "insert", str(utils_database), "main", str(source), *utils_flags], utils_database),
        Peer("dlt", [python, "-c", DLT, str(source), str(folder)], folder / "dlt.db"),
        Peer("duckdb", [python, "-c", DUCKDB, str(source), str(folder)], folder / "duck.db"),
    ]


def root_rows(programs: Path, peer: Peer) -> int:
    if peer.name == "duckdb":
        return int(subprocess.check_output([programs / "python", "-c", DUCKDB_COUNT, peer.database]))
    with closing(sqlite3.connect(peer.database)) as connection:
        return int(connection.execute("SELECT count(*) FROM main").fetchone()[0])


def load(bench: Bench, source: Source, name: str) -> tuple[Row, Path]:
    """The peer's timed run and its database. It runs once in a round, however many rows ask for it."""
    key = (source.path, name)
    if key not in bench.peer_loads:
        programs = bench.peers / "bin"
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        every_peer = commands(programs, source.path, source.is_lines, folder, os.cpu_count() or 1)
        peer = next(peer for peer in every_peer if peer.name == name)
        os.sync()
        run = bench.run(None, [*peer.command])
        if source.documents:
            check(name, root_rows(programs, peer), source.documents)
        run.file_bytes = peer.database.stat().st_size
        bench.peer_loads[key] = (run, peer.database)
    return bench.peer_loads[key]
