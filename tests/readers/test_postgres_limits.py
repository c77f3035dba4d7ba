"""Nothing is lost to PostgreSQL's limits."""

import hashlib
import subprocess
from pathlib import Path
from typing import Any

import pytest
from postgres_destination import PostgresDestination, orders
from runner import FIXTURES

LONG = "é" * 40
SYSTEM_NAMES = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "oid", "select", "__id__", "__verbatim__"]


def noise(seed: object, length: int) -> str:
    """Text that does not compress much."""
    return hashlib.shake_128(str(seed).encode()).hexdigest(length // 2)


CASES: dict[str, dict[str, Any]] = {
    "nul": {"a": "x\0y", "n\0ame": 1, "list": ["\0", "\ufffd"], "o\0": {"\0": "\0"}, "kept": {"\0": ["\0"]}},
    "surrogates": {"a": "\ud800", "\udc00": 1, "list": ["\udfff"], "kept": {"\ud800": "\ud800"}},
    "map": {"map": {"\0": 1, "\ufffd": 2, chr(0xD800): 3, noise(0, 9000): 4}},
    "long names": {f"{LONG}a": 1, f"{LONG}b": 2, f"{LONG}c": [{"n": 1}], f"{LONG}d": [{f"{LONG}e": [2]}]},
    "system columns": {name: 1 for name in SYSTEM_NAMES} | {"child": {name: "a" for name in SYSTEM_NAMES}},
    "system tables": {name: [{"a": 1}] for name in ["pg_class", "pg_type", "t_pkey", "_t", "text", "_denest_loads"]},
    "quotes": {'a"b': 1, "a'b": [{"$1": "\\.", "%s?": "\\N"}], "A": 1, "a": 2, "": 3},
    "2,000 numbers": {f"f{n}": n for n in range(2000)},
    "2,000 texts": {f"f{n}": noise(n, 22) for n in range(2000)},
    "500 long texts": {f"f{n}": noise(n, 3000) for n in range(500)},
    "numbers": {"big": 10**30, "huge": 10**1000, "least": -(2**63), "zero": -0.0, "tiny": 5e-324, "most": 1.7e308},
    "times": {"at": "2026-03-01T23:30:00.123456789+02:00", "day": "0000-01-01", "end": "9999-12-31T23:59:59Z"},
}


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_a_document_past_a_limit_comes_back(pg: PostgresDestination, name: str, is_first: bool) -> None:
    rules = ["--keep-json=kept", "--map=map", "--no-map=$", "--history"]
    first, edited = ({"id": 1, "v": version} | CASES[name] for version in [1, 2])
    others = [] if is_first else [{"id": 0}]
    for document in [*others, first, edited]:
        pg.load([document], *rules)
    assert pg.export() == [*others, edited]
    assert pg.export(f"--as-of={len(others) + 1}") == [*others, first]
    pg.denest("verify", pg.url(), "t.jsonl")


def test_a_later_row_that_is_too_big_is_kept_or_refused_by_name(pg: PostgresDestination) -> None:
    sparse = [{"id": n, f"f{n}": "a"} for n in range(1000)]
    full = {"id": 1000} | {f"f{n}": noise(n, 22) for n in range(1000)}
    pg.load(sparse, "--no-map=$")
    load = pg.start_load([full])
    printed = load.communicate()[0]
    assert pg.export() == sparse + ([] if load.returncode else [full])
    assert load.returncode == 0 or "t: row is too big" in printed


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused(pg: PostgresDestination, encoding: str) -> None:
    pg.server.execute(f"CREATE DATABASE old OWNER loader ENCODING '{encoding}' TEMPLATE template0")
    try:
        assert encoding in pg.load(orders(1), url=pg.url("dbname=old"), status=1)
    finally:
        pg.server.execute("DROP DATABASE old")


DATA_FILES = sorted(
    file for file in FIXTURES.rglob("*") if file.is_file() and "format-" not in str(file.relative_to(FIXTURES))
)


@pytest.mark.parametrize("file", DATA_FILES, ids=lambda file: file.name)
def test_a_fixture_exports_as_from_sqlite(pg: PostgresDestination, file: Path) -> None:
    status = subprocess.run([pg.denest.binary, "load", "db", file], cwd=pg.denest.folder, capture_output=True)
    pg.denest("load", pg.url(), file, status=status.returncode)
    if status.returncode == 0:
        assert pg.denest("export", pg.url()).stdout == pg.denest("export", "db").stdout
        pg.denest("verify", pg.url(), file)
        assert "0 added, 0 updated" in pg.denest("load", pg.url(), file).stdout


LAYOUT = """
SELECT concat_ws(' ', table_name, column_name, data_type) FROM information_schema.columns
WHERE table_schema = '{0}' AND table_name !~ '^_denest' AND column_name NOT IN ('__shape__', '__verbatim__')
UNION ALL SELECT concat_ws(' ', table_name, constraint_type) FROM information_schema.table_constraints
WHERE table_schema = '{0}' AND table_name !~ '^_denest' AND constraint_type LIKE '%KEY' ORDER BY 1
"""


@pytest.mark.parametrize("flags", [[], ["--ids=integer"]])
def test_names_types_and_joins_are_those_of_the_script(pg: PostgresDestination, flags: list[str]) -> None:
    typed = {"at": "2026-03-01T23:30:00Z", "day": "2026-03-01", "local": "2026-03-01 10:00", "is": True, "x": 0.5}
    documents = [orders(1)[0] | typed | {"big": 10**30, LONG: [{LONG: 1}], "xmin": 1, "pg_class": [1]}]
    pg.server.execute("CREATE SCHEMA loaded AUTHORIZATION loader")
    pg.load(documents, "--db-schema=loaded", *flags)
    pg.load(documents, *flags, url="db")
    pg.server.execute(pg.denest("convert", "db", "-", "--to=postgres").stdout)
    layout = pg.server.column(LAYOUT.format("loaded"))
    assert layout == pg.server.column(LAYOUT.format("public"))
    assert {"t at timestamp with time zone", "t big numeric", "t PRIMARY KEY", "items FOREIGN KEY"} <= set(layout)
