"""Tables in memory, as the libraries that take them see them."""

from pathlib import Path
from typing import Any

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from helpers import ORDERS, orders

import denest

VERSIONS = [{"id": 1, "old": True, "tags": ["a"]}, {"id": 2, "tags": ["b"]}, {"id": 1, "tags": ["c", "d"]}]
MANY = [{"id": number, "price": number or "free", "tags": [{"n": number % 7}]} for number in range(30_000)]


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (ORDERS, {}),
        (ORDERS, {"share": "customer", "carry": "status"}),
        (ORDERS, {"tidy": True}),
        ("fixtures/slack", {}),
        *((f"fixtures/cases/{name}.jsonl", {}) for name in ["09-scalar-type-drift", "12-huge-integers"]),
        *((f"fixtures/cases/{name}.jsonl", {}) for name in ["01-case-only-keys", "06-same-name-many-paths"]),
        ([{"a": [1]}, {"a": [1]}], {}),
        (VERSIONS, {"key": "id"}),
        (MANY, {}),
    ],
)
def test_they_equal_those_of_a_parquet_load(source: Any, options: dict[str, Any]) -> None:
    report = denest.load("lake", source, to="parquet", table_per_name=True, **options)
    tables = denest.tables(source, **options)
    assert {(table.name, table.parent, len(table)) for table in tables.values()} == {
        (table.name, table.parent, table.rows) for table in report.tables
    }
    for name, table in tables.items():
        assert pyarrow.table(table).equals(pyarrow.parquet.read_table(Path("lake", name))), name


def test_each_library_takes_a_table() -> None:
    items = denest.tables(orders())["items"]
    skus = ["PEN", "INK", "PAD", "PEN"]
    assert pyarrow.schema(items).names == items.column_names
    assert polars.DataFrame(items)["sku"].to_list() == skus
    assert pandas.DataFrame.from_arrow(items)["sku"].to_list() == skus
    assert duckdb.execute("SELECT list(sku) FROM items").fetchall() == [(skus,)]


def test_nothing_is_copied_and_a_taker_outlives_the_table() -> None:
    items = denest.tables(ORDERS)["items"]
    first, second = (pyarrow.table(items)["price"].chunk(0) for _ in range(2))
    del items
    assert first.buffers()[1].address == second.buffers()[1].address
    assert first.to_pylist() == [2.5, 7, 4.25, 2.5]


def test_equal_documents_of_two_inputs_have_their_own_ids() -> None:
    ids = pyarrow.table(denest.tables([{"a": 1}], [{"a": 1}], table="t")["t"])["__id__"]
    assert len(set(ids.to_pylist())) == 2


def test_skipped_documents_are_noted() -> None:
    tables = denest.tables(b'{"a": 1}\n{"a": ?}\n{"a": 2}\n', skip_bad=True, table="t")
    assert len(tables["t"]) == 2
    assert "<bytes>:2" in tables.notes[0] and tables.notes[0] in repr(tables)


def test_no_documents_give_an_empty_table() -> None:
    assert pyarrow.table(denest.tables([], table="t")["t"]).num_rows == 0


def test_times_and_decimals_have_their_types() -> None:
    documents = [{"at": "2026-03-01T11:00:00+01:00", "day": "2026-03-01", "net": "0.10"}]

    def types(**options: Any) -> list[pyarrow.DataType]:
        (table,) = denest.tables(documents, **options).values()
        return [pyarrow.table(table).schema.field(name).type for name in documents[0]]

    asked = {"net": "decimal(10,2)"}
    assert types(type=asked) == [pyarrow.timestamp("us", "UTC"), pyarrow.date32(), pyarrow.decimal128(10, 2)]
    assert types(dates="text") == [pyarrow.string()] * 3


def test_data_frames_keep_long_integers_beside_nulls() -> None:
    documents = [{"n": 2**53 + 1, "ok": True, "at": "2026-03-01T11:00:00+01:00"}, {"other": 1}]
    table = denest.tables(documents, table="t")["t"]
    frame = table.to_pandas()
    assert (frame["n"][0], frame["ok"].dtype, frame["at"][0].hour) == (2**53 + 1, "boolean", 10)
    assert table.to_polars().select("n", "ok").rows() == [(2**53 + 1, True), (None, None)]
    empty = denest.query("SELECT id FROM orders WHERE 0", ORDERS)
    assert empty.to_pandas().shape == empty.to_polars().shape == (0, 1)


def test_a_notebook_shows_the_first_rows_as_text() -> None:
    documents = [{"<b>": "<script>", "n": n, "at": "2026-03-01T10:00:00Z", "long": "x" * 500} for n in range(25)]
    page = denest.tables([{"n": -1}, *documents], table="t")["t"]._repr_html_()
    assert "10 of 26 rows" in page and page.count("<tr>") == 11
    assert "&lt;script&gt;" in page and "2026-03-01T10:00:00" in page and "x" * 101 not in page
    assert "<script>" not in page and "<b>" not in page and page.count("<i>") == page.count("<i>null</i>") == 3
