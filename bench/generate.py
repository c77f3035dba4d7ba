"""Seeded JSON Lines inputs for the benchmark. `generate.py SHAPE COUNT` prints one."""

import json
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Document = dict[str, Any]

_letters = random.Random(7)
VOCABULARY = ["".join(_letters.choices("aabcdeeéfghiiklmnooprssttuü", k=_letters.randint(2, 9))) for _ in range(4000)]
PROFILE_PAGES = ["profile", "picture", "watchers", "watching", "bookmarks", "projects", "activity"]
LOG_START = datetime(2026, 1, 1)


def phrase(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(VOCABULARY, k=words))


def timestamp(rng: random.Random) -> str:
    parts = [rng.randint(1, 12), rng.randint(1, 28), rng.randrange(24), rng.randrange(60), rng.randrange(60)]
    return "2026-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*parts)


def order(rng: random.Random, number: int) -> Document:
    """About 0.6 KB in 12 narrow rows: the cost is SQLite's for each row."""
    buyer = rng.randrange(50_000)
    address = {"street": phrase(rng, 2), "city": phrase(rng, 1), "zip": str(rng.randrange(10**5)).zfill(5)}
    document: Document = {"id": number, "status": rng.choice(["open", "paid", "sent"]), "placed_at": timestamp(rng)}
    document["gift"] = rng.randrange(10) == 0
    document["note"] = phrase(rng, 8) if rng.randrange(3) == 0 else None
    document["customer"] = {"id": buyer, "name": phrase(rng, 2), "email": f"b{buyer}@example.org", "address": address}
    document["items"] = [order_line(rng) for _ in range(rng.randint(1, 6))]
    document["tags"] = rng.sample(VOCABULARY, rng.randrange(5))
    return document


def order_line(rng: random.Random) -> Document:
    item: Document = {"sku": f"ART-{rng.randrange(10_000, 30_000)}", "title": phrase(rng, 3)}
    item |= {"quantity": rng.randint(1, 9), "price": round(rng.uniform(1, 500), 2)}
    return item | {"options": rng.sample(VOCABULARY, rng.randrange(3))}


def member(rng: random.Random) -> Document:
    number = rng.randrange(20_000)
    pages = {f"{page}_url": f"https://example.org/people/m{number}/{page}" for page in PROFILE_PAGES}
    return {"id": number, "login": f"m{number}", "is_staff": rng.randrange(400) == 0} | pages


def event(rng: random.Random, number: int) -> Document:
    """About 2.7 KB in 7 wide rows, with optional fields and escapes: the cost is for each byte."""
    project = f"team{rng.randrange(800)}/service{rng.randrange(50)}"
    quotes = (f'> "{phrase(rng, 2)}" {phrase(rng, 12)}' for _ in range(rng.randint(1, 20)))
    ticket: Document = {"number": rng.randrange(10**5), "title": phrase(rng, 8), "body": "\n".join(quotes)}
    ticket |= {"locked": False, "opened_at": timestamp(rng), "closed_at": rng.choice([None, timestamp(rng)])}
    ticket["author"] = member(rng)
    ticket["labels"] = [{"name": phrase(rng, 1), "color": rng.randbytes(3).hex()} for _ in range(rng.randrange(5))]
    for page in ["page", "timeline", "replies"]:
        ticket[f"{page}_url"] = f"https://example.org/{project}/tickets/{number}/{page}"
    for counter in ["replies", "likes", "weight", "visits", "points"]:
        if rng.getrandbits(1):
            ticket[counter] = rng.randrange(100)
    head = {"id": f"4{number:010}", "status": rng.choice(["opened", "closed", "moved"]), "public": True}
    home = {"id": rng.randrange(10**9), "name": project, "url": f"https://example.org/{project}"}
    return head | {"at": timestamp(rng), "actor": member(rng), "project": home, "ticket": ticket}


def log_line(rng: random.Random, number: int) -> Document:
    """About 0.2 KB in one row, with no id: the cost is for each document."""
    at = LOG_START + timedelta(milliseconds=40 * number + rng.randrange(40))
    status = rng.choice([200] * 16 + [201, 304, 404, 500])
    level = "error" if status >= 500 else "warn" if status >= 400 else "info"
    head = {"at": at.isoformat(timespec="milliseconds") + "Z", "level": level, "host": f"web-{rng.randrange(24):02}"}
    request = {"method": rng.choice(["GET", "GET", "GET", "POST"]), "path": f"/api/orders/{rng.randrange(10**6)}"}
    return head | request | {"status": status, "ms": round(rng.expovariate(1 / 40), 1), "message": phrase(rng, 4)}


SHAPES: dict[str, Callable[[random.Random, int], Document]] = {"orders": order, "events": event, "logs": log_line}
# The nested shapes, whose documents have ids and so can be edited.
SIZES = {"orders": 200_000, "events": 50_000}
LOG_LINES = 1_000_000


def documents(shape: str, first: int, count: int) -> Iterator[Document]:
    rng = random.Random(first)
    return (SHAPES[shape](rng, number) for number in range(first, first + count))


def growing(count: int, tables: int) -> Iterator[Document]:
    """Documents in which `tables` tables of 50 columns appear bit by bit."""
    rng = random.Random(3)
    for number in range(count):
        reach = 1 + number * tables // count
        table = rng.randrange(reach)
        known_columns = min(50, 5 + (reach - table) * 500 // tables)
        fields = {f"field_{column}": rng.randrange(1000) for column in rng.sample(range(known_columns), 5)}
        yield {"id": number, f"part_{table}": {"kind": "part"} | fields}


def rows_in(value: object) -> int:
    """A row for each object, and for each scalar in an array."""
    if isinstance(value, dict):
        return 1 + sum(rows_in(member) for member in value.values())
    if isinstance(value, list):
        return sum(rows_in(element) or 1 for element in value)
    return 0


def line(document: Document) -> bytes:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def write(path: Path, source: Iterable[Document]) -> Path:
    with path.open("wb") as file:
        file.writelines(map(line, source))
    return path


if __name__ == "__main__":
    sys.stdout.buffer.writelines(map(line, documents(sys.argv[1], 0, int(sys.argv[2]))))
