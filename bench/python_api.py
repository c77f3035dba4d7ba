#!/usr/bin/env python3
"""Times the Python package: from files and data frames, and from a list of dicts beside dlt and pandas."""

import argparse
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import generate
import inputs
import peers

BENCH = Path(__file__).resolve().parent
TARGET = BENCH.parent / "target" / "bench"

COMMAND = "the command"
FROM_FILE = "denest.load, from the file"
FROM_DICTS = "denest.load, from dicts"
FROM_PARQUET = "denest.load, from Parquet"
FROM_PYARROW = "denest.load, from a pyarrow table"
FROM_POLARS = "denest.load, from a polars frame"
FILE_AGAIN = "the same file again"
NAMED_TABLE_AGAIN = "the same pyarrow table again, with source="
BYTES_AGAIN = "the same JSON Lines again, as bytes"
TABLE_AGAIN = "the same pyarrow table again"
DLT = "dlt into SQLite, from dicts"
TABLES = "denest.tables, from dicts"
PANDAS = "pandas.json_normalize, from dicts"


@dataclass(frozen=True)
class Comparison:
    against: str
    at_most: float | None = None
    at_least: float | None = None


ROWS: dict[str, Comparison | None] = {
    COMMAND: None,
    FROM_FILE: Comparison(COMMAND, at_most=1.1),
    FROM_DICTS: Comparison(COMMAND),
    FROM_PARQUET: Comparison(FROM_FILE),
    FROM_PYARROW: Comparison(FROM_FILE, at_most=1),
    FROM_POLARS: Comparison(FROM_FILE, at_most=1),
    FILE_AGAIN: None,
    NAMED_TABLE_AGAIN: Comparison(FILE_AGAIN),
    BYTES_AGAIN: Comparison(FILE_AGAIN),
    TABLE_AGAIN: Comparison(BYTES_AGAIN),
    DLT: Comparison(FROM_DICTS, at_least=10),
    TABLES: None,
    PANDAS: Comparison(TABLES),
}

# These are timed at their second load. A virtual machine may take longer to provide memory that has not been used
# lately than the whole load takes, and reading a table into memory uses up the memory that has.
WARMED_UP = [COMMAND, FROM_FILE, FROM_PARQUET, FROM_PYARROW, FROM_POLARS]
RE_LOADS = [FILE_AGAIN, NAMED_TABLE_AGAIN, BYTES_AGAIN, TABLE_AGAIN]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("wheel", type=Path, help="from scripts/release.py")
    add("denest", type=Path, help="the binary of the same build")
    add("--runs", type=int, default=5)
    add("--dlt-runs", type=int, default=1, help="dlt takes minutes")
    add("--scale", type=float, default=1.0, help="a factor on the size of the generated inputs")
    add("--shapes", nargs="*", choices=generate.SIZES, default=list(generate.SIZES))
    add("--files", nargs="+", type=Path, default=[], help="your own JSON Lines, with no two equal documents")
    add("--only", nargs="+", default=[""], help="parts of the names of the rows to time")
    add("--generator", type=Path, default=BENCH / "generate.py", help="a Python script that takes SHAPE COUNT")
    add("--data", type=Path, default=TARGET / "data", help="where generated inputs are kept")
    add("--venv", type=Path, default=TARGET / "peers", help="where the wheel and the other libraries are installed")
    add("--scratch", type=Path, default=TARGET, help="databases go to python-out in it")
    return parser.parse_args()


def count_roots(database: Path) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT count(*) FROM main").fetchone()[0])


def prepare(row: str, source: Path, folder: Path, binary: Path) -> Callable[[], Any]:
    """Imports and parses, which is not timed, and returns the work."""
    database = folder / "out.db"
    if row == COMMAND:
        return lambda: subprocess.run([binary, "load", database, source, "--table", "main", "--quiet"], check=True)

    import denest

    if row in [FROM_FILE, FILE_AGAIN]:
        return lambda: denest.load(database, source, table="main")
    if row == BYTES_AGAIN:
        text = source.read_bytes()
        return lambda: denest.load(database, text, table="main")
    if row in [FROM_PARQUET, FROM_PYARROW, FROM_POLARS, NAMED_TABLE_AGAIN, TABLE_AGAIN]:
        import polars
        import pyarrow.parquet

        path = inputs.as_parquet(source, Path(sys.executable))
        readers: dict[str, Callable[[Path], Any]] = {FROM_PARQUET: Path, FROM_POLARS: polars.read_parquet}
        table = readers.get(row, pyarrow.parquet.read_table)(path)
        name = "nightly" if row == NAMED_TABLE_AGAIN else None
        return lambda: denest.load(database, table, table="main", source=name)
    with source.open(encoding="utf-8") as lines:
        documents = [json.loads(line) for line in lines]
    if row == FROM_DICTS:
        return lambda: denest.load(database, documents, table="main")
    if row == TABLES:
        return lambda: denest.tables(documents, table="main")["main"]
    if row == PANDAS:
        import pandas

        return lambda: pandas.json_normalize(documents)

    import dlt

    destination = dlt.destinations.sqlalchemy(f"sqlite:///{database}")
    pipeline = dlt.pipeline("bench", pipelines_dir=str(folder / "work"), destination=destination, dataset_name="main")
    return lambda: pipeline.run(documents, table_name="main", write_disposition="append")


