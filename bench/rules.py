"""First loads under each rule that touches every document, and a load of patches."""

import json
import os
import subprocess
from dataclasses import dataclass

import generate
from inputs import Source
from measure import Bench, Goal

PLAIN = "first load with no rule"


@dataclass(frozen=True)
class Fields:
    """Paths in one kind of generated document."""

    time: str
    number: str
    person: str


FIELDS = {
    "orders": Fields("placed_at", "items.price", "customer.email"),
    "events": Fields("at", "ticket.number", "actor.login"),
}


def first_loads(bench: Bench, source: Source) -> None:
    fields = FIELDS[source.name]
    os.environ["DENEST_MASK_KEY"] = "a key for the benchmark, and nothing else"
    bench.load(PLAIN, source)
    pinned = bench.out.with_name("pinned.toml")
    pinned.write_bytes(subprocess.check_output([bench.denest, "schema", bench.database, "--format", "rules"]))
    for name, flags in {
        "--type timestamp": ["--type", f"{fields.time}=timestamp"],
        "--type decimal": ["--type", f"{fields.number}=decimal(12,2)"],
        "--case and --rename": ["--case", "snake", "--rename", f"{fields.person}=who"],
        "--only": ["--only", "id", "--only", fields.number],
        "--mask": ["--mask", fields.person],
        "--require": ["--require", fields.person],
        "--lineage": ["--lineage"],
        "a pinned schema": ["--rules", str(pinned)],
        "a frozen one": ["--rules", str(pinned), "--schema", "freeze"],
    }.items():
        bench.clear()
        bench.load(name, source, *flags, goal=Goal(PLAIN), added=source.documents)
    pinned.unlink()


def patches(bench: Bench, source: Source) -> None:
    bench.load(None, source, "--key", "id")
    path = bench.out / "patches.jsonl"
    with source.path.open("rb") as lines:
        path.write_bytes(b"".join(generate.line({"id": json.loads(line)["id"], "status": "void"}) for line in lines))
    name = "every document patched"
    bench.load(name, source, "--patch", path=path, goal=Goal("first load"), updated=source.documents)
    # It changes every document, and holds each text before and after.
    row = bench.tables[bench.title][name]
    row.allowed_bytes = bench.allowed_memory(source) + 100 * (source.documents or 0) + 2 * source.path.stat().st_size
