"""The inputs, and the variants of them that later loads bring. Generated ones are kept for the next run."""

import csv
import gzip
import hashlib
import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import generate
from generate import Document

VARIANTS = ["first", "some-edited", "all-edited", "next", "one"]

TO_PARQUET = """
import json, sys, pyarrow, pyarrow.parquet
documents = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
pyarrow.parquet.write_table(pyarrow.Table.from_struct_array(pyarrow.array(documents)), sys.argv[2])
"""


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    largest_document: int
    is_lines: bool = True
    # These are known only of a generated input.
    documents: int | None = None
    rows: int | None = None
    edits: int = 0

    def variant(self, name: str) -> Path:
        return self.path.with_name(f"{name}.jsonl")


def from_file(path: Path) -> Source:
    if path.suffix not in [".jsonl", ".ndjson"]:
        return Source(path.name, path, path.stat().st_size, is_lines=False)
    with path.open("rb") as lines:
        return Source(path.name, path, max(map(len, lines)))


def folder_for(data: Path, generator: Path, shape: str, count: int) -> Path:
    return data / f"{shape}-{count}-{hashlib.sha256(generator.read_bytes()).hexdigest()[:8]}"


def single(data: Path, shape: str, count: int, name: str, write: Callable[[Path, Iterable[Document]], object]) -> Path:
    """One file of `generate.py`'s documents, with no variants."""
    path = folder_for(data, Path(generate.__file__), shape, count) / name
    if not path.exists():
        print(f"generating {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name("unfinished")
        write(unfinished, generate.documents(shape, 0, count))
        unfinished.replace(path)
    return path


def logs(data: Path, count: int) -> Source:
    path = single(data, "logs", count, "logs.jsonl", generate.write)
    return Source("logs", path, largest_document=300, documents=count, rows=count)


def write_gzip(path: Path, documents: Iterable[Document]) -> None:
    with gzip.open(path, "wb", compresslevel=6) as file:
        file.writelines(map(generate.line, documents))


def write_pretty(path: Path, documents: Iterable[Document]) -> None:
    path.write_text(json.dumps(list(documents), ensure_ascii=False, indent=2), encoding="utf-8")


def write_csv(path: Path, documents: Iterable[Document]) -> None:
    """Each order's id and status, and the rest of it as JSON."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "status", "details"])
        for order in documents:
            writer.writerow([order.pop("id"), order.pop("status"), json.dumps(order, ensure_ascii=False)])


def as_parquet(lines: Path, python: Path) -> Path:
    """The same documents, as `python` writes them with pyarrow. The times stay strings."""
    path = lines.with_suffix(".parquet")
    if not path.exists():
        unfinished = path.with_name("unfinished")
        subprocess.run([python, "-c", TO_PARQUET, lines, unfinished], check=True)
        unfinished.replace(path)
    return path


def formats(data: Path, count: int, python: Path) -> list[Source]:
    """The same orders in each format. `python` has pyarrow."""
    path = single(data, "orders", count, "orders.jsonl", generate.write)
    with path.open("rb") as file:
        rows = sum(generate.rows_in(json.loads(line)) for line in file)
    lines = Source("JSON Lines", path, largest_document=4000, documents=count, rows=rows)
    gzipped = single(data, "orders", count, "orders.jsonl.gz", write_gzip)
    pretty = single(data, "orders", count, "pretty.json", write_pretty)
    table = single(data, "orders", count, "orders.csv", write_csv)
    return [
        lines,
        replace(lines, name="gzipped lines", path=gzipped),
        replace(lines, name="a pretty-printed array", path=pretty, is_lines=False),
        # The object in each row's JSON column is a row of its own.
        replace(lines, name="a CSV with a JSON column", path=table, is_lines=False, rows=rows + count),
        replace(lines, name="Parquet", path=as_parquet(path, python), is_lines=False),
    ]


def generated(data: Path, generator: Path, shape: str, count: int) -> Source:
    folder = folder_for(data, generator, shape, count)
    facts = folder / "facts"
    if not facts.exists():
        print(f"generating {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        facts.write_text(json.dumps(write_variants(folder, generator, shape, count)))
    return Source(shape, folder / "first.jsonl", documents=count, **json.loads(facts.read_text()))


def write_variants(folder: Path, generator: Path, shape: str, count: int) -> dict[str, int]:
    """The first `count` documents are the input, as many more the next batch, and one more the single new one."""
    facts = {"largest_document": 0, "rows": 0, "edits": 0}
    rng = random.Random(-1)
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / f"{name}.jsonl").open("wb")) for name in VARIANTS}
        array = stack.enter_context((folder / "array.json").open("wb"))
        command = [sys.executable, str(generator), shape, str(2 * count + 1)]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        assert process.stdout
        for number, line in enumerate(process.stdout):
            facts["largest_document"] = max(facts["largest_document"], len(line))
            if number >= count:
                files["next" if number < 2 * count else "one"].write(line)
                continue
            document = json.loads(line)
            edited = generate.line(document | {"status": "void"})
            is_picked = rng.random() < 0.01
            files["first"].write(line)
            files["all-edited"].write(edited)
            files["some-edited"].write(edited if is_picked else line)
            array.write((b"," if number else b"[") + line.rstrip())
            facts["rows"] += generate.rows_in(document)
            facts["edits"] += is_picked
        array.write(b"]")
    if process.returncode != 0:
        sys.exit(f"{generator} failed")
    return facts
