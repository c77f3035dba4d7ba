"""Iterables that give an API's pages, and the manual's script that loads them."""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import pytest
from helpers import ORDERS, PROJECT

import denest


def pages() -> Iterator[list[dict[str, int]]]:
    yield []
    for start in range(0, 1000, 100):
        yield [{"id": number} for number in range(start, start + 100)]


def test_the_first_page_asks_and_each_answer_works() -> None:
    source = pages()
    with pytest.raises(denest.Question, match="<generator>:2") as asked:
        denest.load("api.db", source, table="users")
    assert next(source)[0] == {"id": 100}
    assert not Path("api.db").exists()
    as_pages, as_documents = asked.value.choices
    assert denest.load("api.db", pages(), **as_pages.options).added == 1000
    assert denest.load("lists.db", pages(), **as_documents.options).added == 11
    assert list(denest.export("lists.db")) == list(pages())


def test_every_function_that_reads_takes_the_answer() -> None:
    with pytest.raises(denest.Question):
        denest.tables(pages())
    assert len(denest.tables(pages(), table="users", arrays="pages")["users"]) == 1000
    assert len(denest.query("SELECT id FROM users", pages(), table="users", arrays="pages")) == 1000
    assert not denest.diff(pages(), pages(), arrays="pages")
    denest.load("api.db", pages(), table="users", arrays="pages")
    assert denest.verify("api.db", pages(), table="users", arrays="pages").input_documents == 1000


def test_pages_mix_with_single_records_and_with_files() -> None:
    assert denest.load("api.db", [[{"id": 7}, {"id": 8}], {"id": 9}], ORDERS, table="t", arrays="pages").added == 6


def test_lists_of_scalars_are_documents_unasked() -> None:
    assert denest.load("rows.db", [[1, 2], [], [3]], table="t").added == 3


def test_empty_pages_never_empty_a_table() -> None:
    denest.load("api.db", pages(), table="users", source="api", arrays="pages")
    with pytest.raises(denest.InputError, match="only empty pages"):
        denest.load("api.db", iter([[]]), table="users", source="api", arrays="pages", replace=True)
    assert len(list(denest.export("api.db"))) == 1000


def test_a_later_question_keeps_the_answer() -> None:
    denest.load("log.db", [[{"text": "up"}]], source="monitor", arrays="pages")
    with pytest.raises(denest.Question) as asked:
        denest.load("log.db", [[{"text": "down"}]], source="monitor", arrays="pages")
    denest.load("log.db", [[{"text": "down"}]], **asked.value.choices[0].options)
    assert list(denest.export("log.db")) == [{"text": "up"}, {"text": "down"}]


@dataclass
class Desk:
    """An API with two tickets to a page."""

    url: str = ""
    tickets: dict[int, dict[str, Any]] = field(default_factory=dict)
    failing_page: int | None = None
    sent: list[int] = field(default_factory=list)

    def put(self, number: int, time: str) -> None:
        self.tickets[number] = {"id": number, "updated_at": f"2026-03-01T{time}"}

    def page(self, number: int, since: str) -> list[dict[str, Any]]:
        start = datetime.fromisoformat(since.replace("Z", "+00:00"))
        changed = [each for each in self.tickets.values() if datetime.fromisoformat(each["updated_at"]) >= start]
        page = changed[2 * number - 2 : 2 * number]
        self.sent += [ticket["id"] for ticket in page]
        return page


@pytest.fixture
def desk() -> Iterator[Desk]:
    api = Desk()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            if int(query["page"]) == api.failing_page:
                return self.send_error(503)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(api.page(int(query["page"]), query["updated_since"])).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        api.url = f"http://127.0.0.1:{server.server_port}"
        yield api
        server.shutdown()


def test_the_hourly_script_resumes(desk: Desk, monkeypatch: pytest.MonkeyPatch) -> None:
    [script] = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/python.md").read_text(), re.DOTALL)
    assert script.count("https://") == script.count("https://desk.example") == 1
    Path("tickets.py").write_text(script.replace("https://desk.example", desk.url))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run_once() -> list[int]:
        desk.sent.clear()
        subprocess.run([sys.executable, "tickets.py"], check=True)
        return desk.sent

    assert run_once() == []
    for number, time in [(1, "08:00:00+00:00"), (2, "18:00:00+09:00"), (3, "10:00:00+00:00")]:
        desk.put(number, time)
    assert run_once() == [1, 2, 3]
    assert run_once() == [3]

    for number, time in [(1, "12:00:00+00:00"), (4, "10:00:00+00:00"), (5, "11:00:00+00:00")]:
        desk.put(number, time)
    desk.failing_page = 2
    with pytest.raises(subprocess.CalledProcessError):
        run_once()
    desk.failing_page = None
    assert run_once() == [1, 3, 4, 5]
    assert {ticket["id"]: ticket for ticket in denest.export("desk.db")} == desk.tickets
