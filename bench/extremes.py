"""Jobs with inputs of their own: peak memory, growth, and the size of a small database and of the catalog."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import generate
import inputs
from generate import Document
from inputs import Source
from measure import Bench, Goal, check, query

# The indexes on data tables have names like the catalog's, so a page is told by its table.
CATALOG_BYTES = "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name GLOB '_denest_*'"


def source_of(bench: Bench, documents: Iterable[Document]) -> Source:
    bench.clear()
    return inputs.from_file(generate.write(bench.out / "input.jsonl", documents))


def folder_of(bench: Bench, files: Iterable[Iterable[Document]]) -> Source:
    folder = bench.out / "files"
    folder.mkdir(exist_ok=True)
    for number, documents in enumerate(files):
        generate.write(folder / f"part-{number}.jsonl", documents)
    return Source("files", folder, largest_document=2000)


def load_and_verify(bench: Bench, name: str, documents: Iterable[Document]) -> None:
    source = source_of(bench, documents)
    bench.load(f"{name}: load", source)
    bench.run(f"{name}: verify", [bench.denest, "verify", bench.database]).allowed_bytes = bench.allowed_memory(source)


def memory(bench: Bench) -> None:
    rng = random.Random(1)
    numbers = [rng.randrange(10**6, 10**7) for _ in range(bench.scaled(4_875_000))]
    load_and_verify(bench, "one document with an array of numbers", [{"values": numbers}])
    orders = list(generate.documents("orders", 0, bench.scaled(61_000)))
    load_and_verify(bench, "one document with an array of orders", [{"name": "all", "orders": orders}])
    load_and_verify(bench, "a new key in each document", ({f"key_{n}": n} for n in range(bench.scaled(20_000))))
    narrow: Iterator[Document] = ({"id": n, f"field_{n % 1900}": n} for n in range(bench.scaled(100_000)))
    load_and_verify(bench, "narrow rows in 1,900 columns", narrow)


def all_changed(bench: Bench, flags: list[str]) -> None:
    count = bench.scaled(2_000_000)
    path = bench.out / "tiny.jsonl"
    for version in [1, 2]:
        with path.open("wb") as file:
            file.writelines(b'{"id":%d,"version":%d}\n' % (number, version) for number in range(count))
        run = bench.run(None, bench.load_command(path, *flags))
    check("updated", json.loads(bench.stdout.read_text())["updated"], count)
    name = " ".join([f"{count:,} tiny documents, all changed", *flags])
    bench.record(name, run.peak_bytes / 1e6, "MB", Goal(at_most=350))
    bench.record(f"{name}: time", run.median, "s")


def tenfold(bench: Bench, count: int, name: str) -> Iterator[tuple[int, str, Goal]]:
    """A size and ten times it, each with the name and the goal of its row."""
    small = bench.scaled(count)
    for size, goal in [(small, Goal()), (10 * small, Goal(f"{small:,} {name}", at_most=12))]:
        bench.clear()
        yield size, f"{size:,} {name}", goal


def tables(bench: Bench) -> None:
    for count, name, goal in tenfold(bench, 50, "tables that grow to 50 columns"):
        bench.load(name, source_of(bench, generate.growing(200 * count, count)), goal=goal, added=200 * count)
    for count, name, goal in tenfold(bench, 90, "tables of one row"):
        documents = ({"id": n, f"part_{n}": {f"field_{n}": n}} for n in range(count))
        bench.load(name, source_of(bench, documents), goal=goal, added=count)


def order_files(count: int, change: Document) -> Iterator[list[Document]]:
    for file in range(count):
        orders = list(generate.documents("orders", 10 * file, 10))
        orders[0] |= change
        yield orders


def files(bench: Bench) -> None:
    for count, name, goal in tenfold(bench, 500, "files of 10 orders"):
        bench.load(name, folder_of(bench, order_files(count, {})), goal=goal, added=10 * count)


def edited_files(bench: Bench) -> None:
    for count, name, goal in tenfold(bench, 300, "edited files"):
        bench.load(None, folder_of(bench, order_files(count, {})))
        bench.load(name, folder_of(bench, order_files(count, {"status": "void"})), goal=goal, updated=count)


def sharing_files(count: int, night: int) -> Iterator[list[Document]]:
    return ([{"id": 0, "file": file, "night": night}, {"id": file + 1}] for file in range(count))


def shared_id(bench: Bench) -> None:
    for first_flags in ["--key id", "--append"]:
        for count, name, goal in tenfold(bench, 300, f"files that share an id, --sync after {first_flags}"):
            bench.load(None, folder_of(bench, sharing_files(count, 1)), *first_flags.split())
            bench.load(name, folder_of(bench, sharing_files(count, 2)), "--sync", goal=goal, added=0, removed=0)


def documents(bench: Bench) -> None:
    for shape, size in generate.SIZES.items():
        for count, name, goal in tenfold(bench, size, shape):
            bench.load(name, source_of(bench, generate.documents(shape, 0, count)), goal=goal, added=count)


def kilobytes(path: Path) -> float:
    return path.stat().st_size / 1000


def size(bench: Bench) -> None:
    bench.load(None, source_of(bench, [{"a": 1}]))
    tiny = kilobytes(bench.database)
    bench.record("one tiny document", tiny, "KB", Goal(at_most=150))
    report = bench.load(None, source_of(bench, [{"a": 1} | {f"part_{n}": {f"field_{n}": n} for n in range(20)}]))
    further = (kilobytes(bench.database) - tiny) / (len(report["tables"]) - 1)
    bench.record("each further table", further, "KB", Goal(at_most=15))

    kept = list(generate.documents("orders", 0, 500))
    bench.load(None, source_of(bench, kept))
    bench.record("500 orders", kilobytes(bench.database), "KB")
    source = source_of(bench, generate.documents("orders", 0, 5000))
    bench.load(None, source)
    generate.write(source.path, kept)
    bench.load(None, source, "--sync", "--allow-removal", removed=4500)
    bench.run(None, [bench.denest, "rebuild", bench.database, "main"])
    bench.record("500 left of 5,000, rebuilt", kilobytes(bench.database), "KB", Goal("500 orders", at_most=1.2))


def catalog(bench: Bench) -> None:
    """Each night's dump has a new name, and a hundredth of the orders edited since the night before."""
    orders = list(generate.documents("orders", 0, bench.scaled(5000)))
    lines = [generate.line(order) for order in orders]
    rng = random.Random(2)
    changed_bytes = 0
    first_bytes = 0
    for night in range(1, 65):
        edited = rng.sample(range(len(orders)), max(1, len(orders) // 100)) if night > 1 else []
        for number in edited:
            lines[number] = generate.line(orders[number] | {"status": f"step {night}"})
            changed_bytes += len(lines[number])
        path = bench.out / f"orders-{date(2026, 1, 1) + timedelta(days=night)}.jsonl"
        path.write_bytes(b"".join(lines))
        bench.load(None, inputs.from_file(path), "--key", "id", updated=len(edited))
        if night not in [1, 8, 64]:
            continue
        catalog_bytes = query(bench.database, CATALOG_BYTES)[0][0]
        bench.record(f"catalog after dump {night} of {len(orders):,} orders", catalog_bytes / 1000, "KB")
        if night == 1:
            first_bytes = catalog_bytes
            continue
        changed = f"JSON changed by dump {night}"
        bench.record(changed, changed_bytes / 1000, "KB")
        goal = Goal(changed, at_most=1 if night == 64 else None)
        bench.record(f"catalog's growth by dump {night}", (catalog_bytes - first_bytes) / 1000, "KB", goal)


# Each with the title of its table.
JOBS: dict[str, tuple[str, Callable[[Bench], None]]] = {
    "memory": ("peak memory", memory),
    "all-changed": ("peak memory", partial(all_changed, flags=[])),
    "all-changed-key": ("peak memory", partial(all_changed, flags=["--key", "id"])),
    "size": ("file size", size),
    "catalog": ("nightly dumps", catalog),
    "x10-tables": ("growth", tables),
    "x10-files": ("growth", files),
    "x10-edited-files": ("growth", edited_files),
    "x10-shared-id": ("growth", shared_id),
    "x10-documents": ("growth", documents),
}
