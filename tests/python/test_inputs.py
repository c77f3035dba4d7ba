"""Files and Python's values as inputs."""

import enum
import gzip
import io
import json
import math
import random
import sqlite3
import struct
import uuid
from collections import OrderedDict
from contextlib import closing
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy
import pandas
import pytest
from helpers import ORDERS, orders, sql
from pyspark.sql import Row

import denest


class Colour(enum.Enum):
    RED = "red"


class Shade(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: object
    y: object


def test_every_kind_of_input_gives_the_same_rows() -> None:
    text = Path(ORDERS).read_bytes()
    denest.load("file.db", ORDERS)
    with open(ORDERS) as as_text, open(ORDERS, "rb") as as_bytes:
        kinds: list[Any] = [as_text, as_bytes, text, io.BytesIO(gzip.compress(text)), orders(), iter(orders())]
        for number, source in enumerate(kinds):
            denest.load(f"{number}.db", source, table="orders")
            assert sql(f"{number}.db", "SELECT * FROM items") == sql("file.db", "SELECT * FROM items")


def test_inputs_of_several_kinds_go_in_order() -> None:
    many = [{"id": number, "text": "x" * 100} for number in range(10, 10_000)]
    denest.load("db", {"id": 0}, ORDERS, [], many, b'{"id": 4}', table="t")
    assert list(denest.export("db")) == [{"id": 0}, *orders(), *many, {"id": 4}]


def test_values_get_the_ids_of_their_json_text() -> None:
    generator = random.Random(1)
    reals = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(2000)]
    values = [*reals, 1e16, 1e-7, -0.0, 5e-324, math.inf, -math.inf, math.nan, 2**63, -(2**63) - 1, 10**400, True, None]
    texts = ["", '"\\\n\x00\x7f', "é😀", "\ud800", "a\udfffé", "007"]
    documents = [{"value": value} for value in [*values, *texts]] + [dict.fromkeys(texts, 1)]
    denest.load("a.db", documents, table="t", no_map="**")
    denest.load("b.db", "\n".join(map(json.dumps, documents)).encode(), table="t", no_map="**")
    assert sql("a.db", "SELECT __id__ FROM t") == sql("b.db", "SELECT __id__ FROM t")
    for given, back in zip(documents, denest.export("a.db"), strict=True):
        assert given == back or math.isnan(back["value"])


def test_an_item_is_one_document_even_if_it_is_a_list() -> None:
    denest.load("db", [[1, 2]])
    assert list(denest.export("db")) == [[1, 2]]


CONVERSIONS: list[Any] = [
    pytest.param(10**5000, "1" + "0" * 5000, id="past the limit of str"),
    (Decimal("0.1000000000000000000000001"), "0.1000000000000000000000001"),
    (Decimal("-Infinity"), "-Infinity"),
    (datetime(2026, 1, 31, 10, 0, 0, 5, timezone.utc), '"2026-01-31T10:00:00.000005+00:00"'),
    ([date(2026, 1, 31), time(10, 30), pandas.NaT], '["2026-01-31","10:30:00",null]'),
    ([pandas.NA, pandas.array([1, None]).to_numpy(object)], "[null,[1,null]]"),
    ([Point(1, Point((2,), None)), Row(a=1), Row(1, 2)], '[{"x":1,"y":{"x":[2],"y":null}},{"a":1},[1,2]]'),
    (uuid.UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
    ((Colour.RED, MappingProxyType({"a": 1}), OrderedDict(b=2)), '["red",{"a":1},{"b":2}]'),
    ([numpy.int64(3), numpy.bool_(True), numpy.array([[0.5]], "float32")], "[3,true,[[0.5]]]"),
    ({"a": 0, 1: 1, None: 2, date(2026, 1, 31): 3}, '{"a":0,"1":1,"null":2,"2026-01-31":3}'),
]


@pytest.mark.parametrize(("value", "text"), CONVERSIONS)
def test_what_other_types_become(value: object, text: str) -> None:
    def exact(text: str) -> object:
        return json.loads(text, parse_int=Decimal, parse_float=Decimal)

    denest.load("db", {"v": value})
    assert list(denest.export("db", loads=exact)) == [{"v": exact(text)}]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"a": [0, {"b": b"x"}]}, "item['a'][1]['b'] is of type bytes"),
        ({"a": {1}}, "item['a'] is of type set"),
        ({"a": numpy.datetime64(1, "ns")}, "item['a'] is of type datetime64"),
        ({"a": {1: 0, "1": 0}}, "item['a'] has two keys that are both '1'"),
        ({Colour.RED: 0, Shade.RED: 0}, "item has two keys that are both 'red'"),
        ({(1, 2): 0}, "item has the key (1, 2)"),
        ({Point(1, 2): 0}, "item has the key Point(x=1, y=2)"),
        ({"a": Row("id", "id")(1, 2)}, "item['a'] is of type Row"),
        ("orders.json", "item is a string"),
    ],
)
def test_what_has_no_json_is_refused_with_its_place(item: object, message: str) -> None:
    with pytest.raises(denest.InputError) as caught:
        denest.load("db", [{"id": 0}], [{"pad": "x" * 1000}] * 999 + [item])
    assert str(caught.value).startswith(f"<list 2>:1000: {message}")
    assert not Path("db").exists()


