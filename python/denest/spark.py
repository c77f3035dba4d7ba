"""Loads JSON into Delta or Parquet tables on a cluster. Spark moves the bytes, and denest's core does the rest."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from denest import _native
from denest._errors import keeping
from denest._keywords import takes
from denest._options import SparkOptions
from denest._reports import Report
from denest._spark_input import Batches, Chunker, SparkInput, count_cores, numbers_in, of_files, of_frame, own_partition

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SparkOptions", "load"]

_BUNDLES = "bucket long, bundle binary"


@takes(SparkOptions)
def load(
    spark: SparkSession,
    destination: str | os.PathLike[str],
    data: str | os.PathLike[str] | DataFrame,
    /,
    to: Literal["delta", "parquet"] = "delta",
    *,
    column: str | None = None,
    other_columns: bool | None = None,
    lines: bool | None = None,
    **options: "Unpack[SparkOptions]",
) -> Report:
    """Makes or updates the tables at `destination`, which the driver and every executor must reach.

    `data` is a path or glob, or a DataFrame with a document's JSON in each row of `column`, which may be left out
    if there is only one. The frame's other columns become fields of the documents, unless `other_columns` is False.
    A table that was loaded without them goes on so, with a note, unless that is True.

    `lines` says whether files are JSON Lines, which Spark can divide among tasks, where their names and first line do
    not show it. The other options are those of `denest.load`, without `progress`.
    """
    cores = count_cores(spark)
    if isinstance(data, str | os.PathLike):
        found = of_files(spark, os.fspath(data), lines, cores)
    else:
        found = of_frame(data, column, other_columns is not False)
    scheduler = _Scheduler(spark, found, cores)
    keywords = {"to": to, **options}
    with keeping(other_columns=other_columns):
        report = _native.load_on(
            scheduler, destination, found.name, found.files, found.other_columns, bool(other_columns), keywords
        )
    return Report.from_json(report)


@dataclass
class _Scheduler:
    """The `Cluster` of the core."""

    spark: SparkSession
    input: SparkInput
    cores: int

    def survey(self, job: bytes) -> list[bytes]:
        return _results(self.input.rows, partial(_survey, job, self.input.chunks))

    def write(self, job: bytes, stored_files: int, partitions: int) -> list[bytes]:
        bundles = self.input.rows.mapInArrow(partial(_deal, job, self.input.chunks), _BUNDLES)
        if stored_files:
            bundles = bundles.union(self._numbers(stored_files).mapInArrow(partial(_deal_stored, job), _BUNDLES))
        return _results(_shuffled(bundles, partitions), partial(_write, job))

    def rewrite(self, job: bytes, tasks: int) -> list[bytes]:
        return _results(self._numbers(tasks), partial(_rewrite, job))

    def _numbers(self, count: int) -> DataFrame:
        return self.spark.range(0, count, 1, min(count, 4 * self.cores))


def _shuffled(bundles: DataFrame, partitions: int) -> DataFrame:
    """From Spark 4.1 every partition can get as many buckets. Hashing leaves some with a fifth more than others."""
    # Under Spark Connect the server may be older than this client.
    server = tuple(map(int, bundles.sparkSession.version.split(".")[:2]))
    if hasattr(DataFrame, "repartitionById") and server >= (4, 1):
        return bundles.repartitionById(partitions, bundles["bucket"].cast("int"))
    return bundles.repartition(partitions, "bucket")


def _results(rows: DataFrame, task: Callable[[Batches], list[bytes]]) -> list[bytes]:
    """Spark gives back the results of one attempt at each task, and only the files that those name are committed."""

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"result": pa.array(task(batches), pa.binary())})

    return [bytes(row.result) for row in rows.mapInArrow(run, "result binary").collect()]


def _bundle_batch(bundles: dict[int, bytes]) -> pa.RecordBatch:
    buckets = pa.array(list(bundles), pa.int64())
    return pa.record_batch({"bucket": buckets, "bundle": pa.array(list(bundles.values()), pa.binary())})


def _survey(job: bytes, chunks: Chunker, batches: Batches) -> list[bytes]:
    reader = _native.Reader(job)
    for chunk in chunks(batches):
        reader.survey(*chunk)
    return [reader.finish()]


def _deal(job: bytes, chunks: Chunker, batches: Batches) -> Iterator[pa.RecordBatch]:
    reader = _native.Reader(job)
    for chunk in chunks(batches):
        yield _bundle_batch(reader.deal(*chunk))


def _deal_stored(job: bytes, batches: Batches) -> Iterator[pa.RecordBatch]:
    for file in numbers_in(batches):
        yield _bundle_batch(_native.deal_stored(job, file))


def _write(job: bytes, batches: Batches) -> list[bytes]:
    bundles = [bundle for batch in batches for bundle in batch.column("bundle").to_pylist()]
    return [_native.write_partition(job, own_partition(), bundles)]


def _rewrite(job: bytes, batches: Batches) -> list[bytes]:
    return [_native.rewrite_files(job, task) for task in numbers_in(batches)]
