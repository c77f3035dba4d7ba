"""Drives the page of `denest schema --format html` in headless Chromium.

Usage: schema_page.py DENEST
"""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

DENEST = Path(sys.argv.pop(1)).resolve()
ORDERS = (Path(__file__).resolve().parents[2] / "fixtures" / "orders.jsonl").read_text()


class SchemaPage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        assert chromium, "chromium is not on the path"
        cls.browser = cls.enterClassContext(sync_playwright()).chromium.launch(executable_path=chromium)

    def open(self, documents):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.database = folder / "shop.db"
        subprocess.run(
            [DENEST, "load", self.database, "-", "--table", "orders", "-q"], input=documents.encode(), check=True
        )
        (folder / "page.html").write_bytes(
            subprocess.check_output([DENEST, "schema", self.database, "--format", "html"])
        )
        context = self.browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
        self.addCleanup(context.close)
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((folder / "page.html").as_uri())
        self.addCleanup(lambda: self.assertEqual((len(requests), errors), (1, [])))
        return page

    def test_tables_have_fill_rates_and_examples(self):
        page = self.open(ORDERS + '{"id": 4}')
        expect(page.locator("#diagram a")).to_have_count(6)
        expect(page.locator("#t0 tr", has_text="status").locator("td")).to_have_text(
            ["status", "TEXT", "75%", '"paid", "new"']
        )

    def test_search_leaves_the_matching_fields(self):
        page = self.open(ORDERS)
        for wanted, column in [("PRIC", "price"), ("address.zi", "zip")]:
            page.fill("#search", wanted)
            expect(page.locator("section:visible td:first-child:visible")).to_have_text([column])
            expect(page.locator("#diagram .unmatched")).to_have_count(5)
        page.locator("#diagram a", has_text="tags").click()
        expect(page.locator("h2", has_text="tags")).to_be_in_viewport()

    def test_the_copied_join_runs(self):
        page = self.open(ORDERS)
        button = page.locator("section", has=page.locator("h2", has_text="options")).locator("button")
        button.click()
        expect(button).to_have_text("Copied")
        with closing(sqlite3.connect(self.database)) as connection:
            self.assertEqual(len(connection.execute(page.evaluate("navigator.clipboard.readText()")).fetchall()), 4)

    def test_only_real_places_and_joins_are_offered(self):
        many = {name: {"note": {"n": 1}} for name in "cdefgh"}
        page = self.open(json.dumps({"a": {"meta": {}}, "b": {"meta": {"x": {"y": 1}}}, "none": [], "in": [many]}))

        def section(name):
            return page.locator("section", has=page.locator("h2", has_text=re.compile(rf"^{name}\d")))

        expect(section("x").locator("p").first).to_have_text("From b.meta.x")
        expect(section("note").locator("p").first).to_contain_text("and more")
        expect(section("none").locator("p").first).to_have_text("Parents orders")
        expect(section("none").locator("button")).to_have_count(0)
        with closing(sqlite3.connect(self.database)) as connection:
            for query in page.locator("pre").all_text_contents():
                self.assertTrue(connection.execute(query).fetchall(), query)

    def test_a_hundred_tables_do_not_overlap(self):
        parts = {f"part_{n}": {f"field_{n}": n, "common": {"n": n}} for n in range(100)}
        page = self.open(json.dumps({"id": 1} | {name: [part] for name, part in parts.items()}))
        boxes = page.eval_on_selector_all(
            "#diagram text:not(.count)", "all => all.map(text => text.getBoundingClientRect())"
        )
        self.assertEqual(len(boxes), 102)
        self.assertTrue(all(box["height"] >= 12 for box in boxes))
        self.assertTrue(all(upper["bottom"] <= lower["top"] for upper, lower in zip(boxes, boxes[1:], strict=False)))
        page.locator("#diagram a", has_text="part_99").click()
        expect(page.locator("h2", has_text="part_99")).to_be_in_viewport()

    def test_data_stays_text(self):
        markup = "</script><img src=x onerror='document.title=1'>"
        page = self.open(json.dumps({markup: [{markup: markup}]}))
        expect(page.locator("img")).to_have_count(0)
        expect(page.locator("#t1 td code")).to_have_text(markup)
        expect(page).to_have_title("shop.db: schema")


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"{result.testsRun - failed} passed, {failed} failed")
    sys.exit(not result.wasSuccessful())
