"""Readers pass over files by the statistics in the log, and still find every row."""

import json
import math
import operator
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, Field, QueryBuilder
from runner import Denest
from test_delta import load
from test_outside_changes import logged

COMPARISONS: list[Callable[[Any, Any], Any]] = [operator.eq, operator.gt, operator.ge, operator.lt, operator.le]
LONG = "x" * 70
# Each inner list is the values of one file.
FILES: dict[str, list[list[Any]]] = {
    "texts": [[LONG + "a", LONG + "z"], ["é" * 40, "\U0010ffff" * 20], ["", 'a"\\\n'], ["\x7f" * 70], [None]],
    "integers": [[2**53 + 1], [2**63 - 1, None], [-(2**63), 0], [None]],
    "reals": [[0.1, 5e-324], [-0.0], [0.0], [1.7976931348623157e308, None], [0.30000000000000004]],
    "infinities": [[1.5, math.inf], [-math.inf, -2.5], [3.5]],
    "booleans": [[True], [False, None], [None]],
    "dates": [["0001-01-01", "1969-12-31"], ["2026-03-01"], ["9999-12-31"]],
    "timestamps": [
        ["2026-03-01T10:00:00.000400Z", "2026-03-01T10:00:00.000900Z"],
        ["1969-12-31T23:59:59.999500Z"],
        ["2026-03-02T00:00:00.000000Z", None],
        ["9999-12-31T23:59:59.999999Z"],
    ],
    "decimal(38,2)": [["123456789012345678901234567890.01"], ["-0.01", "0.10"], ["-99999999999999999999.99"]],
    "decimal(9,2)": [["1234567.01"], ["-0.01", "0.10"]],
}


def load_files(denest: Denest, files: list[list[Any]], *flags: str, name: str = "v") -> Path:
    for number, values in enumerate(files):
        documents = [{"id": f"{number}-{row}", name: value} for row, value in enumerate(values)]
        text = "".join(json.dumps(document) + "\n" for document in documents).replace("Infinity", "1e999")
        (denest.folder / f"{number}.jsonl").write_text(text)
        denest("load", "lake", f"{number}.jsonl", "--to", "delta", "--table", "orders", "--key", "id", *flags)
    return denest.folder / "lake/orders"


def statistics(table: Path) -> list[dict[str, Any]]:
    return [json.loads(add["stats"], parse_float=Decimal) for add in logged(table, "add")]


def assert_filters_miss_nothing(table: Path, name: str = "v") -> None:
    rows = pl.read_delta(str(table))
    column = pl.col(name)
    filters = [column.is_null(), column.is_not_null()]
    dataset = DeltaTable(table).to_pyarrow_dataset()
    arrow = dataset.to_table()
    assert dataset.count_rows(pc.field(name).is_null()) == rows[name].null_count()
    for value in arrow[name].drop_null():
        filters += [compare(column, pl.Series(pa.array([value]))[0]) for compare in COMPARISONS]
        for compare in COMPARISONS:
            wanted = compare(pc.field(name), value)
            assert dataset.to_table(filter=wanted).num_rows == arrow.filter(wanted).num_rows, wanted
    for wanted in filters:
        assert pl.scan_delta(str(table)).filter(wanted).collect().height == rows.filter(wanted).height, wanted


def count(table: Path, condition: str) -> int:
    query = QueryBuilder().register("t", DeltaTable(table)).execute(f"SELECT id FROM t WHERE {condition}")
    return query.read_all().num_rows


@pytest.mark.parametrize("kind", FILES)
def test_no_filter_misses_a_row(denest: Denest, kind: str) -> None:
    table = load_files(denest, FILES[kind], *(["--type", f"v={kind}"] if "decimal" in kind else []))
    assert kind == "booleans" or any("v" in file["maxValues"] for file in statistics(table))
    assert_filters_miss_nothing(table)
    DeltaTable(table).create_checkpoint()
    assert_filters_miss_nothing(table)


@pytest.mark.parametrize("name", ["a.b", 'a"b', "a`b", "größe", "numRecords"])
def test_odd_names(denest: Denest, name: str) -> None:
    table = load_files(denest, [[1, 2], [3, None]], name=name)
    (column,) = (column for column in pl.read_delta(str(table)).columns if column != "id" and column[:2] != "__")
    assert [file["maxValues"][column] for file in statistics(table)] == [2, 3]
    assert_filters_miss_nothing(table, column)


