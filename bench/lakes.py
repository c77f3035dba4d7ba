"""Loads into Parquet and Delta tables."""

import json
import subprocess
from pathlib import Path

from inputs import Source
from measure import NO_GOAL, Bench, Goal, Report, check

PARQUET = "--to parquet"
DELTA = "--to delta"

COUNT = "import sys, duckdb; print(duckdb.read_parquet(sys.argv[1] + '/*.parquet', union_by_name=True).shape[0])"


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def load(bench: Bench, name: str | None, path: Path, *flags: str, goal: Goal = NO_GOAL) -> Report:
    row = bench.run(name, bench.load_command(path, *flags), goal)
    row.file_bytes = folder_bytes(bench.database)
    report: Report = json.loads(bench.stdout.read_text())
    return report


def parquet(bench: Bench, source: Source) -> None:
    report = load(bench, PARQUET, source.path, *PARQUET.split(), goal=Goal("first load"))
    check("rows", sum(table["rows"] for table in report["tables"]), source.rows)
    for name in ["export", "verify"]:
        bench.run(f"{name} of Parquet", [bench.denest, name, bench.database], Goal(PARQUET))
    bench.clear()
    load(
        bench,
        f"{PARQUET} --dates text",
        source.path,
        *PARQUET.split(),
        "--dates",
        "text",
        goal=Goal(PARQUET, at_least=1 / 1.1),
    )
    if "duckdb" not in bench.peer_names or not source.documents:
        return
    python = bench.peers / "bin" / "python"
    folder = bench.out / "duckdb"
    script = Path(__file__).with_name("lake_peers.py")
    columns = subprocess.check_output([python, script, source.path], text=True)
    row = bench.run(
        "DuckDB to Parquet", [python, script, source.path, folder, source.name, columns], Goal(PARQUET, at_least=2)
    )
    row.file_bytes = folder_bytes(folder)
    check("DuckDB's rows", int(subprocess.check_output([python, "-c", COUNT, folder])), source.rows)


def delta(bench: Bench, source: Source) -> None:
    flags = [*DELTA.split(), "--key", "id", "--source", "dump"]
    check("added", load(bench, DELTA, source.path, *flags, goal=Goal("first load"))["added"], source.documents)
    for name, variant, updated in [
        ("the same file again", "first", 0),
        ("1% edited", "some-edited", source.edits),
        ("every document edited", "all-edited", None),
    ]:
        report = load(bench, f"Delta: {name}", source.variant(variant), *flags, goal=Goal(DELTA))
        check(name, report["updated"], updated)
