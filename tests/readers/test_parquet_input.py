"""Parquet files that pyarrow and DuckDB have written, as input."""

import gzip
import json
import subprocess
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from postgres_destination import PostgresDestination
from runner import Denest

ITEM = pa.struct({"sku": pa.string(), "price": pa.decimal128(6, 3)})
ORDERS = pa.table(
    {
        "id": [1, 2],
        "at": pa.array([1_772_359_200_123_456_789, None], pa.timestamp("ns", "Europe/Oslo")),
        "local": [datetime(2026, 3, 1, 10), datetime(1899, 12, 31, 23, 59, 59, 500)],
        "day": [date(2026, 3, 1), date(9999, 12, 31)],
        "cost": pa.array([Decimal("9.50"), Decimal("-12345678901234567.89")], pa.decimal128(20, 2)),
        "items": pa.array([[{"sku": "TEA", "price": Decimal("0.125")}], []], pa.list_(ITEM)),
        "stock": pa.array([{"ada": 3}, {"lin": 5}], pa.map_(pa.string(), pa.int64())),
        "by_year": [{"2025": 1, "2026": 2}] * 2,
        "extra": ['{"gift":true}', None],
    }
)


def write(denest: Denest, name: str, table: pa.Table | dict[str, Any], **options: Any) -> Path:
    path = denest.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)
    return path


def counts(denest: Denest, *arguments: str) -> dict[str, int]:
    report = json.loads(denest("load", *arguments, "--format", "json").stdout)
    return {name: report[name] for name in ["added", "updated", "unchanged", "removed"] if report[name]}


def exported(denest: Denest, *arguments: str) -> list[Any]:
    lines = denest("export", *arguments).stdout.splitlines()
    return [json.loads(line, parse_float=Decimal) for line in lines]


def money(amount: str, precision: int, scale: int) -> dict[str, Any]:
    return {"cost": pa.array([Decimal(amount)], pa.decimal128(precision, scale))}


@pytest.mark.parametrize("to", ["parquet", "delta", "sqlite"])
def test_types_and_nesting_reach_each_destination(denest: Denest, to: str) -> None:
    write(denest, "orders.parquet", ORDERS)
    denest("load", "out", "orders.parquet", "--to", to)
    denest("verify", "out", "orders.parquet")
    if to != "parquet":
        assert counts(denest, "out", "orders.parquet") == {"unchanged": 2}
    if to == "sqlite":
        denest("rebuild", "out", "orders")
        denest("convert", "out", "converted", "--to", "parquet")

    def rows(table: str, columns: str) -> list[tuple[Any, ...]]:
        folder = denest.folder / ("converted" if to == "sqlite" else "out")
        files = [str(file) for file in folder.glob(f"{table}/*.parquet")] or [str(folder / f"{table}.parquet")]
        return duckdb.sql(f"SELECT {columns} FROM read_parquet({files}) ORDER BY ALL").fetchall()

    assert rows("orders", 'id, cost, typeof(cost), day, epoch_us("at"), typeof("at")') == [
        (1, Decimal("9.50"), "DECIMAL(20,2)", date(2026, 3, 1), 1_772_359_200_123_456, "TIMESTAMP WITH TIME ZONE"),
        (2, Decimal("-12345678901234567.89"), "DECIMAL(20,2)", date(9999, 12, 31), None, "TIMESTAMP WITH TIME ZONE"),
    ]
    assert rows("orders", "typeof(local)")[0] == ("VARCHAR" if to == "delta" else "TIMESTAMP",)
    assert rows("items", "price, typeof(price)") == [(Decimal("0.125"), "DECIMAL(6,3)")]
    # Their names alone would make a record of the one and a map of the other.
    assert rows("stock", "__key__, value") == [("ada", 3), ("lin", 5)]
    assert rows("by_year", '"2025"') == [(1,), (1,)]
    assert rows("extra", "gift") == [(True,)]
    first = min(exported(denest, "out"), key=lambda order: order["id"])
    assert first["at"] == "2026-03-01T10:00:00.123456789+00:00"


