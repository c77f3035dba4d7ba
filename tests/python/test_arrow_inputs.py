"""Data frames, and anything else that has an Arrow stream, as inputs."""

import os
import resource
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy
import pandas
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import denest

# More than a thread takes at once.
ORDERS = [
    {
        "id": n,
        "at": datetime(2026, 3, 1, 10, 0, n % 60, n % 2 * 5000, tzinfo=UTC),
        "day": date(2026, 3, 1),
        "cost": Decimal(n) / 4,
        "dest": {"town": f"a town with a long name, {n}"},
        "items": [{"sku": f"an article with a long name, {n}", "tags": ["a", "é"]}] * (n % 3),
    }
    for n in range(5000)
]
TABLE = pa.Table.from_pylist(ORDERS)


def by_duckdb():
    connection = duckdb.connect()
    return connection.from_arrow(TABLE)


def as_parquet():
    pq.write_table(TABLE, "orders.parquet")
    return "orders.parquet"


@pytest.mark.parametrize(
    "make",
    [
        lambda: TABLE,
        lambda: TABLE.to_reader(max_chunksize=700),
        lambda: polars.from_arrow(TABLE),
        TABLE.to_pandas,
        by_duckdb,
        as_parquet,
    ],
    ids=["pyarrow", "reader", "polars", "pandas", "duckdb", "parquet"],
)
def test_a_table_gives_the_documents_of_its_rows(make):
    assert denest.load("db", make(), table="orders").added == len(ORDERS)
    assert denest.verify("db", ORDERS, table="orders")


def test_types_and_json_columns_are_kept():
    frame = polars.from_arrow(TABLE.slice(1, 2)).with_columns(
        extra=polars.lit('{"gift":true}'),
        kind=polars.lit("a").cast(polars.Categorical),
        nothing=None,
        empty=polars.lit([]),
    )
    tables = denest.tables(frame, table="orders")
    orders = pa.table(tables["orders"])
    for name in ["at", "day", "cost"]:
        assert orders[name].equals(TABLE.slice(1, 2)[name])
    assert orders["kind"].to_pylist() == ["a", "a"]
    assert pa.table(tables["extra"])["gift"].to_pylist() == [True, True]


def test_rare_layouts():
    table = pa.table(
        {
            "runs": pa.RunEndEncodedArray.from_arrays([2, 3], ["a", None]),
            "either": pa.UnionArray.from_sparse(pa.array([0, 1, 0], pa.int8()), [pa.array([1, 2, 3]), pa.array("xyz")]),
            "pair": pa.array([[1, 2], [3, 4], None], pa.list_(pa.int8(), 2)),
            "view": pa.array([["a"], ["b", "c"], []], pa.list_view(pa.string_view())),
            "hundreds": pa.array([None, Decimal("1200"), Decimal(0)], pa.decimal128(3, -2)),
        }
    )
    denest.load("db", table.slice(1), table="t")
    assert list(denest.export("db")) == table.slice(1).to_pylist()


def test_an_index_with_a_name_is_a_field():
    denest.load("db", pandas.DataFrame({"a": [5, 6]}, index=pandas.RangeIndex(2, name="id")), table="t")
    assert list(denest.export("db")) == [{"id": 0, "a": 5}, {"id": 1, "a": 6}]


def test_the_row_numbers_that_a_filter_leaves_are_no_field():
    frame = pandas.DataFrame({"a": [5, 6, 7, 8]})
    denest.load("db", frame[frame.a != 6], table="t")
    assert list(denest.export("db")) == [{"a": 5}, {"a": 7}, {"a": 8}]


def test_an_index_is_left_out_only_where_it_equals_its_column():
    frame = pandas.DataFrame({"id": [1, 2], "city": ["a", "a"]})
    for given, first in [
        (frame.groupby("city").agg({"city": "count"}), {"city_index": "a", "city": 2}),
        (frame.set_index("id", drop=False), {"id": 1, "city": "a"}),
        (frame.set_index(["id", "city"], drop=False).drop(columns="city"), {"id": 1, "city": "a"}),
    ]:
        denest.load("db", given, table="t", replace=True)
        assert next(denest.export("db")) == first


def test_what_cannot_be_streamed_is_told_a_way():
    frame = pandas.DataFrame({"a": [1]})
    for given, advice in [
        (polars.DataFrame({"a": [1]}).lazy(), "collect"),
        (polars.DataFrame({"a": [2**100]}, schema={"a": polars.Int128}), "iter_rows"),
        (pandas.DataFrame({"a": [1, "b"]}), "to_dict"),
        ([frame, frame], r"\*frames"),
    ]:
        with pytest.raises(denest.Error, match=advice):
            denest.load("db", given, table="t")
    assert denest.load("db", frame, frame + 1, table="t").added == 2


