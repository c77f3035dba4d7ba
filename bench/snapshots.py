"""A year of daily dumps under --snapshots, and a look-up among a million versions."""

import random
import time
from collections.abc import Callable
from datetime import date, timedelta

import generate
from measure import Bench, Goal, check, query


def a_year(bench: Bench) -> None:
    """Each dump has 5 MB of orders, and 1% of them differ from the day before."""
    bench.clear()
    days = max(2, bench.scaled(365))
    rng = random.Random(1)
    orders = list(generate.documents("orders", 0, 8200))
    lines = [generate.line(order) for order in orders]
    folder = bench.out / "dumps"
    folder.mkdir()
    changed_bytes = 0
    for day in range(days):
        for number in rng.sample(range(len(orders)), len(orders) // 100 if day else 0):
            orders[number]["status"] = f"step {day}"
            orders[number]["items"][0] = generate.order_line(rng)
            lines[number] = generate.line(orders[number])
            changed_bytes += len(lines[number])
        (folder / f"orders-{date(2025, 1, 1) + timedelta(day)}.jsonl").write_bytes(b"".join(lines))

    seconds = 0.0
    for path in sorted(folder.iterdir()):
        seconds += bench.run(None, bench.load_command(path, "--key", "id")).median
        one_snapshot = bench.database.stat().st_size
        bench.database.unlink()
    first_loads = f"{days} first loads of 5 MB"
    bench.record(first_loads, seconds, "s")

    command = bench.load_command(folder, "--key", "id", "--snapshots")
    bench.run(f"{days} snapshots of 5 MB", command, Goal(first_loads, at_most=0.2))
    versions = query(bench.database, "SELECT count(*) FROM main_versions")[0][0]
    check("versions", versions, len(orders) + (days - 1) * (len(orders) // 100))
    bench.run("the same command again", command)
    allowed = "3 databases of one snapshot, plus the changed documents"
    bench.record(allowed, (3 * one_snapshot + changed_bytes) / 1e6, "MB")
    bench.record("the database of the snapshots", bench.database.stat().st_size / 1e6, "MB", Goal(allowed, at_most=1))


def many_versions(bench: Bench) -> None:
    bench.clear()
    count = bench.scaled(100_000)
    folder = bench.out / "dumps"
    folder.mkdir()
    for day in range(1, 11):
        generate.write(folder / f"d-2025-01-{day:02}.jsonl", ({"id": n, "acres": n + day} for n in range(count)))
    bench.run(None, bench.load_command(folder, "--key", "id", "--snapshots"))
    start = time.perf_counter()
    rows = query(bench.database, f"SELECT valid_from, acres FROM main_versions WHERE id = {count // 2} ORDER BY 1")
    bench.record(f"one key among {10 * count:,} versions", 1000 * (time.perf_counter() - start), "ms", Goal(at_most=10))
    check("versions of one key", len(rows), 10)


JOBS: dict[str, tuple[str, Callable[[Bench], None]]] = {
    "snapshots": ("snapshots", a_year),
    "versions": ("snapshots", many_versions),
}