def test_types_reach_postgresql(denest: Denest, pg: PostgresDestination) -> None:
    write(denest, "orders.parquet", ORDERS)
    denest("load", pg.url(), "orders.parquet")
    denest("verify", pg.url(), "orders.parquet")
    assert counts(denest, pg.url(), "orders.parquet") == {"unchanged": 2}
    types = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'orders'::regclass"
    assert pg.server.column(f"{types} AND attname IN ('at', 'cost', 'day', 'local') ORDER BY attname") == [
        "timestamp with time zone",
        "numeric(20,2)",
        "date",
        "timestamp without time zone",
    ]
    assert pg.server.column("SELECT cost FROM orders ORDER BY id") == ORDERS["cost"].to_pylist()


NO_TIMES = pa.Table.from_pylist(
    [{"id": 1, "stops": [{}]}],
    pa.schema(
        {
            "id": pa.int64(),
            "day": pa.date32(),
            "at": pa.timestamp("us", "UTC"),
            "local": pa.timestamp("us"),
            "note": pa.float64(),
            "stops": pa.list_(pa.struct({"until": pa.date32()})),
        }
    ),
)


def field_types(denest: Denest, table: str) -> dict[str, pl.DataType]:
    folder = denest.folder / "out" / table
    frame = pl.read_delta(folder) if (folder / "_delta_log").exists() else pl.read_parquet(folder / "*.parquet")
    return {name: kind for name, kind in frame.schema.items() if not name.startswith("__")}


@pytest.mark.parametrize("to", ["parquet", "delta"])
def test_times_that_are_all_null_keep_their_types(denest: Denest, to: str) -> None:
    write(denest, "t.parquet", NO_TIMES)
    denest("load", "out", "t.parquet", "--to", to, "--carry", "day")
    denest("verify", "out", "t.parquet")
    local = pl.String if to == "delta" else pl.Datetime("us")
    expected = {"id": pl.Int64, "day": pl.Date, "at": pl.Datetime("us", "UTC"), "local": local, "note": pl.String}
    assert field_types(denest, "t") == expected
    assert list(field_types(denest, "stops").values()) == [pl.Date, pl.Date]


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_convert_keeps_the_types_of_null_times(denest: Denest, to: str) -> None:
    write(denest, "t.parquet", NO_TIMES)
    denest("load", "out", "t.parquet", "--to", to)
    denest("convert", "out", "converted", "--to", "parquet")
    types = pl.read_parquet(denest.folder / "converted/t/*.parquet").schema
    assert [types["day"], types["at"], types["note"]] == [pl.Date, pl.Datetime("us", "UTC"), pl.String]
    assert '"day" date' in denest("convert", "out", "-", "--to", "postgres").stdout
    denest("convert", "out", "out.xlsx", "--to", "xlsx")


def test_a_null_int96_is_a_timestamp(denest: Denest) -> None:
    write(denest, "t.parquet", NO_TIMES, use_deprecated_int96_timestamps=True, store_schema=False)
    denest("load", "out", "t.parquet", "--to", "parquet")
    assert field_types(denest, "t")["at"] == pl.Datetime("us", "UTC")


