"""A PostgreSQL server of the tests' own, which listens on a socket in a temporary folder, and on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

# The server refuses to run as root.
OWNER = "nobody" if os.geteuid() == 0 else None


def programs() -> Path:
    """The folder of initdb, which Debian keeps off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "PostgreSQL's initdb is not on the path"
    return Path(found).resolve().parent


def clean_environment() -> dict[str, str]:
    """Without the settings that could lead to another server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


@dataclass
class Postgres:
    socket_folder: Path
    port: int

    def run(self, program: str, *arguments: str) -> None:
        """One of the server's own programs."""
        command = [str(programs() / program), "-D", "data", *arguments]
        subprocess.run(command, cwd=self.socket_folder, user=OWNER, env=clean_environment(), check=True)

    def start(self, settings: str = "") -> None:
        place = f"-c listen_addresses=127.0.0.1 -p {self.port} -k '{self.socket_folder}'"
        self.run("pg_ctl", "start", "--wait", "--log=log", "-o", f"{place} -c fsync=off {settings}")

    def stop(self) -> None:
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def client(self, program: str) -> list[str]:
        """The command for `psql` or `pg_dump`, as the superuser."""
        return [str(programs() / program), "-h", str(self.socket_folder), "-p", str(self.port), "-U", "postgres"]

    def dump(self, *flags: str) -> str:
        text = subprocess.check_output([*self.client("pg_dump"), *flags], env=clean_environment(), text=True)
        # These lines have a random word.
        return re.sub(r"(?m)^\\(un)?restrict .*", "", text)

    def psql(self, script: str, status: int = 0, encoding: str = "UTF8") -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [*self.client("psql"), "-XAt"],
            input=script,
            env=clean_environment() | {"PGCLIENTENCODING": encoding},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stderr
        return done

    def execute(self, script: str) -> None:
        self.psql(f"\\set ON_ERROR_STOP on\n{script}")

    def rows(self, query: str) -> list[dict[str, Any]]:
        done = self.psql(f"\\set ON_ERROR_STOP on\nSELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found;")
        rows: list[dict[str, Any]] = json.loads(done.stdout, parse_float=Decimal)
        return rows

    def column(self, query: str) -> list[Any]:
        return [next(iter(row.values())) for row in self.rows(query)]

    def clear(self) -> None:
        self.psql("DROP SCHEMA public CASCADE; CREATE SCHEMA public;")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_server() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="denest-pg-") as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        server = Postgres(Path(folder), free_port())
        server.run("initdb", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync", "--auth=trust")
        (server.socket_folder / "data/pg_hba.conf").write_text("local all all trust\nhost all all all scram-sha-256\n")
        server.start()
        try:
            yield server
        finally:
            server.stop()