def time_here(row: str, source: str, folder: str, binary: str) -> None:
    """Prints the seconds, and how many documents the result has."""
    work = prepare(row, Path(source), Path(folder), Path(binary))
    if row in WARMED_UP + RE_LOADS:
        work()
        if row in WARMED_UP:
            (Path(folder) / "out.db").unlink()
        # The first load's copy of a table is freed on another thread, and the sync must not write it to the disk.
        time.sleep(0.1)
    os.sync()
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    print(seconds, len(result) if row in [TABLES, PANDAS] else count_roots(Path(folder) / "out.db"))


def time_in_new_process(row: str, source: inputs.Source, args: argparse.Namespace) -> float:
    folder = args.scratch.resolve() / "python-out"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    code = "import sys, python_api; python_api.time_here(*sys.argv[1:])"
    command = [args.venv / "bin" / "python", "-c", code, row, source.path, folder, args.denest.resolve()]
    environment = os.environ | {"PYTHONPATH": str(BENCH), "RUNTIME__DLTHUB_TELEMETRY": "false"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    shutil.rmtree(folder)
    if done.returncode != 0:
        sys.exit(f"{row} failed: {done.stderr[-2000:]}")
    seconds, documents = done.stdout.split()[-2:]
    if int(documents) != source.documents:
        sys.exit(f"{row}: expected {source.documents} documents, found {documents}")
    print(f"{source.name}: {row}: {float(seconds):.3g} s", file=sys.stderr)
    return float(seconds)


def print_table(source: inputs.Source, times: dict[str, list[float]]) -> None:
    print(f"\n| {source.name}, {source.documents:,} documents | median | ratio | target |\n| --- | --- | --- | --- |")
    for row, seconds in times.items():
        median = statistics.median(seconds)
        ratio = ""
        verdict = ""
        if (comparison := ROWS[row]) and comparison.against in times:
            factor = median / statistics.median(times[comparison.against])
            ratio = f"{factor:.3g} × {comparison.against}"
            if comparison.at_most:
                verdict = f"at most {comparison.at_most:g}: {'met' if factor <= comparison.at_most else 'MISSED'}"
            if comparison.at_least:
                verdict = f"at least {comparison.at_least:g}: {'met' if factor >= comparison.at_least else 'MISSED'}"
        print(f"| {row} | {median:.3g} s ({min(seconds):.3g} to {max(seconds):.3g}) | {ratio} | {verdict} |")


def install(args: argparse.Namespace) -> None:
    if not (args.venv / "bin" / "pip").exists():
        venv.create(args.venv, with_pip=True)
    pip = [args.venv / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, peers.PACKAGES["dlt"], "pandas", "polars", "pyarrow"], check=True)
    subprocess.run([*pip, "--force-reinstall", args.wheel], check=True)


def sources(args: argparse.Namespace) -> Iterator[inputs.Source]:
    for shape in args.shapes:
        count = max(1, int(generate.SIZES[shape] * args.scale))
        yield inputs.generated(args.data, args.generator, shape, count)
    for path in args.files:
        # Its Parquet form is written beside it.
        args.data.mkdir(parents=True, exist_ok=True)
        copy = Path(shutil.copy(path, args.data))
        copy.with_suffix(".parquet").unlink(missing_ok=True)
        with copy.open("rb") as lines:
            yield replace(inputs.from_file(copy), documents=sum(1 for _ in lines))


def main() -> None:
    args = parse_arguments()
    install(args)
    print(f"{os.cpu_count()} cores; {peers.versions(args.venv / 'bin')}. Imports and making the inputs are not timed.")
    print("json_normalize makes one table, and leaves the lists in its cells.")
    for source in sources(args):
        times: dict[str, list[float]] = {row: [] for row in ROWS if any(part in row for part in args.only)}
        for run in range(args.runs):
            # In a fixed order, the same row may be the one to meet fresh memory every time.
            for row in random.sample(list(times), len(times)):
                if row != DLT or run < args.dlt_runs:
                    times[row].append(time_in_new_process(row, source, args))
        print_table(source, {row: seconds for row, seconds in times.items() if seconds})


if __name__ == "__main__":
    main()
