"""Each function does the job of its command, with the command's flags as keywords."""

import dataclasses
import importlib.metadata
import json
import pickle
from pathlib import Path
from typing import Any

import pytest
from helpers import ORDERS, PROJECT, orders, run, sql

import denest


def test_the_package_is_the_installed_one_and_needs_no_other() -> None:
    folder = Path(denest.__file__).parent
    assert not folder.is_relative_to(PROJECT / "python")
    assert (folder / "py.typed").exists()
    assert run("--version").stdout == f"denest {denest.__version__}\n"
    assert importlib.metadata.version("denest-json") == denest.__version__
    assert all("extra ==" in need for need in importlib.metadata.requires("denest-json") or [])


@pytest.mark.parametrize("to", ["sqlite", "parquet", "delta"])
def test_the_main_job(to: str) -> None:
    report = denest.load("shop", ORDERS, to=to)
    assert report.added == 3
    assert denest.TableCount("items", "orders", 4) in report.tables
    assert list(denest.export("shop")) == orders()
    assert denest.verify("shop", Path(ORDERS)).input_documents == 3
    assert [table.name for table in denest.schema("shop").tables] == [table.name for table in report.tables]


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_dicts_are_upserted(to: str) -> None:
    denest.load("shop", orders(), table="orders", key="id", to=to)
    report = denest.load("shop", [{"id": 1, "items": []}, orders()[1]], table="orders")
    assert (report.added, report.updated, report.unchanged) == (0, 1, 1)
    assert {"id": 1, "items": []} in denest.export("shop", "orders")
    assert denest.verify("shop")


@pytest.mark.parametrize("to", ["sqlite", "parquet", "delta"])
def test_a_schema_is_pinned(to: str) -> None:
    denest.load("dev", ORDERS, to=to, case="snake", rename={"items": "lines"})
    text = denest.schema("dev", format="rules")
    assert text == run("schema", "dev", "--format", "rules").stdout
    Path("shop.toml").write_text(text)
    with pytest.raises(denest.Question):
        denest.load("live", {"other": 1}, to=to, rules="shop.toml", schema="freeze")
    denest.load("live", {"id": 9}, to=to, rules="shop.toml")
    assert denest.schema("live", format="rules") == text
    assert "lines" in denest.tables({"id": 9}, rules="shop.toml")


def assert_has_all(result: object, expected: object) -> None:
    """A field that the command's JSON gains must be added to the dataclass."""
    if isinstance(expected, dict) and dataclasses.is_dataclass(result):
        for name, value in expected.items():
            assert_has_all(getattr(result, name), value)
    elif isinstance(expected, list) and isinstance(result, list):
        for pair in zip(result, expected, strict=True):
            assert_has_all(*pair)
    else:
        assert result == expected


def test_results_have_all_that_the_command_reports() -> None:
    calls = [
        (denest.load("a.db", ORDERS), ["load", "b.db", ORDERS]),
        (denest.inspect(ORDERS), ["inspect", ORDERS]),
        (denest.verify("a.db", ORDERS), ["verify", "a.db", ORDERS]),
        (denest.schema("a.db", profiles=True), ["schema", "a.db"]),
    ]
    for result, words in calls:
        assert_has_all(result, json.loads(run(*words, "--format", "json").stdout))
        assert pickle.loads(pickle.dumps(result)) == result
    for result, words in calls[1:]:
        assert repr(result) == run(*words).stdout.rstrip()


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"tidy": True, "sync": False, "seed": None}, "--tidy"),
        ({"key": ["id", "status"], "hash": "sha256"}, "--key id --key status --hash sha256"),
        ({"max_depth": 1, "threads": 1, "wait": 0.5}, "--max-depth 1"),
        ({"type": {"id": "text"}, "flatten": ("customer",)}, "--type id=text --flatten customer"),
        ({"seed": "--sync", "moved": False, "table": "-t"}, "--seed=--sync --table=-t"),
        ({"no_map": "customer", "map": "customer"}, "--map customer"),
        ({"map": "customer", "no_map": "customer"}, "--no-map customer"),
    ],
)
def test_keywords_mean_what_flags_do(options: dict[str, Any], flags: str) -> None:
    table = denest.load("a.db", ORDERS, **options).tables[0].name
    assert run("load", "b.db", ORDERS, *flags.split()).returncode == 0
    assert run("schema", "a.db").stdout == run("schema", "b.db").stdout
    assert sql("a.db", f'SELECT * FROM "{table}"') == sql("b.db", f'SELECT * FROM "{table}"')


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kye": "id"}, "did you mean key?"),
        ({"format": "csv"}, "did you mean input_format?"),
        ({"sync": "no"}, "sync is either true or false"),
        ({"table": True}, "table takes a value"),
        ({"table": ["a", "b"]}, "table takes one value"),
        ({"key": {"a", "b"}}, "key cannot be of type set"),
        ({"columns": ["a,b"]}, "cannot hold ','"),
        ({"to": "excel"}, "possible values: sqlite, parquet, delta"),
        ({"sync": True, "replace": True}, "cannot be used with"),
    ],
)
def test_wrong_options_are_refused(options: dict[str, Any], message: str) -> None:
    with pytest.raises(denest.UsageError) as caught:
        denest.load("db", ORDERS, **options)
    assert message in str(caught.value)
    assert not Path("db").exists()


