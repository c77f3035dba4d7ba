#!/usr/bin/env python3
"""Times denest beside other loaders, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import generate
import peers

PROJECT = Path(__file__).resolve().parent.parent
SIZES = {"orders": 200_000, "events": 50_000}
PEER_NAMES = ["flatterer", "sqlite-utils", "dlt", "duckdb"]


@dataclass
class Samples:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    file_bytes: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass
class Bench:
    denest: Path
    scratch: Path
    results: dict[tuple[str, str], Samples] = field(default_factory=lambda: defaultdict(Samples))

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    def clear(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def measure(self, shape: str, name: str, command: list[str]) -> Path:
        """Times a whole process, and returns the file that holds its output."""
        output, errors = self.out / "stdout", self.out / "stderr"
        # What earlier runs left unwritten must not slow this one's sync.
        os.sync()
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            environment = os.environ | {"RUNTIME__DLTHUB_TELEMETRY": "false"}
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{name} failed:\n{errors.read_text()[-2000:]}")
        samples = self.results[shape, name]
        samples.seconds.append(seconds)
        samples.peak_bytes = max(samples.peak_bytes, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
        print(f"{shape}: {name}: {seconds:.3f} s", file=sys.stderr)
        return output

    def load(self, shape: str, name: str, database: str, source: str, expected: dict[str, int], *flags: str) -> int:
        """Times a load, checks its counts, and returns the number of rows in the database."""
        path = self.out / database
        command = [str(self.denest), "load", str(path), str(self.scratch / source), "--table", "main", *flags]
        report = json.loads(self.measure(shape, name, [*command, "--format", "json"]).read_text())
        check(name, {count: report[count] for count in expected}, expected)
        self.results[shape, name].file_bytes = path.stat().st_size
        with closing(sqlite3.connect(path)) as connection:
            names = [table["name"] for table in report["tables"]]
            return sum(connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in names)


def check(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"{what}: expected {expected}, found {found}")


def make_inputs(folder: Path, shape: str, count: int) -> tuple[int, int]:
    """Returns the rows of the main input, and the number of documents that the edit changes."""
    rows = generate.write(folder / f"{shape}.jsonl", generate.documents(shape, 0, count))
    generate.write(folder / f"{shape}-edited.jsonl", generate.edited(generate.documents(shape, 0, count), 0.01))
    generate.write(folder / f"{shape}-next.jsonl", generate.documents(shape, count, count))
    generate.write(folder / f"{shape}-one.jsonl", generate.documents(shape, 2 * count, 1))
    with (folder / f"{shape}.jsonl").open("rb") as lines, (folder / f"{shape}-array.json").open("wb") as array:
        array.writelines((b"," if number else b"[") + line.rstrip() for number, line in enumerate(lines))
        array.write(b"]")
    with (folder / f"{shape}-edited.jsonl").open("rb") as lines:
        return rows, sum(b'"status":"void"' in line for line in lines)


def run_denest(bench: Bench, shape: str, count: int, rows: int, edits: int) -> None:
    bench.clear()
    main, added = f"{shape}.jsonl", {"added": count}
    check("rows", bench.load(shape, "denest", "a.db", main, added), rows)
    check("rows", bench.load(shape, "the same file again", "a.db", main, {"added": 0, "unchanged": count}), rows)
    with bench.measure(shape, "export", [str(bench.denest), "export", str(bench.out / "a.db")]).open("rb") as lines:
        check("export", sum(1 for _ in lines), count)
    bench.load(shape, "one new document", "a.db", f"{shape}-one.jsonl", {"added": 1})
    bench.load(shape, "a second batch", "a.db", f"{shape}-next.jsonl", added)
    bench.clear()
    keyed = ["--key", "id", "--source", "dump"]
    bench.load(shape, "first load with --key", "k.db", main, added, *keyed)
    bench.load(shape, "1% edited, with --key", "k.db", f"{shape}-edited.jsonl", {"updated": edits}, *keyed)
    bench.clear()
    check("rows", bench.load(shape, "first load of one array", "a.db", f"{shape}-array.json", added), rows)


def run_peers(bench: Bench, programs: Path, names: list[str], shape: str, count: int) -> None:
    for peer in peers.commands(programs, bench.scratch / f"{shape}.jsonl", bench.out, os.cpu_count() or 1):
        if peer.name in names:
            bench.clear()
            bench.measure(shape, peer.name, peer.command)
            check(peer.name, peers.root_rows(programs, peer), count)
            bench.results[shape, peer.name].file_bytes = peer.database.stat().st_size


def run_growth(bench: Bench, runs: int, scale: float) -> list[tuple[str, str]]:
    """Times each job and one ten times as large, and returns their names."""
    jobs: dict[str, tuple[str, int]] = {}
    for times in [1, 10]:
        for shape, size in SIZES.items():
            count, source = int(size * scale) * times, f"{shape}-x{times}.jsonl"
            generate.write(bench.scratch / source, generate.documents(shape, 0, count))
            jobs[f"{count:,} {shape}"] = (source, count)
        folder, files = bench.scratch / f"files-x{times}", max(1, int(500 * scale)) * times
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for file in range(files):
            generate.write(folder / f"part-{file}.jsonl", generate.documents("orders", 10 * file, 10))
        jobs[f"{files:,} files of 10 orders"] = (folder.name, 10 * files)
        count, source = int(10_000 * scale) * times, f"growing-x{times}.jsonl"
        generate.write(bench.scratch / source, generate.growing(count, 50 * times))
        jobs[f"{count:,} documents that grow {50 * times} tables of 50 columns"] = (source, count)
    for _ in range(runs):
        for name, (source, count) in jobs.items():
            bench.clear()
            bench.load("growth", name, "a.db", source, {"added": count})
    names = list(jobs)
    return list(zip(names[: len(names) // 2], names[len(names) // 2 :], strict=True))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print("\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]), end="\n\n")


def print_results(bench: Bench, growth: list[tuple[str, str]]) -> None:
    def cells(samples: Samples, base: Samples) -> list[str]:
        spread = f"{samples.median:.3g} s ({min(samples.seconds):.3g} to {max(samples.seconds):.3g})"
        return [spread, f"{samples.median / base.median:.3g}", f"{samples.peak_bytes / 1e6:.0f} MB"]

    for shape in SIZES:
        first = bench.results[shape, "denest"]
        measured = {name: samples for (of, name), samples in bench.results.items() if of == shape}
        loaders = [name for name in ["denest", *PEER_NAMES] if name in measured]
        title = f"{shape}, {(bench.scratch / f'{shape}.jsonl').stat().st_size / 1e6:.0f} MB"
        rows = [[name, *cells(measured[name], first), f"{measured[name].file_bytes / 1e6:.0f} MB"] for name in loaders]
        print_table([title, "first load", "× denest", "peak memory", "file"], rows)
        rows = [[name, *cells(samples, first)] for name, samples in measured.items() if name not in loaders]
        print_table([f"denest on {shape}", "time", "× first load", "peak memory"], rows)
    rows = [[large, *cells(bench.results["growth", large], bench.results["growth", small])] for small, large in growth]
    if rows:
        print_table(["first load of", "time", "× a tenth of it", "peak memory"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", type=Path, default=PROJECT / "target" / "bench", help="needs about 10 GB")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the size of every input")
    parser.add_argument("--peers", nargs="*", choices=PEER_NAMES, default=PEER_NAMES)
    parser.add_argument("--no-growth", action="store_true", help="leave out the jobs that are ten times as large")
    args = parser.parse_args()
    scratch = args.scratch.resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", "target"], cwd=PROJECT, check=True)
    bench = Bench(Path(shutil.copy(PROJECT / "target" / "release" / "denest", scratch)), scratch)
    programs = peers.install(scratch / "peers") if args.peers else None
    for shape, size in SIZES.items():
        count = int(size * args.scale)
        rows, edits = make_inputs(scratch, shape, count)
        for _ in range(args.runs):
            run_denest(bench, shape, count, rows, edits)
            if programs:
                run_peers(bench, programs, args.peers, shape, count)
    growth = [] if args.no_growth else run_growth(bench, args.runs, args.scale)
    bench.clear()
    print(f"Medians of {args.runs} runs on {os.cpu_count()} cores. {peers.versions(programs) if programs else ''}\n")
    print_results(bench, growth)


if __name__ == "__main__":
    main()
