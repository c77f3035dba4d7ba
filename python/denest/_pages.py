"""Iterables whose items are lists of dicts. Those are usually an API's pages, and `arrays=` says whether they are."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from denest._errors import Choice, InputError, Question, UsageError, keeping
from denest._inputs import Bytes, Documents, Given, Input, sort_inputs
from denest._values import Default, field_names


@contextmanager
def reading(
    inputs: Sequence[Input], default: Default | None, options: Mapping[str, Any]
) -> Iterator[tuple[list[Given], dict[str, Any]]]:
    """Gives the inputs and the keywords for a call of the native module, which is to be made inside."""
    given = sort_inputs(inputs, default, options)
    arrays = options.get("arrays")
    iterables = [source for source in given if isinstance(source, Documents)]
    if iterables and arrays not in (None, "pages", "documents"):
        raise UsageError('arrays is "pages" or "documents"')
    for source in iterables:
        if arrays is None:
            source.documents = _asking(source.label, source.documents, options)
        elif arrays == "pages":
            removes = bool(options.get("sync") or options.get("replace"))
            source.documents = _records(source.label, source.documents, removes)
    keywords = dict(options)
    # The core reads the arrays of text, and refuses the option where there is none.
    if iterables and not any(isinstance(source, str | Bytes) for source in given):
        keywords.pop("arrays", None)
    with keeping(arrays=arrays):
        yield given, keywords


def _is_array(item: object) -> bool:
    return isinstance(item, list | tuple) and not field_names(item)


def _records(label: str, items: Iterator[Any], removes: bool) -> Iterator[object]:
    has_pages = has_records = False
    for item in items:
        page = item if _is_array(item) else [item]
        has_pages = True
        has_records |= bool(page)
        yield from page
    # An API that is out of order must not empty the table.
    if removes and has_pages and not has_records:
        raise InputError(f"{label} has only empty pages; an input that is empty on purpose is []")


def _asking(label: str, items: Iterator[Any], options: Mapping[str, Any]) -> Iterator[object]:
    """Asks at the first page, before an API is read to its end."""
    count = empty = 0
    for count, item in enumerate(items, 1):
        if type(item) is not dict and _is_array(item):
            empty += not item
            if item and all(isinstance(record, Mapping) or field_names(record) for record in item):
                raise _question(f"{label}:{count}: this item is a list of dicts", options)
        yield item
    if 0 < empty == count:
        raise _question(f"{label}: every item is an empty list", options)


def _question(finding: str, options: Mapping[str, Any]) -> Question:
    question = Question(f"{finding}, which could be a page of documents or one document")
    effects = {"pages": "the elements of each list are the documents", "documents": "each list is one document"}
    question.choices = [Choice(effect, {**options, "arrays": word}, None, False, 0) for word, effect in effects.items()]
    return question
