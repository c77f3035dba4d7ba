"""From a JSON file to the printed answer of a grouped join: `denest query` beside DuckDB's `read_json` and `UNNEST`."""

import csv
from dataclasses import dataclass
from pathlib import Path

from inputs import Source
from measure import Bench, Failure, Goal, check

OURS = "query"

DUCKDB = """
import csv, sys, time, duckdb
sql, source = sys.argv[1:]
start = time.perf_counter()
rows = duckdb.execute(sql, [source]).fetchall()
csv.writer(sys.stdout).writerows([[time.perf_counter() - start], *rows])
"""


@dataclass(frozen=True)
class Question:
    denest: str
    duckdb: str
    # How many times as long as denest DuckDB must take.
    goal: float


def on_labels(holder: str) -> Question:
    return Question(
        f"""SELECT e.status, count(*), count(DISTINCT l.name)
        FROM main e JOIN {holder} h ON h.__parent_id__ = e.__id__ JOIN labels l ON l.__parent_id__ = h.__id__
        GROUP BY 1 ORDER BY 1""",
        f"""SELECT status, count(*), count(DISTINCT l.name)
        FROM (SELECT status, unnest({holder}.labels) AS l FROM read_json(?)) GROUP BY 1 ORDER BY 1""",
        goal=2,
    )


# By a field that the first document has. The first is for the events of GH Archive.
QUESTIONS = {
    "payload": Question(
        """SELECT r.name, count(*), count(DISTINCT c.sha)
        FROM main e JOIN repo r ON r.__parent_id__ = e.__id__ JOIN payload p ON p.__parent_id__ = e.__id__
        JOIN commits c ON c.__parent_id__ = p.__id__ GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20""",
        """SELECT name, count(*), count(DISTINCT c.sha)
        FROM (SELECT repo.name, unnest(payload.commits) AS c FROM read_json(?))
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20""",
        goal=2,
    ),
    "ticket": on_labels("ticket"),
    "issue": on_labels("issue"),
    "items": Question(
        """SELECT o.status, count(*), round(sum(i.quantity * i.price), 2)
        FROM main o JOIN items i ON i.__parent_id__ = o.__id__ GROUP BY 1 ORDER BY 1""",
        """SELECT status, count(*), round(sum(i.quantity * i.price), 2)
        FROM (SELECT status, unnest(items) AS i FROM read_json(?)) GROUP BY 1 ORDER BY 1""",
        goal=1,
    ),
}


def beside_duckdb(bench: Bench, source: Source) -> None:
    """Both must print the same rows. An input of another shape is passed over."""
    if "duckdb" not in bench.peer_names:
        raise Failure("the answer needs duckdb among --peers")
    with source.path.open("rb") as file:
        start = file.read(2000)
    question = next((own for field, own in QUESTIONS.items() if f'"{field}":'.encode() in start), None)
    if question is None:
        return
    bench.run(OURS, [bench.denest, "query", question.denest, source.path, "--table", "main", "--verbatim"])
    _header, *ours = csv.reader(bench.stdout.read_text().splitlines())
    theirs: list[str | Path] = [bench.peers / "bin" / "python", "-c", DUCKDB, question.duckdb, source.path]
    bench.run("DuckDB's query", theirs, Goal(OURS, at_least=question.goal))
    [seconds], *expected = csv.reader(bench.stdout.read_text().splitlines())
    bench.record("DuckDB's query, without starting Python", float(seconds), "s", Goal(OURS))
    if not expected:
        raise Failure("DuckDB's query: no rows")
    check("the answer", ours, expected)