@pytest.mark.parametrize("rule", ["--dates=text", "--type=day=text", "--mask=day"])
def test_a_rule_keeps_null_dates_text(denest: Denest, rule: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DENEST_MASK_KEY", "a key for the tests")
    write(denest, "t.parquet", NO_TIMES)
    denest("load", "out", "t.parquet", "--to", "parquet", rule)
    assert field_types(denest, "t")["day"] == pl.String


def test_times_that_follow_nulls_rewrite_nothing(denest: Denest) -> None:
    write(denest, "t.parquet", NO_TIMES)
    denest("load", "out", "t.parquet", "--to", "delta", "--key", "id", "--partition-by", "day")
    denest("load", "out", "-", "--table", "t", stdin='{"id": 2, "day": "2026-03-01", "at": "2026-03-01T10:00:00Z"}')
    assert field_types(denest, "t")["day"] == pl.Date
    logs = (denest.folder / "out/t/_delta_log").glob("*.json")
    assert not any('"remove"' in log.read_text() for log in logs)


def test_null_times_retype_a_stored_column_only_in_a_rebuild(denest: Denest) -> None:
    first = '{"id": 2, "day": 5, "at": null, "local": null, "note": null}'
    denest("load", "out", "-", "--table", "t", "--to", "delta", "--key", "id", stdin=first)
    before = field_types(denest, "t")
    write(denest, "t.parquet", NO_TIMES)
    denest("load", "out", "t.parquet")
    assert field_types(denest, "t") == before
    denest("rebuild", "out", "t")
    assert field_types(denest, "t") == before | {"at": pl.Datetime("us", "UTC")}


OTHER_FIRST_VALUES = [
    (datetime(2026, 3, 1, 10, tzinfo=UTC), pl.Datetime("us", "UTC"), "timestamp with time zone"),
    (Decimal("123456789012345678.50"), pl.Decimal(20, 2), "numeric"),
    ("soon", pl.String, "text"),
    (5, pl.Int64, "bigint"),
]


@pytest.mark.parametrize(("value", "in_delta", "in_postgres"), OTHER_FIRST_VALUES)
def test_the_first_value_overrules_the_type_of_nulls(
    denest: Denest, pg: PostgresDestination, value: Any, in_delta: pl.DataType, in_postgres: str
) -> None:
    write(denest, "nulls.parquet", NO_TIMES)
    write(denest, "value.parquet", {"id": [2], "day": [value]})
    for destination in [["out", "--to", "delta"], [pg.url()]]:
        for file in ["nulls.parquet", "value.parquet"]:
            denest("load", *destination, file, "--table", "t", "--key", "id")
        denest("verify", destination[0], "nulls.parquet", "value.parquet", "--table", "t")
    assert field_types(denest, "t")["day"] == in_delta
    assert pl.read_delta(denest.folder / "out/t")["day"].drop_nulls().to_list() == [value]
    assert pg.server.column("SELECT pg_typeof(day)::text FROM t WHERE day IS NOT NULL") == [in_postgres]


def test_null_times_keep_their_types_in_postgresql(denest: Denest, pg: PostgresDestination) -> None:
    write(denest, "t.parquet", NO_TIMES)
    update = ["load", pg.url(), "-", "--table", "t"]
    for step in [["load", pg.url(), "t.parquet", "--key", "id"], update, ["rebuild", pg.url(), "t"]]:
        denest(*step, stdin='{"id": 1, "day": null, "at": null, "note": null, "more": true}')
        denest("verify", pg.url())
        types = pg.server.column("SELECT concat_ws(', ', pg_typeof(day), pg_typeof(at), pg_typeof(note)) FROM t")
        assert types == ["date, timestamp with time zone, text"]


def test_values_that_json_lacks_lose_nothing(denest: Denest) -> None:
    long = Decimal("1" * 45 + ".5")
    name = uuid.UUID(int=2**100)
    table = {
        "big": pa.array([2**64 - 1], pa.uint64()),
        "single": pa.array([0.1], pa.float32()),
        "odd": [[float("nan"), float("-inf")]],
        "bytes": [b"\x00\xff"],
        "uuid": pa.array([name.bytes], pa.uuid()),
        "by_day": pa.array([[(date(2026, 1, 2), "a")]], pa.map_(pa.date32(), pa.string())),
        "by_number": pa.array([[(7, "a")]], pa.map_(pa.int8(), pa.string())),
        "clock": [time(1, 2, 3, 40)],
        "took": [timedelta(seconds=-90.5)],
        "long": pa.array([long], pa.decimal256(50, 2)),
        "kind": pa.array(['a"\n']).dictionary_encode(),
    }
    write(denest, "t.parquet", table)
    denest("load", "db", "t.parquet")
    [document] = exported(denest, "db")
    assert list(map(str, document.pop("odd"))) == ["nan", "-inf"]
    assert document == {
        "big": 2**64 - 1,
        "single": Decimal("0.10000000149011612"),
        "bytes": "00ff",
        "uuid": str(name),
        "by_day": {"2026-01-02": "a"},
        "by_number": {"7": "a"},
        "clock": "01:02:03.000040",
        "took": "PT-90.500000S",
        "long": long,
        "kind": 'a"\n',
    }
    assert denest.sql("SELECT long FROM t") == [(str(long),)]


def test_int96_and_intervals_keep_their_whole_range(denest: Denest) -> None:
    times = {
        "never": [[datetime(9999, 12, 31, tzinfo=UTC), datetime(1, 1, 1, tzinfo=UTC)]],
        "fine": pa.array([1], pa.timestamp("ns")),
    }
    write(denest, "old.parquet", times, use_deprecated_int96_timestamps=True)
    duckdb.sql(f"COPY (SELECT INTERVAL '14 months 2 days 3 seconds' AS span) TO '{denest.folder}/span.parquet'")
    denest("load", "db", "old.parquet", "span.parquet")
    never = ["9999-12-31T00:00:00+00:00", "0001-01-01T00:00:00+00:00"]
    assert exported(denest, "db", "old") == [{"never": never, "fine": "1970-01-01T00:00:00.000000001+00:00"}]
    assert exported(denest, "db", "span") == [{"span": "P14M2DT3S"}]


def test_codecs_units_and_row_groups_change_no_id(denest: Denest) -> None:
    rows = 3000
    for codec, unit in [
        ("none", "ms"),
        ("snappy", "us"),
        ("gzip", "ns"),
        ("brotli", "ms"),
        ("lz4", "us"),
        ("zstd", "ns"),
    ]:
        at = pa.array(range(rows), pa.timestamp("ms", "UTC")).cast(pa.timestamp(unit, "UTC"))
        write(denest, "t.parquet", {"n": range(rows), "at": at}, compression=codec, row_group_size=100 * len(codec))
        assert counts(denest, "db", "t.parquet") == {"added" if codec == "none" else "unchanged": rows}
    assert [document["n"] for document in exported(denest, "db")] == list(range(rows))


def test_a_later_file_widens_a_decimal(denest: Denest) -> None:
    write(denest, "a.parquet", money("999.25", 5, 2))
    write(denest, "b.parquet", money("0.0001", 6, 4))
    for name in ["a.parquet", "b.parquet"]:
        denest("load", "lake", name, "--to", "delta", "--table", "t")
    cost = pl.read_delta(str(denest.folder / "lake/t"))["cost"]
    assert (cost.dtype, sorted(cost)) == (pl.Decimal(7, 4), [Decimal("0.0001"), Decimal("999.25")])
    denest("verify", "lake")
    write(denest, "a.parquet", money("999.25", 7, 4))
    assert counts(denest, "lake", "a.parquet") == {"unchanged": 1}


def test_decimals_meet_json(denest: Denest) -> None:
    write(denest, "a.parquet", money("1.25", 5, 2))
    (denest.folder / "b.json").write_text('{"cost":0.001}')
    for database, loads in [("together", [["a.parquet", "b.json"]]), ("after", [["b.json"], ["a.parquet"]])]:
        for files in loads:
            denest("load", database, *files, "--table", "t")
        denest("verify", database, "a.parquet", "b.json")
    denest("load", "db", "a.parquet", "--table", "t")
    assert "--type cost=text" in denest("load", "db", "b.json", "--table", "t", status=1).stderr
    denest("rebuild", "db", "t", "--type", "cost=text")
    denest("load", "db", "b.json", "--table", "t")
    assert exported(denest, "db") == [{"cost": Decimal("1.25")}, {"cost": Decimal("0.001")}]


def test_rules_come_before_the_schema(denest: Denest, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DENEST_MASK_KEY", "a key for the tests")
    write(denest, "t.parquet", ORDERS)
    rules = ["--mask=cost", "--type=items.price=real", "--no-map=stock", "--exclude=local", "--type=extra=text"]
    denest("load", "db", "t.parquet", "--key=id", *rules)
    denest("verify", "db", "t.parquet")
    assert denest.sql("SELECT typeof(cost), extra FROM t WHERE id = 1") == [("text", '{"gift":true}')]
    assert denest.sql("SELECT sum(ada) FROM stock") == [(3,)]
    assert "local" not in exported(denest, "db")[0]


def test_pinned_rules_keep_the_decimals(denest: Denest) -> None:
    write(denest, "t.parquet", ORDERS)
    denest("load", "db", "t.parquet")
    rules = denest("schema", "db", "--format", "rules").stdout
    (denest.folder / "rules.toml").write_text(rules)
    assert counts(denest, "db", "t.parquet", "--rules", "rules.toml") == {"unchanged": 2}
    denest("load", "copy", "-", "--table", "t", "--rules", "rules.toml", stdin=denest("export", "db").stdout)
    assert denest("schema", "copy", "--format", "rules").stdout == rules


def test_json_is_found_after_many_nulls_and_a_broken_cell_is_bad(denest: Denest) -> None:
    cells = [None] * 2000 + ['{"a":1}'] * 5 + ['{"a":1},"id":0,"x":{']
    write(denest, "t.parquet", {"id": range(len(cells)), "body": cells, "zip": ["01234"] * len(cells)})
    assert "t.parquet:2006: column body: broken JSON" in denest("load", "db", "t.parquet", status=1).stderr
    denest("load", "db", "t.parquet", "--skip-bad")
    assert denest.sql("SELECT sum(a), (SELECT max(zip) FROM t) FROM body") == [(5, "01234")]


def test_pipes_archives_and_other_names(denest: Denest) -> None:
    content = write(denest, "t.parquet", ORDERS).read_bytes()
    (denest.folder / "000000_0").write_bytes(content)
    (denest.folder / "t.parquet.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(denest.folder / "t.zip", "w") as archive:
        archive.writestr("t.parquet", content)
    for command in ["rows", "flatten"]:
        outputs = set()
        for name in ["t.parquet", "000000_0", "t.parquet.gz", "t.zip", "-"]:
            arguments = [denest.binary, command, name, *(["--table", "t"] if command == "rows" else [])]
            outputs.add(subprocess.run(arguments, input=content, cwd=denest.folder, capture_output=True).stdout)
        assert len(outputs) == 1
        assert b"TEA" in outputs.pop()
    assert "0.125" in denest("query", "SELECT price FROM items", "t.parquet").stdout
    assert "gift" in denest("inspect", "t.parquet").stdout
    denest("diff", "t.parquet", "t.parquet.gz")


def test_a_folder_gives_parquet_only_if_it_has_no_other_data(denest: Denest) -> None:
    part = "part-0000{}-5f1c0a52-7e1d-4c5e-9a55-0c8f3e6b7a11-c000.snappy.parquet"
    write(denest, f"sales/{part.format(0)}", {"n": [0]})
    write(denest, f"sales/_temporary/0/{part.format(9)}", {"n": [9]})
    denest("load", "sales/lake", "-", "--table", "own", "--to", "parquet", stdin='{"n":8}')
    denest("load", "db", "sales")
    (denest.folder / "sales/notes.json").write_text('{"text":"new"}')
    write(denest, f"sales/{part.format(1)}", {"n": [1]})
    assert counts(denest, "db", "sales", "--sync", "--table-per-name") == {"added": 2, "unchanged": 1}
    assert denest.sql("SELECT n FROM sales ORDER BY 1") == [(0,), (1,)]
    done = denest("load", "fresh", "sales")
    assert "passed over 2 Parquet files" in done.stdout + done.stderr
    assert exported(denest, "fresh") == [{"text": "new"}]


def test_a_known_folder_keeps_to_what_it_gave(denest: Denest) -> None:
    write(denest, "json/copy.parquet", {"n": [1]})
    (denest.folder / "json/a.json").write_text('{"n":0}')
    denest("load", "db", "json")
    (denest.folder / "json/a.json").unlink()
    assert "not among its data" in denest("load", "db", "json", "--sync", status=1).stderr
    assert exported(denest, "db") == [{"n": 0}]

    old = write(denest, "sales/part-0-a.parquet", {"n": [2]})
    denest("load", "db", "sales")
    old.unlink()
    write(denest, "sales/part-0-b.parquet", {"n": [2, 3]})
    (denest.folder / "sales/notes.json").write_text("[]")
    assert counts(denest, "db", "sales", "--sync", "--table-per-name") == {"added": 1, "unchanged": 1}


def test_what_denest_wrote_is_read_only_where_it_is_named(denest: Denest) -> None:
    write(denest, "sales/part-0.parquet", {"n": [1]})
    denest("load", "db", "sales")
    denest("convert", "db", "sales/copy", "--to", "parquet")
    denest("load", "sales/lake", "sales", "--to", "parquet")
    assert counts(denest, "db", "sales") == {"unchanged": 1}
    assert "denest export" in denest("load", "db", "sales/lake", status=1).stderr
    for database, folder in [("a", "sales/copy"), ("b", "sales/lake/sales")]:
        denest("load", database, folder)
        assert [row["n"] for row in exported(denest, database, "sales")] == [1]


def test_a_delta_tables_deleted_rows_are_neither_read_nor_offered(denest: Denest) -> None:
    for n in [1, 2]:
        pl.DataFrame({"n": [n]}).write_delta(denest.folder / "table", mode="overwrite")
    done = denest("load", "db", "table")
    assert "keep deleted rows" in done.stdout + done.stderr
    assert not any("n" in document for document in exported(denest, "db"))


def test_an_index_that_only_the_footer_has_is_a_field(denest: Denest) -> None:
    ids = range(9000, 0, -3)
    pd.DataFrame({"n": ids}, index=pd.RangeIndex(ids, name="id")).to_parquet(denest.folder / "t.parquet")
    assert pq.read_schema(denest.folder / "t.parquet").names == ["n"]
    denest("load", "db", "t.parquet")
    assert exported(denest, "db") == [{"n": n, "id": n} for n in ids]
    denest("load", "ids", "t.parquet", "--exclude", "n")
    assert exported(denest, "ids") == [{"id": n} for n in ids]


def test_periods_are_as_pandas_prints_them_or_are_refused(denest: Denest) -> None:
    frame = pd.DataFrame({unit: pd.period_range("1969-12-31", periods=2, freq=unit) for unit in "DMQYW"})
    frame.to_parquet(denest.folder / "t.parquet")
    assert "column W has pandas periods" in denest("load", "db", "t.parquet", status=1).stderr
    denest("load", "db", "t.parquet", "--exclude", "W")
    assert exported(denest, "db") == frame.drop(columns="W").astype(str).to_dict("records")


def test_a_partition_is_a_field(denest: Denest) -> None:
    visits = {"n": [1, 1, 2], "year": ["2026"] * 3, "town": ["a/b é", "c", None]}
    pq.write_to_dataset(pa.table(visits), denest.folder / "visits", ["year", "town"])
    denest("load", "db", "visits")
    rows = denest.sql("SELECT n, year, town FROM visits ORDER BY n, town")
    assert rows == list(zip(*visits.values(), strict=True))
    [file] = denest.folder.glob("visits/*/town=c/*")
    assert counts(denest, "db", str(file)) == {"unchanged": 1}
    write(denest, "kept/n=1/part-0.parquet", {"n": [1]})
    denest("load", "db", "kept")
    assert exported(denest, "db", "kept") == [{"n": 1}]


def test_an_unfinished_file_is_refused(denest: Denest) -> None:
    path = write(denest, "t.parquet", ORDERS)
    path.write_bytes(path.read_bytes()[:-10])
    assert "t.parquet: this Parquet file is cut off" in denest("load", "db", "t.parquet", status=1).stderr
    assert not (denest.folder / "db").exists()