def test_every_choice_of_a_question_works() -> None:
    def ask(database: str) -> denest.Question:
        denest.load(database, [{"n": "a"}, {"n": "b"}], table="t", source="feed", exclude=["x", "y"])
        with pytest.raises(denest.Question) as caught:
            denest.load(database, [{"n": "a"}, {"n": "c"}], table="t", source="feed", exclude=["x", "y"])
        return caught.value

    question = pickle.loads(pickle.dumps(ask("first.db")))
    outcomes = set()
    for number, choice in enumerate(question.choices):
        assert str(choice) in str(question)
        assert choice.options["exclude"] == ["x", "y"]
        ask(f"{number}.db")
        denest.load(f"{number}.db", [{"n": "a"}, {"n": "c"}], **choice.options)
        outcomes.add("".join(document["n"] for document in denest.export(f"{number}.db")))
    assert outcomes == {"ac", "abac"}


def test_a_choice_leaves_the_other_inputs_alone() -> None:
    for name in ["sales", "stock"]:
        Path(f"{name}.jsonl").write_text('{"n": "a"}\n{"n": "b"}\n')
    denest.load("db", "sales.jsonl", "stock.jsonl")
    Path("sales.jsonl").write_text('{"n": "a"}\n')
    Path("stock.jsonl").write_text('{"n": "a"}\n{"n": "c"}\n')
    with pytest.raises(denest.Question) as caught:
        denest.load("db", "sales.jsonl", "stock.jsonl")
    keeping, syncing = caught.value.choices
    assert (keeping.documents_lost, syncing.documents_lost) == (0, 1)
    denest.load("db", "sales.jsonl", "stock.jsonl", **syncing.options)
    assert [sql("db", f"SELECT n FROM {name}") for name in ["sales", "stock"]] == [[("a",), ("b",)], [("a",), ("c",)]]


def test_a_choice_can_be_a_rebuild() -> None:
    denest.load("db", ORDERS)
    with pytest.raises(denest.Error) as caught:
        denest.load("db", ORDERS, flatten="customer")
    choice = caught.value.choices[0]
    assert choice.rebuild == "orders" and choice.is_repeated
    assert "rebuild(..., 'orders', flatten=['customer']), then this call again" in str(caught.value)
    denest.rebuild("db", choice.rebuild, **choice.options)
    assert denest.load("db", ORDERS, flatten="customer").unchanged == 3


def test_errors_have_their_class_and_place() -> None:
    Path("bad\x1b.jsonl").write_text('{"a": 1}\n{"a": ?}\n')
    with pytest.raises(denest.InputError) as caught:
        denest.load("db", "bad\x1b.jsonl")
    assert caught.value.place == denest.Place("bad\x1b.jsonl", 2, 7)
    assert "\x1b" not in str(caught.value)
    with pytest.raises(denest.FileError, match="missing.json"):
        denest.load("db", "missing.json")
    with pytest.raises(denest.UsageError, match="no input"):
        denest.load("db", replace=True)


def test_damage_is_found_and_reported() -> None:
    denest.load("db", ORDERS)
    sql("db", "DELETE FROM items WHERE sku = 'INK'")
    verdict = denest.verify("db")
    assert not verdict and verdict.findings[0].problem in repr(verdict)
    given: list[object] = []
    with pytest.raises(denest.Error):
        given.extend(denest.export("db"))
    assert given == orders()[1:]
    with pytest.warns(RuntimeWarning, match="incomplete"):
        assert len(list(denest.export("db", salvage=True))) == 3


def test_inspect_writes_rules_that_load_reads() -> None:
    denest.inspect(orders(), key="id", rules_out=Path("rules.toml"))
    denest.load("db", orders(), rules="rules.toml")
    assert denest.load("db", {"id": 1}).updated == 1
