"""Dates, timestamps and decimals, as other programs get them and leave them."""

import json
from datetime import datetime
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from postgres_server import running_server
from runner import FIXTURES, Denest

MONEY = [FIXTURES / "cases/68-money-decimals.jsonl", "--table", "t"]
DECIMALS = ["--type=net=decimal(10,2)", "--type=gross=decimal(18,2)", "--type=balance=decimal(20,2)"]
TIMES = [
    {"id": 1, "at": "2026-03-01T23:30:00.123456789Z", "day": "2026-03-01", "local": "2026-03-01 10:00", "n": "1.5"},
    {"id": 2, "at": "2026-03-02T00:15:00+02:00", "day": "1899-12-31", "local": "", "n": 12345678901234567},
]


def lines(documents: list[dict[str, object]]) -> str:
    return "".join(json.dumps(document, separators=(",", ":")) + "\n" for document in documents)


@pytest.mark.parametrize("to", ["parquet", "delta"])
def test_sums_of_money_are_exact(denest: Denest, to: str) -> None:
    denest("load", "out", *MONEY, "--to", to, *DECIMALS)
    found = duckdb.sql(f"SELECT sum(net), max(gross), max(balance) FROM '{denest.folder}/out/t/*.parquet'").fetchall()
    assert found == [(Decimal("0.30"), Decimal("100.00"), Decimal("12345678901234567.89"))]


def test_postgres_has_real_types(denest: Denest) -> None:
    denest.load(TIMES, "--type=n=decimal(20,2)")
    converted = denest("convert", "db", "-", "--to", "postgres")
    assert "microseconds" in converted.stderr
    with running_server() as postgres:
        postgres.psql(converted.stdout)
        types = "SELECT concat_ws(',', pg_typeof(at), pg_typeof(day), pg_typeof(local), pg_typeof(n)) FROM t LIMIT 1"
        assert postgres.column(types) == ["timestamp with time zone,date,timestamp without time zone,numeric"]
        query = "SELECT concat_ws(',', at AT TIME ZONE 'UTC', day, local, n) FROM t ORDER BY at"
        assert postgres.column(query) == [
            "2026-03-01 22:15:00,1899-12-31,12345678901234567.00",
            "2026-03-01 23:30:00.123456,2026-03-01,2026-03-01 10:00:00,1.50",
        ]


def test_excel_has_real_dates_where_it_can(denest: Denest) -> None:
    denest.load(TIMES, "--type=n=decimal(20,2)")
    notes = denest("convert", "db", "out.xlsx", "--to", "xlsx").stderr
    assert all(part in notes for part in ["in UTC", "milliseconds", "before 1900", "decimals of more"])
    rows = [row[1:5] for row in openpyxl.load_workbook(denest.folder / "out.xlsx")["t"].values]
    assert rows[1:] == [
        (datetime(2026, 3, 1, 23, 30, 0, 123000), datetime(2026, 3, 1), datetime(2026, 3, 1, 10), 1.5),
        (datetime(2026, 3, 1, 22, 15), "1899-12-31", None, "12345678901234567.00"),
    ]


def test_a_delta_table_goes_on_after_others_rewrite_or_restore_it(denest: Denest) -> None:
    def load(documents: list[dict[str, object]], *flags: str) -> None:
        denest("load", "out", "-", "--table=t", "--to=delta", "--key=id", *flags, stdin=lines(documents))

    load(TIMES[:1], "--type=n=decimal(20,2)")
    load(TIMES)
    DeltaTable(denest.folder / "out/t").optimize.z_order(["at"])
    changed = [TIMES[0], TIMES[1] | {"at": "2027-01-01T00:00Z"}]
    load(changed)
    assert denest("export", "out").stdout == lines(changed)

    typed = DeltaTable(denest.folder / "out/t").version()
    denest("rebuild", "out", "t", "--dates", "text")
    text = DeltaTable(denest.folder / "out/t").version()
    for version, dates in [(typed, "detect"), (text, "text")]:
        DeltaTable(denest.folder / "out/t").restore(version)
        load(changed, "--repair")
        denest("verify", "out")
        assert denest("export", "out").stdout == lines(changed)
        denest("rebuild", "out", "t", "--dates", dates)


def test_timestamps_that_spark_has_written_as_int96_are_read(denest: Denest) -> None:
    denest("load", "out", "-", "--table=t", "--to=parquet", stdin=lines(TIMES))
    file = next(denest.folder.glob("out/t/*.parquet"))
    pq.write_table(pq.read_table(file), file.with_name("theirs.parquet"), use_deprecated_int96_timestamps=True)
    file.unlink()
    assert denest("export", "out").stdout == lines(TIMES)
    denest("verify", "out")
