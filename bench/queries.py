"""Joins through the stock `sqlite3` shell, in denest's database and in flatterer's, each as its loader left it."""

from dataclasses import dataclass

import peers
from inputs import Source
from measure import INTEGER, Bench, Failure, Goal, check


@dataclass(frozen=True)
class Query:
    """One question of both databases. flatterer stores nested objects as columns, so it needs fewer joins."""

    name: str
    denest: str
    flatterer: str


QUERIES = {
    "orders": [
        Query(
            "sum over orders and items",
            """SELECT o.status, round(sum(i.quantity * i.price), 2)
            FROM main o JOIN items i ON i.__parent_id__ = o.__id__ GROUP BY 1 ORDER BY 1""",
            """SELECT o.status, round(sum(i.quantity * i.price), 2)
            FROM main o JOIN items i ON i._link_main = o._link GROUP BY 1 ORDER BY 1""",
        ),
        Query(
            "orders, customer and address, filtered",
            """SELECT o.id, c.name, a.city
            FROM main o JOIN customer c ON c.__parent_id__ = o.__id__ JOIN address a ON a.__parent_id__ = c.__id__
            WHERE o.status = 'paid' AND a.zip LIKE '1%' ORDER BY 1""",
            """SELECT id, customer_name, customer_address_city
            FROM main WHERE status = 'paid' AND customer_address_zip LIKE '1%' ORDER BY 1""",
        ),
        Query(
            "orders, items and options, grouped",
            """SELECT o.status, count(*), sum(i.quantity), max(p.value)
            FROM main o JOIN items i ON i.__parent_id__ = o.__id__ JOIN options p ON p.__parent_id__ = i.__id__
            GROUP BY 1 ORDER BY 1""",
            """SELECT o.status, count(*), sum(i.quantity), max(p.value)
            FROM main o JOIN items i ON i._link_main = o._link JOIN items_options p ON p._link_items = i._link
            GROUP BY 1 ORDER BY 1""",
        ),
    ],
    "events": [
        Query(
            "events, ticket and labels, grouped",
            """SELECT e.status, count(*), count(DISTINCT l.name)
            FROM main e JOIN ticket t ON t.__parent_id__ = e.__id__ JOIN labels l ON l.__parent_id__ = t.__id__
            GROUP BY 1 ORDER BY 1""",
            """SELECT e.status, count(*), count(DISTINCT l.name)
            FROM main e JOIN ticket_labels l ON l._link_main = e._link GROUP BY 1 ORDER BY 1""",
        ),
        # flatterer stores a missing number as '', which is greater than any number, so the range has two ends.
        Query(
            "events, actor, ticket and author, filtered",
            """SELECT e.id, a.login, w.login, t.title
            FROM main e JOIN actor a ON a.__parent_id__ = e.__id__ JOIN ticket t ON t.__parent_id__ = e.__id__
            JOIN author w ON w.__parent_id__ = t.__id__
            WHERE e.status = 'closed' AND t.likes BETWEEN 80 AND 99 ORDER BY 1""",
            """SELECT id, actor_login, ticket_author_login, ticket_title
            FROM main WHERE status = 'closed' AND ticket_likes BETWEEN 80 AND 99 ORDER BY 1""",
        ),
    ],
}


def beside_flatterer(bench: Bench, source: Source) -> None:
    """Every layout must give flatterer's answer, and so the answer of every other."""
    if "flatterer" not in bench.peer_names:
        raise Failure("the queries need flatterer among --peers")
    _, flat = peers.load(bench, source, "flatterer")
    bench.load(None, source)
    for query in QUERIES[source.name]:
        theirs = f"flatterer: {query.name}"
        bench.run(theirs, ["sqlite3", flat, query.flatterer])
        expected = bench.stdout.read_bytes().splitlines()
        if not expected:
            raise Failure(f"{theirs}: no rows")
        goal = Goal(theirs, at_most=1 if bench.layout == INTEGER else None)
        bench.run(query.name, ["sqlite3", bench.database, query.denest], goal)
        found = bench.stdout.read_bytes().splitlines()
        check(f"{query.name}: rows", len(found), len(expected))
        for found_row, expected_row in zip(found, expected, strict=True):
            check(query.name, found_row, expected_row)
