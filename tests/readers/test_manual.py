"""The manual's queries for other programs are run, on the tables that its own commands make."""

import contextlib
import io
import json
import os
import re
import shlex

import duckdb
import pytest
from runner import FIXTURES, Denest

PAGE = (FIXTURES.parent / "docs/destinations.md").read_text()


@pytest.fixture(autouse=True)
def loaded(denest: Denest, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(denest.folder)
    (denest.folder / "bin").mkdir()
    (denest.folder / "bin/denest").symlink_to(denest.binary)
    monkeypatch.setenv("PATH", str(denest.folder / "bin"), prepend=os.pathsep)
    (denest.folder / "fixtures").symlink_to(FIXTURES)
    for command in re.findall(
        r"^(?:\$ )?denest (load (?:snapshot|lake|tolls) fixtures/\S+ --to .*)$", PAGE, re.MULTILINE
    ):
        denest(*shlex.split(command))


def examples(language: str) -> list[tuple[str, str]]:
    """Each piece of code, and the output that follows it."""
    found = re.findall(rf"```{language}\n([^`]*)```\n\n```text\n([^`]*)```", PAGE)
    assert found
    return found


@pytest.mark.parametrize(("query", "shown"), examples("sql"))
def test_the_duckdb_queries(query: str, shown: str) -> None:
    assert "".join("|".join(map(str, row)) + "\n" for row in duckdb.execute(query).fetchall()) == shown


@pytest.mark.parametrize(("code", "shown"), examples("python"))
def test_polars_and_duckdb_read_delta(code: str, shown: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {})
    assert printed.getvalue() == shown


def test_the_query_that_a_load_suggests(denest: Denest) -> None:
    report = denest("load", "it's", "fixtures/orders.jsonl", "--to", "parquet", "--format", "json").stdout
    query = json.loads(report)["example_query"]
    assert len(duckdb.execute(query).fetchall()) == 3
