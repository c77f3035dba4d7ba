"""One statement over inputs, as an Arrow table."""

import datetime
from pathlib import Path

import pyarrow
import pytest
from helpers import ORDERS

import denest

BY_CITY = """SELECT city, count(*) AS n FROM customer c JOIN address a ON a.__parent_id__ = c.__id__
GROUP BY 1 ORDER BY 1"""


def test_files_and_a_database_give_one_answer() -> None:
    expected = [{"city": "Oslo", "n": 2}, {"city": "Turku", "n": 1}]
    assert pyarrow.table(denest.query(BY_CITY, ORDERS)).to_pylist() == expected
    denest.load("shop.db", ORDERS)
    before = Path("shop.db").read_bytes()
    assert pyarrow.table(denest.query(BY_CITY, "shop.db")).to_pylist() == expected
    with pytest.raises(denest.UsageError, match="only reads"):
        denest.query("DELETE FROM orders", "shop.db")
    assert Path("shop.db").read_bytes() == before


def test_values_have_their_types_and_rules_are_keywords() -> None:
    documents = [{"day": "2026-01-02", "paid": True, "who": {"name": "Ada"}}]
    result = denest.query("-- a comment\nSELECT day, paid, who_name FROM t", documents, table="t", flatten="who")
    assert pyarrow.table(result).to_pylist() == [{"day": datetime.date(2026, 1, 2), "paid": True, "who_name": "Ada"}]


def test_an_empty_result_has_its_columns() -> None:
    result = denest.query("SELECT id, status FROM orders WHERE 0", ORDERS)
    assert (len(result), result.column_names) == (0, ["id", "status"])


def test_a_note_is_logged(caplog: pytest.LogCaptureFixture) -> None:
    result = denest.query("SELECT n FROM t", [{"id": 1, "n": 1}], [{"id": 1, "n": 2}], table="t")
    assert len(result) == 2
    assert "both count" in caplog.text


def test_it_writes_no_file() -> None:
    with pytest.raises(denest.UsageError, match="returns the rows"):
        denest.query("SELECT 1", ORDERS, out="result.csv")
