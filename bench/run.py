#!/usr/bin/env python3
"""Times denest beside other loaders, and prints the tables of docs/performance.md. Needs GNU time and sqlite3."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import extremes
import generate
import inputs
import jobs
import lakes
import peers
import snapshots
from measure import DEFAULT, LAYOUTS, Bench, Failure, Row

BENCH = Path(__file__).resolve().parent
TARGET = BENCH.parent / "target"
INPUT_JOBS = jobs.ON_ANY_INPUT | jobs.ON_GENERATED_INPUT
OTHER_JOBS = {"formats": ("orders in other formats", jobs.formats)} | extremes.JOBS | lakes.JOBS | snapshots.JOBS
ROWS = [*INPUT_JOBS, *OTHER_JOBS]
LATER_LOADS = ["unchanged", "one-new", "one-percent", "edited", "edited-key", "replace", "second-batch"]
TARGETS = ["first", "peers", "queries", "one-percent", "edited", "replace", "second-batch", "all-changed", "catalog"]
GROUPS = {"targets": TARGETS, "later": LATER_LOADS}
# The other rows are measured in the default layout alone.
IN_EACH_LAYOUT = {*TARGETS, *LATER_LOADS, "export", "formats", "all-changed-key"}
# These measure sizes, which hardly vary.
RUN_ONCE = {"all-changed", "all-changed-key", "catalog"}
WITH_PEERS = {"peers", "answer", "postgres", "queries", "formats", "parquet", "delta"}
SHAPES = list(generate.SHAPES)


@dataclass(frozen=True)
class Step:
    """A job, and the table that it adds rows to."""

    title: str
    layout: str
    job: Callable[[], None]


def expand(names: list[str]) -> set[str]:
    return {row for name in names for row in GROUPS.get(name, [name])}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    names = [*ROWS, *GROUPS]
    groups = "".join(f"; {name} stands for {', '.join(rows)}" for name, rows in GROUPS.items())
    add("--rows", nargs="+", choices=names, default=ROWS, metavar="ROW", help=f"any of: {', '.join(ROWS)}{groups}")
    add("--skip", nargs="+", choices=names, default=[], metavar="ROW", help="rows to leave out")
    add("--ids", nargs="+", choices=LAYOUTS, default=list(LAYOUTS), help="the layouts to measure")
    add("--runs", type=int, default=3)
    add("--scale", type=float, default=1.0, help="a factor on the size of the generated inputs")
    add("--shapes", nargs="*", choices=SHAPES, default=SHAPES, help="the generated inputs")
    add(
        "--generator",
        type=Path,
        default=BENCH / "generate.py",
        help="a Python script that takes SHAPE COUNT, for orders and events",
    )
    add("--files", nargs="+", type=Path, default=[], help="real inputs, to measure beside the generated ones")
    add("--peers", nargs="*", choices=peers.PACKAGES, default=list(peers.PACKAGES))
    add("--denest", type=Path, help="a binary to measure, in place of building one")
    add("--library", type=Path, help="with --denest, a build of examples/load.rs")
    add("--baseline", type=Path, help="an earlier denest, which small re-loads are compared with")
    add("--data", type=Path, default=TARGET / "bench" / "data", help="where generated inputs are kept")
    add("--venv", type=Path, default=TARGET / "bench" / "peers", help="where the other loaders are installed")
    add("--scratch", type=Path, default=TARGET / "bench", help="databases go to denest-out in it; needs about 10 GB")
    args = parser.parse_args()
    args.rows = [row for row in ROWS if row in expand(args.rows) - expand(args.skip)]
    return args


def build(args: argparse.Namespace) -> None:
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(TARGET), "--bin", "denest"]
    command += ["--features", "delta"] if {"delta", *lakes.JOBS} & set(args.rows) else []
    subprocess.run(command + (["--example", "load"] if "library" in args.rows else []), cwd=BENCH.parent, check=True)
    args.denest = TARGET / "release" / "denest"
    args.library = TARGET / "release" / "examples" / "load"


def steps_of(row: str, title: str, job: Callable[[], None], layouts: list[str]) -> list[Step]:
    return [
        Step(title if layout == DEFAULT else f"{title}, {layout} ids", layout, job)
        for layout in layouts
        if layout == DEFAULT or row in IN_EACH_LAYOUT
    ]


def sources(bench: Bench, args: argparse.Namespace) -> Iterator[tuple[inputs.Source, dict[str, jobs.Job]]]:
    """Each input that a chosen row needs, with the jobs that can run on it."""
    chosen = set(args.rows)
    for shape in args.shapes:
        if shape == "logs" and chosen & jobs.ON_LOGS.keys():
            yield inputs.logs(args.data, bench.scaled(generate.LOG_LINES)), jobs.ON_LOGS
        elif shape != "logs" and chosen & INPUT_JOBS.keys():
            yield inputs.generated(args.data, args.generator, shape, bench.scaled(generate.SIZES[shape])), INPUT_JOBS
    if chosen & jobs.ON_ANY_INPUT.keys():
        for path in args.files:
            yield inputs.from_file(path), jobs.ON_ANY_INPUT


def plan(bench: Bench, args: argparse.Namespace) -> list[list[Step]]:
    """The rounds. One has all the steps of an input, so that the two sides of a ratio are timed close to each other."""
    rounds: list[list[Step]] = []
    for source, possible in sources(bench, args):
        title = f"{source.name}, {source.path.stat().st_size / 1e6:.3g} MB"
        steps: list[Step] = []
        for row, job in possible.items():
            # Most rows are ratios to the first load.
            if row in args.rows or row == "first":
                steps += steps_of(row, title, partial(job, bench, source), args.ids)
        rounds += [steps] * args.runs
    for row, (title, other_job) in OTHER_JOBS.items():
        if row in args.rows:
            rounds += [steps_of(row, title, partial(other_job, bench), args.ids)] * (
                1 if row in RUN_ONCE else args.runs
            )
    return rounds


def cells(row: Row, table: dict[str, Row]) -> list[str]:
    goal = row.goal
    value = f"{float(f'{row.median:.3g}'):,g} {row.unit}"
    if min(row.values) != max(row.values):
        value += f" ({min(row.values):.3g} to {max(row.values):.3g})"
    judged = row.median
    ratio = ""
    if goal.against:
        if goal.against not in table:
            return [value, "", "", "", "", ""]
        judged /= table[goal.against].median
        ratio = f"{judged:.3g} × {goal.against}"
    verdict = ""
    if goal.at_most is not None:
        verdict = f"at most {goal.at_most:g}: {'met' if judged <= goal.at_most else 'MISSED'}"
    if goal.at_least is not None:
        verdict = f"at least {goal.at_least:g}: {'met' if judged >= goal.at_least else 'MISSED'}"
    cpu = f"{statistics.median(row.cpu_seconds):.3g} s" if row.cpu_seconds else ""
    peak = f"{row.peak_bytes / 1e6:.0f} MB" if row.peak_bytes else ""
    if 0 < row.allowed_bytes < row.peak_bytes:
        peak += f", at most {row.allowed_bytes / 1e6:.0f}: MISSED"
    return [value, ratio, verdict, cpu, peak, f"{row.file_bytes / 1e6:.3g} MB" if row.file_bytes else ""]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row[column] for column in used) + " |")
    print()


def print_tables(tables: dict[str, dict[str, Row]]) -> None:
    """Every table, and then in one more the rows that have a target."""
    targets: list[list[str]] = []
    for title, table in tables.items():
        rows = [[name, *cells(row, table)] for name, row in table.items()]
        print_table([title, "median", "ratio", "target", "CPU", "peak memory", "file"], rows)
        targets += [[title, name, value, ratio, verdict] for name, value, ratio, verdict, *_ in rows if verdict]
    if targets:
        print_table(["targets", "row", "median", "ratio", "target"], targets)


def main() -> None:
    args = parse_arguments()
    if not args.denest:
        build(args)
    versions = ""
    if WITH_PEERS & set(args.rows) and args.peers:
        versions = peers.versions(peers.install(args.venv, args.peers))
    out = args.scratch.resolve() / "denest-out"
    bench = Bench(args.denest, args.baseline, args.library, args.venv, args.peers, args.data, out, args.scale)
    failures: list[str] = []
    for steps in plan(bench, args):
        bench.start_round()
        for step in steps:
            bench.title = step.title
            bench.layout = step.layout
            bench.clear()
            try:
                step.job()
            except Failure as failure:
                failures.append(f"{step.title}: {failure}")
    shutil.rmtree(out, ignore_errors=True)
    print(f"Medians of {args.runs} runs on {os.cpu_count()} cores. {versions}\n")
    print_tables(bench.tables)
    if failures:
        sys.exit("\n".join(dict.fromkeys(failures)))


if __name__ == "__main__":
    main()
