"""Finds the input of a load on Spark, and gives each task its share as chunks of text."""

import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f
from pyspark.sql.types import BinaryType, StringType

from denest import _native
from denest._errors import InputError
from denest._spark_listing import local_path, matches
from denest._stretches import Stretch, divide

Batches = Iterable[pa.RecordBatch]
Content = Literal["file", "lines", "documents"]
# The arguments of `Reader.survey` and `Reader.deal`. A number says where documents end and their other columns begin.
Chunk = tuple[str, int, Content | int, bytes]
Chunker = Callable[[Batches], Iterator[Chunk]]

_JSON_LINES = re.compile(r"\.(jsonl|ndjson)(\.gz|\.bz2)?$")
_UNREADABLE_AS_TEXT = re.compile(r"\.(zst|xz)$")
_PARQUET = re.compile(r"\.parquet(\.\w+)?$", re.IGNORECASE)
_WRITERS_OWN = re.compile(r"/_[^/=]*/")
_MOUNTED_AND_PLAIN = re.compile(r"^file:.*\.(jsonl?|ndjson)$")


@dataclass
class SparkInput:
    """A task turns its partition of `rows` into chunks with `chunks`."""

    rows: DataFrame
    chunks: Chunker
    name: str | None = None
    files: list[str] = field(default_factory=list)
    # An Arrow stream with no rows.
    other_columns: bytes | None = None


def count_cores(spark: SparkSession) -> int:
    """Spark Connect has no `sparkContext` to ask, but a range has a partition for each core."""
    partitions = spark.range(1 << 16).select(f.spark_partition_id().alias("number"))
    last: int = partitions.agg(f.max("number")).collect()[0][0]
    return last + 1


def of_frame(frame: DataFrame, column: str | None, keeps_others: bool) -> SparkInput:
    if column is None and len(frame.columns) != 1:
        raise ValueError(f"column must say which of these has the JSON: {', '.join(frame.columns)}")
    chosen = frame.schema[column or 0]
    if not isinstance(chosen.dataType, StringType | BinaryType):
        raise TypeError(f"{chosen.name} must hold JSON as text, and is of type {chosen.dataType.simpleString()}")
    if frame.columns.count(chosen.name) > 1:
        raise ValueError(f"several columns are named {chosen.name}")
    # By position, since a name may have dots, occur twice, or be one of ours.
    numbered = frame.toDF(*(f"c{number}" for number in range(len(frame.columns))))
    names, others, variants = [], [], []
    for own, alias in zip(frame.schema.fields, numbered.columns, strict=True):
        if own.name == chosen.name:
            text = f.col(alias).cast("binary")
        elif keeps_others:
            names.append(own.name)
            # Arrow would give the bytes of its encoding.
            is_variant = own.dataType.typeName() == "variant"
            others.append(f.to_json(alias).alias(alias) if is_variant else f.col(alias))
            variants.append(is_variant)
    rows = numbered.select(f.lit("row").alias("name"), f.lit(0).alias("piece"), text, *others)
    no_rows = _without_rows(numbered.select(*others), names, variants) if others else None
    return SparkInput(rows, partial(_join_frame_rows, names), other_columns=no_rows)


