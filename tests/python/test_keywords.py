"""The keywords, as a type checker and `help` see them, and rules as a dict."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from helpers import ORDERS, sql

import denest

RIGHT = """\
import datetime, pathlib
import denest

options: denest.LoadOptions = {"key": ["shop", "id"], "sync": True, "threads": 2}
denest.load("a", "b", **options)
denest.load("a", [{}], key="id", to="delta", type={"zip": "text"}, moved=False, rules={"key": "id"}, arrays="pages")
denest.query("SELECT 1", "b", rules=pathlib.Path("rules.toml"), pivot="tags=Key:Value", table_by="type")
denest.tables("b", tidy=True, max_depth=2, wait=0.5)
denest.restore("a", as_of=datetime.date.today())
denest.convert("a", "b", "orders", to="xlsx").tables[0].rows + denest.log("a")[0].added
"""
WRONG = [
    'denest.load("a", "b", kye=2)',
    'denest.load("a", "b", to="duckdb")',
    'denest.load("a", "b", key=2)',
    'denest.load("a", "b", sync="yes")',
    'denest.tables("b", sync=True)',
    'denest.convert("a", "b")',
]


def test_mypy_refuses_just_the_wrong_calls() -> None:
    Path("calls.py").write_text(RIGHT + "\n".join(WRONG))
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", "cache", "calls.py"]
    found = subprocess.run(command, capture_output=True, text=True).stdout
    lines = Path("calls.py").read_text().splitlines()
    assert [lines[int(number) - 1] for number in re.findall(r"calls.py:(\d+): error", found)] == WRONG, found


def test_help_shows_the_keywords() -> None:
    parameters = inspect.signature(denest.load).parameters
    assert {"destination", "key", "keep_json", "db_schema"} <= parameters.keys() and "options" not in parameters
    assert "parquet" in str(parameters["to"])


@pytest.mark.parametrize(
    "rules",
    [
        {
            "key": ["id"],
            "flatten": ["customer"],
            "keep-json": ["items.options"],
            "carry": ["status"],
            "type": {"customer.address.zip": "integer"},
        },
        {
            "key": "id",
            "flatten": "customer",
            "keep_json": ("items.options",),
            "carry": "status",
            "type": {"customer.address.zip": "integer"},
            "exclude": None,
        },
    ],
)
def test_a_dict_of_rules_is_as_good_as_their_file(rules: dict[str, Any]) -> None:
    denest.load("dict.db", ORDERS, rules=rules)
    denest.load("file.db", ORDERS, rules="fixtures/recipes/shop.toml")
    assert denest.schema("dict.db", format="rules") == denest.schema("file.db", format="rules")
    assert sql("dict.db", "SELECT * FROM items") == sql("file.db", "SELECT * FROM items")


def test_a_pinned_schema_can_be_a_dict() -> None:
    tomllib = pytest.importorskip("tomllib")
    denest.load("dev.db", ORDERS, rename={"items": "lines"})
    text = denest.schema("dev.db", format="rules")
    denest.load("live.db", {"id": 9}, rules=tomllib.loads(text))
    assert denest.schema("live.db", format="rules") == text


def test_keywords_add_to_the_dict_and_a_choice_keeps_it() -> None:
    rules = {"exclude": "secret", "rename": {"text": "words"}}
    denest.load("log.db", [{"text": "up", "secret": 1, "n": 1}], source="monitor", rules=rules, exclude="n")
    assert list(denest.export("log.db")) == [{"text": "up"}]
    with pytest.raises(denest.Question) as asked:
        denest.load("log.db", [{"text": "down"}], source="monitor", rules=rules)
    assert asked.value.choices[0].options["rules"] == rules
    assert denest.load("log.db", [{"text": "down"}], **asked.value.choices[0].options).added == 1


@pytest.mark.parametrize(
    ("rules", "named"),
    [({"kye": "id"}, "kye"), ({"flatten": 3}, "flatten"), ({"key": {"id"}}, "key"), ({"type": {"a": "b"}}, "type")],
)
def test_a_wrong_rule_is_named(rules: dict[str, Any], named: str) -> None:
    with pytest.raises(denest.UsageError, match=named):
        denest.load("shop.db", ORDERS, rules=rules)
    assert not Path("shop.db").exists()
