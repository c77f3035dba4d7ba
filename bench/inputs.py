"""The inputs, and the variants of them that later loads bring. Generated ones are kept for the next run."""

import hashlib
import json
import random
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import generate

VARIANTS = ["first", "some-edited", "all-edited", "next", "one"]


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


def generated(data: Path, generator: Path, shape: str, count: int) -> Source:
    folder = data / f"{shape}-{count}-{hashlib.sha256(generator.read_bytes()).hexdigest()[:8]}"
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