def _without_rows(frame: DataFrame, names: list[str], are_json: list[bool]) -> bytes:
    """A task tells the Arrow types that tasks get, since Spark's function for that differs between versions."""

    def describe(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            fields = [
                pa.field(name, kind, metadata={"ARROW:extension:name": "arrow.json"} if is_json else None)
                for name, kind, is_json in zip(names, batch.schema.types, are_json, strict=True)
            ]
            yield pa.record_batch({"stream": [_stream(pa.schema(fields).empty_table())]})

    nulls = [f.lit(None).cast(own.dataType).alias(own.name) for own in frame.schema.fields]
    one_row = frame.sparkSession.range(0, 1, 1, 1).select(*nulls)
    return bytes(one_row.mapInArrow(describe, "stream binary").collect()[0].stream)


def of_files(spark: SparkSession, pattern: str, lines: bool | None, cores: int) -> SparkInput:
    files = sorted(_data_files(spark, pattern))
    if not files:
        raise FileNotFoundError(f"there is no data file at {pattern}")
    for file in files:
        if file.rsplit("/", 1)[-1].startswith(("_", ".")):
            raise InputError(f"Spark does not read {local_path(file)}, because of how its name starts; rename it")
    labels = list(map(local_path, files))
    # Spark would take these characters of a name for a pattern.
    paths = [re.sub(r"[][{}*?\\]", r"\\\g<0>", file) for file in files]
    if any(map(_PARQUET.search, files)):
        lines = False
    if lines is None:
        lines = _are_json_lines(spark, paths)
    if lines and all(map(_MOUNTED_AND_PLAIN.search, files)) and all(map(os.path.isfile, labels)):
        # Spark takes longer to make a row of each line than denest does to parse it.
        shares = divide({label: os.path.getsize(label) for label in labels}, cores)
        return SparkInput(spark.range(0, len(shares), 1, len(shares)), partial(_read_shares, shares), pattern, labels)
    if lines:
        text = spark.read.text(paths, lineSep="\n")
        rows = text.select("_metadata.file_path", "_metadata.file_block_start", f.col("value").cast("binary"))
    else:
        rows = spark.read.format("binaryFile").load(paths).select("_metadata.file_path", f.lit(0), "content")
    chunks = partial(_join_rows, "lines" if lines else "file")
    return SparkInput(rows.toDF("name", "piece", "text"), chunks, pattern, labels)


def own_partition() -> int:
    context = TaskContext.get()
    return context.partitionId() if context else 0


def numbers_in(batches: Batches) -> list[int]:
    return [number for batch in batches for number in batch.column(0).to_pylist()]


def _data_files(spark: SparkSession, pattern: str) -> Iterator[str]:
    """The files that match, and the data in the folders that do."""
    for top, files in matches(spark, pattern).items():
        if files == [top]:
            # A pattern such as `*` also matches marks such as `_SUCCESS`.
            is_mark = top.rsplit("/", 1)[-1].startswith(("_", ".")) and not _native.is_data_file(top)
            if not is_mark:
                yield top
            continue
        data = [file for file in files if _native.is_data_file(file) and "/." not in file[len(top) :]]
        # As on one machine, Parquet files count only where a folder has no other data.
        others = [file for file in data if not _PARQUET.search(file)]
        yield from others or (file for file in data if not _WRITERS_OWN.search(file[len(top) :]))


def _are_json_lines(spark: SparkSession, files: list[str]) -> bool:
    if all(_JSON_LINES.search(file) for file in files):
        return True
    if any(_UNREADABLE_AS_TEXT.search(file) for file in files):
        return False
    first = spark.read.text(files, lineSep="\n").select(f.substring("value", 1, 1 << 20)).head()
    try:
        return first is not None and isinstance(json.loads(first[0]), dict)
    except ValueError:
        return False


def _read_shares(shares: list[list[Stretch]], batches: Batches) -> Iterator[Chunk]:
    for task in numbers_in(batches):
        for stretch in shares[task]:
            for text in stretch.read():
                yield stretch.path, stretch.start, "lines", text


def _join_rows(content: Content, batches: Batches) -> Iterator[Chunk]:
    """Joins the adjacent rows of each piece. Their columns are `name`, `piece` and `text`."""
    for batch in batches:
        names, pieces, texts = batch.columns
        texts = texts.fill_null(b"")
        if content == "documents":
            # NUL parts the documents. JSON can hold neither character, so such a row is as bad as it was.
            texts = pc.replace_substring(texts, b"\0", b"\1")
        ends = {end for keys in (names, pieces) for end in pc.run_end_encode(keys).run_ends.to_pylist()}
        start = 0
        for end in sorted(ends):
            rows = pa.ListArray.from_arrays([0, end - start], texts[start:end])
            joined = pc.binary_join(rows, pa.scalar(b"\0" if content == "documents" else b"\n", texts.type))
            yield local_path(unquote(names[start].as_py())), pieces[start].as_py(), content, joined[0].as_py()
            start = end


def _join_frame_rows(names: list[str], batches: Batches) -> Iterator[Chunk]:
    """The rows may have more columns after `text`, with these names. A frame's pieces are its partitions."""
    # `spark_partition_id` is 0 in every partition of a frame that was made of local data.
    piece = own_partition()
    for batch in batches:
        for name, _, content, texts in _join_rows("documents", [batch.select(range(3))]):
            if names:
                yield name, piece, len(texts), texts + _stream(pa.table(batch.columns[3:], names))
            else:
                yield name, piece, content, texts


def _stream(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
