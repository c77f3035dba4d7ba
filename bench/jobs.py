"""What is measured on each input. A job starts with an empty folder, and adds rows to the input's table."""

import shutil
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path

import answers
import diffs
import inputs
import lakes
import peers
import postgres
import queries
import rules
from inputs import Source
from measure import DEFAULT, INTEGER, Bench, Failure, Goal, Report, check, query, quote, thread_shares

FIRST = "first load"
BESIDE_FIRST = Goal(FIRST)
LATER_LOAD = Goal(FIRST, at_most=3)
NAMED = ["--source", "dump"]
KEYED = ["--key", "id", *NAMED]
# By layout and input, how many times as long as denest each peer must take.
PEER_GOALS: dict[tuple[str, str], dict[str, float]] = {
    (DEFAULT, "orders"): {"duckdb": 1, "flatterer": 7},
    (DEFAULT, "events"): {"duckdb": 3, "flatterer": 5},
    (INTEGER, "orders"): {"duckdb": 2, "flatterer": 12},
    (INTEGER, "events"): {"duckdb": 5, "flatterer": 9},
    (INTEGER, "logs"): {"duckdb": 1.5},
}


def first(bench: Bench, source: Source) -> None:
    report = bench.load(FIRST, source, added=source.documents)
    check("rows", bench.stored_rows(report), source.rows)
    goal = Goal(at_most=1.15 if bench.layout == INTEGER and source.documents else None)
    bench.record("file against input", bench.database.stat().st_size / source.path.stat().st_size, "×", goal)


def other_loaders(bench: Bench, source: Source, among: Container[str] = peers.LOADERS) -> None:
    goals = PEER_GOALS.get((bench.layout, source.name), {})
    for peer in bench.peer_names:
        if peer not in among:
            continue
        try:
            run, _ = peers.load(bench, source, peer)
        except Failure as failure:
            # Not every loader takes every real file.
            if source.documents:
                raise
            print(f"{source.name}: {str(failure).splitlines()[-1]} ({peer} failed)\n")
            continue
        bench.record_run(peer, run, Goal(FIRST, at_least=goals.get(peer)))


def formats(bench: Bench) -> None:
    """These have no targets: they show whether tuning for JSON Lines has left other inputs behind."""
    python = peers.install(bench.peers, ["pyarrow"]) / "python"
    sources = inputs.formats(bench.data, bench.scaled(50_000), python)
    for source in sources:
        is_table = source.path.suffix == ".csv"
        flags = ["--parse", "details"] if is_table else []
        goal = Goal() if source is sources[0] else Goal(sources[0].name)
        bench.clear()
        report = bench.load(source.name, source, *flags, goal=goal, added=source.documents)
        check(f"{source.name}: rows", bench.stored_rows(report), source.rows)
        # No peer's own load unpacks a JSON column, and they are run as readers of JSON.
        for peer in bench.peer_names:
            if peer in ["flatterer", "duckdb"] and source.path.suffix not in [".csv", ".parquet"]:
                run, _ = peers.load(bench, source, peer)
                bench.record_run(f"{source.name}: {peer}", run, Goal(source.name))


def tidy(bench: Bench, source: Source) -> None:
    """Its layout is the nearest to flatterer's."""
    bench.load("first load with --tidy", source, "--tidy", goal=BESIDE_FIRST, added=source.documents)


def library(bench: Bench, source: Source) -> None:
    if not bench.library:
        raise Failure("with --denest, this row needs --library too")
    row = bench.run(
        "first load through the library", [bench.library, bench.database, "main", source.path], BESIDE_FIRST
    )
    check("documents", query(bench.database, "SELECT count(*) FROM main")[0][0], source.documents)
    row.allowed_bytes = bench.allowed_memory(source)


def serial(bench: Bench, source: Source) -> None:
    shares = thread_shares(bench.load_command(source.path))
    bench.record("CPU time on the main thread", 100 * shares["main"], "%", Goal(at_most=20))
    bench.record("CPU time on the threads that write files", 100 * shares.get("denest-writer", 0), "%")


def export_and_verify(bench: Bench, source: Source) -> None:
    added = bench.load(None, source)["added"]
    for name in ["export", "verify"]:
        row = bench.run(name, [bench.denest, name, bench.database], Goal(FIRST, at_most=1))
        row.allowed_bytes = bench.allowed_memory(source)
        if name == "export":
            with bench.stdout.open("rb") as lines:
                check(name, sum(1 for _ in lines), added)


def commands(bench: Bench, source: Source) -> None:
    """Those that need no database. The load only counts the documents, for the limit on memory."""
    bench.load(None, source)
    for name in ["rows", "flatten", "inspect"]:
        row = bench.run(name, [bench.denest, name, source.path], Goal(FIRST, at_most=0.5 if name == "inspect" else 1))
        row.allowed_bytes = bench.allowed_memory(source)


def small_change(
    bench: Bench, source: Source, name: str, path: Path, flags: list[str], goal: Goal = BESIDE_FIRST, **counts: int
) -> None:
    """In the default layout, these must be no slower than with an earlier version, if one is given."""
    earlier = f"{name}, baseline"
    runs = [(name, bench.denest, goal)]
    if bench.baseline and bench.layout == DEFAULT:
        runs.append((earlier, bench.baseline, Goal(name, at_least=1)))
    for row, program, row_goal in runs:
        bench.clear()
        bench.load(None, source, *flags, program=program)
        bench.load(row, source, *flags, path=path, goal=row_goal, program=program, **counts)


