"""Connecting to PostgreSQL as psql does, and keeping the password to oneself."""

import os
import re
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pytest
from postgres_destination import PASSWORD, PostgresDestination, orders
from runner import FIXTURES


@pytest.fixture
def closed_port() -> Iterator[int]:
    """It is bound, so no other program can listen on it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_variables_fill_in_what_the_url_leaves_out(
    pg: PostgresDestination, monkeypatch: pytest.MonkeyPatch, closed_port: int
) -> None:
    given = {"HOST": "127.0.0.1", "PORT": pg.server.port, "USER": "loader", "PASSWORD": PASSWORD}
    for name, value in (given | {"DATABASE": "postgres"}).items():
        monkeypatch.setenv(f"PG{name}", str(value))
    pg.load(orders(1), url="postgresql://")
    pg.load(orders(2), url="postgres://127.0.0.1")
    monkeypatch.setenv("PGPASSWORD", "wrong")
    monkeypatch.setenv("PGPORT", str(closed_port))
    assert pg.export() == orders(2)


def test_sockets_lists_of_hosts_and_services(pg: PostgresDestination, closed_port: int) -> None:
    folder, port = pg.server.socket_folder, pg.server.port
    (pg.denest.folder / ".pg_service.conf").write_text(
        f"[other]\nuser=nobody\n[shop]\n# comment\nhost={folder}\nport={port}\nuser=loader\ndbname=postgres\n"
    )
    urls = [
        f"postgresql:///postgres?host={folder}&port={port}&user=loader&sslmode=require",
        f"postgresql://loader@{quote(str(folder), safe='')}:{port}/postgres",
        f"postgresql://loader:{PASSWORD}@127.0.0.1:{closed_port},127.0.0.1:{port}/postgres",
        "postgresql://?service=shop",
    ]
    for count, url in enumerate(urls, 1):
        pg.load(orders(count), url=url)
        assert pg.export() == orders(count)


def test_the_password_file_counts_only_if_it_is_private(pg: PostgresDestination) -> None:
    pg.server.execute(r"SET password_encryption = 'scram-sha-256'; ALTER ROLE loader PASSWORD 'a:b\c@d/e'")
    url = pg.url(user="loader")
    assert "wants a password" in pg.load(orders(1), url=url, status=1)
    file = pg.denest.folder / ".pgpass"
    file.write_text(f"127.0.0.1:1:*:*:wrong\n*:*:*:other:wrong\n127.0.0.1:{pg.server.port}:*:loader:a\\:b\\\\c@d/e\n")
    file.chmod(0o644)
    assert "chmod 600" in pg.load(orders(1), url=url, status=1)
    file.chmod(0o600)
    pg.load(orders(1), url=url)
    file.unlink()
    pg.load(orders(1), url=pg.url(user="loader:a%3Ab%5Cc%40d%2Fe"))


def test_a_failure_is_one_line(pg: PostgresDestination, closed_port: int) -> None:
    pg.server.execute(f"SET password_encryption = 'scram-sha-256'; CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url, cause in [
            (pg.url(port=closed_port), "Connection refused"),
            (pg.url("connect_timeout=1", port=silent.getsockname()[1]), "no answer within connect_timeout"),
            (pg.url(user=f"loader:{PASSWORD}x"), 'password authentication failed for user "loader"'),
            (pg.url("dbname=nowhere"), 'database "nowhere" does not exist'),
            (pg.url("sslmode=require"), "server does not support TLS"),
            (pg.url(user=f"guest:{PASSWORD}"), "permission denied for schema public"),
        ]:
            first, *rest = pg.load(orders(1), url=url, status=1).splitlines()
            assert cause in first and PASSWORD not in first
            assert rest == ["  nothing was written"]


def test_reading_needs_only_select(pg: PostgresDestination) -> None:
    pg.load(orders(2), "--history")
    pg.load(orders(3, "paid"))
    pg.server.execute(f"SET password_encryption = 'scram-sha-256'; CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
    url = pg.url(user=f"guest:{PASSWORD}")
    [refusal] = pg.denest("export", url, status=1).stderr.splitlines()
    assert "permission denied" in refusal
    pg.server.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO guest")
    for name, *rest in map(str.split, ["export", "export --as-of=1", "verify t.jsonl", "log", "diff", "schema"]):
        assert pg.denest(name, url, *rest).stdout == pg.denest(name, pg.url(), *rest).stdout
    assert "permission denied" in pg.load(orders(4), url=url, status=1)


def test_the_manuals_example(pg: PostgresDestination) -> None:
    page = (FIXTURES.parent / "docs/postgres.md").read_text()
    commands = re.findall(r"(?m)^denest load postgresql://\S+ orders.jsonl (.*)$", page)
    for flags, documents in zip(commands, [orders(20), orders(21, "paid")[1:]], strict=True):
        (pg.denest.folder / pg.write(documents)).replace(pg.denest.folder / "orders.jsonl")
        pg.denest("load", pg.url(), "orders.jsonl", *flags.split())
        assert pg.export() == documents


@pytest.mark.parametrize("parameter", ["sslmode=yes", "sslmod=require", "gssencmode=require", "require_auth=gss"])
def test_a_parameter_is_never_ignored(pg: PostgresDestination, parameter: str) -> None:
    cause = pg.load(orders(1), url=pg.url(parameter), status=2).split(": ", 2)[2]
    assert parameter.split("=")[0] in cause


def test_the_schema_is_the_flags_or_the_search_paths_first(pg: PostgresDestination) -> None:
    odd = 'Night "2"'
    pg.load(orders(3))
    refusal = pg.load(orders(1), "--db-schema", odd, status=1)
    assert f"cannot make the schema {odd}: permission denied for database" in refusal
    pg.server.execute("GRANT CREATE ON DATABASE postgres TO loader; CREATE SCHEMA first AUTHORIZATION loader")
    pg.load(orders(1), "--db-schema", odd, "--dry-run")
    assert pg.server.column("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'Night%'") == []
    pg.load(orders(1), "--db-schema", odd)
    pg.load(orders(2), url=pg.url("options=-csearch_path%3Dmissing,first,public"))
    assert [pg.export("--db-schema", name) for name in [odd, "first", "public"]] == [orders(1), orders(2), orders(3)]
    assert "--db-schema is for PostgreSQL" in pg.load(orders(1), "--db-schema=x", url="shop.db", status=2)


def test_the_roles_settings_change_nothing(pg: PostgresDestination) -> None:
    settings = ["default_transaction_isolation = serializable", "bytea_output = escape", "DateStyle = SQL, DMY"]
    settings += ["TimeZone = 5", "client_encoding = LATIN1", "extra_float_digits = -5", "quote_all_identifiers = on"]
    settings += ["standard_conforming_strings = off", "array_nulls = off", "transform_null_equals = on"]
    pg.server.execute("".join(f"ALTER ROLE loader SET {setting};" for setting in settings))
    typed = {"at": "2026-03-01T23:30:00+02:00", "day": "2026-03-01", "third": 1 / 3, "a\\'€": ["\\'€", None]}
    first, second = ([order | typed for order in documents] for documents in [orders(20), orders(21, "paid")[1:]])
    pg.load(first, "--history")
    pg.as_loader("CREATE VIEW totals AS SELECT total FROM t")
    second[0]["total"] = 0.5
    pg.load(second, "--sync")
    assert pg.export() == second and pg.export("--as-of=1") == first
    pg.denest("verify", pg.url(), "t.jsonl")


def test_a_fresh_container_runs_tomorrows_load(pg: PostgresDestination, tmp_path: Path) -> None:
    for night, documents in enumerate([orders(20), orders(21, "paid")[1:]]):
        pg.denest.folder = tmp_path / f"checkout-{night}" / ("deeper" * night)
        pg.denest.folder.mkdir(parents=True)
        pg.denest("load", pg.url(), pg.write(documents), "--sync" if night else "--key=id")
        assert pg.export() == documents


def test_no_output_and_no_table_has_the_password(pg: PostgresDestination) -> None:
    printed = ""
    for url in [pg.url(), pg.url(f"password={PASSWORD}", user="loader")]:
        printed += pg.load(orders(3), "--history", url=url) + pg.load(orders(3, "paid"), "--format=json", url=url)
        commands = ["log", "log --format=json", "export", "verify", "diff", "rebuild t", "restore --as-of=1"]
        commands += [f"schema --format={name}" for name in ["text", "json", "sql", "html", "mermaid", "rules"]]
        for name, *rest in map(str.split, commands):
            done = pg.denest(name, url, *rest)
            printed += done.stdout + done.stderr
    assert PASSWORD not in printed + pg.server.dump()


def test_a_mistyped_or_misplaced_url_is_refused_without_its_password(pg: PostgresDestination) -> None:
    file = pg.write(orders(1))
    pg.denest("load", "shop.db", file)
    url, place = pg.url(), f"127.0.0.1:{pg.server.port}/postgres"
    starts = ["postgress://", "postgresql:/", "postgresql//", "POSTGRES://", "postgresql+psycopg2://", " postgres://"]
    mistyped = [f"{start}loader:{PASSWORD}@{place}" for start in [*starts, "", "mysql://"]] + [
        f"postgresql://loader:a/{PASSWORD}@{place}",
        f"postgresql://loader@{place}&password={PASSWORD}",
        f"postgresql://loader@{place}?pasword={PASSWORD}",
        f"postgresql://loader@{place}?password=a&{PASSWORD}",
        f"jdbc:postgresql://{place}?password={PASSWORD}",
        f"host=127.0.0.1 port={pg.server.port} password={PASSWORD}",
    ]
    commands = [["load", wrong, file] for wrong in mistyped] + [
        [url],
        ["load", url],
        ["load", file, url],
        ["load", "shop.db", url],
        ["load", url, file, "--to=sqlite"],
        ["load", "shop.db", file, f"--to={url}"],
        ["load", "shop.db", file, "--rules", url],
        ["log", "shop.db", url],
        ["export", "shop.db", url],
        ["diff", file, url],
        ["rows", url],
        ["query", "SELECT 1", url],
        ["views", url],
        ["convert", url, "out", "--to=csv"],
        ["convert", "shop.db", url, "--to=postgres"],
    ]
    before = sorted(pg.denest.folder.iterdir())
    for command in commands:
        done = subprocess.run([pg.denest.binary, *command], cwd=pg.denest.folder, capture_output=True, text=True)
        assert done.returncode in (1, 2), command
        assert PASSWORD not in done.stdout + done.stderr, command
    assert sorted(pg.denest.folder.iterdir()) == before


@pytest.mark.parametrize("flags", [["--sync"], ["--flatten=customer"]])
def test_the_commands_of_a_question_work(pg: PostgresDestination, flags: list[str]) -> None:
    pg.server.execute("CREATE SCHEMA night AUTHORIZATION loader")
    documents = [order | {"customer": {"name": "Ada"}} for order in orders(200)]
    pg.load(documents, "--db-schema=night")
    question = pg.load(documents[:1], "--db-schema=night", *flags, status=3)
    assert PASSWORD not in question and "set PGPASSWORD" in question
    command = [line for line in question.splitlines() if line.strip().startswith("denest ")][-1]
    environment = os.environ | {"PGPASSWORD": PASSWORD, "PATH": f"{pg.denest.binary.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", command], cwd=pg.denest.folder, env=environment, check=True)
    assert pg.server.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