def test_a_namedtuple_is_a_document() -> None:
    frame = pandas.DataFrame({"x": pandas.array([1, None]), "y": pandas.array([None, "b"], "string")})
    denest.load("db", frame.itertuples(index=False), Point(3, "c"), table="t")
    assert sql("db", "SELECT x, y FROM t") == [(1, None), (None, "b"), (3, "c")]


def test_a_value_that_holds_itself_is_refused() -> None:
    circle: list[object] = []
    circle.append(circle)
    with pytest.raises(denest.InputError, match="holds itself"):
        denest.load("db", {"a": circle})
    with pytest.raises(denest.InputError, match="holds itself"):
        denest.load("db", {"a": object()}, default=lambda value: value)


def test_default_converts_the_rest() -> None:
    denest.load("db", {"a": b"\xff"}, default=bytes.hex)
    assert list(denest.export("db")) == [{"a": "ff"}]


def test_a_bad_document_is_named_by_its_number_or_its_file() -> None:
    with pytest.raises(denest.InputError, match="^<list>:2: "):
        denest.load("db", [{"id": 1}, {"name": "no id"}], key="id")
    Path("bad.jsonl").write_text("{}\n{]\n")
    with open("bad.jsonl") as file, pytest.raises(denest.InputError, match="^bad.jsonl:2:2: "):
        denest.load("db", file)
    assert denest.load("db", [{"id": 1}, {"name": "no id"}], key="id", skip_bad=True).skipped == 1


def test_text_is_not_decoded_twice() -> None:
    with pytest.raises(denest.UsageError, match="decoded already"):
        denest.load("db", io.StringIO('{"a": "é"}'), encoding="latin-1")


def test_an_iterable_is_read_on_the_calling_thread() -> None:
    with closing(sqlite3.connect(":memory:")) as connection:
        cursor = connection.execute("VALUES (1), (2)")
        assert denest.load("db", ({"n": n} for (n,) in cursor)).added == 2


def test_an_export_can_feed_a_load_of_the_same_file() -> None:
    denest.load("db", ORDERS)
    assert denest.load("db", denest.export("db", "orders"), table="copy").added == 3


def test_default_is_called_once_for_a_value() -> None:
    denest.load("db", {"a": iter([1]), 2: 0}, default=list)
    assert list(denest.export("db")) == [{"a": [1], "2": 0}]


def test_a_used_up_input_does_not_empty_the_table() -> None:
    with open(ORDERS) as file:
        sources: list[Any] = [iter(orders()), file]
        for source in sources:
            denest.load("db", source, table="t", replace=True)
            with pytest.raises(denest.Error, match="empty on purpose"):
                denest.load("db", source, table="t", replace=True)
    assert denest.load("db", [], table="t", replace=True).removed == 3


def test_a_data_frame_is_not_taken_for_its_column_names() -> None:
    class FrameWithoutArrow(list[str]):
        columns = to_dict = None

    with pytest.raises(denest.UsageError, match="its rows"):
        denest.load("db", FrameWithoutArrow("ab"))


def test_a_generator_that_is_used_up_is_an_error() -> None:
    documents = ({"id": n} for n in range(2))
    assert denest.load("a.db", documents, table="t").added == 2
    with pytest.raises(denest.InputError, match="used up"):
        denest.load("a.db", documents, table="t")
