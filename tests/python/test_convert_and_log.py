"""`denest.convert`, `denest.log`, and the notes that go to `logging`."""

import dataclasses
import json
import logging
from pathlib import Path

import openpyxl
import polars
import pytest
from helpers import ORDERS, run

import denest


def test_convert_writes_the_named_tables_and_replaces_only_if_told() -> None:
    denest.load("shop.db", ORDERS)
    result = denest.convert("shop.db", Path("shop.xlsx"), "orders", "items", to="xlsx")
    assert [(table.name, table.rows) for table in result.tables] == [("orders", 3), ("items", 4)]
    assert openpyxl.load_workbook("shop.xlsx").sheetnames == ["orders", "items"]
    assert str(denest.convert("shop.db", "a", to="csv")) == run("convert", "shop.db", "b", "--to", "csv").stdout.strip()
    with pytest.raises(denest.Error):
        denest.convert("shop.db", "a", to="csv")
    denest.convert("shop.db", "a", to="csv", replace=True)
    assert polars.read_csv("a/items.csv").height == 4


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_the_log_has_what_the_command_prints(to: str) -> None:
    denest.load("shop", ORDERS, to=to, key="id")
    denest.load("shop", {"id": 1}, table="orders")
    loads = denest.log("shop")
    assert [(load.load, load.added, load.updated) for load in loads] == [(1, 3, 0), (2, 0, 1)]
    printed = json.loads(run("log", "shop", "--format", "json").stdout)
    assert [dataclasses.asdict(load) for load in loads] == [{"snapshot": None} | load for load in printed]


def test_notes_are_logged_once_and_cannot_steer_a_terminal(caplog: pytest.LogCaptureFixture) -> None:
    Path("bad\x1b.jsonl").write_text('{"a": 1}\noops\n')
    report = denest.load("shop.db", "bad\x1b.jsonl", table="t", skip_bad=True)
    assert [(record.name, record.levelno) for record in caplog.records] == [("denest", logging.WARNING)]
    assert len(report.notes) == 1 and "skipped" in caplog.messages[0] and "\x1b" not in caplog.messages[0]

    caplog.clear()
    assert denest.tables("bad\x1b.jsonl", skip_bad=True).notes == caplog.messages != []
