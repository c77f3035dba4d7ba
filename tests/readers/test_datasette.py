"""The links between rows, followed in Datasette's own pages. Its client calls it in this process, with no socket."""

import asyncio
import re
from html import unescape

import pytest
from datasette.app import Datasette
from runner import FIXTURES, Denest

PARENTS = {"customer": "orders", "address": "customer", "items": "orders", "options": "items", "tags": "orders"}


@pytest.fixture(params=[[], ["--ids", "integer"]], ids=["default", "integer"])
def site(request: pytest.FixtureRequest, denest: Denest) -> Datasette:
    denest("load", "db", FIXTURES / "orders.jsonl", *request.param)
    return Datasette([str(denest.folder / "db")])


def page(site: Datasette, path: str) -> str:
    response = asyncio.run(site.client.get(path))
    assert response.status_code == 200, path
    return response.text


def rows(html: str) -> list[dict[str, str]]:
    """The HTML of each cell of a page's table, by column."""
    columns = re.findall(r'<th [^>]*data-column="([^"]*)"', html)
    cells = (re.findall(r"<td[^>]*>(.*?)</td>", row, re.DOTALL) for row in re.findall(r"<tr>.*?</tr>", html, re.DOTALL))
    return [dict(zip(columns, row, strict=True)) for row in cells if row]


def link(cell: str) -> str:
    (target,) = re.findall(r'href="([^"]*)"', cell)
    return unescape(target)


def text(cell: str) -> str:
    return unescape(re.sub(r"<[^>]*>", "", cell)).strip()


@pytest.mark.parametrize("table", PARENTS)
def test_each_foreign_key_leads_to_the_parent_row(denest: Denest, site: Datasette, table: str) -> None:
    parent = PARENTS[table]
    stored = denest.sql(f"SELECT c.__id__, p.__id__ FROM {table} c JOIN {parent} p ON p.__id__ = c.__parent_id__")
    followed = {}
    for row in rows(page(site, f"/db/{table}")):
        target = link(row["__parent_id__"])
        assert target.startswith(f"/db/{parent}/")
        (parent_row,) = rows(page(site, target))
        followed[text(row["__id__"])] = text(parent_row["__id__"])
    assert followed
    assert followed == {str(child_id): str(parent_id) for child_id, parent_id in stored}


def test_the_page_of_a_root_row_counts_its_children(site: Datasette) -> None:
    counted = {}
    for row in rows(page(site, "/db/orders")):
        # The first cell links to the row's own page, whether Datasette knows it by its key or by its rowid.
        html = page(site, link(next(iter(row.values()))))
        counts = re.findall(r"(\d+) rows?</a>\s+from __parent_id__ in (\w+)", html)
        counted[text(row["id"])] = {table: int(count) for count, table in counts}
    assert counted == {
        "1": {"customer": 1, "items": 2, "tags": 1},
        "2": {"customer": 1, "items": 1, "tags": 0},
        "3": {"customer": 1, "items": 1, "tags": 2},
    }
