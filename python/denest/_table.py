"""The methods of `Table` that are simpler in Python."""

from html import escape
from typing import Any

from denest._native import Table

SHOWN_ROWS = 10
SHOWN_COLUMNS = 50
SHOWN_CHARACTERS = 100


def to_pandas(table: Table) -> Any:
    import pandas
    import pyarrow

    # Beside a null, pandas' default types would round long integers, and make booleans objects.
    exact = {
        pyarrow.int32(): pandas.Int32Dtype(),
        pyarrow.int64(): pandas.Int64Dtype(),
        pyarrow.bool_(): pandas.BooleanDtype(),
    }
    return pyarrow.table(table).to_pandas(types_mapper=exact.get)


def preview(table: Table) -> str:
    """The first rows, as HTML."""
    names = table.column_names
    rows = table._first_rows(SHOWN_ROWS)
    caption = f"{_shown(table.name)}: {_part(len(rows), len(table), 'row')}"
    caption += f", {_part(min(len(names), SHOWN_COLUMNS), len(names), 'column')}"
    header = "".join(f"<th>{_shown(name)}</th>" for name in names[:SHOWN_COLUMNS])
    body = "".join(f"<tr>{''.join(f'<td>{_shown(cell)}</td>' for cell in row[:SHOWN_COLUMNS])}</tr>" for row in rows)
    # Without these classes, Jupyter takes what stands between two dollar signs for a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
        f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
    )


def _part(shown: int, total: int, noun: str) -> str:
    return f"{f'{shown} of ' if shown < total else ''}{total:,} {noun}{'' if total == 1 else 's'}"


def _shown(text: str | None) -> str:
    if text is None:
        return "<i>null</i>"
    return escape(text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…")
