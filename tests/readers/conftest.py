"""What denest writes for other programs is read back here by those programs. DENEST is the path of the binary."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from postgres_destination import PostgresDestination, fresh_destination
from postgres_server import Postgres, running_server
from runner import Denest
from s3_server import BUCKET, s3_server

# It needs other versions of the readers, and runs only where it is named.
collect_ignore = ["old"]


@pytest.fixture
def denest(tmp_path: Path) -> Denest:
    """Runs the binary in the test's `tmp_path`."""
    return Denest(Path(os.environ["DENEST"]).resolve(), tmp_path)


@pytest.fixture(scope="session")
def s3_settings() -> Iterator[dict[str, str]]:
    with s3_server() as settings:
        yield settings


@pytest.fixture
def s3_lake(s3_settings: dict[str, str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    """An unused address on the tests' own server, whose endpoint and credentials are then in the environment."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_settings.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{tmp_path.name}"


@pytest.fixture(scope="session")
def destination_server() -> Iterator[Postgres]:
    with running_server() as server:
        yield server


@pytest.fixture
def pg(destination_server: Postgres, denest: Denest, monkeypatch: pytest.MonkeyPatch) -> PostgresDestination:
    """An empty schema on the tests' own server. No variable, and no file in the home folder, leads to another."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGHOST", "127.0.0.1")
    monkeypatch.setenv("PGPORT", str(destination_server.port))
    monkeypatch.setenv("HOME", str(denest.folder))
    monkeypatch.setenv("PGSYSCONFDIR", str(denest.folder))
    return fresh_destination(destination_server, denest)