def unchanged(bench: Bench, source: Source) -> None:
    small_change(bench, source, "the same file again", source.path, [], added=0, updated=0)


def one_percent(bench: Bench, source: Source) -> None:
    path = source.variant("some-edited")
    small_change(bench, source, "1% edited", path, NAMED, Goal(FIRST, at_most=0.5), updated=source.edits)
    small_change(bench, source, "1% edited, --key", path, KEYED, updated=source.edits)


def one_new(bench: Bench, source: Source) -> None:
    small_change(bench, source, "one new document", source.variant("one"), [], added=1)


def array(bench: Bench, source: Source) -> None:
    path = source.path.with_name("array.json")
    report = bench.load("first load of one array", source, path=path, goal=BESIDE_FIRST, added=source.documents)
    check("rows", bench.stored_rows(report), source.rows)


def edited(bench: Bench, source: Source) -> None:
    bench.load(None, source, *NAMED)
    path = source.variant("all-edited")
    bench.load("every document edited", source, *NAMED, path=path, goal=LATER_LOAD, updated=source.documents)


def edited_with_key(bench: Bench, source: Source) -> None:
    bench.load("first load with --key", source, *KEYED, goal=BESIDE_FIRST, added=source.documents)
    path = source.variant("all-edited")
    bench.load("every document edited, --key", source, *KEYED, path=path, goal=LATER_LOAD, updated=source.documents)


def replace(bench: Bench, source: Source) -> None:
    bench.load(None, source, *NAMED)
    report = bench.load("--replace", source, *NAMED, "--replace", path=source.variant("all-edited"), goal=LATER_LOAD)
    check("rows", bench.stored_rows(report), source.rows)


def second_batch(bench: Bench, source: Source) -> None:
    bench.load(None, source)
    bench.load("a second batch", source, path=source.variant("next"), goal=LATER_LOAD, added=source.documents)


def nights(bench: Bench, source: Source) -> None:
    """Each night edits every document."""
    bench.load(None, source, *NAMED)
    for night in range(1, 7):
        path = source.variant("all-edited" if night % 2 else "first")
        bench.load(None, source, *NAMED, path=path, updated=source.documents)
        if night in [2, 6]:
            goal = Goal("file after 2 nights", at_most=1.02) if night == 6 else Goal()
            bench.record(f"file after {night} nights", bench.database.stat().st_size / 1e6, "MB", goal)


def join_query(report: Report, some_id: object) -> str:
    """Joins one document to its rows in the largest of the deepest tables."""
    chains = {"main": ["main"]}
    for table in report["tables"][1:]:
        chains[table["name"]] = [*chains[table["parent"]], table["name"]]
    deepest = max(report["tables"], key=lambda table: (len(chains[table["name"]]), table["rows"]))
    sql = "SELECT * FROM main t0"
    for depth, name in enumerate(chains[deepest["name"]][1:], 1):
        sql += f" JOIN {quote(name)} t{depth} ON t{depth}.__parent_id__ = t{depth - 1}.__id__"
    return f"{sql} WHERE t0.id = {some_id}"


def joins(bench: Bench, source: Source) -> None:
    report = bench.load(None, source)
    sql = join_query(report, query(bench.database, "SELECT quote(id) FROM main LIMIT 778")[-1][0])
    analyzed = bench.out / "analyzed.db"
    shutil.copy(bench.database, analyzed)
    query(analyzed, "ANALYZE")
    bench.run("a join after ANALYZE", ["sqlite3", analyzed, sql])
    expected = sorted(bench.stdout.read_text().splitlines())
    bench.run("a join after a load", ["sqlite3", bench.database, sql], Goal("a join after ANALYZE", at_most=1.2))
    check("the join", sorted(bench.stdout.read_text().splitlines()), expected)

    analyzed.replace(bench.database)
    statistics = "SELECT tbl, idx FROM sqlite_stat1 WHERE tbl NOT GLOB '_denest_*'"
    before = set(query(bench.database, statistics))
    bench.load(None, source, path=source.variant("next"))
    lost = before - set(query(bench.database, statistics))
    bench.record("statistics lost by a second batch", len(lost), "rows", Goal(at_most=0))


Job = Callable[[Bench, Source], None]

ON_ANY_INPUT: dict[str, Job] = {
    "first": first,
    "peers": other_loaders,
    "answer": answers.beside_duckdb,
    "tidy": tidy,
    "library": library,
    "serial": serial,
    "export": export_and_verify,
    "commands": commands,
    "unchanged": unchanged,
    "parquet": lakes.parquet,
}
ON_GENERATED_INPUT: dict[str, Job] = {
    "one-percent": one_percent,
    "one-new": one_new,
    "array": array,
    "edited": edited,
    "edited-key": edited_with_key,
    "patch": rules.patches,
    "rules": rules.first_loads,
    "replace": replace,
    "second-batch": second_batch,
    "nights": nights,
    "diff": diffs.diff,
    "joins": joins,
    "queries": queries.beside_flatterer,
    "delta": lakes.delta,
    "postgres": postgres.loads,
}
# The slower peers would take minutes over a million lines.
ON_LOGS: dict[str, Job] = {"first": first, "peers": partial(other_loaders, among=["duckdb"])}
