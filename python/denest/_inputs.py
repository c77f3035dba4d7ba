"""Sorts what a caller passes as inputs into the four kinds that the native module reads."""

import inspect
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

from denest._errors import FileError, InputError, UsageError
from denest._values import Default, field_names

if TYPE_CHECKING:
    from typing_extensions import TypeIs

CHUNK = 1 << 18
# In the child process these would name other files.
OWN_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")
# Their tables are finished values. Another one, such as a DuckDB relation, may run a query as it is read.
FRAME_LIBRARIES = {"pandas", "polars", "pyarrow"}


@runtime_checkable
class Readable(Protocol):
    def read(self, size: int, /) -> str | bytes: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = Path | Readable | ArrowStream | bytes | Mapping[Any, Any] | Iterable[Any]


@dataclass
class Documents:
    label: str
    documents: Iterator[object]
    default: Default | None


@dataclass
class Bytes:
    label: str
    chunks: Iterator[bytes]


@dataclass
class Arrow:
    label: str
    table: object
    is_in_memory: bool
    may_be_empty: bool


Given: TypeAlias = Path | Documents | Bytes | Arrow


def sort_inputs(inputs: Sequence[Input], default: Default | None, options: Mapping[str, object]) -> list[Given]:
    given: list[Given] = []
    for number, source in enumerate(inputs, 1):
        label = f"<{type(source).__name__}{f' {number}' if len(inputs) > 1 else ''}>"
        if isinstance(source, str | os.PathLike):
            path = os.fsdecode(source)
            given.append(Bytes(path, chunks_at(path, options)) if OWN_DESCRIPTOR.fullmatch(path) else path)
        elif isinstance(source, bytes | bytearray | memoryview):
            given.append(Bytes(label, chunks(io.BytesIO(source), options)))
        elif is_arrow_table(source):
            # A reader gives its batches once, and a call that is made again with it must not empty the table.
            is_repeatable = hasattr(type(source), "__len__")
            may_be_empty = is_repeatable or not (options.get("sync") or options.get("replace"))
            is_in_memory = is_repeatable and type(source).__module__.partition(".")[0] in FRAME_LIBRARIES
            given.append(Arrow(label, exportable(source), is_in_memory, may_be_empty))
        elif type(source).__name__ == "LazyFrame":
            raise UsageError("a LazyFrame has no rows yet; pass `frame.collect()`")
        elif isinstance(source, Mapping) or field_names(source):
            given.append(Documents(label, iter([source]), default))
        elif isinstance(source, Readable):
            name = getattr(source, "name", None)
            label = os.fsencode(name).decode(errors="replace") if isinstance(name, str) and name else label
            given.append(Bytes(label, chunks(source, options)))
        elif hasattr(source, "columns") and hasattr(source, "to_dict"):
            raise UsageError("iterating over a data frame gives its columns; pass its rows, as dicts")
        elif inspect.isgenerator(source) and inspect.getgeneratorstate(source) == inspect.GEN_CLOSED:
            raise InputError(f"{label} is used up; make it anew")
        elif isinstance(source, Iterator) and (options.get("sync") or options.get("replace")):
            given.append(Documents(label, not_used_up(label, source), default))
        else:
            given.append(Documents(label, iter(source), default))
    return given


def is_arrow_table(source: object) -> "TypeIs[ArrowStream]":
    """A series has a stream too, but its items are the documents, and Arrow would give them each other's fields."""
    return hasattr(type(source), "__arrow_c_stream__") and not hasattr(type(source), "dtype")


def exportable(table: Any) -> object:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        return as_arrow(with_index_as_columns(table))
    polars = sys.modules.get("polars")
    if polars and isinstance(table, polars.DataFrame):
        # The frame's own `cast` would take a name such as `*` for a pattern.
        table = table.clone()
        for position, dtype in enumerate(table.dtypes):
            if (plain := without_null_type(polars, dtype)) != dtype:
                table.replace_column(position, table.to_series(position).cast(plain))
    return table


def with_index_as_columns(frame: Any) -> Any:
    """pandas streams the row numbers that a filter has left, but no evenly spaced ids that `set_index` has made."""
    index = frame.index
    if index.names == [None] and index.dtype.kind in "iu":
        return frame.reset_index(drop=True)
    kept = {}
    for level, name in enumerate(index.names):
        if name not in frame.columns:
            kept[level] = name
        elif not index.get_level_values(level).equals(sys.modules["pandas"].Index(frame[name])):
            kept[level] = f"{name}_index"
    if not kept:
        return frame.reset_index(drop=True)
    repeats = [level for level in range(index.nlevels) if level not in kept]
    return frame.droplevel(repeats).rename_axis(list(kept.values())).reset_index()


def as_arrow(frame: Any) -> object:
    try:
        return import_module("pyarrow").table(frame)
    except (TypeError, ValueError) as error:
        raise InputError(f'{error}; for columns of mixed types, pass `frame.to_dict("records")`') from error


def without_null_type(polars: Any, dtype: Any) -> Any:
    """polars gives a column of this type a buffer that Arrow forbids. Null strings make the same documents."""
    if isinstance(dtype, polars.Struct):
        return polars.Struct({field.name: without_null_type(polars, field.dtype) for field in dtype.fields})
    if isinstance(dtype, polars.List):
        return polars.List(without_null_type(polars, dtype.inner))
    if isinstance(dtype, polars.Array):
        return polars.Array(without_null_type(polars, dtype.inner), dtype.size)
    if dtype == polars.Object:
        raise InputError(
            "polars streams a column of Python objects as their addresses; pass `frame.iter_rows(named=True)`"
        )
    if str(dtype) in ["Int128", "UInt128"]:
        raise InputError(f"Arrow has no type for polars' {dtype}; pass `frame.iter_rows(named=True)`")
    return polars.String if dtype == polars.Null else dtype


def not_used_up(label: str, documents: Iterator[object]) -> Iterator[object]:
    """A call that is made again with the same generator must not empty the table."""
    is_empty = True
    for document in documents:
        is_empty = False
        yield document
    if is_empty:
        raise InputError(f"{label} has no items, and may be used up; an input that is empty on purpose is []")


def required(inputs: Sequence[Input]) -> Sequence[Input]:
    # A pattern that matches no file must not pass for an empty input, least of all under replace=True.
    if not inputs:
        raise UsageError("there is no input; one that is empty on purpose is []")
    return inputs


def chunks_at(path: str, options: Mapping[str, object]) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            yield from chunks(file, options)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error


def chunks(file: Readable, options: Mapping[str, object]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK):
        if not isinstance(chunk, str):
            yield bytes(chunk)
        elif options.get("encoding") is None:
            yield chunk.encode(errors="surrogatepass")
        else:
            raise UsageError("encoding= is for bytes, and a file that is open as text is decoded already")
    if chunk is None:
        raise UsageError("a file must be open in blocking mode")
