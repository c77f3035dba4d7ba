"""What the tests of Spark share. A cluster loads into `many`, and one machine into `one`."""

import json
from pathlib import Path

import polars as pl

import denest


def orders(numbers, price=2, tags=("a", "b")):
    return [{"id": n, "note": "x" * 400, "items": [{"price": price, "n": n}], "tags": list(tags)} for n in numbers]


def write(name, documents):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps(document) + "\n" for document in documents))
    return str(Path(name).resolve())


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def rows(folder, report):
    """Each table as an independent reader sees it."""
    tables = {}
    for table in report.tables:
        path = Path(folder, table.name)
        frame = pl.read_delta(str(path)) if (path / "_delta_log").exists() else pl.read_parquet(path / "*.parquet")
        tables[table.name] = (frame.schema, frame.sort("__id__").rows())
    return tables


def assert_same(report, single_report):
    assert rows("many", report) == rows("one", single_report)
    assert list(denest.export("many")) == list(denest.export("one"))
    assert denest.verify("many").finding_count == 0
