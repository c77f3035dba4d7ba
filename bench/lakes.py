"""Loads into Parquet and Delta tables."""

import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import generate
import inputs
from inputs import Source
from measure import NO_GOAL, Bench, Goal, Report, check

PARQUET = "--to parquet"
DELTA = "--to delta"
KEYED = [*DELTA.split(), "--key", "id"]
SOME_EDITED = "Delta: 1% edited"

COUNT = "import sys, duckdb; print(duckdb.read_parquet(sys.argv[1] + '/*.parquet', union_by_name=True).shape[0])"


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def load(bench: Bench, name: str | None, path: Path, *flags: str, goal: Goal = NO_GOAL) -> Report:
    row = bench.run(name, bench.load_command(path, *flags), goal)
    row.file_bytes = folder_bytes(bench.database)
    report: Report = json.loads(bench.stdout.read_text())
    return report


def peer(bench: Bench, *arguments: str | Path) -> list[str | Path]:
    return [bench.peers / "bin" / "python", Path(__file__).with_name("lake_peers.py"), *arguments]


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
    columns = subprocess.check_output(peer(bench, "columns", source.path), text=True)
    command = peer(bench, "duckdb", source.path, folder, source.name, columns)
    row = bench.run("DuckDB to Parquet", command, Goal(PARQUET, at_least=2))
    row.file_bytes = folder_bytes(folder)
    check("DuckDB's rows", int(subprocess.check_output([python, "-c", COUNT, folder])), source.rows)


def delta(bench: Bench, source: Source) -> None:
    flags = [*KEYED, "--source", "dump"]
    check("added", load(bench, DELTA, source.path, *flags, goal=Goal("first load"))["added"], source.documents)
    theirs = shutil.copytree(bench.database, bench.out / "theirs")

    def reload(name: str, variant: str, updated: int | None) -> None:
        check(name, load(bench, name, source.variant(variant), *flags, goal=Goal(DELTA))["updated"], updated)

    reload("Delta: the same file again", "first", 0)
    reload(SOME_EDITED, "some-edited", source.edits)
    if "deltalake" in bench.peer_names:
        rows = bench.out / "edited-rows"
        bench.run(None, peer(bench, "edited-rows", bench.database, rows))
        bench.run("deltalake's MERGE of that 1%", peer(bench, "merge", theirs, rows), Goal(SOME_EDITED, at_least=2))
        check("deltalake's updates", int(bench.stdout.read_text()), source.edits)
    reload("Delta: every document edited", "all-edited", None)


def one_update(bench: Bench) -> None:
    count = bench.scaled(300_000)
    load(bench, None, inputs.single(bench.data, "orders", count, "orders.jsonl", generate.write), *KEYED)
    before = folder_bytes(bench.database)
    edited = generate.write(bench.out / "edited.jsonl", generate.documents("orders", count // 2, 1))
    check("updated", load(bench, "one update", edited, *KEYED)["updated"], 1)
    written = folder_bytes(bench.database) - before
    bench.record(f"written, of a lake of {before / 1e6:.0f} MB", written / before, "×", Goal(at_most=0.1))


def one_new(bench: Bench) -> None:
    """Its targets hold for ten times as many too, which `--scale 10` measures."""
    count = bench.scaled(3_000_000)
    one = bench.out / "one.jsonl"
    one.write_text('{"id":-1,"version":1}\n')
    alone = bench.run(None, bench.load_command(one, *KEYED))
    shutil.rmtree(bench.database)
    tiny = bench.out / "tiny.jsonl"
    with tiny.open("wb") as file:
        file.writelines(b'{"id":%d,"version":1}\n' % number for number in range(count))
    load(bench, None, tiny, *KEYED)
    name = f"one added to {count:,}"
    run = bench.run(name, bench.load_command(one, *KEYED))
    check("added", json.loads(bench.stdout.read_text())["added"], 1)
    bench.record(f"{name}: more time than in an empty lake", run.values[-1] - alone.median, "s", Goal(at_most=0.1))
    bench.record(f"{name}: peak memory", run.peak_bytes / 1e6, "MB", Goal(at_most=200))


JOBS: dict[str, tuple[str, Callable[[Bench], None]]] = {
    "delta-one-update": ("small loads into Delta", one_update),
    "delta-one-new": ("small loads into Delta", one_new),
}
