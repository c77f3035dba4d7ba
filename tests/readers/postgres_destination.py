"""The tests' PostgreSQL server as a destination, for a user who is no superuser."""

import json
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from postgres_server import Postgres
from runner import Denest

PASSWORD = "s3cret-9f2"

RESET = f"""
SET client_min_messages = warning;
SET password_encryption = 'scram-sha-256';
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename <> 'postgres';
SELECT format('DROP OWNED BY %I CASCADE', rolname), format('DROP ROLE %I', rolname)
FROM pg_roles WHERE rolname !~ '^(pg_|postgres$)' \\gexec
DROP SCHEMA IF EXISTS public CASCADE;
CREATE ROLE loader LOGIN PASSWORD '{PASSWORD}';
CREATE SCHEMA public AUTHORIZATION loader;
GRANT USAGE ON SCHEMA public TO PUBLIC;
"""


@dataclass
class PostgresDestination:
    server: Postgres
    denest: Denest

    def url(self, parameters: str = "", *, user: str = f"loader:{PASSWORD}", port: int = 0) -> str:
        return f"postgresql://{user}@127.0.0.1:{port or self.server.port}/postgres?{parameters}".rstrip("?")

    def write(self, documents: Iterable[object]) -> str:
        (self.denest.folder / "t.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))
        return "t.jsonl"

    def load(self, documents: Iterable[object], *flags: str, url: str = "", status: int = 0) -> str:
        """Loads into the table `t` by `id`, and returns all that was printed."""
        done = self.denest("load", url or self.url(), self.write(documents), "--key=id", *flags, status=status)
        return done.stdout + done.stderr

    def start_load(self, documents: Iterable[object], *flags: str, url: str = "") -> subprocess.Popen[str]:
        command = [self.denest.binary, "load", url or self.url(), self.write(documents), "--key=id", *flags]
        return subprocess.Popen(
            command, cwd=self.denest.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def export(self, *flags: str) -> list[Any]:
        documents = map(json.loads, self.denest("export", self.url(), *flags).stdout.splitlines())
        return sorted(documents, key=lambda document: document["id"])

    def as_loader(self, script: str) -> None:
        self.server.execute(f"SET ROLE loader; {script}")

    def await_session(self, condition: str, count: int = 1) -> None:
        """Waits until so many of denest's sessions are in this state."""
        query = f"SELECT count(*) FROM pg_stat_activity WHERE application_name = 'denest' AND {condition}"
        for _ in range(1200):
            if self.server.column(query) == [count]:
                return
            time.sleep(0.05)
        raise AssertionError(f"never: {condition}")


def fresh_destination(server: Postgres, denest: Denest) -> PostgresDestination:
    server.execute(RESET)
    return PostgresDestination(server, denest)


def orders(count: int, status: str = "new") -> list[dict[str, Any]]:
    return [{"id": n, "status": status, "total": n, "items": [{"sku": f"s{n}"}, {"sku": "x"}]} for n in range(count)]