def test_python_objects_in_polars_are_refused():
    with pytest.raises(denest.InputError, match="iter_rows"):
        denest.load("db", polars.DataFrame({"a": polars.Series([{"b": 1}], dtype=polars.Object)}), table="t")


def test_a_series_still_has_a_document_in_each_item():
    documents = [{"a": 1}, {"b": 2}]
    denest.load("db", pandas.Series(documents), table="t")
    assert list(denest.export("db")) == documents


def test_a_reader_that_is_used_up_or_fails_empties_no_table():
    def failing():
        yield from TABLE.slice(0, 1).to_batches()
        raise RuntimeError("the line is down")

    reader = TABLE.slice(0, 3).to_reader()
    denest.load("db", reader, table="t")
    with pytest.raises(denest.InputError, match="used up"):
        denest.load("db", reader, table="t", replace=True)
    with pytest.raises(denest.InputError, match="the line is down"):
        denest.load("db", pa.RecordBatchReader.from_batches(TABLE.schema, failing()), table="t", replace=True)
    assert len(list(denest.export("db"))) == 3
    assert denest.load("db", TABLE.slice(0, 0), table="t", replace=True).removed == 3


def test_a_stream_of_scalars_is_refused():
    with pytest.raises(denest.InputError, match="cannot be read as rows"):
        denest.load("db", pa.chunked_array([[1]]), table="t")


def test_each_kind_of_string_is_kept_in_each_layout():
    texts = [
        f"{'é' * (n % 3)}{'x' * length}{special}"
        for n, length in enumerate([*range(70), 127, 128, 5000])
        for special in ["", '"', "\\", "\n", "\x00", "\x7f"]
    ]
    texts += ["y" * length for length in range(140)]
    layouts = {'a "quoted" name': pa.string(), "large": pa.large_string(), "view": pa.string_view()}
    for name, layout in layouts.items():
        table = pa.table({name: pa.array(texts, layout), "n": range(len(texts))})
        denest.load(f"{layout}.db", table, table="t")
        assert list(denest.export(f"{layout}.db")) == table.to_pylist()
        assert denest.verify(f"{layout}.db", table.to_pylist(), table="t")


def test_a_string_that_is_not_utf8_is_a_bad_document():
    names = pa.array([b"fine", b"caf\xe9"]).view(pa.string())
    with pytest.raises(denest.InputError, match=r"<Table>:2.*UTF-8"):
        denest.load("db", pa.table({"name": names}), table="t")


def test_tables_and_other_inputs_keep_their_order():
    def of(*numbers):
        return pa.table({"n": numbers})

    inputs = [of(1), [{"n": 2}], of(3, 4).to_reader(max_chunksize=1), of(), of(5)]
    denest.load("db", *inputs, table="t")
    assert [document["n"] for document in denest.export("db")] == [1, 2, 3, 4, 5]


def test_a_relation_is_run_after_the_inputs_before_it():
    connection = duckdb.connect()
    connection.execute("CREATE TABLE audit (n INTEGER)")

    def logged():
        connection.execute("INSERT INTO audit VALUES (2)")
        yield {"n": 1}

    denest.load("db", logged(), connection.table("audit"), table="t")
    assert list(denest.export("db")) == [{"n": 1}, {"n": 2}]


def test_tiny_batches_may_each_have_a_dictionary_of_their_own():
    kind = pa.dictionary(pa.int8(), pa.string())
    batches = (pa.record_batch({"name": pa.array([f"n{n}"], kind)}) for n in range(600))
    denest.load("db", pa.RecordBatchReader.from_batches(pa.schema({"name": kind}), batches), table="t")
    assert list(denest.export("db")) == [{"name": f"n{n}"} for n in range(600)]


@pytest.mark.parametrize("rows", [2, 3000])
def test_a_reader_may_fill_one_array_again_and_again(rows):
    def batches():
        numbers = numpy.arange(rows)
        for _ in range(3):
            yield pa.record_batch({"n": numbers})
            numbers += rows

    denest.load("db", pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()), table="t")
    assert [document["n"] for document in denest.export("db")] == list(range(3 * rows))