def test_readers_pass_over_the_files_of_other_days(denest: Denest) -> None:
    # The eleventh makes a checkpoint.
    table = load_files(denest, [[f"2026-03-{day:02}T{hour}:00:00Z" for hour in (10, 20)] for day in range(1, 13)])
    start, end = datetime(2026, 3, 4, tzinfo=UTC), datetime(2026, 3, 6, tzinfo=UTC)
    for position, add in enumerate(logged(table, "add")):
        if position not in (3, 4):
            (table / add["path"]).unlink()
    assert pl.scan_delta(str(table)).filter(pl.col("v").is_between(start, end)).collect().height == 4
    assert DeltaTable(table).to_pyarrow_dataset().count_rows((pc.field("v") >= start) & (pc.field("v") < end)) == 4
    assert count(table, "v >= '2026-03-04T00:00:00Z' AND v < '2026-03-06T00:00:00Z'") == 4


def test_bounds_are_spelled_as_the_protocol_has_them(denest: Denest) -> None:
    documents = [
        {"at": "2026-03-01T10:00:00.0004Z", "day": "2026-03-01", "text": LONG, "n": 2**53 + 1, "price": "1.10"},
        {"at": None, "day": "2026-03-02", "text": "a", "n": -1, "price": "12345678901234567890.01"},
    ]
    load(denest, "lake", documents, "--type", "price=decimal(38,2)")
    (file,) = statistics(denest.folder / "lake/orders")
    bounds = {name: (file["minValues"][name], file["maxValues"][name]) for name in documents[0]}
    assert bounds == {
        "at": ("2026-03-01T10:00:00.000Z", "2026-03-01T10:00:00.001Z"),
        "day": (str(date(2026, 3, 1)), "2026-03-02"),
        "text": ("a", "x" * 63 + "y"),
        "n": (-1, 2**53 + 1),
        "price": (Decimal("1.10"), Decimal("12345678901234567890.01")),
    }
    assert (file["numRecords"], file["nullCount"]["at"], file["nullCount"]["n"]) == (2, 1, 0)


@pytest.mark.parametrize("value", [LONG, "2026-03-01T10:00:00.000400Z"])
def test_a_wide_bound_is_not_taken_for_a_value(denest: Denest, value: str) -> None:
    table = load_files(denest, [[value]])
    (stored,) = pl.read_delta(str(table))["v"]
    query = QueryBuilder().register("t", DeltaTable(table)).execute("SELECT min(v), max(v) FROM t")
    assert pl.DataFrame(query.read_all()).row(0) == (stored, stored)
    assert pl.scan_delta(str(table)).select(a=pl.min("v"), b=pl.max("v")).collect().row(0) == (stored, stored)


@pytest.mark.parametrize("later", [2.5, "text"])
def test_a_column_that_gets_another_type(denest: Denest, later: object) -> None:
    table = load_files(denest, [[1, 2], [7], [later] * 5])
    assert (table / f"_delta_log/{2:020}.checkpoint.parquet").exists()
    assert_filters_miss_nothing(table)
    assert count(table, f"v = {later!r}") == 5


def test_a_users_nan_is_not_hidden_by_a_bound(denest: Denest) -> None:
    load(denest, "lake", [{"id": n} for n in range(3)], "--key", "id")
    table = denest.folder / "lake/orders"
    DeltaTable(table).alter.add_columns(Field("v", "double"))
    DeltaTable(table).update({"v": "CASE WHEN id = 0 THEN CAST('NaN' AS DOUBLE) ELSE 1.0 END"})
    load(denest, "lake", [{"id": 2, "new": 1}], name="more")
    assert not any("v" in file["maxValues"] for file in statistics(table)[-2:] if file["minValues"]["id"] == 0)
    assert pl.scan_delta(str(table)).filter(pl.col("v") > 5).collect().height == 1


@pytest.mark.parametrize(
    ("properties", "indexed"),
    [({}, 32), ({"delta.dataSkippingNumIndexedCols": "-1"}, 42), ({"delta.dataSkippingStatsColumns": "C39"}, 1)],
)
def test_the_table_says_which_columns_have_statistics(denest: Denest, properties: dict[str, str], indexed: int) -> None:
    table = denest.folder / "lake/orders"
    load(denest, "lake", [{f"c{n}": 0 for n in range(40)}], "--no-map", "**")
    if properties:
        DeltaTable(table).alter.set_table_properties(properties)
    load(denest, "lake", [{f"c{n}": 1 for n in range(40)}], name="more")
    assert len(statistics(table)[-1]["maxValues"]) == indexed
    assert_filters_miss_nothing(table, "c39")
