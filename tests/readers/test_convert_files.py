"""The files of `convert`, read by other programs."""

from typing import Any

import duckdb
import openpyxl
from openpyxl.utils.escape import unescape
from runner import FIXTURES, Denest

Sheets = dict[str, list[tuple[Any, ...]]]


def workbook(denest: Denest, *tables: str) -> tuple[Sheets, str]:
    """The rows of each sheet, none of which has a formula, and denest's notes."""
    notes = denest("convert", "db", "out.xlsx", "--to", "xlsx", *tables).stderr
    sheets = openpyxl.load_workbook(denest.folder / "out.xlsx").worksheets
    assert {cell.data_type for sheet in sheets for row in sheet.iter_rows() for cell in row} <= {"s", "n", "b"}
    return {sheet.title: list(sheet.values) for sheet in sheets}, notes


def column(rows: list[tuple[Any, ...]], name: str) -> list[Any]:
    return [row[rows[0].index(name)] for row in rows[1:]]


def test_a_workbook_has_a_sheet_for_each_table(denest: Denest) -> None:
    denest("load", "db", FIXTURES / "orders.jsonl")
    sheets, notes = workbook(denest)
    assert (list(sheets), notes) == (["orders", "customer", "address", "items", "options", "tags"], "")
    for name, (header, *rows) in sheets.items():
        assert rows == denest.sql(f"SELECT {', '.join(header)} FROM {name}")


def test_a_workbook_is_laid_out_for_people(denest: Denest) -> None:
    name = "a_heading_that_is_much_longer_than_any_of_its_values"
    denest.load([{name: 1, "none": [], "bare": {}, "between": {"lines": [{"note": "x" * 500, "n": 2}]}}])
    sheets, notes = workbook(denest)
    assert list(sheets) == ["t", "between", "lines"]
    assert "have no sheet: none, bare" in notes
    assert sheets["lines"][0] == ("note", "n", "__id__", "__parent_id__", "__index__")
    book = openpyxl.load_workbook(denest.folder / "out.xlsx")
    assert {sheet.freeze_panes for sheet in book.worksheets} == {"A2"}
    assert book["t"].column_dimensions["A"].width > len(name)
    assert 30 < book["lines"].column_dimensions["A"].width < 60


def test_a_workbook_of_an_empty_table_has_its_header(denest: Denest) -> None:
    denest.load([{"none": []}])
    assert workbook(denest, "none")[0] == {"none": [("__id__", "__parent_id__", "__index__")]}


def test_text_stays_text_in_small_and_large_sheets(denest: Denest) -> None:
    texts = ["=1+1", "@SUM(A1)", "-2+3", "007", "1e5", "2026-01-31", "TRUE", "#N/A", " padded ", "a\nb", "<&>", "😀"]
    denest.load([{"small": [{"=name": text} for text in texts], "large": [{"=name": text} for text in texts * 100]}])
    sheets, _ = workbook(denest)
    assert column(sheets["small"], "=name") == texts
    assert column(sheets["large"], "=name") == texts * 100


def test_numbers_that_excel_would_change_are_text(denest: Denest) -> None:
    ids = [7, 10**15 + 1, 10**30 + 1]
    mixed = [True, 1, 10**15 - 1]
    reals = [0.1, float("inf"), 5e-324]
    denest.load({"id": ids[row], "mixed": mixed[row], "real": reals[row]} for row in range(3))
    sheets, notes = workbook(denest)
    assert column(sheets["t"], "id") == [str(number) for number in ids]
    assert repr(column(sheets["t"], "mixed")) == repr(mixed)
    assert column(sheets["t"], "real") == [0.1, "Infinity", "5e-324"]
    assert "15 digits: t.id (3 values)" in notes and "t.real (2 values)" in notes


def test_control_characters_are_in_excels_notation(denest: Denest) -> None:
    texts = ["a\0b", "\x1b[0m", "one\r\ntwo", "\uffff"]
    denest.load({"v": text} for text in texts)
    sheets, notes = workbook(denest)
    assert [unescape(text) for text in column(sheets["t"], "v")] == texts
    assert "t.v (4 values)" in notes


def test_a_long_text_is_whole_in_another_sheet(denest: Denest) -> None:
    text = "=😀" * 30_000
    denest.load([{"v": "x" * 32_767, "long_texts": [1]}, {"v": text}])
    sheets, notes = workbook(denest)
    fitting, long = column(sheets["t"], "v")
    assert fitting == "x" * 32_767
    assert long.startswith("=😀") and long.endswith("[the whole text is in long_texts_2!C2:C4]")
    assert [row[:2] for row in sheets["long_texts_2"][1:]] == [("t", "A3")] * 3
    assert "".join(column(sheets["long_texts_2"], "text")) == text
    assert "t.v (1 value)" in notes


def test_sheets_get_names_that_excel_takes(denest: Denest) -> None:
    names = ["a/b", "a:b", "History", "'q'", "É", "é", "x" * 40, "x" * 41]
    denest.load([{name: {"name": name} for name in names}])
    sheets, notes = workbook(denest, *names)
    assert list(sheets) == ["a_b", "a_b_2", "_History", "_q_", "É", "é_2", "x" * 31, "x" * 29 + "_2"]
    assert [column(rows, "name")[0] for rows in sheets.values()] == names
    assert "renamed a:b as a_b_2" in notes


def test_a_long_table_goes_on_in_another_sheet(denest: Denest) -> None:
    denest.load([{"id": 1}])
    denest.sql(
        "CREATE VIEW numbers AS WITH RECURSIVE c(n) AS "
        "(SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 1048577) SELECT n FROM c"
    )
    done = denest("convert", "db", "out.xlsx", "--to", "xlsx", "numbers")
    assert done.stdout == "numbers    1,048,575 rows\nnumbers_2  2 rows\n"
    assert "go on in further sheets: numbers" in done.stderr
    book = openpyxl.load_workbook(denest.folder / "out.xlsx", read_only=True)
    assert book["numbers"].max_row == 1_048_576
    assert list(book["numbers_2"].values) == [("n",), (1_048_576,), (1_048_577,)]


def test_duckdb_reads_csv_as_it_was_stored(denest: Denest) -> None:
    rows = [("a,b", True, 2**63 - 1), ('"\r\n', False, -1), ("", None, None), (None, True, 0), ("=1", True, 1)]
    denest.load({"v": text, "flag": flag, "id": number} for text, flag, number in rows)
    denest("convert", "db", "out", "--to", "csv", "--verbatim")
    query = "SELECT v, flag, id FROM read_csv(?, allow_quoted_nulls = false)"
    assert duckdb.execute(query, [str(denest.folder / "out" / "t.csv")]).fetchall() == rows