def test_a_refused_call_leaves_a_reader_unread():
    reader = TABLE.to_reader()
    with pytest.raises(denest.UsageError):
        denest.load("db", reader, table="t", key="a..b")
    assert denest.load("db", reader, table="t").added == len(ORDERS)


def test_part_of_a_frame_is_copied_without_the_rest():
    frame = polars.select(text=polars.int_range(20_000).cast(polars.String).str.pad_start(200, "x"))
    frame = frame.with_columns(inner=polars.struct(texts=polars.concat_list("text")))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        tables = denest.tables(frame[9000:9003], table="t")
        with pytest.raises(denest.FileError, match="cannot keep a copy in the temporary folder"):
            denest.tables(frame, table="t")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert pa.table(tables["t"])["text"].to_pylist() == frame["text"][9000:9003].to_list()
    assert pa.table(tables["texts"])["value"].to_pylist() == frame["text"][9000:9003].to_list()


def rare_event(n):
    """Most of its structs are null, but only in the first 3,000."""
    is_there = n % 7 == 0 or n >= 3000
    author = {"name": f"someone with a long name, {n}", "fee": Decimal(n) / 4} if n % 21 == 0 else None
    steps = [{"at": n, "by": author} if (n + step) % 5 == 0 else None for step in range(n % 4)]
    return {"id": n, "body": {"review": {"author": author, "lines": [n]} if is_there else None, "steps": steps}}


@pytest.mark.parametrize(
    "make",
    [lambda table: table.to_reader(max_chunksize=1500), lambda table: table.combine_chunks(), polars.from_arrow],
    ids=["batches", "one batch", "polars"],
)
@pytest.mark.parametrize("length", [2000, 4000])
def test_structs_that_are_mostly_null_load_as_from_parquet(make, length):
    documents = [rare_event(n) for n in range(5000)]
    table = pa.Table.from_pylist(documents).slice(10, length)
    pq.write_table(table, "events.parquet")
    expected, found = (denest.tables(source, table="t") for source in ["events.parquet", make(table)])
    assert list(found) == list(expected)
    for name in expected:
        assert pa.table(found[name]).equals(pa.table(expected[name]))
    assert pa.types.is_decimal(pa.table(found["author"]).schema.field("fee").type)


def test_a_deep_table_of_rare_structs():
    value = 1
    for _ in range(25):
        value = [{"inner": value, "n": 1}, None, None]
    denest.load("db", pa.Table.from_pylist([{"top": value}]), table="t")
    assert list(denest.export("db")) == [{"top": value}]


@pytest.mark.parametrize("times", [1, 5000])
@pytest.mark.parametrize("encode", [pa.array, lambda values: pc.dictionary_encode(values, null_encoding="encode")])
def test_a_nested_field_may_have_nulls_that_its_schema_forbids(times, encode):
    is_null = pa.array([False, False, True, True, True] * times)
    values = encode([1, None, 3, 4, 5] * times)
    fields = [pa.field(name, values.type, nullable=False) for name in "ab"]
    table = pa.table({"s": pa.StructArray.from_arrays([values, values], fields=fields, mask=is_null)})
    denest.load("db", table, table="t")
    assert list(denest.export("db")) == table.to_pylist()


def test_the_name_of_a_polars_column_is_no_pattern():
    row = {"*": None, "^a$": None, "a": 1, "b": 2}
    frame = polars.DataFrame([row])
    denest.load("db", frame, table="t")
    assert list(denest.export("db")) == [row]
    assert frame.dtypes[0] == polars.Null


def test_the_fields_of_null_structs_are_not_copied():
    fields = [pa.array(range(20_000))] * 50
    is_null = pa.array([n % 100 != 0 for n in range(20_000)])
    table = pa.table({"rare": pa.StructArray.from_arrays(fields, [f"f{n}" for n in range(50)], mask=is_null)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (table.nbytes // 8, limits[1]))
    try:
        tables = denest.tables(table, table="t")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert pa.table(tables["rare"])["f49"].to_pylist() == list(range(0, 20_000, 100))


def test_no_copy_is_left_behind_even_by_a_kill():
    Path("temporary").mkdir()
    program = """
import os, pyarrow as pa, denest
def batches():
    yield pa.record_batch({"n": range(100_000)})
    os.kill(os.getpid(), 9)
denest.load("db", pa.table({"n": [1]}), table="t")
denest.load("db", pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()), table="t")
"""
    environment = os.environ | {"TMPDIR": "temporary"}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == -9
    assert list(Path("temporary").iterdir()) == []
    assert list(denest.export("db")) == [{"n": 1}]
